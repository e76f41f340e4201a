"""What every kind of checkpoint database can be asked."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Any, NamedTuple, Self

from memory_kit.errors import CourseError
from memory_kit.threads.decoding import MAX_BYTES, Unread, damaged, too_large
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.records import Checkpoint, Thread, Write
from memory_kit.translation import tr

MAX_METADATA_BYTES = 1_000_000


def gone() -> str:
    return tr("it is no longer in the database")


class Unreadable(CourseError):
    """A part of a source cannot be read, though the rest may be. `reason` is a clause."""

    def __init__(self, what: str, reason: str) -> None:
        super().__init__(tr("{what} cannot be read: {reason}.", what=what, reason=reason))
        self.reason = reason


class CannotList(CourseError):
    """The saver can read a thread by its id, but cannot say which threads it has."""


class Row(NamedTuple):
    """A checkpoint as a backend lists it. `metadata` is a dict, JSON text or an `Unread`."""

    id: str
    parent_id: str | None
    metadata: Any
    size: int
    problem: str = ""


class Reader(ABC):
    """Read-only access to checkpoints, from `sources.open_source`. Also a context manager.

    Only `load` and `writes` decode state. `snapshots.read_snapshot` and `read_step` take a reader
    and give the same in friendlier records. Any method can raise `Unreadable`.
    """

    @abstractmethod
    def thread_ids(self, text: str = "", offset: int = 0, limit: int | None = None) -> list[str]:
        """A page of the ids that contain `text` in any case, the most recently used first.

        Raises `CannotList` for a saver that cannot list its threads, as does `count`.
        """

    def count(self, text: str = "") -> int:
        """How many threads have `text` in their id."""
        return len(self.thread_ids(text))

    @abstractmethod
    def holding(self, phrase: Phrase, thread_ids: Set[str]) -> set[str]:
        """Those of the threads in which a message holds the phrase. See `search.find_threads`."""

    @abstractmethod
    def namespaces(self, thread_id: str) -> list[str]:
        """The graph's own, "", then each subgraph's, oldest first. An unknown thread has none."""

    def thread(self, thread_id: str, namespace: str = "", opening: int = 0) -> Thread:
        """The checkpoint tree, with metadata, sizes and the channels of pending writes.

        With `opening`, it may hold no more than that many of the first checkpoints, and the newest.
        """
        rows, writes, stored = self._outline(thread_id, namespace, opening)
        after = defaultdict(list)
        for checkpoint_id, write in writes:
            after[checkpoint_id].append(write)
        checkpoints = {}
        for number, row in enumerate(sorted(rows, key=lambda row: str(row.id)), 1):
            metadata, problem = _metadata(row.metadata)
            problem = too_large() if row.size > MAX_BYTES else row.problem or problem
            checkpoints[str(row.id)] = Checkpoint(
                str(row.id),
                f"c{number}",
                row.parent_id,
                metadata,
                row.size,
                tuple(after[row.id]),
                problem,
            )
        return Thread(thread_id, namespace, checkpoints, stored)

    def family(self, thread_id: str) -> dict[str, Thread]:
        """The outline of each of a thread's namespaces."""
        threads = (self.thread(thread_id, name) for name in self.namespaces(thread_id))
        family = {thread.namespace: thread for thread in threads if thread.checkpoints}
        if not family:
            raise Unreadable(tr("The thread"), gone())
        return family

    def load(self, thread: Thread, checkpoint: Checkpoint, values: bool = True) -> dict[str, Any]:
        """The checkpoint as LangGraph saved it. A channel that cannot be read holds an `Unread`.

        With `values=False` it is much faster, and `channel_values` must not be used.
        """
        saved = Unread(too_large())
        if checkpoint.size <= MAX_BYTES:
            saved = self._load(thread, checkpoint, values)
        if problem := flaw(saved):
            raise Unreadable(tr("Checkpoint {label}", label=checkpoint.label), problem)
        assert isinstance(saved, dict)
        return saved

    def writes(
        self, thread: Thread, checkpoint: Checkpoint, channel: str | None = None
    ) -> list[tuple[str, str, Any]]:
        """(task id, channel, value) of the writes after a checkpoint, in the order they apply.

        A value that cannot be read is an `Unread`.
        """
        wanted = [write for write in checkpoint.writes if channel in (None, write.channel)]
        if sum(write.size for write in wanted) > MAX_BYTES:
            return [(write.task_id, write.channel, Unread(too_large())) for write in wanted]
        return self._writes(thread, checkpoint, channel) if wanted else []

    def flaws(self, thread: Thread) -> Iterator[tuple[Checkpoint, str]]:
        """Each checkpoint that cannot be read, with the reason."""
        return ((c, c.problem) for c in thread.checkpoints.values() if c.problem)

    def close(self) -> None:  # noqa: B027
        """Close the connection, unless it is the caller's own."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _outline(
        self, thread_id: str, namespace: str, opening: int
    ) -> tuple[Iterable[Row], Iterable[tuple[str, Write]], int]:
        """The checkpoints, each write with its checkpoint's id, and the bytes stored."""

    @abstractmethod
    def _load(self, thread: Thread, checkpoint: Checkpoint, values: bool) -> Any: ...

    @abstractmethod
    def _writes(
        self, thread: Thread, checkpoint: Checkpoint, channel: str | None
    ) -> list[tuple[str, str, Any]]: ...


def flaw(saved: Any) -> str:
    """Why a decoded value is no checkpoint, or "" if it is one."""
    if isinstance(saved, Unread):
        return saved.reason
    parts = ("channel_values", "channel_versions", "versions_seen")
    sound = isinstance(saved, dict) and all(isinstance(saved.get(part), dict) for part in parts)
    return "" if sound else damaged()


def _metadata(stored: Any) -> tuple[dict[str, Any], str]:
    if isinstance(stored, Unread):
        return {}, stored.reason
    try:
        metadata = json.loads(stored) if isinstance(stored, str | bytes) else stored or {}
        # Older releases copied each step's output into "writes".
        return {key: value for key, value in metadata.items() if key != "writes"}, ""
    except (ValueError, AttributeError, RecursionError):
        return {}, tr("its metadata is damaged or too large")
