"""The routes."""

import asyncio
import gc
import json
import logging
import os
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import Context
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, HTTPException, Request
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, StreamingResponse
from langsmith import set_runtime_overrides
from langsmith.utils import tracing_is_enabled
from pydantic import StrictBool

from course_utils import get_embeddings, get_model
from memory_kit.recall import off_the_loop

from ..travel_assistant import (
    Assistant,
    check_message,
    digest,
    erase,
    explain,
    forget_item,
    list_threads,
)
from .auth import current_user, in_development, make_token
from .storage import Busy, open_storage
from .turns import Emit, Turn, transcript

BODY_LIMIT = 32_000  # Bytes: room for the longest message, with every character escaped.
NO_NUL = r"^[^\x00]*$"  # Postgres cannot store one.

User = Annotated[str, Depends(current_user)]
Thread = Annotated[str, InPath(min_length=1, max_length=200, pattern=NO_NUL)]
Text = Annotated[str, Body(embed=True, min_length=1, pattern=NO_NUL)]
Key = Annotated[str, Header(alias="Idempotency-Key", min_length=1, max_length=200)]

running: set[asyncio.Task[None]] = set()


def refusal(error: Exception) -> HTTPException:
    """What the client is told. An error's own words may quote a password or a user, so none do."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, Busy):
        advice = "Your earlier messages are still being answered: send this again soon."
        return HTTPException(429, advice, {"Retry-After": "1"})
    place = "".join(traceback.format_tb(error.__traceback__, -3)).rstrip()
    logging.getLogger("uvicorn.error").error("%s at\n%s", type(error).__name__, place)
    advice = explain(error, "That failed ({}): send it again.")
    return HTTPException(503, advice, {"Retry-After": "1"})


async def refusing() -> AsyncIterator[None]:
    try:
        yield
    except RequestValidationError as error:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        raise HTTPException(422, "; ".join(faults)) from None
    except Exception as error:
        raise refusal(error) from None


async def stream(work: Callable[[Emit], Awaitable[dict[str, Any]]]) -> StreamingResponse:
    """Server-sent events from a task of its own, which goes on if the client leaves."""
    events: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()

    async def run() -> None:
        try:
            events.put_nowait(("done", await work(lambda *event: events.put_nowait(event))))
        except Exception as error:
            events.put_nowait(("error", refusal(error)))

    async def lines() -> AsyncIterator[str]:
        name = "start"
        while name not in ("done", "error"):
            name, data = await events.get()
            data = {"status": data.status_code, "detail": data.detail} if name == "error" else data
            yield f"event: {name}\ndata: {json.dumps(data)}\n\n"

    running.add(task := asyncio.create_task(run()))
    task.add_done_callback(running.discard)
    name, first = await events.get()
    if name == "error":  # Before "start", a refusal can still be the response's status.
        raise first
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), headers=headers, media_type="text/event-stream")


async def answer(request: Request, turn: Turn) -> StreamingResponse:
    async def work(emit: Emit) -> dict[str, Any]:
        async with request.state.storage.lock(turn.user_id):
            return await turn.take(emit, request.state.door)

    return await stream(work)


routes = APIRouter(dependencies=[Depends(refusing, scope="function")])


@routes.post("/threads/{thread:path}/messages")
async def send(request: Request, user: User, thread: Thread, key: Key, text: Text) -> Any:
    try:
        check_message(text)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    return await answer(request, Turn(request.state.assistant, user, thread, key, text))


@routes.post("/threads/{thread:path}/approvals/{approval}")
async def decide(
    request: Request,
    user: User,
    thread: Thread,
    approval: str,
    key: Key,
    approve: Annotated[StrictBool, Body(embed=True)],
) -> Any:
    text = "yes" if approve else "no"
    return await answer(request, Turn(request.state.assistant, user, thread, key, text, approval))


@routes.get("/threads")
async def threads(request: Request, user: User) -> dict[str, list[str]]:
    store = request.state.assistant.database.store
    records = await store.asearch(("users", digest(user), "threads"), limit=1_000_000)
    unnamed = [record.key for record in records if not record.value]
    return {"threads": await off_the_loop(list_threads, store, user), "unnamed": unnamed}


@routes.get("/threads/{thread:path}")
async def read(request: Request, user: User, thread: Thread) -> dict[str, Any]:
    return await off_the_loop(transcript, request.state.assistant, user, thread)


@routes.get("/memories")
async def memories(request: Request, user: User) -> dict[str, Any]:
    return {"memories": await off_the_loop(request.state.assistant.memories, user)}


@routes.delete("/memories/{item}", status_code=204)
async def forget(request: Request, user: User, item: str) -> None:
    async with request.state.storage.lock(user):
        if not await off_the_loop(forget_item, request.state.assistant, user, item):
            raise HTTPException(404, "Nothing with that id is remembered about you.")


@routes.delete("/me", status_code=204)
async def erase_me(request: Request, user: User) -> None:
    async with request.state.storage.lock(user):
        await off_the_loop(erase, request.state.assistant, user)


@routes.get("/health")
async def health(request: Request) -> dict[str, Any]:
    async with asyncio.timeout(3):
        await request.state.assistant.database.store.aget(("health",), "check")
    return {"status": "ok"}


@routes.post("/development-token")
async def development_token(request: Request, name: Text) -> dict[str, str]:
    if not in_development(request):
        raise HTTPException(404, "This service has its own secret: paste a token, not a name.")
    return {"token": make_token(name)}


@routes.get("/", include_in_schema=False)
async def page() -> FileResponse:
    policy = (
        "default-src 'unsafe-inline'; connect-src 'self'; img-src data:; frame-ancestors 'none'"
    )
    headers = {"Content-Security-Policy": policy}
    return FileResponse(Path(__file__).with_name("page.html"), headers=headers)


def database_address() -> str:
    return os.environ.get("ASSISTANT_DATABASE") or "assistant.db"


def create_app(model: Any = None, embeddings: Any = None) -> FastAPI:
    """One worker's application. The models default to those that your settings choose."""
    model, embeddings = model or get_model(), embeddings or get_embeddings()
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # Its warnings quote parts of the URL.

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        try:
            async with open_storage(database_address()) as storage:
                assistant = Assistant(storage.database, model, embeddings)
                yield {"storage": storage, "assistant": assistant, "door": asyncio.Semaphore(3)}
                await asyncio.gather(*running)  # Turns whose clients have left.
        except Exception as error:
            raise RuntimeError(explain(error, "The database failed ({}).")) from None

    app = FastAPI(title="Travel assistant", lifespan=lifespan, max_body_size=BODY_LIMIT)
    app.include_router(routes)
    return app


async def on_the_loop(_: Any, context: Context, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    return context.run(job, *args, **kwargs)


def in_worker(app: FastAPI | None = None) -> FastAPI:
    """The application, for a process that runs nothing else."""
    app = app or create_app()
    # Or the garbage collector takes a sixth of the time, walking the same objects again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    if not tracing_is_enabled():  # LangSmith would still take each middleware to a thread, twice.
        set_runtime_overrides(aio_to_thread=on_the_loop)
    return app
