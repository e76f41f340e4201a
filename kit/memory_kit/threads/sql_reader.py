"""Listing threads and reading writes by SQL, which SQLite and Postgres do alike."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from typing import Any

from memory_kit.threads.decoding import MAX_BYTES, decode
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import Checkpoint, Thread

Decrypt = Callable[[Any, Any], tuple[Any, Any]]
IN_THREAD = "thread_id = ? AND checkpoint_ns = ?"
_BATCH = 400  # Threads to a query. Older SQLite takes at most 999 parameters.


class SqlReader(Reader):
    """Queries mark their parameters with "?"."""

    _FIND: str  # The function that gives the position of one text in another.
    _WRITES: str  # The table of writes,
    _VALUE: str  # and its column of bytes.
    _STATE: str  # Selects thread id, channel, type and bytes of the state in {checkpoints} c.
    _decrypt: Decrypt

    @abstractmethod
    def _write_order(self) -> str:
        """The ORDER BY that gives a checkpoint's writes as LangGraph applies them."""

    @abstractmethod
    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def _stream(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        """Like `_query`, with few rows in memory. No other query may run until it ends."""

    def thread_ids(self, text: str = "", offset: int = 0, limit: int | None = None) -> list[str]:
        rows = self._query(
            f"""SELECT thread_id FROM checkpoints WHERE {self._FIND}(lower(thread_id), lower(?)) > 0
                GROUP BY thread_id ORDER BY max(checkpoint_id) DESC, thread_id LIMIT ? OFFSET ?""",
            text,
            2**62 if limit is None else limit,
            offset,
        )
        return [str(thread_id) for (thread_id,) in rows]

    def count(self, text: str = "") -> int:
        rows = self._query(
            f"""SELECT count(DISTINCT thread_id) FROM checkpoints
                WHERE {self._FIND}(lower(thread_id), lower(?)) > 0""",
            text,
        )
        return int(rows[0][0]) if rows else 0

    def holding(self, phrase: Phrase, thread_ids: Set[str]) -> set[str]:
        found: set[str] = set()

        def sift(rows: Iterable[tuple[Any, ...]]) -> None:
            for name, channel, kind, data in rows:
                if name not in found and phrase.in_stored(channel, *self._decrypt(kind, data)):
                    found.add(name)

        for select in (self._all_writes, self._unwritten_state):
            names = sorted(thread_ids - found)
            for start in range(0, len(names), _BATCH):
                batch = names[start : start + _BATCH]
                try:
                    sift(self._stream(select(", ".join("?" * len(batch))), *batch))
                except Unreadable:
                    self.namespaces(batch[0])  # A lost connection must not pass for no match.
                    for name in batch:
                        with suppress(Unreadable):
                            sift(self._query(select("?"), name))
        return found

    def _all_writes(self, marks: str) -> str:
        """Writes hold each message once, where checkpoints hold it again at every step."""
        return f"""SELECT thread_id, channel, type, {self._VALUE} FROM {self._WRITES}
                   WHERE thread_id IN ({marks})
                     AND length({self._VALUE}) BETWEEN 1 AND {MAX_BYTES}"""

    def _unwritten_state(self, marks: str) -> str:
        """The checkpoints since the last step with writes: the newest, or all that "exit" saved."""
        # "exit" does store errors and interrupts, whose idx is negative, and some of a
        # DeltaChannel's updates. It stores no write that starts a node, such as "branch:to:tools".
        return self._STATE.format(
            checkpoints=f"""
                (SELECT thread_id, checkpoint_ns, max(checkpoint_id) AS head FROM checkpoints
                 WHERE thread_id IN ({marks}) GROUP BY thread_id, checkpoint_ns) h
                JOIN checkpoints c ON c.thread_id = h.thread_id
                 AND c.checkpoint_ns = h.checkpoint_ns
                 AND c.checkpoint_id > coalesce(CASE WHEN EXISTS
                    (SELECT 1 FROM {self._WRITES} w
                     WHERE w.thread_id = h.thread_id AND w.checkpoint_ns = h.checkpoint_ns
                       AND {self._FIND}(w.channel, ':') > 0) THEN
                    (SELECT max(w.checkpoint_id) FROM {self._WRITES} w
                     WHERE w.thread_id = h.thread_id AND w.checkpoint_ns = h.checkpoint_ns
                       AND w.checkpoint_id < h.head AND w.idx >= 0) END, '')"""
        )

    def namespaces(self, thread_id: str) -> list[str]:
        rows = self._query(
            """SELECT checkpoint_ns FROM checkpoints WHERE thread_id = ?
               GROUP BY checkpoint_ns ORDER BY checkpoint_ns <> '', min(checkpoint_id)""",
            thread_id,
        )
        return [str(namespace) for (namespace,) in rows]

    def _writes(
        self, thread: Thread, checkpoint: Checkpoint, channel: str | None
    ) -> list[tuple[str, str, Any]]:
        rows = self._query(
            f"""SELECT task_id, channel, type, {self._VALUE} FROM {self._WRITES}
                WHERE {IN_THREAD} AND checkpoint_id = ? AND channel = coalesce(?, channel)
                ORDER BY {self._write_order()}""",
            thread.id,
            thread.namespace,
            checkpoint.id,
            channel,
        )
        return [(task, name, decode(*self._decrypt(kind, data))) for task, name, kind, data in rows]
