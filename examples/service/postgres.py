"""Postgres for one worker: a small pool, and one more connection that holds all of its locks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import AsyncConnection, OperationalError
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from ..travel_assistant import digest
from .shared_store import SharedStore, locked_on
from .storage import Storage

POOL_SIZE = 8
# Either side gives up on a silent peer in about half a minute, which frees a lost machine's locks.
OPTIONS: dict[str, Any] = {"autocommit": True, "connect_timeout": 10, "tcp_user_timeout": 30_000}
KEEPALIVE = "SET tcp_keepalives_idle=15; SET tcp_keepalives_interval=5; SET tcp_keepalives_count=3"


class Locks:
    """Advisory locks, the same ones as the terminal's. They end with their connection."""

    def __init__(self, url: str) -> None:
        self.url, self.connecting = url, asyncio.Lock()
        self.connection: AsyncConnection | None = None

    async def connected(self) -> AsyncConnection:
        async with asyncio.timeout(10), self.connecting:
            if not self.connection or self.connection.closed:
                self.connection = await AsyncConnection.connect(self.url, **OPTIONS)
                await self.connection.execute(KEEPALIVE)
            return self.connection

    @asynccontextmanager
    async def attempt(self, name: str) -> AsyncIterator[bool]:
        key, connection = [int(digest(name)[:15], 16)], await self.connected()
        taken = False
        with suppress(OperationalError):  # The next attempt connects again.
            cursor = await connection.execute("SELECT pg_try_advisory_lock(%s)", key)
            taken = await cursor.fetchone() == (True,)
        before = locked_on.set(connection)
        try:
            yield taken
        finally:
            locked_on.reset(before)
            if taken:
                with suppress(OperationalError):
                    await connection.execute("SELECT pg_advisory_unlock(%s)", key)

    async def probe(self, _: object) -> None:
        """The pool has had to connect. If Postgres restarted, learn that the locks are gone."""
        if self.connection:
            with suppress(OperationalError):
                await self.connection.execute("")


class Pool(AsyncConnectionPool[Any]):
    @staticmethod
    async def check_connection(conn: AsyncConnection[Any]) -> None:
        """With no round trip: a server that has gone left a farewell, then the socket's end."""
        conn.pgconn.consume_input()
        conn.pgconn.consume_input()

    @asynccontextmanager
    async def connection(self, timeout: float | None = None) -> AsyncIterator[Any]:
        """None for a turn that has lost its lock, since another worker may have the user now."""
        async with super().connection(timeout) as connection:
            if (holder := locked_on.get()) and holder.closed:
                raise OperationalError("The user's lock was lost.")
            yield connection


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[Storage]:
    locks = Locks(url)
    await locks.connected()  # A wrong URL fails here at once, where a pool would keep trying.
    pool = Pool(
        url,
        kwargs=OPTIONS | {"prepare_threshold": 0, "row_factory": dict_row},
        min_size=1,
        max_size=POOL_SIZE,
        configure=locks.probe,
        check=Pool.check_connection,
        timeout=10,
        reconnect_timeout=3,  # Its pauses would double for minutes. The next request tries afresh.
        open=False,
    )
    saver, store = AsyncPostgresSaver(pool), SharedStore(pool)
    serving = asyncio.create_task(store.serve())
    try:
        async with pool:
            yield await Storage(saver, store, locks.attempt).set_up()
    finally:
        serving.cancel()
        if locks.connection:
            await locks.connection.close()
