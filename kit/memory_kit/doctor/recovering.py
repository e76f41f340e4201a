"""Tool results that a stopped run saved, but that never reached the conversation.

A tool that finishes beside one that fails leaves its result in a pending write, or in a subgraph's
checkpoint. LangGraph passes over both when new input arrives.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from memory_kit.doctor.tips import Tip, owner_of
from memory_kit.threads.conversations import Conversation, as_messages, conversations
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.transcript import calls_of

_Askers = dict[str | None, Hashable]
_Results = dict[tuple[Hashable, str], ToolMessage]


@dataclass
class StoppedRuns:
    """The runs of a thread that did not end. Nothing is read until a result is asked for."""

    graph: Any
    saver: BaseCheckpointSaver[Any]
    config: Mapping[str, Any]
    family: Mapping[str, Thread]
    _in_use: _Results = field(default_factory=dict)

    def result(self, position: int, asker: BaseMessage, call_id: str) -> ToolMessage | None:
        """The saved result of a call of the message at a position."""
        key = _identity(position, asker), call_id
        return self._in_use.get(key) or self._results.get(key)

    def note(self, chats: Iterable[Conversation]) -> None:
        """Prefer these lists' results, so that all copies of a message get the same ones."""
        with_ids = {key: r for key, r in _held(chats, {}).items() if isinstance(key[0], str)}
        self._in_use |= with_ids

    def inside(self, thread: Thread, checkpoint: Checkpoint) -> Iterator[Thread]:
        """The subgraphs, at any depth, that last ran after a checkpoint."""
        for sub in self.family.values():
            parents = sub.head.metadata.get("parents")
            called = isinstance(parents, dict) and parents.get(thread.namespace) == checkpoint.id
            if called and sub is not thread:
                yield sub

    def tip_of(self, thread: Thread, at: Checkpoint | None = None) -> Tip:
        return Tip(owner_of(self.graph, thread), self.saver, thread, self.config, at)

    @cached_property
    def _results(self) -> _Results:
        found: _Results = {}
        for thread in self.family.values():
            for checkpoint in _stops(thread) if ":" not in thread.namespace else ():
                with suppress(Exception):  # A damaged old checkpoint must not bar the repair.
                    found |= self._saved_after(thread, checkpoint)
        return found

    def _saved_after(self, thread: Thread, checkpoint: Checkpoint) -> _Results:
        tip = self.tip_of(thread, checkpoint)
        if not (askers := _open_askers(conversations(tip.saved_values))):
            return {}
        found = _written(tip.pending, askers)
        for sub in map(self.tip_of, self.inside(thread, checkpoint)):
            chats = list(conversations(sub.saved_values))
            found |= _held(chats, askers) | _written(sub.pending, askers | _open_askers(chats))
        # A subgraph also holds a copy of older results, which may since have been deleted.
        return {key: result for key, result in found.items() if askers.get(key[1]) == key[0]}


def _stops(thread: Thread) -> Iterator[Checkpoint]:
    """The live checkpoints whose next step was begun and not completed."""
    live = [c for c in thread.checkpoints.values() if c.id in thread.live]
    completed = {c.parent_id for c in live if c.source == "loop"}
    return (c for c in live if c.stopped or (c.writes and c.id not in completed))


def _identity(position: int, message: BaseMessage) -> Hashable:
    # A call's id is not enough, since some models reuse them.
    return message.id or (position, repr((message.content, calls_of(message))))


def _open_askers(chats: Iterable[Conversation]) -> _Askers:
    return {
        call.id: _identity(position, entry.message)
        for chat in _main_list_last(chats)
        for position, entry in chat.entries
        for call in entry.calls
        if entry.at_tip and not call.result_at
    }


def _written(writes: list[tuple[str, Any]], askers: _Askers) -> _Results:
    chats = [
        chat
        for key, value in writes
        for chat in conversations({key: [value] if as_messages(value) else value})
    ]
    return _held(chats, askers)


def _main_list_last(chats: Iterable[Conversation]) -> list[Conversation]:
    # The last one counts, and a side list may hold only a shortened copy.
    return sorted(chats, key=lambda chat: chat.key == "messages")


def _held(chats: Iterable[Conversation], askers: _Askers) -> _Results:
    """Each result, by its own list's call or else by the call that was open around that list."""
    found = {}
    for chat in _main_list_last(chats):
        for _, entry in chat.entries:
            if not isinstance(result := entry.message, ToolMessage):
                continue
            asker = askers.get(result.tool_call_id)
            if entry.called_at:
                position, caller = chat.entries[entry.called_at - 1]
                asker = _identity(position, caller.message)
            if asker:
                found[asker, result.tool_call_id] = result
    return found
