import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from memory_kit.threads.outline import read_thread
from memory_kit.threads.snapshots import read_step
from memory_kit.threads.sources import open_source

CONFIG = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


@pytest.fixture
def graph():
    builder = StateGraph(State)
    for name in "abcd":
        builder.add_node(name, lambda state, name=name: {"log": [name]})
    builder.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "c")
    builder.add_conditional_edges("c", lambda state: [Send("d", state)] * 2)
    return builder.compile(InMemorySaver())


def steps(source):
    thread = read_thread(source, CONFIG)
    return [read_step(source, thread, checkpoint) for checkpoint in thread.checkpoints.values()]


def test_a_graph_and_its_bare_saver_tell_the_same_story(graph):
    graph.invoke({"log": ["go"]}, CONFIG)
    for source in (graph, graph.checkpointer):
        story = steps(source)
        assert [s.ran for s in story] == [(), ("__start__",), ("a", "b"), ("c",), ("d", "d")]
        assert story[-1].snapshot.values == {"log": ["go", "a", "b", "c", "d", "d"]}


def test_a_run_saved_only_at_exit_still_names_its_nodes(graph):
    for _ in range(2):
        graph.invoke({"log": []}, CONFIG, durability="exit")
    assert [step.ran[:3] for step in steps(graph)] == [("a", "b", "c")] * 2


def test_side_branches_follow_their_fork_and_the_live_branch_stays_level(graph):
    root = graph.update_state(CONFIG, {"log": ["c1"]}, "d")
    side = graph.update_state(root, {"log": ["c2"]}, "d")
    live = graph.update_state(root, {"log": ["c3"]}, "d")
    for parent in (side, side, live):
        graph.update_state(parent, {"log": []}, "d")
    tree = [(checkpoint.label, depth) for checkpoint, depth in read_thread(graph, CONFIG).tree()]
    assert tree == [("c1", 0), ("c2", 1), ("c4", 2), ("c5", 1), ("c3", 0), ("c6", 0)]


def test_threads_are_listed_by_last_use(graph):
    for name in ("a", "b", 7, "b"):
        graph.invoke({"log": []}, {"configurable": {"thread_id": name}})
    assert open_source(graph).thread_ids() == ["b", "7", "a"]
