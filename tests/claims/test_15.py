import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import FakeChatModel, watch
from tests.claims.small_graphs import THREAD, definitions, request, said, types


@pytest.fixture(scope="module")
def lesson():
    return definitions("15", "maya")


def parallel_round():
    calls = [call for id in "ab" for call in request("get_timetable", id).tool_calls]
    results = [ToolMessage("On the hour. " * 50, tool_call_id=id) for id in "ab"]
    return [HumanMessage("Nara or Kobe?"), AIMessage("", tool_calls=calls), *results]


def summariser(keep=("messages", 1), trigger=("messages", 3), **options):
    return SummarizationMiddleware(FakeChatModel(), trigger=trigger, keep=keep, **options)


@pytest.mark.parametrize("keep", [("messages", 1), ("tokens", 10), ("tokens", 200)])
def test_the_cut_never_parts_a_call_from_its_results(lesson, keep):
    _, thread = lesson.run(FakeChatModel(), [summariser(keep)], parallel_round())
    assert types(thread) == ["human", "ai", "tool", "tool", "ai"]


def test_the_summary_prompt_needs_its_placeholder_and_doubled_braces(lesson):
    middleware = summariser(summary_prompt="Write {{json}}.")
    calls, _ = lesson.run(FakeChatModel(), [middleware], parallel_round())
    assert [message.text for message in calls[0].messages] == ["Write {json}."]


def test_a_keep_near_the_trigger_summarises_the_summary_on_every_turn():
    middleware = summariser(("messages", 4), ("messages", 5))
    agent = create_agent(FakeChatModel(), middleware=[middleware], checkpointer=InMemorySaver())
    for _ in range(3):
        summary = agent.invoke(said(), THREAD)["messages"][0]
    with watch() as calls:
        agent.invoke(said(), THREAD)
    assert summary.text.splitlines()[0] in calls[0].messages[0].text


@pytest.mark.parametrize(
    ("options", "cleared"),
    [({"keep": 1}, 1), ({"keep": 2}, 0), ({"keep": 1, "exclude_tools": ["get_timetable"]}, 0)],
)
def test_clearing_blanks_even_a_result_that_the_model_has_not_read(lesson, options, cleared):
    clear = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=100, **options)])
    calls, _ = lesson.run(FakeChatModel(), [clear], parallel_round())
    assert [message.text for message in calls[0].messages].count("[cleared]") == cleared


def test_the_defaults():
    assert ClearToolUsesEdit().trigger == 100_000
    default = SummarizationMiddleware(FakeChatModel())
    assert (default.keep, default.trim_tokens_to_summarize) == (("messages", 20), 4000)


def test_trim_leaves_a_turn_that_is_over_the_budget(lesson):
    calls, _ = lesson.run(FakeChatModel(), [lesson.trim], parallel_round())
    assert types(calls[0].messages) == ["system", *types(parallel_round())]
