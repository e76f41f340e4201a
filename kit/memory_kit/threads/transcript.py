"""A list of messages, with each tool call paired to its result."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

# By a content block's type, the fields that hold a call's id and its arguments.
_CALL_BLOCKS = {
    "tool_use": ("id", "input"),
    "tool_call": ("id", "args"),
    "function_call": ("call_id", "arguments"),
    "custom_tool_call": ("call_id", "input"),
}


@dataclass(frozen=True)
class ToolCall:
    """One request for a tool. Positions count messages from 1."""

    name: str
    args: Any
    valid: bool
    result_at: int | None
    id: str | None = None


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
    requests = [calls_of(message) for message in messages]
    results: dict[tuple[int, int], int] = {}
    callers: dict[int, tuple[int, str]] = {}
    waiting: dict[str | None, list[tuple[int, str]]] = {}
    speaker = 0
    for position, message in enumerate(messages, 1):
        if isinstance(message, ToolMessage):
            if waiting.get(message.tool_call_id):
                index, name = waiting[message.tool_call_id].pop(0)
                results[speaker, index] = position
                callers[position] = speaker, name
            continue
        if blocks := waiting and result_blocks(message):
            for block in blocks:
                if open_calls := waiting.get(str(block.get("tool_use_id"))):
                    results[speaker, open_calls.pop(0)[0]] = position
            if len(blocks) == len(message.content):
                continue
        speaker, waiting = position, {}
        for index, call in enumerate(requests[position - 1]):
            waiting.setdefault(call.get("id"), []).append((index, call.get("name") or "?"))

    entries = []
    for position, (message, made) in enumerate(zip(messages, requests, strict=True), 1):
        calls = tuple(
            ToolCall(call.get("name") or "?", call["args"], "malformed" not in call, at, call["id"])
            for index, call in enumerate(made)
            if (at := results.get((position, index))) or "optional" not in call
        )
        called_at, tool = callers.get(position, (None, None))
        entries.append(Entry(position, message, calls, called_at, tool, position >= speaker))
    return entries


def calls_of(message: BaseMessage) -> list[dict[str, Any]]:
    """Each call that a provider gets with a message, even one that stands only in its content.

    A call has "id", "name" and "args". It may be marked "malformed", or "optional" if it is to a
    provider's own tool, whose result need not be a message.
    """
    if not isinstance(message, AIMessage):
        return []
    calls: list[dict[str, Any]] = [{"id": None, **call} for call in message.tool_calls]
    for invalid in message.invalid_tool_calls:
        calls.append({"id": None, "args": None, **invalid, "malformed": True})
    for block in message.content if isinstance(message.content, list) else ():
        call = _call_in(block) if isinstance(block, dict) else None
        if call and all(call["id"] != listed["id"] for listed in calls):
            calls.append(call)
    return calls


def result_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    """The tool results that Anthropic's format carries inside the user's message."""
    blocks = message.content if message.type == "human" else ""
    if isinstance(blocks, str):
        return []
    return [b for b in blocks if isinstance(b, dict) and b.get("type") == "tool_result"]


def _call_in(block: dict[str, Any]) -> dict[str, Any] | None:
    kind = str(block.get("type"))
    id_field, args_field = _CALL_BLOCKS.get(kind, ("call_id", "action"))
    if not isinstance(id_ := block.get(id_field), str):
        return None
    args: Any = block.get(args_field) or {}
    with suppress(TypeError, ValueError, RecursionError):
        args = json.loads(args)
    call = {"id": id_, "name": str(block.get("name") or kind), "args": args}
    return call if kind in _CALL_BLOCKS else call | {"optional": True}
