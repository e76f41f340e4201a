"""Listing threads and reading writes by SQL, which SQLite and Postgres do alike."""

from abc import abstractmethod
from typing import Any

from memory_kit.threads.decoding import decode
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.sql_search import SqlSearch

IN_THREAD = "thread_id = ? AND checkpoint_ns = ?"


class SqlReader(SqlSearch):
    @abstractmethod
    def _write_order(self) -> str:
        """The ORDER BY that gives a checkpoint's writes as LangGraph applies them."""

    def thread_ids(self, text: str = "", offset: int = 0, limit: int | None = None) -> list[str]:
        # SQLite sorts twice as fast with no LIMIT at all.
        page = "" if limit is None else f"LIMIT {offset + limit:d}"
        rows = self._query(
            f"""SELECT thread_id FROM checkpoints GROUP BY thread_id
                HAVING ? = '' OR {self._FIND}(lower(thread_id), lower(?)) > 0
                ORDER BY max(checkpoint_id) DESC, thread_id {page}""",
            text,
            text,
        )
        return [str(thread_id) for (thread_id,) in rows[offset:]]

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


def outlined(thread_id: str, namespace: str, opening: int) -> tuple[str, ...]:
    """The condition, then its parameters, for the checkpoints that `Reader.thread` is to give."""
    if not opening:
        return IN_THREAD, thread_id, namespace
    own = f"FROM checkpoints WHERE {IN_THREAD}"
    ends = f"""SELECT * FROM (SELECT checkpoint_id {own} ORDER BY 1 LIMIT {opening:d}) oldest
               UNION SELECT max(checkpoint_id) {own}"""
    return f"{IN_THREAD} AND checkpoint_id IN ({ends})", *(thread_id, namespace) * 3
