"""Listing threads and reading writes by SQL, which SQLite and Postgres do alike."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from memory_kit.threads.decoding import decode
from memory_kit.threads.reader import Reader
from memory_kit.threads.records import Checkpoint, Thread

Decrypt = Callable[[Any, Any], tuple[Any, Any]]
IN_THREAD = "thread_id = ? AND checkpoint_ns = ?"


class SqlReader(Reader):
    """Queries mark their parameters with "?"."""

    _FIND: str  # The function that gives the position of one text in another.
    _WRITES: str  # The table of writes,
    _VALUE: str  # and its column of bytes.
    _decrypt: Decrypt

    @abstractmethod
    def _write_order(self) -> str:
        """The ORDER BY that gives a checkpoint's writes as LangGraph applies them."""

    @abstractmethod
    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]: ...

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
