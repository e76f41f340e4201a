"""The values of `DeltaChannel`s, which a checkpoint leaves to the writes before it."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages

from memory_kit.threads.conversations import conversations
from memory_kit.threads.decoding import MAX_BYTES, OVERWRITE, UNDEFINED, Seed, Unread, too_large
from memory_kit.threads.messages import as_message
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.translation import tr

_REMOVE_ALL = "__remove_all__"


def delta_channels(thread: Thread) -> set[str]:
    """The keys that any checkpoint of the thread stored as deltas."""
    return {name for checkpoint in thread.checkpoints.values() for name in _counted(checkpoint)}


def whole_values(
    reader: Reader, thread: Thread, checkpoint: Checkpoint, saved: Mapping[str, Any]
) -> dict[str, Any]:
    """A loaded checkpoint's channels, with each `DeltaChannel` rebuilt or else an `Unread`.

    The reducer is not stored. Messages are merged as `add_messages` would. Nothing else is guessed:
    a channel with no messages in it gives its updates as they were written.
    """
    values = {k: _bare(v) for k, v in saved["channel_values"].items() if v is not UNDEFINED}
    for name in delta_channels(thread):
        if name not in values and name in saved["channel_versions"]:
            try:
                values[name] = _rebuild(reader, thread, checkpoint, name)
            except Unreadable as error:
                values[name] = Unread(error.reason)
    return values


def _counted(checkpoint: Checkpoint) -> Mapping[str, Any]:
    """The channels that this checkpoint is known to hold no whole value for."""
    counters = checkpoint.metadata.get("counters_since_delta_snapshot")
    return counters if isinstance(counters, Mapping) else {}


def _bare(value: Any) -> Any:
    return value.value if isinstance(value, Seed) else value


def _rebuild(reader: Reader, thread: Thread, checkpoint: Checkpoint, name: str) -> Any:
    seed: Any = []
    steps: list[list[Any]] = []
    size = 0
    while checkpoint.parent_id:
        parent = thread.parent(checkpoint)
        if not parent or len(steps) > len(thread.checkpoints):
            return Unread(tr("it is a DeltaChannel, and checkpoints that it builds on are gone"))
        checkpoint = parent
        size += sum(write.size for write in parent.writes if write.channel == name)
        if size > MAX_BYTES:
            return Unread(too_large())
        steps.append([v for _, _, v in reader.writes(thread, parent, name) if v is not UNDEFINED])
        if name not in _counted(parent):
            held = reader.load(thread, parent)["channel_values"]
            if held.get(name, UNDEFINED) is not UNDEFINED:
                seed = _bare(held[name])
                break
    updates: list[Any] = []
    for step in reversed(steps):
        if whole := [v[OVERWRITE] for v in step if isinstance(v, dict) and OVERWRITE in v]:
            seed, updates = whole[-1] or [], []
        else:
            updates += step
    return _reduced(name, seed, updates) if updates else seed


def _reduced(name: str, seed: Any, updates: list[Any]) -> Any:
    parts = [seed, *updates]
    items = [i for p in parts for i in (p if isinstance(p, list) and not as_message(p) else [p])]
    if unread := next((item for item in items if isinstance(item, Unread)), None):
        return unread
    if name == "messages" or not items or any(map(as_message, items)):
        return _merged(items)
    if any(conversations(dict(enumerate(items)))):
        return _no_reducer()
    return ({} if seed == [] else {tr("last whole value"): seed}) | {
        tr("DeltaChannel updates"): updates
    }


def _no_reducer() -> Unread:
    return Unread(tr("it is a DeltaChannel, and its reducer is in the graph's code"))


def _merged(items: list[Any]) -> Any:
    merged: dict[object, BaseMessage] = {}
    for item in items:
        if not (isinstance(item, str) or as_message(item)):
            return _no_reducer()
        try:
            [message] = convert_to_messages([item])
        except (ValueError, TypeError, LookupError, NotImplementedError):
            return _no_reducer()
        if message.type != "remove":
            merged[message.id or object()] = message
        elif message.id == _REMOVE_ALL:
            merged.clear()
        else:
            merged.pop(message.id, None)
    return list(merged.values())
