"""ChatAnthropic, with its requests adjusted where Claude would refuse what a lesson does."""

import re
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import SystemMessage

BINDING_BETA = "thinking-binding-controls-2026-08-01"


class ChatClaude(ChatAnthropic):
    """A `ChatAnthropic` that takes an edited history, a forced tool and piled-up system prompts.

    docs/providers.md says how to get each of these in your own code.
    """

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        try:
            payload = super()._get_request_payload(input_, **kwargs)
        except ValueError as error:
            if "non-consecutive system messages" not in str(error):
                raise
            messages = self._convert_input(input_).to_messages()
            systems_first = sorted(messages, key=lambda m: not isinstance(m, SystemMessage))
            payload = super()._get_request_payload(systems_first, **kwargs)
        if preserves_thinking(self.model):
            payload |= _dropping_stale_thinking(payload) | _asking_for_the_tool(payload)
        return payload


def preserves_thinking(model: str) -> bool:
    """Whether a model ties each thinking block to all that came before it."""
    if not (name := re.search(r"claude-([a-z]+)-(\d+)(?:-(\d\d?)\b)?", model)):
        return False
    first = (5, 1) if name[1] in ("fable", "mythos") else (5, 5)
    return (int(name[2]), int(name[3] or 0)) >= first


def _dropping_stale_thinking(payload: dict[str, Any]) -> dict[str, Any]:
    thinking = payload.get("thinking") or {"type": "adaptive"}  # These models' default.
    if thinking["type"] not in ("adaptive", "enabled"):
        return {}
    return {
        "thinking": {"block_binding": {"prefix_mismatch_behavior": "drop_block"}, **thinking},
        "betas": list(dict.fromkeys([*payload.get("betas", []), BINDING_BETA])),
    }


def _asking_for_the_tool(payload: dict[str, Any]) -> dict[str, Any]:
    choice = dict(payload.get("tool_choice") or {})
    if choice.get("type") not in ("any", "tool"):
        return {}
    which = f"the tool {choice.pop('name')}" if "name" in choice else "one of the tools"
    system = payload.get("system") or []
    blocks = [{"type": "text", "text": system}] if isinstance(system, str) else system
    return {
        "tool_choice": {**choice, "type": "auto"},
        "system": [*blocks, {"type": "text", "text": f"Answer only by calling {which}."}],
    }
