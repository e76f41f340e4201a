import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate

from memory_kit.errors import CourseError
from memory_kit.threads.messages import messages_in, to_messages
from memory_kit.threads.transcript import transcript


def asks(*ids):
    return AIMessage("", tool_calls=[{"name": f"tool_{i}", "args": {}, "id": i} for i in ids])


def answer(call_id):
    return ToolMessage("done", tool_call_id=call_id)


def test_parallel_results_pair_by_id_in_any_order():
    call, first, second = transcript([asks("a", "b"), answer("b"), answer("a")])
    assert [c.result_at for c in call.calls] == [3, 2]
    assert (first.tool, first.called_at, second.tool) == ("tool_b", 1, "tool_a")


def test_a_result_after_another_message_answers_nothing():
    call, _, result = transcript([asks("a"), HumanMessage("Hello?"), answer("a")])
    assert (call.calls[0].result_at, call.at_tip, result.called_at) == (None, False, None)


def test_a_call_in_a_block_counts_once_and_pairs_with_a_result_in_a_block():
    uses = [{"type": "tool_use", "id": i, "name": "look", "input": {"n": 1}} for i in "abc"]
    results = [HumanMessage([{"type": "tool_result", "tool_use_id": i}]) for i in "ba"]
    call, *_ = transcript([AIMessage(uses, tool_calls=asks("a").tool_calls), *results])
    assert [(c.id, c.args, c.result_at) for c in call.calls] == [
        ("a", {}, 3),
        ("b", {"n": 1}, 2),
        ("c", {"n": 1}, None),
    ]


def test_a_second_result_for_one_call_is_an_orphan():
    entries = transcript([asks("a"), answer("a"), answer("a")])
    assert [entry.called_at for entry in entries] == [None, 1, None]


@pytest.mark.parametrize(
    "value",
    [
        "hi",
        HumanMessage("hi"),
        ("user", "hi"),
        [["user", "hi"]],
        {"role": "user", "content": "hi"},
        {"messages": [("human", "hi")]},
        ChatPromptTemplate([("user", "hi")]).invoke({}),
    ],
)
def test_every_way_to_write_a_message_is_read(value):
    assert to_messages(value) == [HumanMessage("hi")]


@pytest.mark.parametrize("item", [None, 3, {"city": "Oslo"}, ("pirate", "arr")])
def test_an_item_that_is_no_message_is_named(item):
    with pytest.raises(CourseError, match="Item 2 .* is not a message"):
        to_messages(["hi", item])


@pytest.mark.parametrize(
    "value", [[], ["a"], [("Oslo", "Rome")], [{"role": "admin", "content": "x"}], [("tool", "saw")]]
)
def test_ordinary_lists_are_not_taken_for_messages(value):
    assert messages_in(value) is None
