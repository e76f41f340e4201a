"""`AsyncPostgresStore`, with the calls of all waiting turns sent together.

A turn makes about twenty small calls, and a round trip costs far more than its rows. The library
sends each read by itself, so this does the plain reads and the puts in one statement of its own.
"""

import asyncio
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, NamedTuple

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, SearchItem, SearchOp
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg import AsyncConnection, OperationalError
from psycopg.types.json import Jsonb

# The connection that holds the running turn's lock.
locked_on: ContextVar[AsyncConnection | None] = ContextVar("locked_on", default=None)

# A get has a key and a search has none. Comparing with ~>=~ and ~<~ uses the index on prefixes.
PUT_AND_READ = """
WITH put AS (
    INSERT INTO store (prefix, key, value)
    SELECT * FROM jsonb_to_recordset(%s) AS given (prefix text, key text, value jsonb)
    ON CONFLICT (prefix, key) DO UPDATE SET value = EXCLUDED.value, updated_at = CURRENT_TIMESTAMP
)
SELECT asked.n, found.prefix, found.key, value, created_at, updated_at
FROM jsonb_to_recordset(%s) AS asked (n int, prefix text, key text, most bigint),
LATERAL (
    SELECT * FROM store WHERE prefix = asked.prefix AND key = asked.key
    UNION ALL (
        SELECT * FROM store
        WHERE asked.key IS NULL AND prefix ~>=~ asked.prefix AND prefix ~<~ (asked.prefix || '/')
            AND starts_with(prefix || '.', asked.prefix || '.')
        ORDER BY updated_at DESC LIMIT asked.most
    )
) found ORDER BY updated_at DESC"""


class Call(NamedTuple):
    ops: list[Op]
    locked_on: AsyncConnection | None
    answer: Future[list[Any]]


def is_plain_read(op: Op) -> bool:
    if isinstance(op, SearchOp):
        return bool(op.namespace_prefix) and not (op.filter or op.query or op.offset)
    return isinstance(op, GetOp)


def place_of(op: Any) -> dict[str, Any]:
    return {"prefix": ".".join(op[0]), "key": getattr(op, "key", None)}


class SharedStore(BaseStore):
    """It has no time to live. Keep `serve` running for as long as it is in use."""

    def __init__(self, pool: Any) -> None:
        self.pool, self.library = pool, AsyncPostgresStore(pool)
        self.setup = self.library.setup
        self.loop, self.thread = asyncio.get_running_loop(), threading.current_thread()
        self.waiting: asyncio.Queue[Call] = asyncio.Queue()

    def batch(self, ops: Iterable[Op]) -> list[Any]:
        if threading.current_thread() is self.thread:
            raise RuntimeError("This would block the event loop: await the store's async method.")
        return self.ask(ops).result()

    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        return await asyncio.wrap_future(self.ask(ops))

    def ask(self, ops: Iterable[Op]) -> Future[list[Any]]:
        call = Call(list(ops), locked_on.get(), Future())
        self.loop.call_soon_threadsafe(self.waiting.put_nowait, call)
        return call.answer

    async def serve(self) -> None:
        while True:
            calls = [await self.waiting.get()]
            await asyncio.sleep(0.001)  # For others to join it.
            calls += [self.waiting.get_nowait() for _ in range(self.waiting.qsize())]
            calls = [call for call in calls if call.answer.set_running_or_notify_cancel()]
            for holder in {call.locked_on for call in calls}:
                locked_on.set(holder)  # The pool refuses turns that have lost their lock.
                await self.answer([call for call in calls if call.locked_on is holder])

    async def answer(self, calls: list[Call]) -> None:
        try:
            results = iter(await self.send([op for call in calls for op in call.ops]))
        except Exception as error:
            for call in calls:
                if len(calls) == 1 or isinstance(error, OperationalError):
                    call.answer.set_exception(error)
                else:  # One user's bad value must not fail the others.
                    await self.answer([call])
        else:
            for call in calls:
                call.answer.set_result([next(results) for _ in call.ops])

    async def send(self, ops: list[Any]) -> list[Any]:
        """As in the library, a batch's reads come before its writes, and the last write wins."""
        results: list[Any] = [[] if isinstance(op, SearchOp) else None for op in ops]
        others = {n: op for n, op in enumerate(ops) if not is_plain_read(op)}
        reads = [
            place_of(op) | {"n": n, "most": getattr(op, "limit", 1)}
            for n, op in enumerate(ops)
            if n not in others
        ]
        puts = {}
        if all(isinstance(op, PutOp) and op.value is not None for op in others.values()):
            puts = {op[:2]: place_of(op) | {"value": op.value} for op in others.values()}
            others = {}
        async with self.pool.connection() as connection:
            given = [Jsonb(list(puts.values())), Jsonb(reads)]
            rows = await (await connection.execute(PUT_AND_READ, given, binary=True)).fetchall()
        for row in rows:
            n, namespace = row.pop("n"), tuple(row.pop("prefix").split("."))
            if isinstance(ops[n], GetOp):
                results[n] = Item(namespace=namespace, **row)
            else:
                results[n].append(SearchItem(namespace=namespace, **row))
        if others:
            for n, result in zip(others, await self.library.abatch(others.values()), strict=True):
                results[n] = result
        return results
