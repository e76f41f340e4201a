import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    message_to_dict,
)
from langchain_core.prompt_values import StringPromptValue

from memory_kit import CourseError
from memory_kit.threads.messages import as_message, messages_in, to_messages
from memory_kit.threads.transcript import transcript

HI = HumanMessage("Hi")
BLOCKS = [{"type": "text", "text": "Hi"}]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (("user", "Hi"), HI),
        (["assistant", BLOCKS], AIMessage(BLOCKS)),
        ({"role": "developer", "content": "Hi"}, SystemMessage("Hi")),
        ({"role": "user", "type": "message", "content": "Hi"}, HI),
        ({"type": "AIMessageChunk", "content": None, "id": 7}, AIMessage("", id="7")),
        ({"role": "remove", "content": "", "id": "7"}, RemoveMessage(id="7")),
        ({"role": "tool", "content": 42, "tool_call_id": "1"}, ToolMessage("42", tool_call_id="1")),
    ],
)
def test_a_pair_or_a_dict_is_read_as_the_message_it_stands_for(item, message):
    assert as_message(item) == message


@pytest.mark.parametrize(
    "item",
    [
        "Hi",
        ("user", 1),
        ("user", "Hi", "there"),
        ("Oslo", "Bergen"),
        {"role": "user", "name": "Mei"},
        {"content": "Hi"},
        {"role": "tool", "content": "No call id."},
        {"role": "ai", "tool_calls": ["book"]},
        {"lc": 1},
    ],
)
def test_a_value_that_only_resembles_a_message_is_none(item):
    assert as_message(item) is None


@pytest.mark.parametrize("dump", [dumpd, message_to_dict, ToolMessage.model_dump])
def test_langchains_own_dumps_keep_what_identifies_a_message(dump):
    fields = {"content": "No.", "id": "7", "name": "book", "tool_call_id": "1", "status": "error"}
    assert as_message(dump(ToolMessage(**fields))).model_dump(include=set(fields)) == fields


def test_calls_whose_arguments_are_no_object_are_kept_as_invalid():
    functions = [{"name": "book", "arguments": text} for text in ('{"day": 1}', "", "{", "[1]")]
    calls = [{"id": str(n), "function": f} for n, f in enumerate([*functions, {}])]
    broken = [{"id": "5", "name": "book", "args": "}"}]
    message = as_message({"role": "assistant", "tool_calls": calls, "invalid_tool_calls": broken})
    assert [(c["id"], c["name"], c["args"]) for c in message.tool_calls] == [
        ("0", "book", {"day": 1}),
        ("1", "book", {}),
        ("4", "?", {}),
    ]
    assert [c["args"] for c in message.invalid_tool_calls] == ["{", "[1]", "}"]


@pytest.mark.parametrize(
    ("value", "messages"),
    [((HI, ("user", "Hi")), [HI, HI]), ([HI, 1], None), ([], None), (HI, None)],
)
def test_a_state_value_is_a_list_of_messages_only_if_it_holds_nothing_else(value, messages):
    assert messages_in(value) == messages


@pytest.mark.parametrize(
    ("value", "messages"),
    [
        ("Hi", [HI]),
        (HI, [HI]),
        (("user", "Hi"), [HI]),
        ({"role": "user", "content": "Hi"}, [HI]),
        (StringPromptValue(text="Hi"), [HI]),
        ({"messages": ["Hi", HI]}, [HI, HI]),
        ((HI, HI), [HI, HI]),
        (["user", "Hi"], [HumanMessage("user"), HI]),
    ],
)
def test_one_or_many_of_what_a_model_takes_become_messages(value, messages):
    assert to_messages(value) == messages


@pytest.mark.parametrize(("value", "named"), [(3, "Item 1 .int."), ([HI, {}], "Item 2 .dict.")])
def test_an_item_that_is_no_message_is_named(value, named):
    with pytest.raises(CourseError, match=named):
        to_messages(value)


def test_a_transcript_tells_sound_calls_from_malformed_ones():
    calls = [{"id": "1", "name": "book", "args": {}}, {"id": "2", "name": "book", "args": "{"}]
    [entry] = transcript([as_message({"role": "ai", "tool_calls": calls})])
    assert [call.valid for call in entry.calls] == [True, False]
