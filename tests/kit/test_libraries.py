"""Each adapter against the installed library, so that a rename there fails here by name."""

from importlib import import_module

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from memory_kit import libraries
from tests.kit.doctor import patients
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.mark.parametrize(("backend", "path"), libraries._SAVERS)
def test_each_known_saver_exists_and_its_subclasses_are_known_too(backend, path):
    module, _, name = path.rpartition(".")
    pytest.importorskip(".".join(module.split(".")[:3]))
    mine = type("Mine", (getattr(import_module(module), name),), {})
    assert libraries.backend_of(object.__new__(mine)) == backend


def test_a_class_that_only_shares_a_name_is_not_taken_for_a_backend():
    for _, path in libraries._SAVERS:
        module, _, name = path.rpartition(".")
        assert libraries.backend_of(type(name, (), {"__module__": module})()) is None


def test_a_postgres_saver_lends_its_cursor(postgres):
    with SAVERS["postgres"](postgres) as saver, libraries.cursor_of(saver) as cursor:
        assert cursor.execute("SELECT 7 AS n").fetchall() == [{"n": 7}]


def test_a_valkey_thread_key_ends_where_the_namespace_begins():
    saver = object.__new__(pytest.importorskip("langgraph_checkpoint_aws").ValkeySaver)
    assert libraries.valkey_thread_key(saver, "t") + "sub" == saver._make_thread_key("t", "sub")


@patients.needs_deltas
def test_a_delta_channel_and_its_snapshot_are_recognised():
    graph = patients.line(InMemorySaver(), schema=patients.Delta)
    patients.say(graph, CONFIG, *"abcde")
    held = [item.checkpoint["channel_values"] for item in graph.checkpointer.list(CONFIG)]
    assert any(libraries.is_delta_snapshot(values.get("messages")) for values in held)
    assert libraries.keeps_deltas(graph.channels["messages"])
    assert not libraries.keeps_deltas(patients.line(None).channels["messages"])


def test_a_subgraph_that_is_handed_a_saver_reads_its_own_namespace():
    inner = patients.line(True)
    outer = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
    patients.say(outer.compile(saver := InMemorySaver()), CONFIG, "Hello")
    place = {"thread_id": "1", "checkpoint_ns": "inner", **libraries.as_subgraph(saver)}
    assert len(inner.get_state({"configurable": place}).values["messages"]) == 2
