"""Exercises for lesson 32: a service for many users."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from inspect import iscoroutine
from typing import Any
from uuid import uuid4

import httpx
from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal
from memory_kit.translation import tr

_PATIENCE = 4  # Seconds. Only a wrong answer waits this long.


async def fares(store: BaseStore, railway: Any, user_id: str, cities: list[str]) -> dict[str, int]:
    home = await store.aget(("users", user_id, "profile"), "home_city")
    if home is None:
        return {}
    calls = [asyncio.to_thread(railway.fare, home.value["value"], city) for city in cities]
    return dict(zip(cities, await asyncio.gather(*calls), strict=True))


class _WorkersStore(InMemoryStore):
    """Refuses a sync call on the event loop and takes one elsewhere, as AsyncPostgresStore does."""

    def __init__(self) -> None:
        super().__init__()
        self.loop_thread = threading.current_thread()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        require(
            threading.current_thread() is not self.loop_thread,
            tr("The worker's store refuses a sync call on the event loop. Await its aget."),
        )
        return super().batch(ops)


class _Railway:
    """Answers only while the event loop is free, and once `expected` calls are under way."""

    def __init__(self, expected: int) -> None:
        self.loop, self.loop_thread = asyncio.get_running_loop(), threading.current_thread()
        self.together = threading.Barrier(expected)

    def fare(self, origin: str, destination: str) -> int:
        require(
            threading.current_thread() is not self.loop_thread,
            tr(
                "railway.fare ran on the event loop, and stalled every user. Hand the function and"
                " its arguments to asyncio.to_thread."
            ),
        )
        loop_is_free = threading.Event()
        self.loop.call_soon_threadsafe(loop_is_free.set)
        require(
            loop_is_free.wait(_PATIENCE),
            tr("railway.fare ran in a thread, but the event loop stood still meanwhile. Await it."),
        )
        try:
            self.together.wait(_PATIENCE)
        except threading.BrokenBarrierError:
            raise Mistake(
                tr(
                    "The fares were not asked for together. Start one call for each city, and then"
                    " await them all with asyncio.gather."
                )
            ) from None
        return 100 * len(origin) + len(destination)


async def _try_fares(answer: Any) -> None:
    store = _WorkersStore()
    for user_id, home in [("ingrid", "Bergen"), ("kofi", "Accra")]:
        await store.aput(("users", user_id, "profile"), "home_city", {"value": home})

    async def ask(user_id: str, *cities: str) -> Any:
        call = answer(store, _Railway(len(cities) or 1), user_id, list(cities))
        require(
            iscoroutine(call), tr("Write the function with async def, so that it can be awaited.")
        )
        return await call

    require_equal(
        await ask("ingrid", "Oslo"),
        {"Oslo": 604},
        tr(
            "Ingrid lives in Bergen, and railway.fare('Bergen', 'Oslo') is 604. These are her"
            " fares."
        ),
    )
    require_equal(
        await ask("kofi", "Kumasi", "Ho", "Takoradi"),
        {"Kumasi": 506, "Ho": 502, "Takoradi": 508},
        tr("Kofi lives in Accra, and asked about three cities. These are his fares."),
    )
    require_equal(await ask("kofi"), {}, tr("Kofi asked about no cities. These are his fares."))
    require_equal(await ask("noor", "Oslo"), {}, tr("Noor has no home city. These are her fares."))


def verify_fares(answer: Any) -> None:
    # A notebook's thread already has a running loop, and cannot start another.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, _try_fares(answer)).result()


def deliver(post: Callable[[str, str], str], pause: Callable[[float], None], text: str) -> str:
    key = str(uuid4())
    for seconds in (1, 2, 4):
        try:
            return post(key, text)
        except httpx.HTTPStatusError as error:
            if error.response.status_code not in (429, 503):
                raise
        except httpx.TransportError:
            pass
        pause(seconds)
    return post(key, text)


class _Service:
    """Fails in the given ways, one for each request, and then answers."""

    def __init__(self, answer: Any, *failures: Exception) -> None:
        self.failures = list(failures)
        self.keys: list[str] = []
        self.pauses: list[float] = []
        try:
            self.outcome = answer(self.post, self.pauses.append, "Book it.")
        except httpx.HTTPError as error:
            self.outcome = error

    def post(self, key: str, text: str) -> str:
        require(isinstance(key, str) and key, tr("The key goes in a header, so make it a string."))
        self.keys.append(key)
        require(len(self.keys) <= 4, tr("There was a fifth attempt. Give up after four."))
        if self.failures:
            raise self.failures.pop(0)
        return f"Noted: {text}"


def _status(code: int) -> httpx.HTTPStatusError:
    request = httpx.Request("POST", "/threads/trip/messages")
    return httpx.HTTPStatusError(f"HTTP {code}", request=request, response=httpx.Response(code))


def verify_deliver(answer: Any) -> None:
    first, second = _Service(answer), _Service(answer)
    require_equal(
        first.outcome,
        "Noted: Book it.",
        tr("The service answered at once. This is what you returned."),
    )
    require(len(first.keys) == 1 and not first.pauses, tr("After a reply, do not post or pause."))
    require(
        first.keys != second.keys,
        tr(
            "Two messages with the same words got the same key, so the second would pass for a"
            " retry."
        ),
    )
    for failure in [httpx.RemoteProtocolError(""), httpx.ConnectError(""), httpx.ReadTimeout("")]:
        service = _Service(answer, failure)
        require(
            service.outcome == first.outcome,
            tr("The connection failed once. Try again after any httpx.TransportError."),
        )
        require(
            len(set(service.keys)) == 1,
            tr("The retry had a new key, so the service would take the turn twice."),
        )
    for code in (429, 503):
        require(
            _Service(answer, _status(code)).outcome == first.outcome,
            tr("The statuses 429 and 503 both ask you to try again."),
        )
    for code in (401, 409, 422):
        service = _Service(answer, refusal := _status(code))
        require(
            service.outcome is refusal and not service.pauses,
            tr(
                "Waiting will not cure a 401, 409 or 422. Raise any status but 429 and 503 at once."
            ),
        )
    failures = [_status(503), httpx.ConnectError(""), _status(429), httpx.ReadError("")]
    require(
        _Service(answer, *failures[:3]).outcome == first.outcome,
        tr("The fourth attempt would have succeeded. Make four in all."),
    )
    service = _Service(answer, *failures)
    require(service.outcome is failures[-1], tr("After four failures, raise the last one."))
    require_equal(
        service.pauses, [1, 2, 4], tr("All four attempts failed. These were your pauses.")
    )


EXERCISES = {
    "32.1": Exercise(
        verify_fares,
        fares,
        hints=(
            "The store has async methods, so await aget. It returns an item, or None.",
            "asyncio.to_thread(railway.fare, home, city) takes the function, and not its result.",
            "Make a list of those calls, await asyncio.gather(*calls), and zip with the cities.",
        ),
    ),
    "32.2": Exercise(
        verify_deliver,
        deliver,
        hints=(
            "Make the key once, before the loop, with str(uuid4()).",
            "An httpx.HTTPStatusError has its status in error.response.status_code.",
            "Loop over the three pauses, and make the fourth attempt after the loop, with no try.",
        ),
    ),
}
