"""What `repair` must not lose: other lists, other keys, and work that a stopped run had saved."""

import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict
from unittest.mock import patch

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels import LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from memory_kit import diagnose, repair
from memory_kit.doctor import repair as repairing
from tests.kit.doctor.patients import line
from tests.kit.doctor.test_repair import (
    CONFIG,
    KINDS,
    accepted,
    asks,
    assert_left_alone,
    broken,
    fail,
    holding,
    result,
    say,
    stored,
)

HEALTHY = [HumanMessage("Look."), asks("a"), result("a"), AIMessage("Found.")]


def state_of(**keys):
    return TypedDict("State", keys)


def results(graph, config=CONFIG):
    """Each result's text, or "error"."""
    found = (m for m in stored(graph, config=config) if m.type == "tool")
    return [m.text if m.status == "success" else "error" for m in found]


def half_failing(saver, schema=MessagesState, good=None, first=None):
    """A graph that calls a and b. The tool for a finishes, and then the one for b fails."""

    def answer(state):
        return good or {"messages": [result("a")]}

    def route(state):
        return END if "Well?" in str(state["messages"]) else ["a_good", "b_bad"]

    builder = StateGraph(schema).add_node("ask", first or (lambda s: {"messages": [asks(*"ab")]}))
    builder.add_node("a_good", answer).add_node("b_bad", fail).add_edge(START, "ask")
    builder.add_conditional_edges("ask", route)
    return builder.compile(checkpointer=saver)


def crash(graph, text="Look.", error=ConnectionError, **options):
    with pytest.raises(error):  # One task at a time, so that the good one does finish.
        graph.invoke({"messages": [HumanMessage(text)]}, CONFIG | {"max_concurrency": 1}, **options)


@pytest.mark.parametrize(
    "side",
    [
        [result("a")],
        [result("long gone"), result("long gone")],
        [result("long gone"), AIMessage("Found.")],
        [HumanMessage("Look."), result("long gone")],
        [HumanMessage("Look."), result("a"), AIMessage("Found.")],
        [HumanMessage("Look."), asks("a"), AIMessage("Found.")],
        [asks("to approve")],
        [RemoveMessage("old")],
        [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}],
    ],
)
def test_a_side_list_is_neither_a_fault_nor_changed(side):
    schema = state_of(messages=list, receipts=list)
    graph = holding({"messages": HEALTHY, "receipts": side}, schema)
    assert_left_alone(graph, "pair up in messages.")
    assert not {f.code for f in diagnose(graph)} & {"orphan-tool-result", "unanswered-tool-call"}
    graph.invoke({"messages": [*HEALTHY, asks("b"), HumanMessage("Well?")]}, CONFIG)
    assert list(repair(graph, CONFIG).after) == ["messages"]
    assert stored(graph, "receipts") == side


def afterwards(graph, then):
    if then == "new input":
        say(graph, "Well?")
    while then == "given up" and graph.get_state(CONFIG).tasks:
        graph.update_state(CONFIG, None, as_node=END)


@pytest.mark.parametrize(
    ("kind", "then"),
    [
        *((kind, "nothing") for kind in KINDS if kind != "no reducer"),
        ("add_messages", "new input"),
        ("add_messages", "given up"),
    ],
)
@pytest.mark.parametrize("where", ["graph", "subgraph", "function", "deeper"])
def test_a_result_that_was_saved_beside_a_failure_is_used(where, kind, then):
    def ask(state):
        return {} if state["messages"][-1].text == "Well?" else {"messages": [asks(*"ab")]}

    schema, saver = state_of(messages=KINDS[kind]), InMemorySaver()
    tools = half_failing(None, schema, first=lambda state: {})
    graph = {
        "graph": half_failing(saver, schema, first=ask),
        "subgraph": line(saver, ask, tools, schema=schema),
        "function": line(saver, ask, lambda state: tools.invoke(state), schema=schema),
        "deeper": line(saver, ask, line(None, tools, schema=schema), schema=schema),
    }[where]
    crash(graph)
    afterwards(graph, then)
    assert repair(graph, CONFIG)
    assert results(graph) == ["found", "error"]
    assert accepted(stored(graph))
    assert_left_alone(graph, "pair up")


def test_a_result_that_was_deleted_does_not_come_back_from_a_failed_subgraphs_copy():
    graph = line(InMemorySaver(), lambda s: {"messages": [asks("b")]}, line(None, fail))
    with pytest.raises(ConnectionError):
        graph.invoke({"messages": [asks("a"), result("a", "private")]}, CONFIG)
    graph.update_state(CONFIG, {"messages": [RemoveMessage(stored(graph)[1].id)]}, "node1")
    repair(graph, CONFIG)
    assert results(graph) == ["error", "error"]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_result_from_an_earlier_step_of_a_failed_subgraph_is_used(durability):
    receipt = ToolMessage("found", tool_call_id="a", artifact={"seat": 12})
    tools = line(None, lambda state: {"messages": [receipt]}, fail)
    graph = line(InMemorySaver(), lambda s: {"messages": [asks(*"ab")]}, lambda s: tools.invoke(s))
    crash(graph, durability=durability)
    repair(graph, CONFIG)
    assert results(graph) == ["found", "error"]
    assert stored(graph)[2].artifact == {"seat": 12}


def test_the_messages_of_a_failed_subgraph_node_are_kept_when_its_run_is_ended():
    graph = line(InMemorySaver(), half_failing(None))
    crash(graph)
    assert_left_alone(graph, "retries it")
    line(graph.checkpointer, lambda state: {}).invoke({"messages": [result("x")]}, CONFIG)
    crash(graph, "Again.")
    repair(graph, CONFIG)
    assert [m.type for m in stored(graph)] == ["human", "human", "ai", "tool", "tool"]
    assert results(graph) == ["found", "error"]


def test_a_result_is_not_taken_from_another_call_with_the_same_id():
    private = line(None, lambda s: {"messages": [asks("a"), result("a", "not yours")]}, fail)
    nodes = (lambda s: {"messages": [asks("a")]}, lambda s: private.invoke({"messages": []}))
    graph = line(InMemorySaver(), *nodes)
    crash(graph)
    repair(graph, CONFIG)
    assert results(graph) == ["error"]


def test_a_saved_result_goes_only_to_its_own_turn_where_nothing_has_an_id():
    schema = state_of(messages=KINDS["operator.add"])
    graph = half_failing(InMemorySaver(), schema)
    line(graph.checkpointer, lambda s: {}, schema=schema).invoke(
        {"messages": [asks(*"ab")]}, CONFIG
    )
    crash(graph)
    repair(graph, CONFIG)
    assert results(graph) == ["error", "error", "found", "error"]


@pytest.mark.parametrize(
    ("channel", "error"),
    [(str, InvalidUpdateError), (Annotated[int, operator.add], TypeError)],
    ids=["clash", "reducer raises"],
)
def test_writes_that_a_channel_refuses_cost_no_other_key_its_own(channel, error):
    schema = state_of(messages=KINDS["add_messages"], city=channel, fare=int)
    builder = StateGraph(schema)
    builder.add_node("a", lambda s: {"city": "Oslo", "messages": [result("a")], "fare": 9})
    builder.add_node("b", lambda s: {"city": "Rome"}).add_edge(START, "a").add_edge(START, "b")
    graph = builder.compile(checkpointer=InMemorySaver())
    with pytest.raises(error):
        graph.invoke({"messages": [asks(*"ab")], "city": 1}, CONFIG)
    assert "wrote to 'city' cannot be applied" in repair(graph, CONFIG).reason
    assert results(graph) == ["found", "error"]
    assert (stored(graph, "city"), stored(graph, "fare")) == (1, 9)


class Boxed(LastValue):
    """A channel whose stored form is not its value."""

    def checkpoint(self):
        return {"box": self.value} if self.is_available() else super().checkpoint()

    def from_checkpoint(self, saved):
        return super().from_checkpoint(saved["box"] if isinstance(saved, dict) else saved)


def test_a_channel_with_its_own_stored_form_keeps_it():
    keys = {"messages": KINDS["add_messages"], "log": Annotated[list, Boxed(list)]}
    good = {"messages": [result("a")], "log": [HumanMessage("Hi"), AIMessage("Hi"), result("x")]}
    graph = half_failing(InMemorySaver(), TypedDict("State", keys), good)
    crash(graph)
    assert "'log' stays as it is" in repair(graph, CONFIG).reason
    saved = graph.checkpointer.get_tuple(CONFIG).checkpoint["channel_values"]
    assert saved["log"] == {"box": good["log"]}


def test_keys_that_the_graph_no_longer_declares_are_kept():
    schema = state_of(messages=KINDS["add_messages"], city=str)
    graph = holding({"messages": broken(), "city": "Oslo"}, schema)
    assert repair(line(graph.checkpointer), CONFIG)
    assert stored(graph, "city") == "Oslo"


def test_another_graph_does_not_end_a_pause_that_it_cannot_see():
    graph = line(InMemorySaver(), lambda s: {"messages": [asks("a")]}, lambda s: interrupt("Sure?"))
    say(graph, "Look.")
    assert_left_alone(line(graph.checkpointer), "Pass the graph that wrote the thread")
    assert graph.get_state(CONFIG).interrupts


def test_a_turn_that_arrives_during_the_repair_is_not_dropped():
    graph, mend = holding({"messages": broken()}), repairing.mended
    with patch.object(repairing, "mended", lambda *args: say(graph, "Wait!") and mend(*args)):
        assert "just now" in repair(graph, CONFIG).reason
    assert repair(graph, CONFIG)
    assert stored(graph)[-1].text == "Wait!"


def test_a_real_result_is_kept_before_an_error_for_the_same_call():
    graph = holding({"messages": broken()})
    repair(graph, CONFIG)
    graph.invoke({"messages": [result("a")]}, CONFIG)
    repair(graph, CONFIG)
    assert results(graph) == ["found"]


def test_a_result_before_its_call_moves_down_but_not_into_another_turn():
    turns = [result("a"), asks("a"), result("b"), HumanMessage("Next."), asks("b")]
    graph = holding({"messages": turns})
    repair(graph, CONFIG)
    assert results(graph) == ["found", "error"]


def test_a_list_with_an_unknown_item_stays_and_the_finding_does_not_offer_repair():
    call = {"type": "function_call", "call_id": "a", "name": "look"}
    messages = [HumanMessage("Look."), call, result("a")]
    graph = holding({"messages": messages}, TypedDict("State", {"messages": list}))
    assert_left_alone(graph, "item 2 is in no known format")
    assert "repair" not in str(diagnose(graph))


@dataclass(frozen=True)
class Frozen:
    turns: list
    topic: str


class Model(BaseModel):
    turns: list
    topic: str


@pytest.mark.parametrize("holder", [dict, Frozen, Model])
def test_a_nested_list_is_mended_inside_what_holds_it(holder):
    schema = TypedDict("State", {"by.user": Annotated[dict, operator.or_]})
    graph = holding({"by.user": {"mei": holder(turns=broken(), topic="Oslo"), "n": 1}}, schema)
    assert "run repair(graph, config)" in str(diagnose(graph))
    assert "+ #3 tool in by.user.mei.turns" in repr(repair(graph, CONFIG))
    kept = stored(graph, "by.user")
    assert type(kept["mei"]) is holder
    fields = kept["mei"] if holder is dict else vars(kept["mei"])
    assert (fields["topic"], kept["n"], len(fields["turns"])) == ("Oslo", 1, 4)
    assert not diagnose(graph)


def test_a_subgraphs_result_is_found_through_an_async_saver(tmp_path):
    async def turns():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "chat.db")) as saver:
            tools = line(None, lambda state: {"messages": [result("a")]}, fail)
            graph = line(saver, lambda state: {"messages": [asks(*"ab")]}, tools)
            with pytest.raises(ConnectionError):
                await graph.ainvoke({"messages": [("user", "Look.")]}, CONFIG)
            assert await asyncio.to_thread(repair, graph, CONFIG)
            return await asyncio.to_thread(results, graph)

    assert asyncio.run(turns()) == ["found", "error"]
