"""The lists of messages in a state, under any key and in any of the forms that people store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from memory_kit.threads.messages import as_message
from memory_kit.threads.transcript import Entry, result_blocks, transcript

_MAX_DEPTH = 3


@dataclass(frozen=True)
class Conversation:
    """A list of messages. `key` is its `path` in the state, such as "messages" or "chat.turns".

    `positions` gives each message's place in the `stored` list, from 1. `strays` gives the places
    of items that are not messages. `beside` holds every list of the same state, this one too.
    """

    key: str
    messages: list[BaseMessage]
    positions: list[int]
    strays: list[int]
    path: tuple[Any, ...] = ()
    stored: list[Any] = field(default_factory=list, repr=False)
    beside: list["Conversation"] = field(default_factory=list, repr=False, compare=False)

    @cached_property
    def entries(self) -> list[tuple[int, Entry]]:
        """Each message that a model would get, with its place, and with calls paired to results."""
        sent = [
            (at, m)
            for at, m in zip(self.positions, self.messages, strict=True)
            if m.type != "remove"
        ]
        return list(zip((at for at, _ in sent), transcript([m for _, m in sent]), strict=True))

    @cached_property
    def called(self) -> set[str | None]:
        """The ids of its tool calls."""
        return {call.id for _, entry in self.entries for call in entry.calls}

    @cached_property
    def answered(self) -> set[str | None]:
        """The call ids that its tool results name."""
        return {m.tool_call_id for m in self.messages if isinstance(m, ToolMessage)}


def conversations(values: Mapping[Any, Any]) -> Iterator[Conversation]:
    """Every list that holds a message, down to a few levels of dicts, models and dataclasses."""
    found: list[Conversation] = []
    for path, stored in _lists(values, ()):
        chat = Conversation(".".join(map(str, path)), [], [], [], path, stored, found)
        for position, item in enumerate(stored, 1):
            messages = [HumanMessage(item)] if isinstance(item, str) else as_messages(item)
            chat.messages.extend(messages)
            chat.positions.extend([position] * len(messages))
            if not messages:
                chat.strays.append(position)
        found.append(chat)
    return iter(found)


def as_messages(item: Any) -> list[BaseMessage]:
    """What a stored item says: each of Anthropic's results, and then the rest of its message."""
    if not (message := as_message(item)):
        return []
    if not (results := result_blocks(message)):
        return [message]
    try:
        answers: list[BaseMessage] = [
            ToolMessage(
                block.get("content") or "",
                tool_call_id=block["tool_use_id"],
                status="error" if block.get("is_error") else "success",
            )
            for block in results
        ]
    except (ValueError, LookupError):
        return []
    rest = [block for block in message.content if block not in results]
    return [*answers, message.model_copy(update={"content": rest})] if rest else answers


def _lists(
    values: Mapping[Any, Any], within: tuple[Any, ...]
) -> Iterator[tuple[tuple[Any, ...], list[Any]]]:
    for key, value in values.items():
        path = (*within, key)
        if isinstance(value, list):
            if any(map(as_messages, value)):
                yield path, value
        elif len(path) < _MAX_DEPTH:
            yield from _lists(_fields(value), path)


def _fields(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, BaseModel) and not isinstance(value, BaseMessage):
        return dict(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name, None) for each in fields(value)}
    return value if isinstance(value, Mapping) else {}
