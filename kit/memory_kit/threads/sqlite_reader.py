"""Checkpoints in a SQLite database."""

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from operator import methodcaller
from pathlib import Path
from threading import Lock
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.threads.decoding import MAX_BYTES, Unread, decode, skim
from memory_kit.threads.reader import MAX_METADATA_BYTES, Row, Unreadable, flaw, gone
from memory_kit.threads.records import Checkpoint, Thread, Write
from memory_kit.threads.sql_reader import IN_THREAD, SqlReader, outlined
from memory_kit.threads.sql_search import Decrypt
from memory_kit.translation import tr

_NEEDED = {
    "checkpoints": {"checkpoint_ns", "parent_checkpoint_id", "type", "checkpoint", "metadata"},
    "writes": {"checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel", "type", "value"},
}


class SqliteReader(SqlReader):
    """Reads through a connection that someone else closes."""

    _FIND, _WRITES, _VALUE, _KEY = "instr", "writes", "value", "rowid"
    _HEX = "printf('%x', {})"
    _STATE = f"""SELECT c.thread_id, '', c.type, c.checkpoint {{also}} FROM {{checkpoints}}
                 WHERE length(c.checkpoint) <= {MAX_BYTES}"""
    _OLDEST_STATE = f"""SELECT CASE WHEN length(checkpoint) <= {MAX_BYTES} THEN checkpoint END
        FROM checkpoints WHERE thread_id = h.thread_id AND checkpoint_ns = h.checkpoint_ns
        ORDER BY checkpoint_id LIMIT 1"""

    def __init__(
        self,
        connection: sqlite3.Connection,
        lock: AbstractContextManager[Any],
        decrypt: Decrypt = lambda kind, data: (kind, data),
    ) -> None:
        self._connection, self._lock, self._decrypt = connection, lock, decrypt
        self._order = ""

    def _fetch(self, sql: str, parameters: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        with self._lock, closing(self._connection.cursor()) as cursor:
            cursor.row_factory = None
            return cursor.execute(sql, parameters).fetchall()

    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with _explained():
            return self._fetch(sql, parameters)
        return []

    def _stream(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        with _explained(), self._lock, closing(self._connection.cursor()) as cursor:
            cursor.row_factory = None
            yield from cursor.execute(sql, parameters)

    def _outline(
        self, thread_id: str, namespace: str, opening: int
    ) -> tuple[list[Row], list[tuple[str, Write]], int]:
        where, *place = outlined(thread_id, namespace, opening)
        # length() reads a blob's size from the row's header, and loads nothing.
        rows = self._query(
            f"""SELECT checkpoint_id, parent_checkpoint_id,
                       CASE WHEN length(metadata) > {MAX_METADATA_BYTES} THEN '' ELSE metadata END,
                       coalesce(length(checkpoint), 0)
                FROM checkpoints WHERE {where}""",
            *place,
        )
        marks = self._query(
            f"""SELECT checkpoint_id, task_id, channel, coalesce(length(value), 0)
                FROM writes WHERE {where}""",
            *place,
        )
        stored = sum(row[3] for row in rows + marks)
        return [Row(*row) for row in rows], [(at, Write(*rest)) for at, *rest in marks], stored

    def _load(self, thread: Thread, checkpoint: Checkpoint, values: bool) -> Any:
        rows = self._query(
            f"SELECT type, checkpoint FROM checkpoints WHERE {IN_THREAD} AND checkpoint_id = ?",
            thread.id,
            thread.namespace,
            checkpoint.id,
        )
        return (decode if values else skim)(*self._decrypt(*rows[0])) if rows else Unread(gone())

    def _write_order(self) -> str:
        if not self._order:
            path = "task_path, " if "task_path" in self._columns("writes") else ""
            self._order = f"{path}task_id, idx"
        return self._order

    def flaws(self, thread: Thread) -> Iterator[tuple[Checkpoint, str]]:
        # SQLite takes any bytes for a checkpoint, so only reading each one shows that it is sound.
        for checkpoint in thread.checkpoints.values():
            if problem := checkpoint.problem or flaw(self._load(thread, checkpoint, False)):
                yield checkpoint, problem

    def _columns(self, table: str) -> set[str]:
        sql = """SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c
                 WHERE t.type = 'table' AND t.name = ?"""
        return {name for (name,) in self._query(sql, table)}


class AsyncSqliteReader(SqliteReader):
    """Reads an async saver from another thread. Its own methods would first call setup()."""

    def __init__(self, saver: Any, decrypt: Decrypt) -> None:
        super().__init__(saver.conn, Lock(), decrypt)
        self._saver = saver

    def _fetch(self, sql: str, parameters: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        return list(map(tuple, self._run(self._saver.conn.execute_fetchall, sql, parameters)))

    def _stream(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        with _explained():
            cursor = self._run(self._saver.conn.execute, sql, parameters)
            try:
                while rows := self._run(cursor.fetchmany, 100):
                    yield from map(tuple, rows)
            finally:
                self._run(cursor.close)

    def _run(self, method: Any, *arguments: Any) -> Any:
        async def locked() -> Any:
            async with self._saver.lock:
                return await method(*arguments)

        return asyncio.run_coroutine_threadsafe(locked(), self._saver.loop).result()


class SqliteFile(SqliteReader):
    """Opens a file read-only."""

    def __init__(self, path: Path) -> None:
        self.path, name = path.absolute(), repr(str(path))
        try:
            if not path.is_file():
                found = tr("is not a file") if path.exists() else tr("does not exist")
                raise CourseError(
                    tr(
                        "{name} {found}: give the path of a SQLite checkpoint file.",
                        name=name,
                        found=found,
                    )
                )
            super().__init__(_connect(path.resolve()), Lock())
        except OSError as error:
            raise CourseError(
                tr("{name} cannot be opened: {strerror}.", name=name, strerror=error.strerror)
            ) from None
        except sqlite3.Error as error:
            raise CourseError(tr("{name} {fault}.", name=name, fault=_explain(error))) from None
        if not all(needed <= self._columns(table) for table, needed in _NEEDED.items()):
            self.close()
            raise CourseError(
                tr(
                    "{name} has no checkpoint tables: give the file that SqliteSaver writes to.",
                    name=name,
                )
            )

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, ValueError) as error:
        if not str(error).startswith("no such table"):  # A saver makes its tables on first use.
            raise Unreadable(
                tr("The database"), tr("SQLite says {error!r}", error=str(error)[:200])
            ) from None


def _connect(path: Path) -> sqlite3.Connection:
    try:
        return _open(path, "mode=ro")
    except sqlite3.OperationalError as error:
        # A WAL file needs side files, which a read-only folder refuses. With no log beside it,
        # nobody is writing and the file is whole, so it can be read without them.
        log = path.with_name(f"{path.name}-wal")
        refused = error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY_DIR"))
        if not refused or (log.exists() and log.stat().st_size):
            raise
        return _open(path, "mode=ro&immutable=1")


def _open(path: Path, options: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, check_same_thread=False)
    with ExitStack() as on_failure:
        on_failure.callback(connection.close)
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        # SQLite itself notices only the loss of whole pages.
        if path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
            raise sqlite3.DatabaseError("malformed")
        on_failure.pop_all()
    return connection


def _explain(error: sqlite3.Error) -> str:
    if "not a database" in str(error):
        return tr("is not a SQLite database: give the file that SqliteSaver writes to")
    if "malformed" in str(error):
        return tr("is truncated or damaged: copy it again, with its -wal file if it has one")
    if "locked" in str(error):
        return tr("is locked by another program: try again when that has finished writing")
    return tr(
        "cannot be opened ({error}): copy it, with any -wal file, to a folder of your own",
        error=error,
    )
