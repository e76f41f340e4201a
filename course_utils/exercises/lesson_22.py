"""Exercises for lesson 22: serving."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from inspect import iscoroutine
from typing import Any

from fastapi import HTTPException
from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal
from memory_kit.translation import tr


def _in_own_loop(verify: Callable[[Any], Coroutine[Any, Any, None]]) -> Callable[[Any], None]:
    def run(answer: Any) -> None:
        # A notebook's thread already has a running loop, and cannot start another.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, verify(answer)).result()

    return run


async def _outcome(call: Any) -> Any:
    """What an async call returns, or the status of the HTTPException that it raises."""
    require(iscoroutine(call), tr("Write the function with async def, so that it can be awaited."))
    try:
        return await call
    except HTTPException as error:
        return f"HTTP {error.status_code}"


async def read_page(
    store: BaseStore, user_id: str, thread_id: str, size: int, before: float | None = None
) -> list[dict[str, Any]]:
    if await store.aget(("users", user_id, "threads"), thread_id) is None:
        raise HTTPException(404, "No such thread.")
    namespace = ("users", user_id, "transcripts", thread_id)
    # One growing page, since on MySQL pages by offset can repeat or miss items.
    limit = 100
    while len(items := await store.asearch(namespace, limit=limit)) == limit:
        limit *= 2
    turns = sorted((item.value for item in items), key=lambda turn: turn["at"])
    return [turn for turn in turns if before is None or turn["at"] < before][-size:]


class _AsyncStore(InMemoryStore):
    """Refuses sync calls, as the lesson's AsyncSqliteStore does inside a handler."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        raise Mistake(
            tr("The server's store is async. Await aget and asearch, not get and search.")
        )


async def verify_read_page(answer: Any) -> None:
    store = _AsyncStore()
    turns = [{"at": at, "text": f"Question {at}", "reply": "Yes."} for at in range(1, 131)]
    threads, transcripts = ("users", "ingrid", "threads"), ("users", "ingrid", "transcripts")
    for thread_id in ["long", "short", "empty"]:
        await store.aput(threads, thread_id, {"title": thread_id, "at": 0})
    for turn in turns[1::2] + turns[::2]:
        await store.aput((*transcripts, "long"), f"m{turn['at']}", turn)
    only = {"at": 999, "text": "Hello.", "reply": "Hi."}
    await store.aput((*transcripts, "short"), "m1", only)

    require(
        await _outcome(answer(store, "kofi", "long", 5)) == "HTTP 404",
        tr("Kofi asked for Ingrid's thread. Look for its owner's record, and raise a 404."),
    )
    require_equal(
        await _outcome(answer(store, "ingrid", "short", 5)),
        [only],
        tr(
            "This is the page of Ingrid's thread 'short'. Its record is in {threads}, and its one "
            "turn is in {transcript}.",
            threads=threads,
            transcript=(*transcripts, "short"),
        ),
    )
    require_equal(
        await _outcome(answer(store, "ingrid", "empty", 5)),
        [],
        tr("Ingrid owns a thread with no turns yet. This is its page."),
    )
    everything = await _outcome(answer(store, "ingrid", "long", 200))
    require(
        isinstance(everything, list) and len(everything) == len(turns),
        tr("A page of 200 should hold all 130 turns. One search stops at its limit, so raise it."),
    )
    require(everything == turns, tr('Return the items\' values, sorted by "at", oldest first.'))
    require(
        await _outcome(answer(store, "ingrid", "long", 3)) == turns[-3:],
        tr("With no before, a page of 3 is the latest three turns."),
    )
    for before, expected in [(50, turns[46:49]), (3, turns[:2]), (1, []), (0, [])]:
        require(
            await _outcome(answer(store, "ingrid", "long", 3, before)) == expected,
            tr(
                'With before={before}, return the latest turns whose "at" is less than {before}.',
                before=before,
            ),
        )


def one_at_a_time(run: Callable[[str, str], Awaitable[str]]) -> Any:
    busy: set[str] = set()

    async def guarded(thread_id: str, text: str) -> str:
        # No await comes between the test and the add, so no other request can slip in.
        if thread_id in busy:
            raise HTTPException(409, "Still thinking.")
        busy.add(thread_id)
        try:
            return await run(thread_id, text)
        finally:
            busy.discard(thread_id)

    return guarded


async def verify_one_at_a_time(answer: Any) -> None:
    release = asyncio.Event()

    async def run(thread_id: str, text: str) -> str:
        if text == "slow":
            await release.wait()
        if text == "fail":
            raise ConnectionError("The provider is down.")
        return f"{thread_id}: {text}"

    guarded = answer(run)
    require(callable(guarded), tr("Return an async function of thread_id and text."))

    async def start(thread_id: str, text: str) -> asyncio.Task[Any]:
        task = asyncio.create_task(_outcome(guarded(thread_id, text)))
        # Counting passes of the loop, not seconds, gives the same verdict on a busy machine.
        for _ in range(50):
            await asyncio.sleep(0)
        return task

    async def send(thread_id: str) -> Any:
        task = await start(thread_id, "hello")
        if not task.done():
            raise Mistake(
                tr("A call was left waiting. Run it or refuse it at once; do not queue it.")
            )
        return task.result()

    require(await send("a") == "a: hello", tr("On a free thread, return what run returns."))
    slow = await start("a", "slow")
    require(await send("a") == "HTTP 409", tr("A second call on a busy thread must get a 409."))
    require(await send("a") == "HTTP 409", tr("A refused call freed a thread that was still busy."))
    require(await send("b") == "b: hello", tr("One busy thread must not hold up another."))
    require(await send("a") == "HTTP 409", tr("The end of one thread's turn freed another thread."))
    release.set()
    require(await slow == "a: slow", tr("The thread stayed busy after its first turn had ended."))
    require(await send("a") == "a: hello", tr("The thread stayed busy after its turn had ended."))

    failed = await start("a", "fail")
    require(failed.done() and failed.exception(), tr("Let an error from run reach the caller."))
    require(
        await send("a") == "a: hello", tr("The thread stayed busy after an error. Use finally.")
    )
    release.clear()
    cancelled = await start("a", "slow")
    cancelled.cancel()
    await asyncio.wait([cancelled])
    require(
        await send("a") == "a: hello",
        tr(
            "The thread stayed busy after its turn was cancelled. That is no Exception: use "
            "finally."
        ),
    )


EXERCISES = {
    "22.1": Exercise(
        _in_own_loop(verify_read_page),
        read_page,
        hints=(
            'The owner\'s record is under ("users", user_id, "threads"). Check it first.',
            'The turns are under ("users", user_id, "transcripts", thread_id). Fetch them all.',
            'Sort the values by "at", drop those from before onwards, and slice with [-size:].',
        ),
    ),
    "22.2": Exercise(
        _in_own_loop(verify_one_at_a_time),
        one_at_a_time,
        hints=(
            "Nothing has to wait, so you need no lock. Keep a set of the busy threads' ids.",
            "Refuse before the try, so that a refused call does not free the thread.",
            "Add the id, await run inside try, and discard the id in finally.",
        ),
    ),
}
