"""From whatever the caller has, to a reader."""

import asyncio
import os
import re
import sqlite3
from contextlib import AsyncContextDecorator, ContextDecorator
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from memory_kit.errors import CourseError, needing
from memory_kit.libraries import backend_of, cursor_of
from memory_kit.threads.reader import Reader
from memory_kit.threads.saver_reader import SaverReader
from memory_kit.threads.sql_search import Decrypt
from memory_kit.threads.sqlite_reader import AsyncSqliteReader, SqliteFile, SqliteReader
from memory_kit.translation import tr


def open_source(source: Any) -> Reader:
    """A reader over a SQLite path, a postgresql:// URL, a compiled graph or an open saver.

    Close it, or use `with`; a saver's own connection stays open. Nothing is ever written.
    A source that cannot be opened raises `CourseError`.
    """
    if isinstance(source, str | os.PathLike):
        return _open_text(os.fspath(source))
    saver: Any = saver_of(
        source, tr("a SQLite path, a postgresql:// URL, a compiled graph or a saver")
    )
    _refuse_if_it_would_hang(saver)
    decrypt = _decryption(saver.serde)
    backend = backend_of(saver)
    if decrypt and backend == "sqlite":
        return SqliteReader(saver.conn, saver.lock, decrypt)
    if decrypt and backend == "async sqlite":
        return AsyncSqliteReader(saver, decrypt)
    if decrypt and backend == "postgres":
        from memory_kit.threads.postgres_reader import PostgresReader

        return PostgresReader(partial(cursor_of, saver), decrypt)
    return SaverReader(saver, decrypt)


def saver_of(source: Any, wanted: str = "") -> BaseCheckpointSaver[Any]:
    """The saver itself, or the one that a graph was compiled with."""
    saver = getattr(source, "checkpointer", source)
    if isinstance(saver, BaseCheckpointSaver):
        return saver
    if hasattr(source, "checkpointer") or hasattr(source, "compile"):
        raise CourseError(
            tr(
                "This graph has no checkpointer, so it keeps no threads: build it with"
                " .compile(checkpointer=InMemorySaver())."
            )
        )
    if isinstance(source, sqlite3.Connection):
        wanted = "SqliteSaver(connection)"
    elif isinstance(source, ContextDecorator | AsyncContextDecorator):  # from @contextmanager
        raise CourseError(
            tr(
                "This saver is not open yet: write `with ...from_conn_string(...) as saver:`, and"
                " pass that saver."
            )
        )
    wanted = wanted or tr("a compiled graph or its checkpointer")
    kind = type(source).__name__
    what = "None" if source is None else tr("a value of type {kind}", kind=kind)
    raise CourseError(
        tr("Threads cannot be read from {what}: pass {wanted}.", what=what, wanted=wanted)
    )


def _open_text(text: str) -> Reader:
    # SQLAlchemy's form, in which a fourth slash begins an absolute path.
    text = re.sub(r"^sqlite(\+\w+)?:///", "", text)
    if not text:
        raise CourseError(tr("The source is empty: give a SQLite path or a postgresql:// URL."))
    if postgres := re.match(r"postgres(ql)?(\+\w+)?://", text):
        with needing("postgres", '"psycopg[binary]"'):
            from memory_kit.threads.postgres_reader import PostgresUrl
        return PostgresUrl(f"postgresql://{text[postgres.end() :]}")
    if text.startswith("sqlite:") and not os.path.isfile(text):  # noqa: PTH113
        raise CourseError(tr("That is not a valid SQLite URL: give the file's plain path."))
    # Such text is not quoted back, since it can hold a password.
    if re.search(r"://|password\s*=|:[^/\\]*@", text) and not os.path.isfile(text):  # noqa: PTH113
        raise CourseError(
            tr(
                "Only a SQLite path or a postgresql:// URL can be opened directly: for any other"
                " database, open its saver in Python and pass that."
            )
        )
    return SqliteFile(Path(os.path.expanduser(text)))  # noqa: PTH111


def _refuse_if_it_would_hang(saver: Any) -> None:
    # An async saver's plain methods hand their work to its event loop, and wait.
    loop = getattr(saver, "loop", None)
    if not isinstance(loop, asyncio.AbstractEventLoop):
        return
    try:
        blocked = loop is asyncio.get_running_loop()
    except RuntimeError:
        blocked = False
    if blocked or not loop.is_running():
        raise CourseError(
            tr(
                "{name} answers only through its event loop, which cannot run during this call:"
                " pass its SQLite path or Postgres URL, open the sync saver on the same database,"
                " or make the call with `await asyncio.to_thread(...)`.",
                name=type(saver).__name__,
            )
        )


def _decryption(serde: Any) -> Decrypt | None:
    """How to get plain bytes from this serializer's, or None if its format is its own."""
    if type(serde) is JsonPlusSerializer:
        return lambda kind, data: (kind, data)
    if type(serde) is EncryptedSerializer and type(serde.serde) is JsonPlusSerializer:
        return partial(_decrypt, serde.cipher)
    return None


def _decrypt(cipher: Any, kind: Any, data: Any) -> tuple[Any, Any]:
    plain, _, name = str(kind).partition("+")
    try:
        return (plain, cipher.decrypt(name, data)) if name else (kind, data)
    except Exception:  # The wrong key: the value stays encrypted.
        return kind, data
