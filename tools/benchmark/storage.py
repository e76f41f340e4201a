"""Bytes stored and time per turn on each backend, plain and with the remedies of lesson 23.

Bytes are the serialised checkpoints and writes, without indexes or the server's compression.
"""

import random
import statistics
import string
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from course_utils.exercises.lesson_23 import keep_recent
from course_utils.servers.choice import server
from memory_kit.errors import CourseError
from tools.benchmark.measure import report

SHORT, MIDDLE, LONG = 20, 110, 200
TIMED_TURNS = 10


def _add_batch(messages: Any, updates: Sequence[Any]) -> Any:
    return reduce(add_messages, updates, messages)


class DeltaState(TypedDict):
    messages: Annotated[list[Any], DeltaChannel(_add_batch)]


@dataclass(frozen=True)
class Remedy:
    name: str
    keep: int | None = None
    durability: str = "async"
    schema: Any = MessagesState
    prune: bool = False


PLAIN = Remedy("plain")
RECOMMENDED = Remedy("20 messages and exit (recommended)", keep=20, durability="exit")
REMEDIES = (
    PLAIN,
    Remedy('durability="exit"', durability="exit"),
    Remedy("20 messages in state", keep=20),
    RECOMMENDED,
    Remedy("DeltaChannel (beta)", schema=DeltaState),
    Remedy("prune after each turn", prune=True),
)


@dataclass(frozen=True)
class Database:
    saver: Any
    size: Callable[[], int]


@dataclass(frozen=True)
class Reading:
    """The bytes stored so far, and the median time of the latest turns."""

    size: int
    seconds: float


class MessagesLost(Exception):
    """The saver gave back another conversation than the one it was given."""


@contextmanager
def sqlite() -> Iterator[Database]:
    query = """SELECT (SELECT total(length(checkpoint) + length(metadata)) FROM checkpoints)
                    + (SELECT total(length(value)) FROM writes)"""
    with (
        TemporaryDirectory() as folder,
        SqliteSaver.from_conn_string(str(Path(folder, "threads.db"))) as saver,
    ):
        saver.setup()
        yield Database(saver, lambda: int(saver.conn.execute(query).fetchone()[0]))


def _sql_size(saver: Any, json_text: str, blob: str) -> int:
    """Postgres and MySQL have the same three tables, and spell two things differently."""
    checkpoint, metadata = json_text.format("checkpoint"), json_text.format("metadata")
    with saver.conn.cursor() as cursor:
        cursor.execute(
            f"""SELECT coalesce(sum(n), 0) AS size FROM (
                SELECT octet_length({checkpoint}) + octet_length({metadata}) AS n FROM checkpoints
                UNION ALL SELECT octet_length({blob}) FROM checkpoint_blobs
                UNION ALL SELECT octet_length({blob}) FROM checkpoint_writes) AS sizes"""
        )
        row = cursor.fetchone()
    return int(row["size"] if isinstance(row, dict) else row[0])


# Each driver is imported after server(), which explains a missing one.
@contextmanager
def _postgres() -> Iterator[Database]:
    with server("postgres") as running:
        from langgraph.checkpoint.postgres import PostgresSaver

        with PostgresSaver.from_conn_string(running.url) as saver:
            saver.setup()
            yield Database(saver, partial(_sql_size, saver, "{}::text", "blob"))


@contextmanager
def _redis() -> Iterator[Database]:
    with server("redis") as running:
        from langgraph_checkpoint_aws import ValkeySaver  # type: ignore[import-untyped]
        from valkey import Valkey

        client: Any = Valkey.from_url(running.url)

        def size() -> int:
            return sum(map(client.strlen, set(client.scan_iter(count=1000, _type="string"))))

        with client:
            yield Database(ValkeySaver(client), size)


@contextmanager
def _mysql() -> Iterator[Database]:
    with server("mysql") as running:
        from langgraph.checkpoint.mysql.pymysql import PyMySQLSaver

        with PyMySQLSaver.from_conn_string(running.url) as saver:
            saver.setup()
            yield Database(saver, partial(_sql_size, saver, "{}", "`blob`"))


@contextmanager
def _mongodb() -> Iterator[Database]:
    with server("mongodb") as running:
        from langgraph.checkpoint.mongodb import MongoDBSaver
        from pymongo import MongoClient

        client: Any = MongoClient(running.url)
        database = client.get_default_database()
        with client:
            saver = MongoDBSaver(client, db_name=database.name)
            yield Database(saver, lambda: int(database.command("dbStats")["dataSize"]))


BACKENDS: dict[str, Callable[[], AbstractContextManager[Database]]] = {
    "SQLite": sqlite,
    "Postgres": _postgres,
    "Redis (ValkeySaver)": _redis,
    "MySQL": _mysql,
    "MongoDB": _mongodb,
}


def converse(database: Database, remedy: Remedy, marks: Sequence[int]) -> dict[int, Reading]:
    """Take turns on a new thread, with a reading after each turn in `marks`."""
    letters = random.Random(0)

    def text() -> str:
        return "".join(letters.choices(string.ascii_lowercase + " ", k=200))

    def assistant(state: Any) -> dict[str, Any]:
        messages: list[Any] = [*state["messages"], AIMessage(text())]
        old = messages[: -remedy.keep] if remedy.keep else []
        return {"messages": [*(RemoveMessage(id=message.id) for message in old), messages[-1]]}

    saver, thread_id = database.saver, f"thread-{REMEDIES.index(remedy)}"
    builder = StateGraph(remedy.schema).add_node(assistant).add_edge(START, "assistant")
    graph: Any = builder.compile(checkpointer=saver)
    config = {"configurable": {"thread_id": thread_id}}
    before, times, readings = database.size(), [], {}
    for turn in range(1, max(marks) + 1):
        question = {"messages": [HumanMessage(text())]}
        start = time.perf_counter()
        state = graph.invoke(question, config, durability=remedy.durability)
        if remedy.prune and isinstance(saver, SqliteSaver):
            keep_recent(saver.conn, thread_id, 1)
        elif remedy.prune:
            saver.prune([thread_id], strategy="keep_latest")
        times.append(time.perf_counter() - start)
        # A thread that forgets would look admirably small.
        if len(state["messages"]) != min(2 * turn, remedy.keep or 2 * turn):
            raise MessagesLost(f"lost messages at turn {turn}")
        if turn in marks:
            seconds = statistics.median(times[-TIMED_TURNS:])
            readings[turn] = Reading(database.size() - before, seconds)
    return readings


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _measure(backend: str, database: Database) -> dict[Remedy, dict[int, Reading]]:
    """Print a row for each remedy, and return the readings."""
    results = {}
    for remedy in REMEDIES:
        try:
            results[remedy] = converse(database, remedy, (SHORT, MIDDLE, LONG))
        except (NotImplementedError, MessagesLost) as error:
            why = str(error) if isinstance(error, MessagesLost) else "not implemented"
            _row(backend, remedy.name, why, "", "", "")
        else:
            shown = [results[remedy][turn] for turn in (SHORT, LONG)]
            sizes = (f"{reading.size:,}" for reading in shown)
            _row(backend, remedy.name, *sizes, *(f"{1000 * r.seconds:.1f}" for r in shown))
    return results


def run() -> None:
    units = ("Bytes at {} turns", "ms per turn at {}")
    _row("Backend", "Remedy", *(unit.format(turn) for unit in units for turn in (SHORT, LONG)))
    _row("---", "---", *["---:"] * 4)
    results, missing = {}, []
    for backend, connect in BACKENDS.items():
        with ExitStack() as stack:
            try:
                database = stack.enter_context(connect())
            except CourseError as error:
                missing.append(f"{backend} was not measured. {error}")
                continue
            results[backend] = _measure(backend, database)
    print("", *missing, sep="\n")

    ours = {turn: reading.size / 1e6 for turn, reading in results["SQLite"][RECOMMENDED].items()}
    plain = results["SQLite"][PLAIN][LONG].size / 1e6
    report(f"SQLite at {LONG} turns, recommended / plain", ours[LONG], plain, 1 / 20, unit="MB")
    report(
        f"SQLite, recommended, added by turns {MIDDLE + 1}-{LONG} / by {SHORT + 1}-{MIDDLE}",
        ours[LONG] - ours[MIDDLE],
        ours[MIDDLE] - ours[SHORT],
        at_most=1.05,
        unit="MB",
    )
    print('The recommended remedy is RemoveMessage and durability="exit", both public API.')
