import pytest
from langchain_core.messages import HumanMessage, trim_messages

from tests.claims.small_graphs import definitions, tool_round


@pytest.fixture(scope="module")
def lesson():
    return definitions("07", "sample", "history")


@pytest.mark.parametrize("length", [162, 2000])
def test_the_filter_keeps_a_long_question(lesson, length):
    question = HumanMessage("x" * length)
    window = lesson.opening_and_recent([*lesson.history[:-1], question])
    assert window == [*lesson.history[:5], question]


@pytest.mark.parametrize("length", [1, 2, 4, 6, 8])
def test_the_filter_keeps_the_turn_that_is_under_way(lesson, length):
    assert lesson.opening_and_recent(lesson.history[:length]) == lesson.history[:length]


def test_the_filter_does_not_split_an_opening_tool_round(lesson):
    opening = [*lesson.history[:4], *tool_round("call"), lesson.history[4]]
    assert lesson.opening_and_recent(opening + lesson.history[5:])[:7] == opening


def test_the_fallback_works_before_the_user_has_spoken(lesson):
    assert lesson.recent_or_latest_turn(lesson.history[:1]) == lesson.history[:1]


@pytest.mark.parametrize("option", [{"start_on": "human"}, {"include_system": True}])
def test_start_on_and_include_system_work_only_with_last(lesson, option):
    with pytest.raises(ValueError, match="only valid with strategy='last'"):
        trim_messages(lesson.history, max_tokens=3, token_counter=len, strategy="first", **option)


def test_a_budget_of_250_brings_the_allergy_back(lesson):
    messages = [*lesson.history[:-1], HumanMessage("What am I allergic to?")]
    assert lesson.recent_or_latest_turn(messages, 250) == messages
