import asyncio
import operator
from contextlib import suppress
from typing import Annotated, TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.errors import InvalidUpdateError
from langgraph.func import entrypoint
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from memory_kit import FakeChatModel, repair
from memory_kit.errors import CourseError

CONFIG = {"configurable": {"thread_id": "1"}}
KINDS = {
    "add_messages": Annotated[list, add_messages],
    "operator.add": Annotated[list, operator.add],
    "no reducer": list,
}
with suppress(ImportError):  # LangGraph 1.0 has neither.
    from langgraph.channels import DeltaChannel
    from langgraph.channels.transcript import TranscriptChannel

    KINDS["delta"] = Annotated[list, DeltaChannel(lambda old, writes: sum(writes, old))]
    KINDS["transcript"] = Annotated[list, TranscriptChannel(list)]


def asks(*ids, name="look"):
    return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": id} for id in ids])


def result(id, text="found"):
    return ToolMessage(text, tool_call_id=id)


def broken():
    return [HumanMessage("Look."), asks("a"), HumanMessage("Well?")]


def holding(values, schema=MessagesState, saver=None):
    graph = StateGraph(schema).add_node("idle", lambda state: None).add_edge(START, "idle")
    graph = graph.compile(checkpointer=saver or InMemorySaver())
    graph.invoke(values, CONFIG)
    return graph


def stored(graph, key="messages", config=CONFIG):
    return graph.get_state(config).values[key]


def history(graph):
    return [(state.config, state.values) for state in graph.get_state_history(CONFIG)]


def agent_with(action, saver=None, **options):
    """An agent whose first reply calls a sound tool and one that does `action`."""

    @tool
    def look() -> str:
        """Look."""
        return "found"

    @tool
    def book() -> str:
        """Book."""
        return action()

    both = AIMessage("", tool_calls=asks("a").tool_calls + asks("b", name="book").tool_calls)
    model = FakeChatModel(script=[both, "Done."])
    return create_agent(model, [look, book], checkpointer=saver or InMemorySaver(), **options)


def fail(*_):
    raise ConnectionError("down")


def say(agent, text):
    return agent.invoke({"messages": [("user", text)]}, CONFIG)


def assert_left_alone(graph, why, config=CONFIG):
    before = history(graph)
    outcome = repair(graph, config)
    assert not outcome
    assert why in repr(outcome)
    assert history(graph) == before


@pytest.mark.parametrize("kind", KINDS)
def test_one_checkpoint_mends_every_list_and_nothing_else(kind):
    keys = {"chat": KINDS[kind], "notes": KINDS[kind], "count": Annotated[int, operator.add]}
    values = {"chat": broken(), "notes": [HumanMessage("Hi"), result("x")], "count": 2}
    graph = holding(values, TypedDict("State", keys))
    before = history(graph)
    assert repair(graph, CONFIG).written
    assert history(graph)[1:] == before
    assert [m.type for m in stored(graph, "chat")] == ["human", "ai", "tool", "human"]
    assert stored(graph, "chat")[2].status == "error"
    assert [m.type for m in stored(graph, "notes")] == ["human"]
    assert stored(graph, "count") == 2
    assert graph.get_state(CONFIG).next == ()
    after = graph.invoke({"chat": [HumanMessage("Again")]}, CONFIG)["chat"]
    assert len(after) == (1 if kind == "no reducer" else 5)


def test_a_stuck_agent_on_sqlite_takes_its_next_turn(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "chat.db")) as saver:
        agent = agent_with(fail, saver)
        with pytest.raises(ConnectionError):
            say(agent, "Book it.")
        with pytest.raises(CourseError, match="no result"):
            say(agent, "Well?")
        assert repair(agent, CONFIG)
        assert agent.get_state(CONFIG).tasks == ()
        assert say(agent, "Hello?")["messages"][-1].text == "Done."


def test_a_failed_run_is_ended_and_keeps_what_finished_beside_the_failure():
    class State(MessagesState):
        count: Annotated[int, operator.add]

    builder = StateGraph(State).add_node("good", lambda s: {"messages": [result("a")], "count": 1})
    builder.add_node("bad", fail).add_node("last", fail, defer=True)
    builder.add_node("first", lambda s: None).add_edge(START, "first")
    for node in ("good", "bad", "last"):
        builder.add_edge("first", node)
    graph = builder.compile(checkpointer=InMemorySaver())
    with pytest.raises(ConnectionError):
        graph.invoke({"messages": [asks("a", "b")], "count": 1}, CONFIG)
    graph.checkpointer.put_writes(  # Whether "good" beat the failure is a race, so settle it.
        graph.get_state(CONFIG).config,
        [("messages", [result("a")]), ("count", 1)],
        next(task.id for task in graph.get_state(CONFIG).tasks if task.name == "good"),
    )
    assert "ends the unfinished run without running bad." in repr(repair(graph, CONFIG))
    assert [m.status for m in stored(graph)[1:]] == ["success", "error"]
    assert stored(graph, "count") == 2
    assert graph.get_state(CONFIG).next == ()
    assert graph.invoke(None, CONFIG)["count"] == 2


def test_a_tool_that_fails_after_approval_is_mended_once_it_is_given_up():
    agent = agent_with(lambda: fail(interrupt("Sure?")))
    say(agent, "Book it.")
    with pytest.raises(ConnectionError):
        agent.invoke(Command(resume=True), CONFIG)
    assert_left_alone(agent, "both failed and asked")
    while agent.get_state(CONFIG).tasks:
        agent.update_state(CONFIG, None, as_node=END)
    assert repair(agent, CONFIG)
    assert [m.status for m in stored(agent)[2:]] == ["success", "error"]
    assert say(agent, "Hello?")["messages"][-1].text == "Done."


def test_clashing_writes_that_break_get_state_are_given_up():
    class State(MessagesState):
        city: str

    builder = StateGraph(State)
    for name in "ab":
        builder.add_node(name, lambda state: {"city": "Oslo"}).add_edge(START, name)
    graph = builder.compile(checkpointer=InMemorySaver())
    with pytest.raises(InvalidUpdateError):
        graph.invoke({"messages": [asks("a")]}, CONFIG)
    assert repair(graph, CONFIG)
    assert stored(graph)[-1].status == "error"


def test_a_late_result_moves_and_a_second_one_goes():
    graph = holding({"messages": [*broken(), result("a", "first"), result("a", "second")]})
    repair(graph, CONFIG)
    assert [m.text for m in stored(graph)] == ["Look.", "", "first", "Well?"]


def test_a_reused_call_id_does_not_take_another_turns_result():
    graph = holding({"messages": [*broken(), asks("a"), result("a"), result("a")]})
    repair(graph, CONFIG)
    assert [m.status for m in stored(graph) if m.type == "tool"] == ["error", "success"]


@pytest.mark.parametrize("id", ["a", None])
def test_a_malformed_call_is_told_that_it_did_not_run(id):
    call = AIMessage("", invalid_tool_calls=[{"name": "look", "args": "{", "id": id}])
    graph = holding({"messages": [HumanMessage("Look."), call]})
    repair(graph, CONFIG)
    assert "did not run" in stored(graph)[-1].text
    FakeChatModel().invoke(stored(graph))


def test_a_stored_remove_message_goes_and_its_target_stays():
    messages = [HumanMessage("Hi", id="h"), RemoveMessage("h")]
    graph = holding({"messages": messages}, TypedDict("State", {"messages": KINDS["operator.add"]}))
    assert "add_messages" in repr(repair(graph, CONFIG))
    assert stored(graph) == messages[:1]


@pytest.mark.parametrize("form", [convert_to_openai_messages, lambda m: m.model_dump()])
def test_dicts_stay_dicts(form):
    messages = [form(message) for message in broken()]
    graph = holding({"messages": messages}, TypedDict("State", {"messages": list}))
    repair(graph, CONFIG)
    mended = stored(graph)
    assert mended.pop(2)["tool_call_id"] == "a"
    assert mended == messages
    FakeChatModel().invoke(stored(graph))


def test_pydantic_state_is_mended():
    class State(BaseModel):
        messages: Annotated[list, add_messages]
        city: str

    graph = holding({"messages": broken(), "city": "Oslo"}, State)
    assert repair(graph, CONFIG)
    assert len(graph.invoke({"messages": [("user", "Hi")]}, CONFIG)["messages"]) == 5
    assert stored(graph, "city") == "Oslo"


def test_a_subgraph_with_its_own_memory_is_mended_by_namespace():
    inner = StateGraph(MessagesState).add_node("idle", lambda s: None).add_edge(START, "idle")
    inner = inner.compile(checkpointer=True)
    builder = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.invoke({"messages": broken()}, CONFIG)
    config = {"configurable": {"thread_id": "1", "checkpoint_ns": "inner"}}
    assert repair(graph, config)
    assert (len(stored(graph, config=config)), len(stored(graph))) == (4, 3)


def test_a_dry_run_shows_the_difference_as_text_and_writes_nothing():
    graph = holding({"messages": [*broken(), result("x", "<script>")]})
    before = history(graph)
    outcome = repair(graph, CONFIG, dry_run=True)
    assert outcome
    assert not outcome.written
    assert "1 added · 1 removed" in repr(outcome)
    assert "&lt;script&gt;" in outcome._repr_html_()
    assert history(graph) == before


def test_healthy_and_unknown_threads_are_left_alone():
    graph = holding({"messages": [asks("a", "b"), result("b"), result("a")]})
    assert_left_alone(graph, "pair up")
    assert_left_alone(graph, "Nothing is saved", {"configurable": {"thread_id": "2"}})


@pytest.mark.parametrize(
    ("compiled", "invoked", "why"),
    [
        ({}, {}, "interrupt"),
        ({"interrupt_before": ["tools"]}, {}, "breakpoint"),
        ({"interrupt_after": ["model"]}, {}, "breakpoint"),
        ({}, {"interrupt_before": ["tools"]}, "breakpoint"),
    ],
)
def test_a_paused_thread_is_left_alone(compiled, invoked, why):
    agent = agent_with(lambda: interrupt("Sure?"), **compiled)
    agent.invoke({"messages": [("user", "Book it.")]}, CONFIG, **invoked)
    assert_left_alone(agent, why)


def test_a_pending_run_is_mended_once_it_is_given_up():
    agent = agent_with(fail)
    agent.invoke({"messages": [("user", "Book it.")]}, CONFIG, interrupt_before=["tools"])
    assert_left_alone(agent, 'as_node="__end__"')
    agent.update_state(CONFIG, None, as_node=END)
    assert repair(agent, CONFIG)
    assert say(agent, "Hello?")["messages"][-1].text == "Done."


def test_damage_from_update_state_is_mended_though_it_made_a_node_due():
    agent = agent_with(fail)
    agent.update_state(CONFIG, {"messages": broken()}, as_node=START)
    assert repair(agent, CONFIG)
    assert agent.get_state(CONFIG).next == ()


def test_a_failure_with_sound_pairing_stays_open_for_a_retry():
    builder = StateGraph(MessagesState).add_node("bad", fail).add_edge(START, "bad")
    graph = builder.compile(checkpointer=InMemorySaver())
    with pytest.raises(ConnectionError):
        say(graph, "Hi")
    assert_left_alone(graph, "retries it")


def test_only_the_newest_checkpoint_id_is_repaired():
    graph = holding({"messages": broken()})
    (newest, _), (older, _), *_ = history(graph)
    assert_left_alone(graph, "older checkpoint", older)
    assert repair(graph, newest)


def test_bad_input_names_what_is_missing():
    graph = holding({"messages": broken()})
    with pytest.raises(CourseError, match="no thread_id"):
        repair(graph, {})
    with pytest.raises(CourseError, match="no checkpointer"):
        repair(graph.builder.compile(), CONFIG)
    for other in (graph.checkpointer, graph.builder, "threads.db", None):
        with pytest.raises(CourseError, match="compile your graph with a checkpointer"):
            repair(other, CONFIG)


@st.composite
def damaged_histories(draw):
    messages = []
    for turn, calls in enumerate(draw(st.lists(st.integers(0, 3), min_size=1, max_size=4))):
        ids = [f"{turn}-{n}" for n in range(calls)]
        messages += [HumanMessage(f"Question {turn}"), asks(*ids), *map(result, ids)]
    for harm in draw(st.lists(st.sampled_from(["drop", "move", "copy", "orphan"]), max_size=6)):
        at, to = (draw(st.integers(0, len(messages) - 1)) for _ in range(2))
        if harm == "drop" and messages[at].type != "human":
            del messages[at]
        elif harm == "move":
            messages.insert(to, messages.pop(at))
        elif harm == "copy":
            messages.insert(to, messages[at].model_copy(update={"id": None}))
        elif harm == "orphan":
            messages.insert(to, result("nobody"))
    return messages


def accepted(messages):
    try:
        return bool(FakeChatModel().invoke(messages))
    except CourseError:
        return False


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(damaged_histories(), st.sampled_from(list(KINDS)), st.booleans())
def test_any_damage_is_mended_once_and_keeps_what_was_said(messages, kind, as_dicts):
    given_as = convert_to_openai_messages(messages) if as_dicts else messages
    graph = holding({"messages": given_as}, TypedDict("State", {"messages": KINDS[kind]}))
    assert bool(repair(graph, CONFIG)) != accepted(messages)
    mended = convert_to_messages(stored(graph))
    assert accepted(mended)
    said = [[(m.type, m.text) for m in side if m.type != "tool"] for side in (messages, mended)]
    assert said[0] == said[1]
    assert_left_alone(graph, "pair up")


def test_an_async_saver_is_repaired_from_a_worker_thread(tmp_path):
    async def turns():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "chat.db")) as saver:
            graph = await asyncio.to_thread(holding, {"messages": broken()}, saver=saver)
            assert await asyncio.to_thread(repair, graph, CONFIG)
            return await graph.ainvoke({"messages": [("user", "Hi")]}, CONFIG)

    assert accepted(asyncio.run(turns())["messages"])


def test_an_entrypoint_is_mended_where_its_next_turn_reads():
    @entrypoint(checkpointer=InMemorySaver())
    def chat(new, previous=None):
        return [*(previous or []), *new]

    chat.invoke(broken(), CONFIG)
    assert repair(chat, CONFIG).written
    assert not repair(chat, CONFIG)
    seen = chat.invoke([HumanMessage("Now?")], CONFIG)
    assert [message.type for message in seen] == ["human", "ai", "tool", "human", "human"]
