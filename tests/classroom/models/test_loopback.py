"""The loopback server refuses what each provider refuses. The clients here are the raw SDKs."""

import anthropic
import openai
import pytest

from tests import loopback
from tests.loopback.messages import BETA

NEW, OLD = "claude-sonnet-5-5", "claude-haiku-4-5"
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the weather in a city."}
CLAUDE_TOOLS = [{**WEATHER, "input_schema": CITY}]
GPT_TOOLS = [{**WEATHER, "type": "function", "parameters": CITY}]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


HI, HELLO, SYSTEM = user("Hi."), assistant("Hello."), {"role": "system", "content": "Be brief."}
ASK = user("What's the weather in Kyoto?")
USE = assistant([{"type": "tool_use", "id": "t1", "name": "get_weather", "input": {}}])
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "Sunny."}


@pytest.fixture(scope="module")
def server():
    with loopback.serving() as server:
        yield server


@pytest.fixture(scope="module")
def claude(server):
    direct = anthropic.DefaultHttpxClient(trust_env=False)
    with anthropic.Anthropic(base_url=server.root, api_key=loopback.KEY, http_client=direct) as sdk:
        yield sdk.beta.messages


@pytest.fixture(scope="module")
def gpt(server):
    direct = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=server.url, api_key=loopback.KEY, http_client=direct) as sdk:
        yield sdk.responses


def send(claude, messages, model=NEW, **options):
    reply = claude.create(model=model, max_tokens=99, messages=messages, **options)
    return assistant([block.to_dict() for block in reply.content])


@pytest.mark.parametrize("model", [NEW, OLD])
@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([], "at least one message"),
        ([user("")], "non-empty content"),
        ([HI, assistant([]), HI], "non-empty content"),
        ([user(" ")], "non-whitespace"),
        ([HI, USE, HI], "without `tool_result` blocks"),
        ([HI, USE, HI, user([RESULT])], "without `tool_result` blocks"),
        ([user([RESULT])], "unexpected `tool_use_id`"),
        ([HI, USE, user([RESULT]), USE, user([RESULT])], "must be unique"),
        ([SYSTEM, HI], "system"),
        ([HI, HELLO, SYSTEM, HI], "system"),
    ],
)
def test_every_claude_refuses(claude, model, messages, words):
    with pytest.raises(anthropic.BadRequestError, match=words):
        send(claude, messages, model)


@pytest.mark.parametrize(
    ("messages", "options", "takes", "refuses"),
    [
        ([HI, HELLO], {}, OLD, NEW),
        ([ASK], {"tools": CLAUDE_TOOLS, "tool_choice": {"type": "any"}}, OLD, NEW),
        ([HI], {"thinking": {"type": "disabled"}}, OLD, NEW),
        ([HI], {"thinking": {"type": "adaptive"}}, NEW, OLD),
        ([HI, SYSTEM], {}, NEW, OLD),
    ],
    ids=["prefill", "forced tool", "no thinking", "adaptive thinking", "late system message"],
)
def test_one_claude_takes_what_the_other_refuses(claude, messages, options, takes, refuses):
    send(claude, messages, takes, **options)
    with pytest.raises(anthropic.BadRequestError, match="support"):
        send(claude, messages, refuses, **options)


@pytest.fixture(scope="module")
def history(claude):
    messages = [HI]
    for text in ["I'm Ada.", "I live in Leeds.", "Where do I live?"]:
        messages += [send(claude, messages), user(text)]
    return messages


def thoughtless(history, *places):
    return [assistant(m["content"][1:]) if n in places else m for n, m in enumerate(history)]


def test_thinking_may_be_kept_or_removed_from_the_start(claude, history):
    for places in [(), (1,), (1, 3, 5)]:
        assert "Leeds" in send(claude, thoughtless(history, *places))["content"][1]["text"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda history: {"messages": history[2:]},
        lambda history: {"messages": [user("Hey."), *history[1:]]},
        lambda history: {"messages": thoughtless(history, 3)},
        lambda history: {"messages": history, "system": "Be brief."},
        lambda history: {"messages": history, "tools": CLAUDE_TOOLS},
    ],
    ids=["trimmed", "reworded", "gap", "system", "tools"],
)
def test_changed_prefix_needs_drop_block_and_its_header(claude, history, edit):
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        send(claude, **edit(history))
    with pytest.raises(anthropic.BadRequestError, match="block_binding"):
        send(claude, **edit(history), thinking=DROP)
    send(claude, **edit(history), thinking=DROP, betas=[BETA])


def test_anthropics_sdk_assembles_a_streamed_tool_round(claude):
    with claude.stream(model=NEW, max_tokens=99, messages=[ASK], tools=CLAUDE_TOOLS) as stream:
        thinking, use = stream.get_final_message().content
    assert use.input == {"city": "Kyoto"}
    messages = [ASK, assistant([thinking, use]), user([RESULT | {"tool_use_id": use.id}])]
    assert "Sunny" in send(claude, messages, tools=CLAUDE_TOOLS)["content"][1]["text"]


@pytest.fixture(scope="module")
def tool_round(gpt):
    with gpt.stream(model="gpt", input=[ASK], tools=GPT_TOOLS) as stream:
        reasoning, call = stream.get_final_response().output
    assert call.arguments == '{"city": "Kyoto"}'
    output = {"type": "function_call_output", "call_id": call.call_id, "output": "Sunny."}
    return {"reasoning": reasoning, "call": call, "output": output}


def test_openais_sdk_completes_a_streamed_tool_round(gpt, tool_round):
    with gpt.stream(model="gpt", input=[ASK, *tool_round.values()], tools=GPT_TOOLS) as stream:
        assert "Sunny" in stream.get_final_response().output_text


@pytest.mark.parametrize(
    ("kept", "words"),
    [
        ("reasoning call", "No tool output found for function call"),
        ("output", "No tool call found for function call output"),
        ("call output", "without its required 'reasoning' item"),
        ("reasoning", "without its required following item"),
        ("reasoning call output reasoning call output", "Duplicate item"),
    ],
)
def test_responses_refuses_a_broken_tool_round(gpt, tool_round, kept, words):
    with pytest.raises(openai.BadRequestError, match=words):
        gpt.create(model="gpt", input=[ASK, *map(tool_round.get, kept.split()), HI])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"input": []}, "must be provided"),
        ({"input": [user([{"type": "text", "text": "Hi."}])]}, "input_text"),
        ({"max_output_tokens": 15}, "minimum"),
        ({"extra_body": {"stop": ["."]}}, "Unknown parameter"),
        ({"tools": [GPT_TOOLS[0] | {"strict": True}]}, "additionalProperties"),
    ],
)
def test_responses_refuses_a_bad_request(gpt, options, words):
    with pytest.raises(openai.BadRequestError, match=words):
        gpt.create(**{"model": "gpt", "input": "Hi.", **options})
