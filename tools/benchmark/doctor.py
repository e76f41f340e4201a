"""The doctor against LangGraph's own history, on long threads and on many."""

import random
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.servers.choice import server
from course_utils.views.explorer.widget import explore
from memory_kit.doctor.diagnosis import diagnose
from memory_kit.threads.search import find_threads
from memory_kit.threads.sources import open_source
from tools.benchmark.measure import median_seconds, report

TURNS, THREADS = 300, 10_000
CONFIG: Any = {"configurable": {"thread_id": "long"}}
# getrusage would count the memory of the process that started this one.
_PEAK = """
import sys, threading, time, psutil
from course_utils import diagnose
scan, peak = threading.Thread(target=diagnose, args=[sys.argv[1]]), 0
scan.start()
while scan.is_alive():
    peak = max(peak, psutil.Process().memory_info().rss)
    time.sleep(0.002)
print(peak)
"""


def chat(saver: Any, chars: int = 200) -> Any:
    def assistant(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage(f"{len(state['messages'])} ".ljust(chars, "a"))]}

    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    return builder.compile(checkpointer=saver)


def write_thread(path: Path, turns: int, chars: int = 200) -> None:
    with SqliteSaver.from_conn_string(str(path)) as saver:
        graph = chat(saver, chars)
        for turn in range(turns):
            # The user repeats themselves, which gives the doctor the most to rule out.
            graph.invoke({"messages": [HumanMessage(f"{turn % 50} ".ljust(chars, "q"))]}, CONFIG)


def write_threads(path: Path) -> None:
    """Many copies of one short thread."""
    write_thread(path, 1)
    with closing(sqlite3.connect(path)) as connection, connection:
        for table in ("checkpoints", "writes"):
            rows = connection.execute(f"SELECT * FROM {table}").fetchall()
            copies = ((f"user-{n}", *row[1:]) for n in range(1, THREADS) for row in rows)
            marks = ", ".join("?" * len(rows[0]))
            connection.executemany(f"INSERT INTO {table} VALUES ({marks})", copies)


def history(path: Path) -> list[Any]:
    with SqliteSaver.from_conn_string(str(path)) as saver:
        return list(chat(saver).get_state_history(CONFIG))


def _first_page(path: Path) -> None:
    with open_source(path) as reader:
        reader.count()
        reader.thread(reader.thread_ids(limit=50)[0])


def _list_all(path: Path) -> None:
    with SqliteSaver.from_conn_string(str(path)) as saver:
        list(saver.list(None))


def _fill(graph: Any, tables: tuple[str, ...], durability: str, turns: int) -> None:
    """A hundred threads, and 99 copies of each. One in a hundred names Émile."""
    execute, words = graph.checkpointer.conn.execute, random.Random(0)
    vocabulary = ("my", "seat", "for", "the", "night", "train", "to", "Lisbon", "is", "late")
    for number in range(THREADS // 100):
        for turn in range(turns):
            text = " ".join([*words.choices(vocabulary, k=24), "booking"])
            text += ", says Émile on the night train to Oslo" * (number == turn == 0)
            config = {"configurable": {"thread_id": f"{number}"}}
            graph.invoke({"messages": [HumanMessage(text)]}, config, durability=durability)
    for table in tables:
        columns = [c[0] for c in execute(f"SELECT * FROM {table} LIMIT 0").description]
        execute(
            f"""INSERT INTO {table}
                WITH RECURSIVE copy(n) AS (SELECT 1 UNION SELECT n + 1 FROM copy WHERE n < 99)
                SELECT thread_id || '-' || n, {", ".join(columns[1:])} FROM {table}, copy"""
        )
    if "checkpoint_blobs" in tables:
        execute("ANALYZE")  # Postgres does so by itself. SQLite never does.


def _search(
    name: str, saver: Any, tables: tuple[str, ...], durability: str, turns: int, chars: int = 200
) -> None:
    name, graph = f"{name}, {turns=}, {chars=}, {durability=}", chat(saver, chars)
    _fill(graph, tables, durability, turns)
    names, find = open_source(saver).thread_ids(), partial(find_threads, open_source(saver))

    def get_each() -> None:
        for thread_id in names:
            graph.get_state({"configurable": {"thread_id": thread_id}})

    words = {"rare word": "émile", "rare phrase": "night train to Oslo", "common word": "booking"}
    assert [len(find(word)) for word in words.values()] == [100, 100, THREADS]
    *ours, theirs = median_seconds(*(partial(find, w) for w in words.values()), get_each, rounds=5)
    for kind, seconds in zip(words, ours, strict=True):
        what = f"a {kind} in {THREADS:,} threads / get_state on each, {name}"
        report(what, seconds, theirs, at_most=0.2)
    tracemalloc.start()
    find("émile")
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    report(f"Python's peak memory in that search / 10 MB, {name}", peak, 10, at_most=1, unit="MB")


def searching() -> None:
    for shape in (("async", 1), ("async", 5), ("async", 3, 1000), ("exit", 1), ("exit", 5)):
        with (
            TemporaryDirectory() as folder,
            SqliteSaver.from_conn_string(f"{folder}/a.db") as saver,
        ):
            _search("SQLite", saver, ("checkpoints", "writes"), *shape)
    with server("postgres") as postgres:
        from langgraph.checkpoint.postgres import PostgresSaver  # server() explains a missing one.

        with PostgresSaver.from_conn_string(postgres.url) as remote:
            remote.setup()
            tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
            _search("Postgres", remote, tables, "async", 5)


def run() -> None:
    with TemporaryDirectory() as folder:
        long, large, many = (Path(folder, f"{name}.db") for name in ("long", "large", "many"))
        write_thread(long, TURNS)
        ours, opening, theirs = median_seconds(
            lambda: diagnose(long), lambda: explore(long), lambda: history(long), rounds=3
        )
        report(f"diagnose / get_state_history, {TURNS} turns", ours, theirs, at_most=0.2)
        report(f"explore / get_state_history, {TURNS} turns", opening, theirs, at_most=0.1)

        write_thread(large, TURNS, chars=3800)
        growth = large.stat().st_size / long.stat().st_size
        big, small = median_seconds(lambda: diagnose(large), lambda: diagnose(long), rounds=3)
        report(f"diagnose at {growth:.1f} times the bytes", big, small, at_most=round(growth, 1))
        peak = int(subprocess.check_output([sys.executable, "-c", _PEAK, large])) / 1e6
        size = large.stat().st_size / 1e6
        report(f"peak memory on {size:,.0f} MB / 400 MB", peak, 400, at_most=1, unit="MB")

        write_threads(many)
        ours, theirs = median_seconds(lambda: _first_page(many), lambda: _list_all(many), rounds=3)
        report(f"first page of {THREADS:,} threads / saver.list", ours, theirs, at_most=0.1)
    searching()
