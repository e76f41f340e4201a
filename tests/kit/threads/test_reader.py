import asyncio
import json
from datetime import UTC, datetime

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Overwrite

from memory_kit import diagnose
from memory_kit.errors import CourseError
from memory_kit.threads.decoding import decode
from memory_kit.threads.snapshots import read_snapshot, read_step
from memory_kit.threads.sources import open_source
from tests.kit.doctor import patients
from tests.kit.doctor.patients import line, say
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def saver(request):
    yield from empty_saver(request)


def empty_saver(request):
    if request.param == "memory":
        yield InMemorySaver()
        return
    url = ":memory:" if request.param == "sqlite" else request.getfixturevalue("postgres")
    with SAVERS[request.param](url) as opened:
        yield opened
        for thread_id in open_source(opened).thread_ids():
            opened.delete_thread(thread_id)


def test_threads_are_counted_filtered_and_paged(saver):
    for name in ("Mei-1", "tom_1", "mei-2", "100%", "美-1"):
        say(line(saver), {"configurable": {"thread_id": name}}, "Hello")
    reader = open_source(saver)
    assert (reader.count(), reader.count("MEI"), reader.count("'")) == (5, 2, 0)
    assert reader.thread_ids(offset=1, limit=2) == ["100%", "mei-2"]
    assert [reader.thread_ids(text) for text in "%_美"] == [["100%"], ["tom_1"], ["美-1"]]


def test_a_paused_subgraph_shows_in_its_own_namespace(saver):
    patients.paused_in_a_subgraph(saver, CONFIG)
    reader = open_source(saver)
    root, inner = reader.namespaces("1")
    assert (root, inner.partition(":")[0]) == ("", "node0")
    thread = reader.thread("1", inner)
    assert list(thread.head.stopped.values()) == ["paused"]
    assert 0 < thread.head.size < thread.stored
    snapshot = read_snapshot(reader, thread)
    assert (snapshot.next, snapshot.tasks[0].interrupts) == (("node1",), ("Book it?",))
    assert read_step(reader, thread, thread.head).ran == ("node0",)


@patients.needs_deltas
def test_a_delta_channel_is_rebuilt_as_the_graph_has_it_at_every_checkpoint(saver):
    graph = line(saver, schema=patients.Delta)
    say(graph, CONFIG, "One", "Two", "Three")
    say(graph, CONFIG, "Four", "Five", durability="exit")
    early = list(graph.get_state_history(CONFIG))[5]
    graph.update_state(CONFIG, {"messages": [RemoveMessage(id=early.values["messages"][0].id)]})
    say(graph, early.config, "Six")
    graph.invoke({"messages": Overwrite([patients.HumanMessage("Seven", id="7")])}, CONFIG)
    say(graph, CONFIG, "Eight")
    reader = open_source(saver)
    thread = reader.thread("1")
    assert len(thread.checkpoints) > 20
    for checkpoint in thread.checkpoints.values():
        ours = read_snapshot(reader, thread, checkpoint).values.get("messages", [])
        assert ours == graph.get_state(thread.config(checkpoint)).values.get("messages", [])


def test_familiar_values_come_back_and_other_classes_become_dicts():
    familiar = [patients.call(), {1, 2}, datetime(2026, 1, 2, tzinfo=UTC), {7: b"x"}]
    stored = JsonPlusSerializer().dumps_typed([*familiar, patients.Trip("Oslo")])
    assert decode(*stored) == [*familiar, {"city": "Oslo"}]


def test_messages_in_the_older_json_format_come_back():
    messages = [patients.call(), patients.result()]
    assert decode("json", json.dumps(dumpd(messages)).encode()) == messages


def test_an_unused_saver_has_no_threads_and_gets_no_tables():
    with SqliteSaver.from_conn_string(":memory:") as saver:
        assert diagnose(saver).threads == 0
        assert saver.conn.execute("SELECT * FROM sqlite_master").fetchall() == []


def test_an_async_saver_is_refused_on_its_own_loop_and_read_from_a_thread_or_its_file(tmp_path):
    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "a.db")) as saver:
            assert (await asyncio.to_thread(diagnose, saver)).threads == 0
            assert not await saver.conn.execute_fetchall("SELECT * FROM sqlite_master")
            await line(saver, patients.calls).ainvoke({"messages": ["Book it."]}, CONFIG)
            with pytest.raises(CourseError, match="asyncio.to_thread"):
                diagnose(saver)
            return saver, await asyncio.to_thread(diagnose, saver)

    saver, report = asyncio.run(run())
    assert [finding.code for finding in report] == ["unanswered-tool-call"]
    assert diagnose(tmp_path / "a.db") == report
    with pytest.raises(CourseError, match="event loop"):
        diagnose(saver)
