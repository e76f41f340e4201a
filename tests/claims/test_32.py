import ast
import asyncio
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

import psycopg
import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.base import id as checkpoint_ids

from course_utils import FakeChatModel, watch
from tests.claims.small_graphs import DEFINING, definitions, request, types


@pytest.fixture(scope="module")
def lesson():
    with patch("tests.claims.small_graphs.DEFINING", (*DEFINING, ast.AsyncFunctionDef)):
        return definitions("32")


@pytest.fixture
def url(lesson, postgres):
    lesson.db = SimpleNamespace(url=postgres)
    lesson.on_new_loop(lesson.deploy())
    return postgres


@pytest.fixture
def user():
    return str(uuid4())


def test_postgres_allows_100_connections_and_then_refuses(postgres):
    with ExitStack() as stack:
        first = stack.enter_context(psycopg.connect(postgres))
        assert first.execute("SHOW max_connections").fetchone() == ("100",)
        with pytest.raises(psycopg.OperationalError, match="too many clients already"):
            for _ in range(100):
                stack.enter_context(psycopg.connect(postgres))


def test_the_lock_keeps_out_another_worker_until_a_failed_turn_frees_it(lesson, url, user):
    async def enter(lock):
        async with lock(user):
            return "entered"

    async def main():
        async with lesson.open_locks(url) as ours, lesson.open_locks(url) as theirs:
            with pytest.raises(RuntimeError):
                async with ours(user):
                    other = asyncio.create_task(enter(theirs))
                    await asyncio.wait([other], timeout=0.2)
                    assert not other.done()
                    raise RuntimeError
            return await other

    assert lesson.on_new_loop(main()) == "entered"


def test_a_broken_connection_loses_the_lock_and_the_turn_goes_on(lesson, url, user):
    async def main():
        async with lesson.open_locks(url) as ours, lesson.open_locks(url) as theirs:
            with pytest.raises(psycopg.OperationalError):
                async with ours(user):
                    with psycopg.connect(url) as admin:
                        admin.execute(
                            "SELECT pg_terminate_backend(pid) FROM pg_locks"
                            " WHERE locktype = 'advisory' AND objid::bigint = %s",
                            [lesson.lock_key(user) % 2**32],
                        )
                    async with theirs(user):
                        both_inside = True
        return both_inside

    assert lesson.on_new_loop(main())


def test_the_saver_runs_one_query_at_a_time_however_large_its_pool(lesson, url, user):
    async def main():
        async with lesson.open_pool(url, 4) as pool:
            await pool.wait()
            saver = lesson.AsyncPostgresSaver(pool)
            async with await psycopg.AsyncConnection.connect(url) as blocker:
                await blocker.execute("LOCK TABLE checkpoints")
                reads = asyncio.gather(*(saver.aget_tuple(lesson.thread(user, n)) for n in "abc"))
                await asyncio.wait([reads], timeout=0.3)
                borrowed = pool.get_stats()["requests_num"]
            await reads
            return borrowed, pool.get_stats()["requests_num"]

    assert lesson.on_new_loop(main()) == (1, 3)


def test_a_pool_of_one_connection_serves_every_user(lesson, url, user):
    requests = [(id, "m1", "I love night trains.") for id in lesson.new_users(4)]
    report = lesson.on_new_loop(lesson.serve(url, requests, ("meetings", user), 1, 0, pool_size=1))
    assert report["turns"] == 4


def test_a_late_retry_gets_its_own_reply_and_calls_no_model(lesson, url, user):
    async def main():
        async with lesson.open_worker(url, FakeChatModel(script=["One.", "Two."])) as worker:
            return [await lesson.take_turn(worker, user, key, "Yes.") for key in ("a", "b", "a")]

    with watch() as calls:
        assert lesson.on_new_loop(main()) == ["One.", "Two.", "One."]
    assert len(calls) == 2


def test_a_plain_tool_runs_off_the_loop_and_may_call_the_async_stores_sync_methods(
    lesson, url, user
):
    @tool
    def save(runtime: ToolRuntime[lesson.Context]) -> str:
        """Save the name of the OS thread."""
        runtime.store.put(("users", user), "thread", {"name": threading.current_thread().name})
        return "Saved."

    async def main():
        model = FakeChatModel(script=[request("save"), "Done."])
        async with lesson.open_worker(url, model, [save]) as worker:
            await lesson.take_turn(worker, user, "m1", "Save it.")
            return await worker.agent.store.aget(("users", user), "thread")

    assert lesson.on_new_loop(main()).value["name"] != threading.current_thread().name


def test_a_pause_for_approval_saves_the_call_under_exit_durability(lesson, url, user):
    @tool
    def book_hotel() -> str:
        """Book a hotel."""
        return "Booked."

    async def main():
        model = FakeChatModel(script=[request("book_hotel")])
        approval = [HumanInTheLoopMiddleware({"book_hotel": True})]
        async with lesson.open_worker(url, model, [book_hotel], approval) as worker:
            await lesson.take_turn(worker, user, "m1", "Book it.", durability="exit")
            return await worker.agent.aget_state(lesson.thread(user))

    state = lesson.on_new_loop(main())
    assert state.interrupts and types(state.values["messages"]) == ["human", "ai"]


def test_a_turn_from_a_worker_whose_clock_lags_is_lost(lesson, url, user):
    lagging = SimpleNamespace(time_ns=lambda: time.time_ns() - 3600 * 10**9)

    async def main():
        async with lesson.open_worker(url, FakeChatModel()) as worker:
            await lesson.take_turn(worker, user, "m1", "Hello!")
            with patch.multiple(checkpoint_ids, time=lagging, _last_v6_timestamp=None):
                await lesson.take_turn(worker, user, "m2", "I live in Lisbon.")
            return await worker.agent.aget_state(lesson.thread(user))

    ids = [message.id for message in lesson.on_new_loop(main()).values["messages"]]
    assert "m1" in ids and "m2" not in ids
