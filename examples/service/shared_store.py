"""`AsyncPostgresStore`, with the calls of all waiting turns sent together.

A turn makes about twenty small calls, and a round trip costs far more than its rows. The library
merges puts into one statement, but sends each read by itself, so this does the plain reads too.
"""

import asyncio
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, NamedTuple

from langgraph.store.base import BaseStore, GetOp, Item, Op, SearchItem, SearchOp
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg import AsyncConnection, OperationalError

# The connection that holds the running turn's lock.
locked_on: ContextVar[AsyncConnection | None] = ContextVar("locked_on", default=None)

# A get has a key and a search has none. Comparing with ~>=~ and ~<~ uses the index on prefixes.
READ = """
SELECT asked.place, found.prefix, found.key, value, created_at, updated_at
FROM unnest(%s::int[], %s::text[], %s::text[], %s::bigint[]) AS asked (place, prefix, key, most),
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

    async def send(self, ops: list[Op]) -> list[Any]:
        results: list[Any] = [[] if isinstance(op, SearchOp) else None for op in ops]
        reads: list[tuple[int, Any]] = [(n, op) for n, op in enumerate(ops) if is_plain_read(op)]
        if reads:
            asked = [
                (n, ".".join(op[0]), getattr(op, "key", None), getattr(op, "limit", 1))
                for n, op in reads
            ]
            async with self.pool.connection() as connection:
                columns = [list(column) for column in zip(*asked, strict=True)]
                rows = await (await connection.execute(READ, columns, binary=True)).fetchall()
            for row in rows:
                place, namespace = row.pop("place"), tuple(row.pop("prefix").split("."))
                if isinstance(ops[place], GetOp):
                    results[place] = Item(namespace=namespace, **row)
                else:
                    results[place].append(SearchItem(namespace=namespace, **row))
        if others := {n: op for n, op in enumerate(ops) if not is_plain_read(op)}:
            for place, result in zip(
                others, await self.library.abatch(others.values()), strict=True
            ):
                results[place] = result
        return results
