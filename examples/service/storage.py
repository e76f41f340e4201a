"""The assistant's database, opened for async code, with a lock for each user."""

import asyncio
import re
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any
from weakref import WeakValueDictionary

import aiosqlite
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from ..travel_assistant import Database

PATIENCE = 30  # Seconds that a request waits for its user's earlier ones.

# Given a name, it enters with True if no other process has that lock, and else with False.
Attempt = Callable[[str], AbstractAsyncContextManager[bool]]


class Busy(Exception):
    """The lock did not come free in time."""


class Storage:
    def __init__(
        self, saver: Any, store: Any, attempt: Attempt, scrub: Callable[[], None] = lambda: None
    ) -> None:
        # The assistant's own lock would block, so callers take `self.lock` in its place.
        self.database = Database(saver, store, lambda name: nullcontext(), scrub)
        self.attempt = attempt
        self.queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Queue within this process, then poll for the lock that all processes share."""
        queue, deadline = self.queues.setdefault(name, asyncio.Lock()), time.monotonic() + PATIENCE
        try:
            await asyncio.wait_for(queue.acquire(), PATIENCE)
        except TimeoutError:
            raise Busy from None
        try:
            while time.monotonic() < deadline:
                async with self.attempt(name) as taken:
                    if taken:
                        yield
                        return
                await asyncio.sleep(0.05)
            raise Busy
        finally:
            queue.release()

    async def set_up(self) -> "Storage":
        async with self.lock("setup"):
            store: Any = self.database.store
            await self.database.saver.setup()
            await store.setup()
        return self


@asynccontextmanager
async def open_sqlite(path: str) -> AsyncIterator[Storage]:
    # If aiosqlite cannot open a file, its thread may outlive the loop and print a traceback.
    await asyncio.to_thread(lambda: sqlite3.connect(path).close())
    holders, counting, loop = 0, asyncio.Lock(), asyncio.get_running_loop()

    @asynccontextmanager
    async def attempt(name: str) -> AsyncIterator[bool]:
        """The terminal's one lock for all users, held for as long as any of ours needs it."""
        nonlocal holders
        async with counting:
            try:
                if not holders:
                    await lock_file.execute("BEGIN EXCLUSIVE")
                holders, taken = holders + 1, True
            except sqlite3.OperationalError:
                taken = False
        try:
            yield taken
        finally:
            async with counting:
                holders -= taken
                if not holders:
                    await lock_file.rollback()

    async def vacuum() -> None:
        async with saver.lock:
            await saver.conn.execute("VACUUM")
            [(busy, _, _)] = await saver.conn.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise ValueError("Another program is reading the file: close it and ask again.")

    def scrub() -> None:
        asyncio.run_coroutine_threadsafe(vacuum(), loop).result()

    async with (
        aiosqlite.connect(f"{path}.lock", timeout=0) as lock_file,
        AsyncSqliteSaver.from_conn_string(path) as saver,
        AsyncSqliteStore.from_conn_string(path) as store,
    ):
        store.lock = saver.lock  # A file takes one writer at a time.
        yield await Storage(saver, store, attempt, scrub).set_up()


def is_postgres(where: str) -> bool:
    return where.startswith(("postgresql://", "postgres://"))


def open_storage(where: str) -> AbstractAsyncContextManager[Storage]:
    if is_postgres(where):
        from .postgres import open_postgres  # Its driver is an extra.

        return open_postgres(where)
    if where == ":memory:" or re.search(r":/\S*@|://|password=", where):
        raise ValueError("The database must be a file's path or a postgresql:// URL.")
    return open_sqlite(where)
