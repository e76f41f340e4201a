"""What each preset really sends. Every request goes to a loopback server."""

import asyncio
import traceback
from dataclasses import replace

import pytest
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError
from langchain_core.messages import ToolMessage
from pydantic import BaseModel

from course_utils import FakeChatModel, get_embeddings, get_model
from course_utils.models.providers import PRESETS
from memory_kit.errors import CourseError
from tests import loopback

HELLO = [{"role": "user", "content": "Hi"}]
BODIES = {
    "openai": {"stream": False, "max_completion_tokens": 20},
    "anthropic": {"max_tokens": 20},
    "dashscope": {"stream": False, "max_tokens": 20, "enable_thinking": False},
    "siliconflow": {"stream": False, "max_tokens": 20, "enable_thinking": False},
    "deepseek": {"stream": False, "max_tokens": 20, "thinking": {"type": "disabled"}},
    "ollama": {"stream": False, "max_tokens": 20, "reasoning_effort": "none"},
}


class Person(BaseModel):
    """Who the user is."""

    name: str


@pytest.fixture
def server(monkeypatch):
    """A loopback server that every preset now points at."""
    with loopback.serving() as server:
        server.key = None
        for name, preset in PRESETS.items():
            url = server.root if name == "anthropic" else server.url
            monkeypatch.setitem(PRESETS, name, replace(preset, base_url=url))
            monkeypatch.setenv(f"{name.upper()}_API_KEY", f"the-key-of-{name}")
        yield server


@pytest.mark.parametrize("provider", PRESETS)
def test_preset_sends_exactly_this_body_however_it_is_called(server, provider):
    name = f"{provider}:org/small:7b"
    assert get_model(name, max_tokens=20).invoke(HELLO).text.startswith("Right.")
    get_model(name).bind(max_tokens=20).invoke(HELLO)
    asyncio.run(get_model(name, max_tokens=99).bind(max_tokens=20).ainvoke(HELLO))
    assert server.requests == [{"model": "org/small:7b", "messages": HELLO, **BODIES[provider]}] * 3
    assert set(server.keys) == {
        f"the-key-of-{provider}" if provider != "ollama" else "no-key-was-set"
    }


@pytest.mark.parametrize(
    ("name", "field"), [("qwen:7b", "max_tokens"), ("gpt-5.4-pro", "max_completion_tokens")]
)
def test_other_endpoint_gets_plain_chat_completions_and_no_borrowed_key(
    server, monkeypatch, name, field
):
    monkeypatch.setenv("BASE_URL", server.url)
    get_model(name, max_tokens=20).invoke(HELLO)
    assert server.requests == [{"model": name, "messages": HELLO, "stream": False, field: 20}]
    assert (server.paths, server.keys) == (["/v1/chat/completions"], ["no-key-was-set"])


def test_learner_can_turn_thinking_back_on(server):
    get_model("dashscope:small", extra_body={"enable_thinking": True}).invoke(HELLO)
    assert server.requests[0]["enable_thinking"] is True


@pytest.mark.parametrize("provider", ["openai", "siliconflow", "ollama"])
def test_structured_output_sends_its_schema(server, provider):
    model = get_model(f"{provider}:small").with_structured_output(Person)
    assert model.invoke("My name is Ada.") == Person(name="Ada")
    assert server.requests[0]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("provider", ["deepseek", "dashscope"])
def test_schema_moves_into_the_prompt_where_it_would_be_refused(server, provider):
    server.model = FakeChatModel(['{"name": "Ada"}'])
    model = get_model(f"{provider}:small").with_structured_output(Person)
    assert model.invoke([("system", "Be brief."), ("user", "I'm Ada.")]) == Person(name="Ada")
    system, _ = server.requests[0]["messages"]
    assert server.requests[0]["response_format"] == {"type": "json_object"}
    assert system["content"].startswith("Be brief.") and '"required": ["name"]' in system["content"]


def test_forced_tool_call_streams_in_pieces_with_usage(server):
    model = get_model("deepseek:small").bind_tools([Person], tool_choice="Person")
    first, *rest = model.stream("My name is Ada.")
    reply = sum(rest, first)
    assert sum(bool(chunk.tool_call_chunks) for chunk in rest) > 2
    assert [call["args"] for call in reply.tool_calls] == [{"name": "Ada"}]
    assert reply.usage_metadata["input_tokens"] > 0
    assert server.requests[0]["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    "body",
    [
        loopback.error("This model's maximum context length is 65536 tokens."),
        loopback.error("Range of input length should be [1, 30720]", "InvalidParameter"),
        {"code": 20015, "message": "length of prompt_tokens must be less than max_seq_len"},
    ],
)
def test_overflow_in_a_providers_words_is_a_context_overflow(server, body):
    server.canned = 400, body
    with pytest.raises(ContextOverflowError):
        get_model("dashscope:small").invoke(HELLO)
    with pytest.raises(ContextOverflowError):
        list(get_model("dashscope:small").stream(HELLO))


@pytest.mark.parametrize("provider", ["openai", "deepseek"])
def test_overflow_given_as_a_code_is_a_context_overflow(server, provider):
    server.model = FakeChatModel(context_window=5)
    with pytest.raises(ContextOverflowError):
        get_model(f"{provider}:small").invoke("word " * 50)


def test_other_refusal_stays_an_invalid_request(server):
    with pytest.raises(ModelInvalidRequestError, match="no matching tool call"):
        get_model("deepseek:small").invoke([ToolMessage("Sunny.", tool_call_id="lost")])


@pytest.mark.parametrize("provider", PRESETS)
def test_real_model_has_a_window_a_timeout_and_two_retries(server, provider):
    model = get_model(f"{provider}:small")
    SummarizationMiddleware(model, trigger=("fraction", 0.5))
    assert model.profile["max_input_tokens"] == (4_096 if provider == "ollama" else 32_000)
    assert (getattr(model, "root_client", None) or model._client).timeout == 120
    server.canned = 503, loopback.error("Busy.")
    with pytest.raises(Exception, match="Busy"):
        model.invoke(HELLO)
    assert len(server.requests) == 3


def test_hosted_model_waits_a_minute_and_keeps_its_known_profile():
    model = get_model("openai:gpt-5.4-mini", api_key="unused")
    assert (model.root_client.timeout, model.profile["max_input_tokens"]) == (60, 400_000)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "deepseek"])
@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.invoke(HELLO),
        lambda model: list(model.stream(HELLO)),
        lambda model: asyncio.run(model.ainvoke(HELLO)),
    ],
)
def test_key_that_a_provider_echoes_is_not_in_the_traceback(server, provider, call):
    server.key = "another"
    with pytest.raises(Exception, match=r"Incorrect API key provided: \[key\]") as caught:
        call(get_model(f"{provider}:small"))
    assert "the-key-of" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("provider", ["dashscope", "siliconflow", "ollama", "custom"])
def test_embeddings_go_as_text_ten_at_a_time(server, monkeypatch, provider):
    monkeypatch.setenv("BASE_URL", server.url)
    embeddings = get_embeddings(f"{provider}:small")
    texts = [f"fact {number}" for number in range(25)]
    assert embeddings.embed_documents(texts) == get_embeddings("lexical").embed_documents(texts)
    assert embeddings.dims == get_embeddings("lexical").dims
    assert [len(request["input"]) for request in server.requests] == [1, 10, 10, 5]
    assert server.requests[1] == {"model": "small", "input": texts[:10], "encoding_format": "float"}


def test_embeddings_explain_a_wrong_key(server):
    server.key = "another"
    with pytest.raises(CourseError, match="EMBEDDING_MODEL refused the key: set OPENAI_API_KEY"):
        get_embeddings("openai:small")
