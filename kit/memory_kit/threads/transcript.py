"""A list of messages, with each tool call paired to its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage


@dataclass(frozen=True)
class ToolCall:
    """One request for a tool. Positions count messages from 1."""

    name: str
    args: Any
    valid: bool
    result_at: int | None


@dataclass(frozen=True)
class Entry:
    """A message in its place. A tool result has `called_at`, unless it is an orphan."""

    position: int
    message: BaseMessage
    calls: tuple[ToolCall, ...]
    called_at: int | None
    tool: str | None
    at_tip: bool  # Only tool results follow, so its calls can still be answered.


def transcript(messages: list[BaseMessage]) -> list[Entry]:
    """Pair calls with results as providers do: results must come straight after their call."""
    results: dict[tuple[int, int], int] = {}
    callers: dict[int, tuple[int, str]] = {}
    waiting: dict[str | None, list[tuple[int, str]]] = {}
    speaker = 0
    for position, message in enumerate(messages, 1):
        if not isinstance(message, ToolMessage):
            speaker, waiting = position, {}
            for index, call in enumerate(_requests(message)):
                waiting.setdefault(call.get("id"), []).append((index, call.get("name") or "?"))
        elif waiting.get(message.tool_call_id):
            index, name = waiting[message.tool_call_id].pop(0)
            results[speaker, index] = position
            callers[position] = speaker, name

    entries = []
    for position, message in enumerate(messages, 1):
        valid = len(message.tool_calls) if isinstance(message, AIMessage) else 0
        calls = tuple(
            ToolCall(call.get("name") or "?", call["args"], i < valid, results.get((position, i)))
            for i, call in enumerate(_requests(message))
        )
        called_at, tool = callers.get(position, (None, None))
        entries.append(Entry(position, message, calls, called_at, tool, position >= speaker))
    return entries


def _requests(message: BaseMessage) -> list[Mapping[str, Any]]:
    if not isinstance(message, AIMessage):
        return []
    return [*message.tool_calls, *({"args": None, **call} for call in message.invalid_tool_calls)]
