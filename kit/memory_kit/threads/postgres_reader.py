"""Checkpoints in a Postgres database."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import tuple_row

from memory_kit.errors import CourseError
from memory_kit.threads.decoding import MAX_BYTES, Unread, decode
from memory_kit.threads.reader import MAX_METADATA_BYTES, Row, Unreadable, flaw, gone
from memory_kit.threads.records import Checkpoint, Thread, Write
from memory_kit.threads.sql_reader import IN_THREAD, SqlReader, outlined
from memory_kit.threads.sql_search import Decrypt
from memory_kit.translation import tr
from memory_kit.urls import masked, without_password

# The blobs of checkpoint c. A row whose versions are damaged has none, and fails no query.
_BLOBS = """jsonb_each_text(CASE jsonb_typeof(c.checkpoint -> 'channel_versions')
                            WHEN 'object' THEN c.checkpoint -> 'channel_versions' END) v
    JOIN checkpoint_blobs b ON b.thread_id = c.thread_id AND b.checkpoint_ns = c.checkpoint_ns
                           AND b.channel = v.key AND b.version = v.value"""


class PostgresReader(SqlReader):
    """Reads through cursors that someone else provides."""

    _FIND, _WRITES, _VALUE, _KEY = "strpos", "checkpoint_writes", "blob", "checkpoint_id"
    _HEX = "to_hex({})"
    _STATE = f"""SELECT b.thread_id, b.channel, b.type, b.blob {{also}}
                 FROM {{checkpoints}} CROSS JOIN {_BLOBS} WHERE length(b.blob) <= {MAX_BYTES}"""
    _OLDEST_STATE = f"""SELECT CASE WHEN length(blob) <= {MAX_BYTES} THEN blob END
        FROM checkpoint_blobs WHERE thread_id = b.thread_id AND checkpoint_ns = b.checkpoint_ns
        AND channel = b.channel ORDER BY version LIMIT 1"""

    def __init__(
        self,
        cursor: Callable[[], AbstractContextManager[Any]],
        decrypt: Decrypt = lambda kind, data: (kind, data),
    ) -> None:
        self._cursor, self._decrypt = cursor, decrypt
        columns = self._query(
            """SELECT attname::text FROM pg_attribute
               WHERE attrelid = to_regclass('checkpoint_writes')"""
        )
        if not columns:
            raise CourseError(
                tr(
                    "This database has no checkpoint tables: give the one, and the search_path,"
                    " that PostgresSaver writes to. A new saver needs setup() first."
                )
            )
        # A role that may not read a table is refused here, and not once for every thread.
        self._query("SELECT FROM checkpoints, checkpoint_blobs, checkpoint_writes LIMIT 0")
        path = 'task_path COLLATE "C", ' if ("task_path",) in columns else ""
        self._order = f'{path}task_id COLLATE "C", idx'

    def _query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._tuples() as cursor:
            return list(cursor.execute(sql.replace("?", "%s"), parameters))

    def _stream(self, sql: str, *parameters: Any) -> Iterator[tuple[Any, ...]]:
        with self._tuples() as cursor:
            yield from cursor.stream(sql.replace("?", "%s"), parameters)

    @contextmanager
    def _tuples(self) -> Iterator[Any]:
        try:
            with self._cursor() as cursor:
                cursor.row_factory = tuple_row
                yield cursor
        except (psycopg.Error, UnicodeError, RecursionError) as error:
            raise Unreadable(
                tr("The database"), tr("Postgres says {error!r}", error=_first_line(error))
            ) from None

    def _outline(
        self, thread_id: str, namespace: str, opening: int
    ) -> tuple[list[Row], list[tuple[str, Write]], int]:
        where, *place = outlined(thread_id, namespace, opening)
        rows = self._query(
            f"""SELECT checkpoint_id, parent_checkpoint_id,
                       CASE WHEN octet_length(metadata::text) > {MAX_METADATA_BYTES} THEN ''
                            ELSE metadata::text END,
                       octet_length(checkpoint::text),
                       (SELECT coalesce(sum(octet_length(b.blob)), 0) FROM {_BLOBS})
                FROM checkpoints c WHERE {where}""",
            *place,
        )
        marks = self._query(
            f"""SELECT checkpoint_id, task_id, channel, octet_length(blob)
                FROM checkpoint_writes WHERE {where}""",
            *place,
        )
        [(blobs,)] = self._query(
            f"SELECT coalesce(sum(octet_length(blob)), 0) FROM checkpoint_blobs WHERE {IN_THREAD}",
            thread_id,
            namespace,
        )
        return (
            [Row(at, parent, metadata, own + shared) for at, parent, metadata, own, shared in rows],
            [(at, Write(*rest)) for at, *rest in marks],
            blobs + sum(row[3] for row in rows + marks),
        )

    def _load(self, thread: Thread, checkpoint: Checkpoint, values: bool) -> Any:
        place = thread.id, thread.namespace, checkpoint.id
        where = "c.thread_id = ? AND c.checkpoint_ns = ? AND c.checkpoint_id = ?"
        rows = self._query(f"SELECT checkpoint FROM checkpoints c WHERE {where}", *place)
        if not rows:
            return Unread(gone())
        saved = rows[0][0]
        if isinstance(saved, dict):
            saved.setdefault("channel_values", {})
        if values and not flaw(saved):
            blobs = self._query(
                f"""SELECT b.channel, b.type, b.blob FROM checkpoints c CROSS JOIN {_BLOBS}
                    WHERE {where} AND b.type <> 'empty'""",
                *place,
            )
            for channel, kind, data in blobs:
                saved["channel_values"][channel] = decode(*self._decrypt(kind, data))
        return saved

    def _write_order(self) -> str:
        return self._order


class PostgresUrl(PostgresReader):
    """Connects to a URL, and runs each query in a read-only transaction."""

    def __init__(self, url: str) -> None:
        # The driver would take the rest of such a password for the host, and quote it in its error.
        login, at, _ = url.partition("://")[2].partition("?")[0].rpartition("@")
        if at and ("@" in login or "/" in login):
            raise CourseError(
                tr('Write "@" as %40 and "/" as %2F in the URL\'s user and password.')
            )
        try:
            options: dict[str, Any] = {"connect_timeout": 10, **conninfo_to_dict(url)}
        except (psycopg.Error, UnicodeError):
            raise CourseError(
                tr(
                    "That is not a valid URL: write postgresql://user:password@host:port/database,"
                    " with any special character in the password percent-encoded."
                )
            ) from None
        try:
            self._connection = psycopg.connect(**options, autocommit=True, prepare_threshold=None)
        except (psycopg.Error, UnicodeError) as error:
            reason = _first_line(without_password(str(error), url))
            raise CourseError(
                tr(
                    "Cannot connect to {url!r} ({reason}): check the URL and the server.",
                    url=masked(url),
                    reason=reason,
                )
            ) from None
        # Per transaction, since a session's setting would outlive us behind a connection pooler.
        self._connection.read_only = True
        self._lock = Lock()
        try:
            super().__init__(self._read_only)
        except CourseError:
            self.close()
            raise

    @contextmanager
    def _read_only(self) -> Iterator[Any]:
        with self._lock, self._connection.transaction(), self._connection.cursor(binary=True) as c:
            yield c

    def close(self) -> None:
        self._connection.close()


def _first_line(error: object) -> str:
    return str(error).partition("\n")[0][:300]
