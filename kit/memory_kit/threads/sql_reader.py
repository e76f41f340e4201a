"""Listing threads and reading writes by SQL, which SQLite and Postgres do alike."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from typing import Any

from memory_kit.threads.decoding import MAX_BYTES, decode, defer
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import Checkpoint, Thread

Decrypt = Callable[[Any, Any], tuple[Any, Any]]
IN_THREAD = "thread_id = ? AND checkpoint_ns = ?"
_OWN = "w.thread_id = h.thread_id AND w.checkpoint_ns = h.checkpoint_ns"
_BATCH = 400  # Threads to a query. Older SQLite takes at most 999 parameters.


class SqlReader(Reader):
    """Queries mark their parameters with "?"."""

    _FIND: str  # The function that gives the position of one text in another.
    _WRITES: str  # The table of writes,
    _VALUE: str  # and its column of bytes.
    _STEP: str  # The step in the metadata of checkpoint c, as text.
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
            f"""SELECT thread_id FROM checkpoints GROUP BY thread_id
                HAVING ? = '' OR {self._FIND}(lower(thread_id), lower(?)) > 0
                ORDER BY max(checkpoint_id) DESC, thread_id LIMIT ? OFFSET ?""",
            text,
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
        # Writes hold each message once, where checkpoints hold it again at every step. So state is
        # read only where writes are missing, or hold text that a reducer may have made a message.
        left, unsure = set(thread_ids), set()
        for name, channel, kind, data in self._scan(self._all_writes, thread_ids, whole=True):
            if name not in left:
                continue
            if kind != "msgpack":
                kind, data = self._decrypt(kind, data)
            if phrase.may_be_in(kind, data):
                unsure.add(name)
                if phrase.in_value({channel: defer(kind, data)}):
                    left.remove(name)
        short = self._scan(self._short_of_writes, left - unsure, whole=True)
        unsure.update(name for (name,) in short)
        for name, channel, kind, data in self._scan(self._unwritten_state, unsure & left):
            if name in left and phrase.in_stored(channel, *self._decrypt(kind, data)):
                left.remove(name)
        return set(thread_ids) - left

    def _scan(
        self, select: Callable[[str], str], thread_ids: Set[str], whole: bool = False
    ) -> Iterator[tuple[Any, ...]]:
        """The rows for each thread that can be read. `whole` allows one pass over all threads."""
        names = sorted(thread_ids)
        if whole and len(names) > _BATCH:
            with suppress(Unreadable):
                yield from self._stream(select("1 = 1"))
                return
        for start in range(0, len(names), _BATCH):
            batch = names[start : start + _BATCH]
            try:
                marks = ", ".join("?" * len(batch))
                yield from self._stream(select(f"thread_id IN ({marks})"), *batch)
            except Unreadable:
                self._query("SELECT 1")  # A lost connection must not pass for no match.
                for name in batch:
                    with suppress(Unreadable):
                        yield from self._query(select("thread_id = ?"), name)

    def _all_writes(self, where: str) -> str:
        return f"""SELECT thread_id, channel, type, {self._VALUE} FROM {self._WRITES}
                   WHERE {where} AND length({self._VALUE}) BETWEEN 1 AND {MAX_BYTES}"""

    def _short_of_writes(self, where: str) -> str:
        """The threads that were pruned, or ran with durability="exit". Steps count from -1."""
        root = f"SELECT min(w.checkpoint_id) FROM checkpoints w WHERE {_OWN}"
        return f"""SELECT h.thread_id FROM {_heads(where)} AND c.checkpoint_id = h.head
                   WHERE coalesce({self._STEP}, '') <> CAST(h.saved - 2 AS TEXT) OR NOT EXISTS
                    (SELECT 1 FROM {self._WRITES} w WHERE {_OWN} AND w.checkpoint_id = ({root}))"""

    def _unwritten_state(self, where: str) -> str:
        """The checkpoints since the last step with writes: the newest, or all that "exit" saved."""
        # "exit" does store errors and interrupts, whose idx is negative, and some of a
        # DeltaChannel's updates. It stores no write that starts a node, such as "branch:to:tools".
        writes = f"FROM {self._WRITES} w WHERE {_OWN}"
        written = f"""CASE WHEN EXISTS (SELECT 1 {writes} AND {self._FIND}(w.channel, ':') > 0) THEN
            (SELECT max(w.checkpoint_id) {writes} AND w.checkpoint_id < h.head AND idx >= 0) END"""
        return self._STATE.format(
            checkpoints=f"{_heads(where)} AND c.checkpoint_id > coalesce({written}, '')"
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


def outlined(thread_id: str, namespace: str, opening: int) -> tuple[str, ...]:
    """The condition, then its parameters, for the checkpoints that `Reader.thread` is to give."""
    if not opening:
        return IN_THREAD, thread_id, namespace
    own = f"FROM checkpoints WHERE {IN_THREAD}"
    ends = f"""SELECT * FROM (SELECT checkpoint_id {own} ORDER BY 1 LIMIT {opening:d}) oldest
               UNION SELECT max(checkpoint_id) {own}"""
    return f"{IN_THREAD} AND checkpoint_id IN ({ends})", *(thread_id, namespace) * 3


def _heads(where: str) -> str:
    """Each namespace h, joined to its checkpoints c. More conditions of the join may follow."""
    return f"""(SELECT thread_id, checkpoint_ns, count(*) AS saved, max(checkpoint_id) AS head
                FROM checkpoints WHERE {where} GROUP BY thread_id, checkpoint_ns) h
        JOIN checkpoints c ON c.thread_id = h.thread_id AND c.checkpoint_ns = h.checkpoint_ns"""
