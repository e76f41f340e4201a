import asyncio
import re

import pytest
from langchain_core import exceptions
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately

from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from tests.kit.versions import LANGCHAIN_1_0

CALL = AIMessage("", tool_calls=[{"name": "tides", "args": {}, "id": "1"}])
BROKEN = AIMessage("", invalid_tool_calls=[{"name": "tides", "args": "{", "id": "1"}])
RESULT = ToolMessage("High", tool_call_id="1", name="tides")


def tides(city: str):
    """Get the tides."""


@pytest.mark.parametrize("script", [None, ["Scripted."]])
@pytest.mark.parametrize(
    ("prompt", "complaint"),
    [
        ([], "prompt is empty"),
        ([""], "prompt is empty"),
        (["hi", RESULT], r"Message #2 \(tool tides\) is a tool result with no"),
        (["hi", CALL, RESULT, RESULT], r"Message #4 .* second result"),
        (["hi", CALL], r"Message #2 \(ai\) has a tool call to tides with no result"),
        (["hi", CALL, "well?", RESULT], r"Message #2 .* no result"),
        (["hi", BROKEN, "well?"], r"Message #2 .* no result"),
        (["hi", RemoveMessage(id="1")], r"Message #2 is a RemoveMessage"),
    ],
)
def test_rejects_what_providers_reject(prompt, complaint, script):
    with pytest.raises(CourseError, match=complaint):
        FakeChatModel(script).invoke(prompt)


def test_rejects_a_prompt_over_its_context_window():
    model = FakeChatModel(context_window=50)
    assert LANGCHAIN_1_0 or model.profile["max_input_tokens"] == 50
    with pytest.raises(
        getattr(exceptions, "ContextOverflowError", ValueError), match="context window of 50"
    ):
        model.invoke("word " * 50)


def test_reports_its_name_and_usage():
    reply = FakeChatModel(model_name="big").invoke("hi")
    assert reply.response_metadata["model_name"] == "big"
    assert reply.usage_metadata["input_tokens"] == count_tokens_approximately(["hi"])
    assert reply.usage_metadata["output_tokens"] > 0


def test_max_tokens_cuts_a_reply_short():
    reply = FakeChatModel(max_tokens=2).invoke("Write a poem")
    assert (len(reply.text), reply.response_metadata["finish_reason"]) == (8, "length")


def test_ids_are_fresh():
    model = FakeChatModel().bind_tools([tides])
    first, second = model.batch(["Tides in Brest?"] * 2)
    assert first.id != second.id
    assert first.tool_calls[0]["id"] != second.tool_calls[0]["id"]
    assert re.fullmatch("call_[0-9a-f]{24}", first.tool_calls[0]["id"])


@pytest.mark.parametrize("line", ["I'm Bo and I like tea", "我叫李雷", "Tides in Brest and Cork?"])
def test_streaming_and_async_give_the_same_reply(line):
    model = FakeChatModel().bind_tools([tides])
    first, *rest = model.stream(line)
    assert rest
    seen = [
        (reply.text, [call["args"] for call in reply.tool_calls], reply.usage_metadata)
        for reply in (model.invoke(line), sum(rest, first), asyncio.run(model.ainvoke(line)))
    ]
    assert seen[0] == seen[1] == seen[2]


def test_a_script_plays_in_order_through_bindings_and_then_runs_out():
    line = AIMessage("Two.", id="fixed")
    model = FakeChatModel(script=["One.", line, line, BROKEN])
    assert model.bind_tools([tides]).invoke("hi").text == "One."
    second, third = model.invoke("hi"), model.bind(max_tokens=9).invoke("hi")
    assert (second.text, line.id) == ("Two.", "fixed")
    assert len({second.id, third.id, line.id}) == 3
    assert model.invoke("hi").invalid_tool_calls[0]["args"] == "{"
    with pytest.raises(CourseError, match="run out"):
        model.invoke("hi")


def test_bad_arguments_name_the_remedy():
    with pytest.raises(CourseError, match="takes a list"):
        FakeChatModel(script="Hello")
    with pytest.raises(CourseError, match="matches no bound tool"):
        FakeChatModel().bind_tools([tides], tool_choice="waves")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_use", "id": "a", "name": "search", "input": {}},
        {"type": "function_call", "id": "fc", "call_id": "a", "name": "search", "arguments": "{}"},
    ],
)
def test_a_call_that_stands_only_in_a_content_block_needs_its_result(block):
    asked = ["Hi", AIMessage([block])]
    assert FakeChatModel().invoke([*asked, ToolMessage("Rain.", tool_call_id="a"), "Thanks"]).text
    with pytest.raises(CourseError, match="search with no result"):
        FakeChatModel().invoke([*asked, "Well?"])
