"""Ending the loops that a weak model can keep an agent in for 9,999 steps."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from langgraph.config import get_config
from openai import OpenAIError

from memory_kit.errors import CourseError
from memory_kit.translation import tr

TOOL_ROUNDS = 20


class ModelLooping(CourseError, OpenAIError):
    """Ends an agent's loop. The client would wrap and retry an error that is not its own kind."""


class LoopGuard:
    """Looks at each of one client's requests for chat completions."""

    def __init__(self) -> None:
        self._steps: dict[str, set[int]] = {}  # By thread, those since the user last spoke.

    def check(self, body: dict[str, Any]) -> None:
        messages = body["messages"]
        # An agent under ToolStrategy asks again after each reply in prose.
        forced = body.get("tool_choice") not in (None, "auto", "none")
        prose = [m["role"] == "assistant" and not m.get("tool_calls") for m in messages[-3:]]
        if forced and sum(prose) == 3:
            raise ModelLooping(
                tr(
                    "The model had to call a tool, and answered in prose three times running: use"
                    " ProviderStrategy for structured output, or choose another model in"
                    " MODEL_NAME."
                )
            )
        if body.get("tools") and self._rounds(messages) >= TOOL_ROUNDS:
            raise ModelLooping(
                tr(
                    "The model called tools {tool_rounds} times running and never answered: ask in"
                    " other words, or choose another model in MODEL_NAME.",
                    tool_rounds=TOOL_ROUNDS,
                )
            )

    def _rounds(self, messages: list[dict[str, Any]]) -> int:
        turn = list(takewhile(lambda m: m["role"] != "user", reversed(messages)))
        rounds = sum(bool(m.get("tool_calls")) for m in turn)
        # Trimming or a summary can hide earlier rounds, so count the graph's steps as well.
        with suppress(RuntimeError, KeyError):  # Outside a graph.
            config = get_config()
            thread = str(config["configurable"].get("thread_id"))
            step = config["metadata"]["langgraph_step"]
            steps = self._steps.pop(thread, set())
            if turn or not messages:
                self._steps[thread] = steps = steps | {step}
                return max(rounds, len(steps))
        return rounds
