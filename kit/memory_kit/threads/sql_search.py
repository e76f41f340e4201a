"""Searching the messages of many threads by SQL, reading as few bytes as will do."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from memory_kit.threads.decoding import MAX_BYTES, defer, packed_messages
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import Reader, Unreadable

Decrypt = Callable[[Any, Any], tuple[Any, Any]]
_OWN = "w.thread_id = h.thread_id AND w.checkpoint_ns = h.checkpoint_ns"
_NEWEST = f"(SELECT max(w.checkpoint_id) FROM checkpoints w WHERE {_OWN})"
_JOIN = "JOIN checkpoints c ON c.thread_id = h.thread_id AND c.checkpoint_ns = h.checkpoint_ns"
_BATCH = 400  # Threads to a query. Older SQLite takes at most 999 parameters.
_ROWS = 32  # Writes that are ruled out together.


class SqlSearch(Reader):
    """Queries mark their parameters with "?"."""

    _FIND: str  # The function that gives the position of one text in another.
    _WRITES: str  # The table of writes,
    _VALUE: str  # and its column of bytes.
    _KEY: str  # The column by which a namespace's checkpoint is fetched soonest.
    _HEX: str  # The number {} in hexadecimal.
    _STATE: str  # Selects thread id, channel, type, bytes and {also} from {checkpoints} c.
    _OLDEST_STATE: str  # Selects the first bytes that were stored for such a row.
    _decrypt: Decrypt

    @abstractmethod
    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def _stream(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        """Like `_query`, with few rows in memory. No other query may run until it ends."""

    def holding(self, phrase: Phrase, thread_ids: Set[str]) -> set[str]:
        # Writes hold each message once, where checkpoints hold it again at every step. So state is
        # read only where writes are missing, or hold text that a reducer may have made a message.
        left, unwritten, unsure, paused = set(thread_ids), set(thread_ids), set(), set[str]()

        def look(name: str, channel: str, kind: Any, data: Any) -> None:
            if name in left and phrase.may_be_in(*(stored := self._decrypt(kind, data))):
                unsure.add(name)
                if phrase.in_value({channel: defer(*stored)}):
                    left.remove(name)

        writes, matched = self._scan(self._all_writes, thread_ids, whole=True), False
        while rows := list(islice(writes, _ROWS)):
            names, channels, kinds, values = zip(*rows, strict=True)
            unwritten.difference_update(names)
            if "__interrupt__" in channels:
                paused.update(row[0] for row in rows if row[1] == "__interrupt__")
            if matched or phrase.may_be_among(kinds, values):  # One match makes the next likely.
                before = len(left)
                for row in rows:
                    if row[0] in left:
                        look(*row)
                matched = len(left) < before

        unread = set(unwritten)
        ends = self._scan(self._ends, unwritten, whole=unwritten == thread_ids)
        for name, channel, kind, data, oldest in ends:
            look(name, channel, kind, data)
            unread.discard(name)
            if name in left and not _keeps(kind, data, oldest):
                unsure.add(name)

        short = self._scan(self._short_of_writes, left - unsure - unwritten, whole=True)
        unsure.update(unread, (name for (name,) in short))
        unsure.update(name for (name,) in self._scan(self._only_paused, paused & left))
        for row in self._scan(self._unwritten_state, unsure & left):
            look(*row)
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
        """The threads that were pruned, or ran with durability="exit"."""
        # An id's fourth group is 0x8000 plus 14 bits of its step, which counts from -1.
        first = f"(SELECT min(w.checkpoint_id) FROM {self._WRITES} w WHERE {_OWN})"
        step = self._HEX.format("32768 + ((h.saved - 2) & 16383)")
        return f"""SELECT thread_id FROM {_namespaces(where)}
                   WHERE coalesce(substr({first}, 20, 4), '') <> 'bfff'
                      OR substr({_NEWEST}, 20, 4) <> {step}"""

    def _only_paused(self, where: str) -> str:
        """The threads with a step that stored just its interrupt, as when "exit" resumed it."""
        return f"""SELECT thread_id FROM {self._WRITES} WHERE {where}
                   GROUP BY thread_id, checkpoint_ns, checkpoint_id HAVING max(idx) < 0"""

    def _ends(self, where: str) -> str:
        """Each namespace's newest state and, if it has an older one, the bytes of its oldest."""
        key = self._KEY
        newest = f"SELECT {key} FROM checkpoints w WHERE {_OWN} ORDER BY checkpoint_id DESC LIMIT 1"
        return self._STATE.format(
            also=f", CASE WHEN h.saved > 1 THEN coalesce(({self._OLDEST_STATE}), '') END",
            checkpoints=f"{_namespaces(where)} {_JOIN} AND c.{key} = ({newest})",
        )

    def _unwritten_state(self, where: str) -> str:
        """The newest checkpoint, and each one whose step left no writes."""
        # "exit" does store errors, interrupts and some of a DeltaChannel's updates. It stores no
        # write that starts a node, such as "branch:to:tools".
        written = f"""SELECT 1 FROM {self._WRITES} w WHERE {_OWN}
            AND w.checkpoint_id = c.parent_checkpoint_id AND {self._FIND}(w.channel, ':') > 0"""
        wanted = f"(c.checkpoint_id = {_NEWEST} OR NOT EXISTS ({written}))"
        return self._STATE.format(also="", checkpoints=f"{_namespaces(where)} {_JOIN} AND {wanted}")


def _keeps(kind: Any, newest: Any, oldest: Any) -> bool:
    """Whether a state still has its first messages, which a summary or trimming would take."""
    if oldest is None or oldest == newest:
        return True
    first = packed_messages(kind, oldest) if type(newest) is bytes else []
    return bool(first) and all(map(newest.__contains__, first))


def _namespaces(where: str) -> str:
    """Each namespace h, and how many checkpoints it has saved."""
    return f"""(SELECT thread_id, checkpoint_ns, count(*) AS saved FROM checkpoints
                WHERE {where} GROUP BY thread_id, checkpoint_ns) h"""
