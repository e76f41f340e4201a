"""Subgraphs that keep their own memory, and healthy threads of every kind."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.types import Command, interrupt

from memory_kit import FakeChatModel, diagnose, repair
from memory_kit.errors import CourseError
from tests.kit.doctor import patients
from tests.kit.doctor.patients import line
from tests.kit.doctor.test_repair import (
    CONFIG,
    accepted,
    agent_with,
    asks,
    assert_left_alone,
    broken,
    fail,
    result,
    say,
    stored,
)
from tests.kit.doctor.test_repair_keeps import crash


def everything(saver):
    return sorted((t.checkpoint["id"], len(t.pending_writes)) for t in saver.list(None))


def memory(saver, namespace):
    config = {"configurable": {"thread_id": "1", "checkpoint_ns": namespace}}
    return saver.get_tuple(config).checkpoint["channel_values"]["messages"]


def mounted(agent, how):
    """A graph around an agent, and the namespace of the agent's memory."""
    saver, out_of_reach = InMemorySaver(), {"agent": agent}

    def last_only(state):
        return {"messages": agent.invoke({"messages": state["messages"][-1:]})["messages"][-1:]}

    return {
        "node": (line(saver, agent), "node0"),
        "function": (line(saver, last_only), "node0"),
        "deeper": (line(saver, line(None, agent)), "node0|node0"),
        "out of reach": (line(saver, lambda state: out_of_reach["agent"].invoke(state)), "node0"),
    }[how]


@pytest.mark.parametrize("asked_again", [False, True])
@pytest.mark.parametrize("how", ["node", "function", "deeper", "out of reach"])
def test_an_agent_with_its_own_memory_takes_its_next_turn(how, asked_again):
    graph, namespace = mounted(agent_with(fail, saver=True), how)
    crash(graph)
    if asked_again:
        crash(graph, "Well?", CourseError)
        said = {finding.code: finding.message for finding in diagnose(graph)}
        assert "run repair(graph, config)" in said["unanswered-tool-call"]
        assert "mend that first with repair(graph, config)" in said["failed-run"]
    before = everything(graph.checkpointer)
    assert repair(graph, CONFIG, dry_run=True)
    assert everything(graph.checkpointer) == before

    assert list(repair(graph, CONFIG).after) == [f"{namespace}/messages"]
    own = memory(graph.checkpointer, namespace)
    assert [m.status for m in own if m.type == "tool"] == ["success", "error"]
    assert not diagnose(graph)
    assert_left_alone(graph, "pair up")
    assert say(graph, "Hello?")["messages"][-1].text == "Done."
    assert accepted(stored(graph))


def test_an_agent_that_a_tool_calls_is_mended_with_the_agent_around_it():
    helper = agent_with(fail, saver=True)

    def delegate() -> str:
        """Ask the helper."""
        return helper.invoke({"messages": [("user", "Book it.")]})["messages"][-1].text

    script = [asks("x", name="delegate"), asks("y", name="delegate"), "Booked."]
    agent = create_agent(FakeChatModel(script=script), [delegate], checkpointer=InMemorySaver())
    crash(agent)
    assert list(repair(agent, CONFIG).after) == ["messages", "tools/messages"]
    assert [m.text for m in say(agent, "Again.")["messages"][-2:]] == ["Done.", "Booked."]


@pytest.mark.parametrize("id", ["a", None])
def test_a_call_that_the_graph_and_its_subgraph_both_hold_gets_one_result(id):
    agent = create_agent(FakeChatModel(script=["Done."]), checkpointer=True)
    graph = line(InMemorySaver(), agent)
    with pytest.raises(CourseError):
        graph.invoke({"messages": [HumanMessage("Look."), asks(id), ("user", "Well?")]}, CONFIG)
    assert list(repair(graph, CONFIG).after) == ["messages", "node0/messages"]
    assert [m.type for m in say(graph, "Hello?")["messages"]].count("tool") == 1


def test_a_result_that_was_given_to_the_graph_by_hand_reaches_its_subgraph():
    graph = line(InMemorySaver(), line(True, lambda state: {}))
    graph.invoke({"messages": broken()}, CONFIG)
    graph.update_state(CONFIG, {"messages": [result("a")]})
    repair(graph, CONFIG)
    assert memory(graph.checkpointer, "node0") == stored(graph)
    assert stored(graph)[2].text == "found"


def test_an_agent_that_waits_for_approval_is_left_to_be_resumed():
    graph, _ = mounted(agent_with(lambda: interrupt("Sure?"), saver=True), "node")
    say(graph, "Book it.")
    assert_left_alone(graph, "paused on an interrupt")
    assert graph.invoke(Command(resume="yes"), CONFIG)["messages"][-1].text == "Done."


def test_an_edit_of_the_graphs_state_does_not_cost_its_agent_an_open_question():
    graph, _ = mounted(agent_with(lambda: interrupt("Sure?"), saver=True), "node")
    say(graph, "Book it.")
    graph.update_state(CONFIG, {"messages": []}, as_node=START)
    assert_left_alone(graph, "A run has not finished")


@patients.needs_deltas
@pytest.mark.parametrize("how", ["function", "out of reach"])
def test_a_subgraphs_delta_channel_is_mended_only_through_its_code(how):
    inner = line(True, lambda state: {"messages": broken()}, schema=patients.Delta)
    graph, _ = mounted(inner, how)
    say(graph, "Hello")
    if how == "function":
        assert repair(graph, CONFIG)
        assert not diagnose(graph)
    else:
        outcome = repair(graph, CONFIG)
        assert list(outcome.after) == ["messages"]
        assert "does not lead to the subgraph's code" in outcome.reason


@pytest.mark.parametrize("hands_off", [False, True])
def test_a_subgraph_may_end_on_a_call_that_the_graph_answers(hands_off):
    def hand_off(state):
        return Command(graph=Command.PARENT, update={"messages": [*state["messages"], result("a")]})

    nodes = [lambda state: {"messages": [asks("a")]}] + [hand_off] * hands_off
    answer = {} if hands_off else {"messages": [result("a")]}
    graph = line(InMemorySaver(), line(True, *nodes), lambda state: answer)
    say(graph, "Look.")
    before = everything(graph.checkpointer)
    assert not repair(graph, CONFIG)
    assert everything(graph.checkpointer) == before


def test_no_retry_is_advised_for_a_subgraph_call_with_an_invalid_history():
    agent = create_agent(FakeChatModel())
    graph = line(InMemorySaver(), lambda state: agent.invoke({"messages": broken()}) and {})
    crash(graph, error=CourseError)
    assert_left_alone(graph, "a retry would fail too")


def test_a_namespace_that_the_graph_does_not_lead_to_is_refused():
    graph, namespace = mounted(agent_with(fail, saver=True), "out of reach")
    crash(graph)
    with pytest.raises(CourseError, match="Leave checkpoint_ns out"):
        repair(graph, {"configurable": {"thread_id": "1", "checkpoint_ns": namespace}})


@pytest.mark.parametrize("name", [name for name, codes in patients.EXPECTED.items() if not codes])
def test_no_thread_that_the_doctor_finds_healthy_is_changed_even_by_another_graph(name):
    saver = InMemorySaver()
    patients.WRITERS[name](saver, CONFIG)
    before = everything(saver)
    assert not repair(line(saver), CONFIG)
    assert everything(saver) == before
