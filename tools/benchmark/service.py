"""The service on real Postgres, under load and through crashes. The tests run small versions."""

import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any
from uuid import uuid4

import psutil
import psycopg
from fastapi import FastAPI, Request
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from course_utils import server
from course_utils.paths import COURSE_ROOT
from examples.service import app, auth
from examples.service.postgres import POOL_SIZE
from examples.travel_assistant import digest, thread_config
from memory_kit import FakeChatModel
from tools.isolation import fetch_embedding_model

USERS, ROUNDS = 200, 2
BOOK = "Book a hotel in Kyoto for 3 nights."
# None calls a tool, so both sides make one model call a turn.
TALK = [f"The museum on street {n} opens at {n + 7} on weekdays." for n in range(4)]
TALK += ["When does the museum on street 2 open?"]


# The two applications.


class SlowModel(FakeChatModel):
    """Waits as a provider does, without holding a thread or, under load, using our cores."""

    async def _astream(self, messages: Any, stop: Any = None, *_: Any, **kwargs: Any) -> Any:
        await asyncio.sleep(float(os.environ["MODEL_SECONDS"]))
        if messages[-1].text in TALK:
            for word in re.findall(r"\S+ ?", f"You said: {messages[-1].text}"):
                yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        else:
            for chunk in self._stream(messages, stop, **kwargs):
                yield chunk


def ours() -> FastAPI:
    service = app.create_app(SlowModel())
    service.get("/worker")(lambda: os.getpid())
    return app.in_worker(service)


def bare() -> FastAPI:
    """The same server, sign-in and streaming, around an agent with a saver and nothing else."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        pool: Any = AsyncConnectionPool(
            app.database_address(), kwargs=options, max_size=POOL_SIZE, open=False
        )
        async with pool:
            yield {"agent": create_agent(SlowModel(), checkpointer=AsyncPostgresSaver(pool))}

    service = FastAPI(lifespan=lifespan)
    service.get("/worker")(lambda: os.getpid())

    @service.post("/threads/{thread}/messages")
    async def send(request: Request, user: app.User, thread: str, text: app.Text) -> Any:
        async def work(emit: Any) -> dict[str, Any]:
            emit("start", {})
            reply, question = "", {"messages": [("user", text)]}
            async for chunk, _ in request.state.agent.astream(
                question, thread_config(user, thread), stream_mode="messages"
            ):
                emit("token", {"text": chunk.text})
                reply += chunk.text
            return {"reply": reply}

        return await app.stream(work)

    return app.in_worker(service)


# A server, and its clients.


def until(job: Callable[[], Any], seconds: float = 120) -> Any:
    """The job's first true result. A broken connection counts as a false one."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, HTTPException):
            if result := job():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"Nothing came of it in {seconds} seconds.")


class Client:
    """One user on one connection. It is http.client, which leaves the cores to the server."""

    def __init__(self, port: int, user: str) -> None:
        self.user, self.http = user, HTTPConnection("127.0.0.1", port, timeout=120)
        self.headers = {"Authorization": f"Bearer {auth.make_token(user)}"}

    def open(self, method: str, path: str, body: Any = None, key: str = "") -> HTTPResponse:
        headers = {"Content-Type": "application/json", "Idempotency-Key": key or uuid4().hex}
        try:
            self.http.request(method, path, body and json.dumps(body), self.headers | headers)
            return self.http.getresponse()
        except (OSError, HTTPException):
            self.http.close()
            raise

    def call(self, method: str, path: str, body: Any = None, key: str = "") -> tuple[int, Any]:
        """The status and the JSON. Of a stream, those of its last event."""
        with closing(self.http), self.open(method, path, body, key) as response:
            text = response.read().decode()
        if not text.startswith("event:"):
            return response.status, json.loads(text or "null")
        last = json.loads(text.rpartition("\ndata: ")[2])
        return last.get("status", 200), last

    def get(self, path: str) -> Any:
        status, found = self.call("GET", path)
        assert status == 200, found
        return found

    def say(self, text: str, key: str = "", thread: str = "a") -> tuple[int, Any]:
        return self.call("POST", f"/threads/{thread}/messages", {"text": text}, key)

    def insist(self, path: str, body: Any, key: str) -> Any:
        """Send a request again and again, as a client should, until it is acknowledged."""
        return until(lambda: (sent := self.call("POST", path, body, key))[0] == 200 and sent[1])

    def worker(self) -> int:
        """Connect afresh. The next request goes to the process whose id this returns."""
        self.http.close()
        return int(self.open("GET", "/worker").read())

    def questions(self) -> list[str]:
        return [turn["text"] for turn in self.get("/threads/a")["turns"] if turn["reply"]]


@contextmanager
def serving(
    database: str,
    side: str = "ours",
    workers: int = 2,
    seconds: float = 1,
    embeddings: str = "lexical",
    log: Any = subprocess.DEVNULL,
) -> Iterator[int]:
    """The port of the service's own command, run with one of the applications above."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    code = f"from examples.service.__main__ import main; main('tools.benchmark.service:{side}')"
    command = [sys.executable, "-c", code, f"--port={port}", f"--workers={workers}"]
    settings = {"ASSISTANT_DATABASE": database, "EMBEDDING_MODEL": embeddings}
    settings = os.environ | settings | {"MODEL_SECONDS": str(seconds)}
    process = psutil.Popen(command, env=settings, cwd=COURSE_ROOT, stdout=log, stderr=log)
    try:
        seen, client = set[int](), Client(port, "nobody")

        def all_answer() -> bool:
            seen.add(client.worker())
            return len(seen) == workers

        with closing(client.http):
            until(all_answer)
        yield port
    finally:
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def in_thread(url: str, user: str) -> list[tuple[str, str]]:
    """What the agent itself has in a user's thread, read without the service."""
    with PostgresSaver.from_conn_string(url) as saver:
        saved: Any = saver.get(thread_config(user, "a"))  # type: ignore[arg-type]
    return [(message.type, message.text) for message in saved["channel_values"]["messages"]]


def kept_once(url: str, client: Client, texts: list[str]) -> bool:
    """Whether the transcript and the thread have each text once, with one answer, and no other."""
    thread = in_thread(url, client.user)
    return (
        sorted(client.questions()) == sorted(texts)
        and [text for _, text in thread[::2]] == client.questions()
        and [kind for kind, _ in thread] == ["human", "ai"] * len(texts)
    )


# The rows of the table.


def processor_seconds() -> float:
    """Of the service and Postgres so far. Other load on the machine moves this less than speed."""
    total = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def crowd(port: int, url: str, users: int, check: bool) -> dict[str, float]:
    clients = [Client(port, uuid4().hex) for _ in range(users)]
    count = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
    with ThreadPoolExecutor(users) as pool, psycopg.connect(url, autocommit=True) as watcher:
        start, used, most = time.perf_counter(), processor_seconds(), 0
        jobs = [pool.submit(lambda c: [c.say(text)[0] for text in TALK], c) for c in clients]
        while not all(job.done() for job in jobs):
            most = max(most, watcher.execute(count).fetchall()[0][0])
            time.sleep(0.05)
        seconds = time.perf_counter() - start
    return {
        "turns a second": users * len(TALK) / seconds,
        "processor ms a turn": (processor_seconds() - used) * 1000 / (users * len(TALK)),
        "errors": sum(status != 200 for job in jobs for status in job.result()),
        "connections": most,
        "users with a lost or doubled turn": sum(
            not kept_once(url, client, TALK) for client in clients if check
        ),
    }


def burst(port: int, url: str, messages: int) -> dict[str, Any]:
    """One user's messages, all at once, with half on each worker."""
    user, texts = uuid4().hex, [f"Gate {n} is open." for n in range(messages)]
    clients, workers = [Client(port, user) for _ in texts], Counter[int]()

    def place(client: Client) -> int:
        return worker if workers[worker := client.worker()] < messages / 2 else 0

    for client in clients:
        workers[until(lambda client=client: place(client))] += 1  # type: ignore[misc]
    with ThreadPoolExecutor(messages) as pool:
        statuses = [status for status, _ in pool.map(Client.say, clients, texts)]
    taken = [text for text, status in zip(texts, statuses, strict=True) if status == 200]
    return {
        "workers": len(workers),
        "statuses": dict(Counter(statuses)),
        "stored once": kept_once(url, clients[0], taken),
    }


def crash(port: int, postgres: Any) -> dict[str, Any]:
    """Kill a worker between a booking and its reply, then Postgres in the middle of a turn."""
    url, maya, omar = postgres.url, Client(port, uuid4().hex), Client(port, uuid4().hex)

    def bookings() -> int:
        query = "SELECT count(*) FROM store WHERE prefix = %s"
        with psycopg.connect(url) as connection:
            rows = connection.execute(query, [f"users.{digest(maya.user)}.bookings"]).fetchall()
        return int(rows[0][0])

    omar.say(TALK[0])
    approval = f"/threads/a/approvals/{maya.say(BOOK)[1]['approval']}"
    worker = maya.worker()
    with closing(maya.http), maya.open("POST", approval, {"approve": True}, "yes"):
        until(bookings)
        psutil.Process(worker).kill()
    booked = maya.insist(approval, {"approve": True}, "yes")

    with closing(omar.http), omar.open("POST", "/threads/a/messages", {"text": TALK[1]}, "cut"):
        postgres.kill()
        postgres.start()
    start = time.perf_counter()
    omar.insist("/threads/a/messages", {"text": TALK[1]}, "cut")
    resumed = time.perf_counter() - start
    seen: set[int] = set()

    def both_answer() -> bool:
        worker = omar.worker()
        seen.update([worker] if omar.call("GET", "/health")[0] == 200 else [])
        return len(seen) == 2

    until(both_answer)
    return {
        "turns kept": kept_once(url, omar, TALK[:2]) and maya.questions() == [BOOK, "yes"],
        "bookings": bookings(),
        "booking confirmed": "Booked 3 nights" in booked["reply"],
        "seconds from the restart to a reply": round(resumed, 1),
    }


def disconnect(port: int, url: str) -> dict[str, Any]:
    """Hang up twice: retry the first at once, and the second when it has finished unwatched."""
    client = Client(port, uuid4().hex)
    for text in TALK[:2]:
        with closing(client.http):
            client.open("POST", "/threads/a/messages", {"text": text}, text).close()
        if text == TALK[1]:
            until(lambda: len(client.questions()) == 2)
        reply = client.say(text, key=text)[1]["reply"]
    return {
        "one question, one answer": kept_once(url, client, TALK[:2]),
        "the retry got it": reply == in_thread(url, client.user)[-1][1],
    }


def run() -> None:
    fetch_embedding_model()
    sides = {
        "bare": ("bare", "lexical"),
        "lexical": ("ours", "lexical"),
        "MiniLM": ("ours", "local"),
    }
    speeds: dict[str, list[float]] = {name: [] for name in sides}
    with server("postgres", local=True) as postgres:
        url = postgres.url
        with psycopg.connect(url) as connection:
            assert connection.execute("SHOW max_connections").fetchone() == ("100",)
        for _ in range(ROUNDS):
            for name, (side, embeddings) in sides.items():
                with serving(url, side, embeddings=embeddings) as port:
                    crowd(port, url, 10, check=False)  # Warms both workers.
                    found = crowd(port, url, USERS, check=side == "ours")
                speeds[name].append(found["turns a second"])
                figures = ", ".join(f"{what} {figure:.3g}" for what, figure in found.items())
                print(f"{USERS} users, {name}: {figures}", flush=True)
        baseline = statistics.median(speeds.pop("bare"))
        for name, each in speeds.items():
            ratio = statistics.median(each) / baseline
            verdict = "met" if ratio >= 0.5 else "MISSED"
            target = f"; at least 0.5x: {verdict}" if name == "lexical" else ""
            print(f"Turns a second, {name} / bare: {ratio:.2f}x of {baseline:.3g}{target}")
        with serving(url) as port:
            print("One user, 20 messages at once:", burst(port, url, 20), flush=True)
            print("A client that hangs up and retries:", disconnect(port, url), flush=True)
            print("A worker killed, and Postgres restarted:", crash(port, postgres), flush=True)
