"""The transcript, the diff and the view of model calls."""

from uuid import uuid4

import pytest
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately

from course_utils import show_diff, show_messages, watch
from memory_kit.errors import CourseError

CALL = AIMessage("", tool_calls=[{"name": "weather", "args": {"city": "Oslo"}, "id": "x"}])
RESULT = ToolMessage("Snow", tool_call_id="x")
INVALID = AIMessage("", invalid_tool_calls=[{"name": "weather", "args": "{oops", "id": "x"}])


def test_a_tool_round_is_paired_and_counted():
    text = show_messages([CALL, RESULT]).text
    assert text.startswith(
        f"Messages · 2 messages · ≈{count_tokens_approximately([CALL, RESULT])} tokens\n"
    )
    assert "→ weather(city='Oslo')  [result in #2]" in text
    assert "weather, called in #1" in text


@pytest.mark.parametrize(
    ("messages", "flag"),
    [
        ([CALL, "Hello?"], "unanswered call"),
        ([RESULT], "orphaned"),
        ([INVALID, RESULT], "invalid call"),
        ([RemoveMessage(id="1")], "a RemoveMessage"),
    ],
)
def test_each_fault_is_flagged(messages, flag):
    view = show_messages(messages)
    assert "1 problem" in view.text
    assert f"[! {flag}" in view.text
    assert flag in view.html


def test_an_error_result_is_marked_but_is_no_problem():
    text = show_messages([CALL, ToolMessage("Down", tool_call_id="x", status="error")]).text
    assert "[! error result]" in text
    assert "problem" not in text


def test_a_call_at_the_tip_is_only_waiting():
    text = show_messages(CALL).text
    assert "no result yet" in text
    assert "problem" not in text


def test_a_fault_deep_in_a_long_list_is_not_folded_away():
    assert "#501 tool" in show_messages(["a"] * 500 + [RESULT] + ["b"] * 500).text


def test_content_blocks_show_their_text_and_not_their_bytes():
    blocks = [{"type": "text", "text": "Look"}, {"type": "image", "base64": "QUJD" * 99}]
    text = show_messages(HumanMessage(blocks)).text
    assert "Look" in text
    assert "image block" in text
    assert "QUJD" not in text


def test_an_empty_list_says_so():
    assert show_messages([]).text == "Messages · no messages"


def test_a_chosen_id_shows_and_text_is_shown_as_it_is_stored():
    text = f"Saved {uuid4()} by {object()}"

    def view():
        random = HumanMessage(text, id=str(uuid4()))
        return show_messages([HumanMessage("Be brief", id="rules"), random])

    assert view() == view()
    assert "id 'rules'" in view().text
    assert text in view().text


def test_an_edit_shows_the_old_words_and_the_new():
    text = show_diff([HumanMessage("Ada", id="1")], [HumanMessage("Grace", id="1")]).text
    assert "~ #1 human  was: Ada\n            Grace" in text


def test_an_edit_that_leaves_the_words_names_the_field():
    before, after = AIMessage("a", id="1"), AIMessage("a", id="1", response_metadata={"n": 1})
    assert "differs in response_metadata" in show_diff([before], [after]).text


def test_a_diff_of_something_else_gets_the_remedy():
    with pytest.raises(CourseError, match="type int: pass two snapshots"):
        show_diff(1, 2)


def test_watched_calls_are_a_sequence_that_displays():
    model = FakeListChatModel(responses=["ok"])
    with watch() as calls:
        model.invoke("first")
        model.bind(tools=[{"name": "weather"}]).invoke("second")
    assert [call.messages[0].content for call in calls] == ["first", "second"]
    assert (len(calls), len(calls[1:]), calls[-1].reply.content) == (2, 1, "ok")
    assert repr(calls).startswith("What the model saw · 2 calls")
    assert "weather" in calls[-1]._repr_html_()
    assert "first" not in repr(calls[-1])


def test_a_failed_call_displays_its_error():
    with pytest.raises(ZeroDivisionError), watch() as calls:
        GenericFakeChatModel(messages=(1 / 0 for _ in "x")).invoke("hi")
    assert "failed    ZeroDivisionError: division by zero" in repr(calls[-1])


def test_an_empty_watch_says_so():
    with watch() as calls:
        pass
    assert "no model was called" in repr(calls)
    with pytest.raises(CourseError, match="No model call was recorded"):
        calls[-1]
