"""What keeps a weak model from running on for ever. Every request goes to a loopback server."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import FakeChatModel, get_model
from course_utils.models.loops import TOOL_ROUNDS
from memory_kit.errors import CourseError
from tests import loopback

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def server(monkeypatch):
    with loopback.serving() as server:
        server.key = None
        monkeypatch.setenv("BASE_URL", server.url)
        monkeypatch.setenv("MODEL_NAME", "ollama:small:1b")
        yield server


def look() -> str:
    """Look around."""
    return "Nothing."


def calls(count):
    return [
        AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": f"call-{n}"}])
        for n in range(count)
    ]


@wrap_model_call
def last_round_only(request, handler):
    return handler(request.override(messages=[request.messages[0], *request.messages[1:][-2:]]))


def test_ollama_on_any_port_gets_its_preset_and_a_cap(server, monkeypatch):
    get_model().invoke("Hi")
    get_model("small").invoke("Hi")
    monkeypatch.setenv("MODEL_MAX_TOKENS", "300")
    get_model("small").invoke("Hi")
    get_model().invoke("Hi")
    get_model(max_completion_tokens=20).invoke("Hi")
    assert [body.get("max_tokens") for body in server.requests] == [1024, None, 300, 300, 20]
    assert server.requests[0].items() >= {"model": "small:1b", "reasoning_effort": "none"}.items()


@pytest.mark.parametrize("value", ["0", "-1", "1.5", "many", "²"])
def test_a_bad_cap_names_its_setting(server, monkeypatch, value):
    monkeypatch.setenv("MODEL_MAX_TOKENS", value)
    with pytest.raises(CourseError, match="MODEL_MAX_TOKENS must be"):
        get_model()


@pytest.mark.parametrize("how", ["plain", "async", "trimmed"])
def test_an_endless_tool_loop_ends_and_the_thread_goes_on(server, how):
    server.model = FakeChatModel([*calls(TOOL_ROUNDS), "Done."])
    middleware = [last_round_only] * (how == "trimmed")
    agent = create_agent(get_model(), [look], middleware=middleware, checkpointer=InMemorySaver())
    with pytest.raises(CourseError, match="called tools 20 times running"):
        if how == "async":
            asyncio.run(agent.ainvoke({"messages": "Look."}, THREAD))
        else:
            agent.invoke({"messages": "Look."}, THREAD)
    assert len(server.requests) == TOOL_ROUNDS
    if how != "trimmed":
        assert "Done" in agent.invoke({"messages": "Stop."}, THREAD)["messages"][-1].text


def test_a_loop_outside_a_graph_ends_too(server):
    history = [HumanMessage("Look.")]
    for call in calls(TOOL_ROUNDS):
        history += [
            call,
            {"role": "tool", "content": "-", "tool_call_id": call.tool_calls[0]["id"]},
        ]
    with pytest.raises(CourseError, match="never answered"):
        get_model().bind_tools([look]).invoke(history)
    assert get_model().invoke(history).text  # With no tools, it has to answer.


def test_many_turns_with_a_round_each_are_no_loop(server):
    server.model = FakeChatModel([m for call in calls(TOOL_ROUNDS + 1) for m in (call, "Done.")])
    agent = create_agent(get_model(), [look], checkpointer=InMemorySaver())
    for _ in range(TOOL_ROUNDS + 1):
        agent.invoke({"messages": "Look."}, THREAD)
    assert len(server.requests) == 2 * (TOOL_ROUNDS + 1)
