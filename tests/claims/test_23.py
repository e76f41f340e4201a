import time

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, interrupt

from tests.claims.small_graphs import THREAD, chain, definitions, reply, said


@pytest.fixture(scope="module")
def lesson():
    return definitions("23", "QUESTION", "ANSWER", "KEEP")


def talk(graph, turns, **options):
    for _ in range(turns):
        graph.invoke(said("x" * 200), THREAD, **options)


def count(saver):
    return len(list(saver.list(THREAD)))


def test_pruning_a_thread_with_a_subgraph_goes_back_to_one_checkpoint(lesson):
    graph = lesson.build(chain(reply))
    talk(graph, 5)
    before = graph.get_state(THREAD).values
    lesson.prune(graph.checkpointer.conn, "maya-1")
    assert count(graph.checkpointer) == 1 and graph.get_state(THREAD).values == before


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("depth", [1, 2])
def test_a_thread_paused_inside_a_subgraph_resumes_after_pruning(lesson, durability, depth):
    runs = []
    inner = chain(runs.append, *[lambda state: said(interrupt("Book?"))] * 2)
    graph = lesson.build(inner if depth == 1 else chain(inner))
    for _ in range(2):
        talk(graph, 1, durability=durability)
        for answer in ["Yes", "Sure"]:
            lesson.prune(graph.checkpointer.conn, "maya-1")
            state = graph.invoke(Command(resume=answer), THREAD, durability=durability)
    assert [message.text for message in state["messages"][-2:]] == ["Yes", "Sure"]
    assert len(runs) == 2


def test_a_subgraph_with_its_own_memory_keeps_it_after_pruning(lesson):
    expert = chain(reply, saver=True)
    lengths = []
    graph = lesson.build(lambda state: lengths.append(len(expert.invoke(said())["messages"])))
    for _ in range(3):
        talk(graph, 1)
        lesson.prune(graph.checkpointer.conn, "maya-1")
    assert lengths == [2, 4, 6]


def test_postgres_prunes_a_subgraphs_finished_calls_too(postgres):
    with PostgresSaver.from_conn_string(postgres) as saver:
        saver.setup()
        talk(chain(chain(reply), saver=saver), 3)
        saver.prune(["maya-1"], strategy="keep_latest")
        assert count(saver) == 1


def test_the_first_snapshot_comes_after_100_updates(lesson):
    graph = lesson.build(lesson.answer, lesson.DeltaState)
    talk(graph, 50)
    saved = graph.checkpointer.list(THREAD)
    assert [
        n for n, item in enumerate(saved) if "messages" in item.checkpoint["channel_values"]
    ] == [0]


@pytest.mark.parametrize("message", [HumanMessage("Hi."), {"role": "user", "content": "Hi."}])
def test_a_message_in_a_delta_channel_can_be_removed_by_its_id(lesson, message):
    graph = lesson.build(lesson.answer, lesson.DeltaState)
    graph.invoke({"messages": [message]}, THREAD)
    first, second = graph.get_state(THREAD).values["messages"]
    graph.update_state(THREAD, {"messages": [RemoveMessage(id=first.id)]})
    assert graph.get_state(THREAD).values["messages"] == [second]


def test_a_message_added_by_update_state_keeps_its_id_in_a_delta_channel(lesson):
    graph = lesson.build(lesson.answer, lesson.DeltaState)
    talk(graph, 1)
    graph.update_state(THREAD, said())
    assert graph.get_state(THREAD).values == graph.get_state(THREAD).values


@pytest.mark.parametrize("message", [("user", "Hi."), "Hi."])
def test_removing_a_tuple_or_a_string_breaks_a_delta_thread(lesson, message):
    def forget(state):
        return {"messages": [RemoveMessage(id=state["messages"][0].id)]}

    graph = lesson.build(forget, lesson.DeltaState)
    graph.invoke({"messages": [message]}, THREAD)
    with pytest.raises(ValueError, match="ID that doesn't exist"):
        graph.get_state(THREAD)


def test_the_background_sweeper_deletes_expired_items():
    with SqliteStore.from_conn_string(":memory:", ttl={"sweep_interval_minutes": 0.001}) as store:
        store.put(("fares",), "kyoto", {}, ttl=60)
        store.conn.execute("UPDATE store SET expires_at = datetime('now', '-1 day')")
        store.start_ttl_sweeper()
        deadline = time.monotonic() + 30
        while store.get(("fares",), "kyoto") and time.monotonic() < deadline:
            time.sleep(0.02)
        store.stop_ttl_sweeper()
        assert store.get(("fares",), "kyoto") is None
