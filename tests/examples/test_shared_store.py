"""The service's store must answer as AsyncPostgresStore does."""

import asyncio
import random
from contextlib import asynccontextmanager

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, PutOp, SearchOp
from psycopg import OperationalError

from course_utils import server
from examples.service.postgres import open_postgres
from examples.service.shared_store import locked_on

SPACES = [
    ("u", "1"),
    ("u", "1", "a"),
    ("u", "12"),
    ("u", "1-x"),
    ("u", "1_"),
    ("u", "%"),
    ("u", "林"),
]


@pytest.fixture(scope="module")
def url(require_server):
    require_server("postgres")
    with server("postgres") as database:
        yield database.url


@asynccontextmanager
async def opened(url):
    async with asyncio.timeout(60), open_postgres(url) as storage:
        yield storage, storage.database.store


def plain(result):
    if isinstance(result, list):
        return [plain(one) for one in result]
    return result.dict() if hasattr(result, "dict") else result


@pytest.mark.asyncio
async def test_calls_at_once_get_what_the_library_gives_each(url):
    ops = [GetOp(space, key) for space in [*SPACES, ("none",)] for key in ("k", "missing")]
    ops += [SearchOp(space, limit=limit) for space in [*SPACES, ("u",)] for limit in (0, 1, 2**31)]
    ops += [SearchOp(("u",), {"n": 2}), SearchOp(("u",), offset=3), ListNamespacesOp()]
    async with opened(url) as (_, store):
        for number, space in enumerate(SPACES):
            await store.aput(space, "k", {"n": number})
        expected = await store.library.abatch(ops)
        got = await asyncio.gather(*(store.abatch([op]) for op in ops))
        assert [plain(result) for [result] in got] == plain(expected)
        assert plain(await asyncio.to_thread(store.batch, ops)) == plain(expected)
        assert len(await store.asearch(("u", "1"))) == 2


@pytest.mark.asyncio
async def test_mixed_batches_leave_what_the_library_leaves(url):
    def batches(space):
        rng = random.Random(0)
        values = [None, {}, {"n": None}, {"text": "林 'a' \\ %s", "list": [1.5, 2**70]}]
        for _ in range(40):
            keys = rng.choices(["a", "b", "null", ""], k=rng.randint(1, 4))
            puts = [PutOp(space, key, rng.choice(values)) for key in keys]
            yield [*puts, *(GetOp(space, key) for key in keys)]

    async def values(store, space):
        return [[item and item.value for item in await store.abatch(b)] for b in batches(space)]

    async with opened(url) as (_, store):
        assert await values(store, ("ours",)) == await values(store.library, ("theirs",))
        await store.aput(("ours",), "again", {"n": 1})
        await store.aput(("ours",), "again", {"n": 2})
        item = await store.library.aget(("ours",), "again")
        assert item.value == {"n": 2} and item.updated_at > item.created_at


@pytest.mark.asyncio
async def test_a_bad_value_or_a_cancelled_call_spoils_no_other(url):
    async with opened(url) as (_, store):
        store.ask([GetOp(("v",), "left")]).cancel()
        puts = [PutOp(("v",), key, {"text": text}) for key, text in [("a", "\0"), ("b", "fine")]]
        bad, good = await asyncio.gather(*(store.abatch([p]) for p in puts), return_exceptions=True)
        assert isinstance(bad, Exception) and good == [None]
        assert [item.key for item in await store.asearch(("v",))] == ["b"]
        with pytest.raises(RuntimeError, match="block the event loop"):
            store.get(("v",), "b")


@pytest.mark.asyncio
async def test_a_turn_that_has_lost_its_lock_writes_nothing(url):
    async with opened(url) as (storage, store):
        async with storage.lock("maya"):
            await locked_on.get().close()
            with pytest.raises(OperationalError, match="lock was lost"):
                await store.aput(("w",), "k", {})
        assert await store.asearch(("w",)) == []
