"""The lists of messages in a state, under any key and in any of the forms that people store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
)

from memory_kit.threads.messages import as_message, messages_in, unwrapped
from memory_kit.threads.transcript import Entry, transcript

_MAX_DEPTH = 3


@dataclass(frozen=True)
class Conversation:
    """A list of messages. `key` is its path in the state, such as "messages" or "chat.turns".

    `positions` gives each message's place in the stored list, from 1. `strays` gives the places of
    items that are not messages.
    """

    key: str
    messages: list[BaseMessage]
    positions: list[int]
    strays: list[int]

    @cached_property
    def entries(self) -> list[tuple[int, Entry]]:
        """Each message that a model would get, with its place, and with calls paired to results."""
        sent = [
            (at, m)
            for at, m in zip(self.positions, self.messages, strict=True)
            if m.type != "remove"
        ]
        return list(zip((at for at, _ in sent), transcript([m for _, m in sent]), strict=True))


def conversations(
    values: Mapping[Any, Any], within: tuple[str, ...] = ()
) -> Iterator[Conversation]:
    """Every list that holds a message, down to a few levels of dicts."""
    for key, value in values.items():
        path = (*within, str(key))
        if isinstance(value, Mapping) and len(path) < _MAX_DEPTH:
            yield from conversations(value, path)
        elif isinstance(value, list) and any(map(as_messages, value)):
            found = Conversation(".".join(path), [], [], [])
            for position, item in enumerate(value, 1):
                messages = [HumanMessage(item)] if isinstance(item, str) else as_messages(item)
                found.messages.extend(messages)
                found.positions.extend([position] * len(messages))
                if not messages:
                    found.strays.append(position)
            yield found


def as_messages(item: Any) -> list[BaseMessage]:
    """What a stored item says, with Anthropic's calls and results taken out of their blocks."""
    if not (message := as_message(item)):
        return []
    try:
        if isinstance(item, Mapping) and (uses := _inline_calls(message)):
            calls = [{"id": u.get("id"), "name": u.get("name") or "?", "args": {}} for u in uses]
            return [AIMessage(message.content, id=message.id, tool_calls=calls)]
        return _split_results(message)
    except (ValueError, LookupError):
        return []


def mendable(value: Any) -> list[BaseMessage] | None:
    """The messages of a list whose calls and results are all in a form that `repair` can write."""
    messages = messages_in(value)
    for item, message in zip(value, messages, strict=True) if messages else ():
        wrapped = isinstance(item, Mapping) and unwrapped(item) is not item
        if wrapped or _inline_calls(message) or _blocks(message.content, "tool_result"):
            return None
    return messages


def _inline_calls(message: BaseMessage) -> list[Any]:
    listed = not isinstance(message, AIMessage) or message.tool_calls
    return [] if listed else _blocks(message.content, "tool_use")


def _split_results(message: BaseMessage) -> list[BaseMessage]:
    # Anthropic's format carries tool results inside the user's message.
    if message.type != "human" or not (results := _blocks(message.content, "tool_result")):
        return [message]
    answers: list[BaseMessage] = [ToolMessage("", tool_call_id=r["tool_use_id"]) for r in results]
    return answers if len(results) == len(message.content) else [*answers, message]


def _blocks(content: Any, kind: str) -> list[Any]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]
