from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.claims.small_graphs import THREAD, chain, definitions, reply, said, tool_round


@pytest.fixture(scope="module")
def lesson():
    return definitions("08")


def long_turn(name):
    rounds = tool_round(f"{name}-1") + tool_round(f"{name}-2")
    return {"messages": [HumanMessage(name), *rounds, AIMessage("Sunny.")]}


def test_tidy_whole_turns_bounds_a_thread_whose_every_turn_is_over_the_budget(lesson):
    graph = chain(lesson.tidy_whole_turns, saver=InMemorySaver())
    for city in ("Kyoto", "Osaka", "Nara"):
        messages = graph.invoke(long_turn(city), THREAD)["messages"]
        assert (messages[0].text, len(messages)) == (city, 6)


def test_a_removal_in_a_nested_graph_does_not_reach_the_parent(lesson):
    assert len(chain(lesson.tidy).invoke(long_turn("Kyoto"))["messages"]) == 4
    assert len(chain(chain(lesson.tidy)).invoke(long_turn("Kyoto"))["messages"]) == 6


def test_the_raw_input_is_a_copy_that_checkpoints_holding_does_not_find(lesson):
    graph = chain(reply, saver=InMemorySaver())
    graph.invoke(said("ZX481516"), THREAD)
    raw = [r for r in graph.checkpointer.list(THREAD) if "ZX481516" in str(r.checkpoint)]
    assert len(raw) > len(lesson.checkpoints_holding("ZX481516", graph, THREAD))


def test_delete_thread_silently_misses_a_uuid_object():
    saver, thread_id = InMemorySaver(), uuid4()
    chain(reply, saver=saver).invoke(said(), {"configurable": {"thread_id": thread_id}})
    saver.delete_thread(thread_id)
    assert list(saver.list(None))
    saver.delete_thread(str(thread_id))
    assert not list(saver.list(None))


def test_delete_thread_silently_misses_a_config_and_with_the_id_drops_nested_checkpoints_too():
    with SqliteSaver.from_conn_string(":memory:") as saver:
        chain(chain(reply), saver=saver).invoke(said(), THREAD)
        saver.delete_thread(THREAD)
        assert list(saver.list(None))
        saver.delete_thread("maya-1")
        assert not list(saver.list(None))
