"""What `get_model` does about the things that each wire format refuses."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_anthropic import ChatAnthropic
from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from pydantic import BaseModel

from course_utils import FakeChatModel, get_model
from course_utils.models.claude import BINDING_BETA, preserves_thinking
from memory_kit.errors import CourseError
from tests import loopback

NEW, OLD, GPT = "anthropic:claude-sonnet-5-5", "anthropic:claude-haiku-4-5", "openai:gpt-5.6-sol"
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
ADA = {"messages": "My name is Ada."}


class Person(BaseModel):
    """Who the user is."""

    name: str


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return "Sunny."


@pytest.fixture
def server(monkeypatch):
    with loopback.serving() as server:
        for name, value in loopback.settings(server, NEW).items():
            monkeypatch.setenv(name, value)
        yield server


def after_an_edit(model):
    return model.invoke(["I'm Ada.", model.invoke("I'm Eve."), "What's my name?"])


def test_edited_history_needs_the_setting_that_the_docs_give(server):
    with pytest.raises(ModelInvalidRequestError, match="bound to a different conversation"):
        after_an_edit(ChatAnthropic(model="claude-sonnet-5-5"))
    after_an_edit(ChatAnthropic(model="claude-sonnet-5-5", thinking=DROP, betas=[BINDING_BETA]))
    after_an_edit(get_model(NEW))
    assert server.requests[-1]["thinking"] == DROP


def test_learners_own_thinking_setting_wins(server):
    strict = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}
    with pytest.raises(ModelInvalidRequestError, match="bound to a different conversation"):
        after_an_edit(get_model(NEW, thinking=strict))
    get_model(NEW, thinking={"type": "between_tools"}).invoke("Hi.")
    assert server.requests[-1]["thinking"] == {"type": "between_tools"}


def test_models_with_preserved_thinking_are_known_by_their_version():
    new = ["fable-5-1", "mythos-5-2", "opus-5-5", "sonnet-5-6", "haiku-5-5", "opus-6"]
    old = ["fable-5", "opus-5", "opus-5-20260101", "haiku-4-5-20251001", "3-5-haiku-20241022"]
    assert [name for name in new + old if preserves_thinking(f"claude-{name}")] == new


def test_tool_is_asked_for_only_where_it_cannot_be_forced(server):
    for name in (NEW, OLD):
        model = get_model(name).bind_tools([Person], tool_choice="Person")
        assert model.invoke([("system", "Be brief."), "I'm Ada."]).tool_calls
    new, old = server.requests
    assert new["tool_choice"] == {"type": "auto"}
    texts = [block["text"] for block in new["system"]]
    assert texts == ["Be brief.", "Answer only by calling the tool Person."]
    assert (old["tool_choice"]["name"], old["system"]) == ("Person", "Be brief.")


@pytest.mark.parametrize("name", [NEW, OLD])
def test_piled_up_system_prompts_move_to_the_front(server, name):
    piled = [("system", "One."), "Hi.", ("ai", "Hello."), ("system", "Two."), "Bye."]
    with pytest.raises(ValueError, match="multiple non-consecutive system messages"):
        ChatAnthropic(model=name.partition(":")[2]).invoke(piled)
    get_model(name).invoke(piled)
    (request,) = server.requests
    assert [block["text"] for block in request["system"]] == ["One.", "Two."]
    assert [message["content"] for message in request["messages"]] == ["Hi.", "Hello.", "Bye."]


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize("name", [NEW, OLD, GPT])
def test_structured_output_holds_under_either_strategy(server, name, strategy):
    agent = create_agent(get_model(name), response_format=strategy(Person))
    assert asyncio.run(agent.ainvoke(ADA))["structured_response"] == Person(name="Ada")


@pytest.mark.parametrize("name", [NEW, OLD, GPT])
def test_streamed_tool_round_can_be_sent_back_unchanged(server, name):
    strict = {"thinking": {"type": "adaptive", "block_binding": {}}} if name == NEW else {}
    agent = create_agent(get_model(name, streaming=True, **strict), [get_weather])
    messages = agent.invoke({"messages": "What's the weather in Kyoto?"})["messages"]
    messages = agent.invoke({"messages": [*messages, "Thanks."]})["messages"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert all(request["stream"] for request in server.requests)
    assert messages[-1].usage_metadata["input_tokens"] > 0


@pytest.mark.parametrize("name", [NEW, GPT])
def test_overflow_is_a_context_overflow(server, name):
    server.model = FakeChatModel(context_window=5)
    with pytest.raises(ContextOverflowError):
        get_model(name).invoke("word " * 50)


def test_model_that_will_not_call_the_tool_does_not_loop(server):
    def run(model):
        server.model = FakeChatModel(["You are Ada."] * 9)
        create_agent(model, response_format=ToolStrategy(Person)).invoke(ADA)

    with pytest.raises(CourseError, match="in prose three times"):
        run(get_model("ollama:small", base_url=server.url, api_key=loopback.KEY))
    assert len(server.requests) == 3
    with pytest.raises(ModelInvalidRequestError, match="prefill"):
        run(get_model(NEW))
