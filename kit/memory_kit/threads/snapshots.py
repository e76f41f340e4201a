"""What one checkpoint holds, and the step that led to it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import InvalidUpdateError
from langgraph.types import StateSnapshot

from memory_kit.errors import CourseError
from memory_kit.threads.changes import Change, changes
from memory_kit.threads.channels import is_early, split
from memory_kit.threads.decoding import Unread
from memory_kit.threads.deltas import whole_values
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import ERROR, INTERRUPT, SENDS, Checkpoint, Thread
from memory_kit.threads.sources import open_source
from memory_kit.translation import tr

UNKNOWN_NODE = "(a node whose name is not stored)"


@dataclass(frozen=True)
class Task:
    """A node's work after a checkpoint. A bare saver does not record the node's name."""

    name: str | None
    error: Any = None
    interrupts: tuple[Any, ...] = ()
    finished: bool = False


@dataclass(frozen=True)
class Snapshot:
    """The state at a checkpoint, and the work that comes after it.

    From a `Reader` it also has the ISO time it was saved `at`, and `unread`: the reason for each
    key that is missing from `values` because it could not be read.
    """

    values: Mapping[str, Any]
    next: tuple[str, ...]
    tasks: tuple[Task, ...]
    unread: Mapping[str, str] = field(default_factory=dict)
    at: str = ""


@dataclass(frozen=True)
class Step:
    """How a checkpoint came from its parent. The `unread` keys could not be compared."""

    ran: tuple[str, ...]
    changes: list[Change]
    snapshot: Snapshot
    unread: tuple[str, ...] = ()


def read_snapshot(source: Any, thread: Thread, checkpoint: Checkpoint | None = None) -> Snapshot:
    """A checkpoint as it was saved or, given none, the thread as `get_state` has it now.

    A graph or a saver decodes with its own serializer. A `Reader` decodes safely, rebuilds
    `DeltaChannel`s, and raises `Unreadable` for a damaged, encrypted or oversized checkpoint.
    """
    if isinstance(source, Reader):
        if not thread.checkpoints:
            return Snapshot({}, (), ())
        return _from_reader(source, thread, checkpoint or thread.head)
    if isinstance(source, BaseCheckpointSaver):
        saved = source.get_tuple(thread.config(checkpoint))
        if not saved:
            return Snapshot({}, (), ())
        channels = saved.checkpoint["channel_values"]
        return _from_channels(saved.checkpoint, channels, saved.pending_writes or [])
    try:
        return _from_graph(source.get_state(thread.config(checkpoint)))
    except InvalidUpdateError as error:
        # Writes that clashed in the run clash again in get_state; the checkpoint itself is sound.
        snapshot = read_snapshot(source.checkpointer, thread, checkpoint)
        return replace(snapshot, tasks=(Task(None, error), *snapshot.tasks))


def read_step(
    source: Any,
    thread: Thread,
    checkpoint: Checkpoint,
    read: Callable[[Any, Thread, Checkpoint], Snapshot] = read_snapshot,
) -> Step:
    """Which nodes ran to make a checkpoint, and what they changed. Sources are as above."""
    parent = thread.parent(checkpoint)
    before = read(source, thread, parent) if parent else Snapshot({}, (), ())
    after = read(source, thread, checkpoint)
    ran: tuple[str, ...] = ()
    if checkpoint.source == "loop":
        ran = tuple(node for node in before.next if node != UNKNOWN_NODE)
        if not (ran and parent) or parent.step is None or checkpoint.step != parent.step + 1:
            # The parent's plan is unknown, or steps went unsaved, as with durability="exit".
            seen = versions_seen(source, thread, parent) if parent else {}
            now = versions_seen(source, thread, checkpoint)
            moved = (node for node, versions in now.items() if versions != seen.get(node))
            ran = tuple(sorted(node for node in moved if not node.startswith("__")))
    if checkpoint.source == "input" and checkpoint.step == -1:
        before = after  # A reducer's empty starting value is nobody's doing.
    unread = tuple(sorted({*before.unread, *after.unread}))
    found = [c for c in changes(before.values, after.values) if c.path[0] not in unread]
    return Step(ran, found, after, unread)


def versions_seen(source: Any, thread: Thread, checkpoint: Checkpoint) -> Mapping[str, Any]:
    """By node, the versions of the channels that it last ran on."""
    reader = source if isinstance(source, Reader) else open_source(source)
    try:
        return dict(reader.load(thread, checkpoint, values=False)["versions_seen"])
    except Unreadable:
        return {}


def chosen_checkpoint(thread: Thread, config: Mapping[str, Any]) -> Checkpoint | None:
    """The checkpoint that a config's `checkpoint_id` picks, if it has one."""
    wanted = config["configurable"].get("checkpoint_id")
    if wanted and str(wanted) not in thread.checkpoints:
        raise CourseError(
            tr(
                "This thread has no checkpoint with that checkpoint_id: pass the .config of a"
                " snapshot from graph.get_state_history(config), or leave checkpoint_id out."
            )
        )
    return thread.checkpoints[str(wanted)] if wanted else None


def values_of(state: StateSnapshot) -> Mapping[str, Any]:
    """A snapshot's values by key, even where the whole state is one list or number."""
    if isinstance(state.values, Mapping):
        return state.values
    return {} if state.values is None else {"value": state.values}


def _from_graph(state: StateSnapshot) -> Snapshot:
    tasks = (
        Task(t.name, t.error, tuple(i.value for i in t.interrupts), t.result is not None)
        for t in state.tasks
    )
    return Snapshot(values_of(state), state.next, tuple(tasks))


def _from_reader(reader: Reader, thread: Thread, checkpoint: Checkpoint) -> Snapshot:
    saved = reader.load(thread, checkpoint)
    channels = whole_values(reader, thread, checkpoint, saved)
    if is_early(saved) and not saved.get("pending_sends") and (parent := thread.parent(checkpoint)):
        # Postgres kept them only among the writes of the step before.
        sends = [send for _, _, send in reader.writes(thread, parent, SENDS)]
        channels.setdefault(SENDS, next((s for s in sends if isinstance(s, Unread)), sends))
    unread = {name: v.reason for name, v in channels.items() if isinstance(v, Unread)}
    marks = [
        (
            task,
            channel,
            tr("(not shown: {reason})", reason=v.reason) if isinstance(v, Unread) else v,
        )
        for name in (ERROR, INTERRUPT)
        for task, channel, v in reader.writes(thread, checkpoint, name)
    ]
    snapshot = _from_channels(saved, {k: v for k, v in channels.items() if k not in unread}, marks)
    return replace(snapshot, unread=dict(sorted(unread.items())), at=str(saved.get("ts", "")))


def _from_channels(
    saved: Mapping[str, Any], channels: Mapping[str, Any], writes: Iterable[tuple[str, str, Any]]
) -> Snapshot:
    values, upcoming = split(saved, channels)
    name = upcoming[0] if len(upcoming) == 1 else None
    tasks = []
    for _, channel, value in writes:
        if channel == ERROR:
            tasks.append(Task(name, error=value))
        elif channel == INTERRUPT:
            asked = value if isinstance(value, list | tuple) else [value]
            tasks.append(Task(name, interrupts=tuple(getattr(i, "value", i) for i in asked)))
    if tasks and not upcoming and is_early(saved):
        upcoming = [UNKNOWN_NODE]
    # Savers hand channels back in no fixed order.
    return Snapshot(
        dict(sorted(values.items())), tuple(sorted(upcoming)), tuple(sorted(tasks, key=repr))
    )
