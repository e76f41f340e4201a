"""An agent that is stuck on one call, and those that repeat a call with good reason."""

from contextlib import suppress
from itertools import count

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolCallLimitMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command, interrupt

from memory_kit import FakeChatModel, diagnose
from tests.kit.doctor.patients import keep, line, say

CONFIG = {"configurable": {"thread_id": "1"}}


def agent(arguments, answer=lambda: "Not found.", *middleware, saver=True):
    """It makes a call with each of the arguments, and replies where there is None."""

    def look(page: int = 0, city: str = "") -> str:
        """Look it up."""
        return str(answer())

    script = [
        "Done."
        if args is None
        else AIMessage("", tool_calls=[{"name": "look", "args": args, "id": str(n)}])
        for n, args in enumerate([*arguments, None])
    ]
    saver = InMemorySaver() if saver else None
    return create_agent(
        FakeChatModel(script=script), [look], middleware=middleware, checkpointer=saver
    )


def codes_after(graph, *texts, limit=100):
    with suppress(GraphRecursionError):
        say(graph, CONFIG | {"recursion_limit": limit}, *texts)
    return [finding.code for finding in diagnose(graph)]


@pytest.mark.parametrize(("times", "warned"), [(4, False), (5, True)])
def test_five_like_calls_in_a_turn_are_a_loop(times, warned):
    assert codes_after(agent([{}] * times), "Go") == ["tool-loop"] * warned


@pytest.mark.parametrize("limit", [11, 12])
def test_a_loop_to_the_recursion_limit_is_found_at_once_even_if_its_results_differ(limit):
    graph = agent([{}] * 9, count().__next__)
    assert codes_after(graph, "Go", limit=limit) == ["tool-loop"]
    assert "called 'look' 6 times" in diagnose(graph)[0].message


def test_a_loop_is_found_among_other_calls_and_with_its_arguments_in_any_order():
    same = [{"page": 1, "city": "Oslo"}, {"page": 2}, {"city": "Oslo", "page": 1}]
    assert codes_after(agent(same * 3), "Go") == ["tool-loop"]


def test_a_loop_that_a_limit_ended_is_still_a_loop():
    graph = agent([{}] * 9, count().__next__, ModelCallLimitMiddleware(run_limit=5))
    assert codes_after(graph, "Go") == ["tool-loop", "error-stored-as-reply"]
    graph = agent([{}] * 6, lambda: "No.", ToolCallLimitMiddleware(run_limit=3))
    assert codes_after(graph, "Go") == ["tool-loop"]


def test_a_loop_inside_an_agent_node_is_found_until_the_thread_moves_on():
    graph = line(InMemorySaver(), agent([{}] * 9, saver=False))
    assert codes_after(graph, "Go", limit=12) == ["failed-run", "tool-loop"]
    assert "invoke(None" not in str(diagnose(graph))
    assert codes_after(line(graph.checkpointer), "Never mind.") == []


def test_a_loop_that_an_agent_node_returned_is_reported_once():
    assert codes_after(line(InMemorySaver(), agent([{}] * 5, saver=False)), "Go") == ["tool-loop"]


def test_paging_is_no_loop():
    assert codes_after(agent([{"page": page} for page in range(6)]), "Go") == []


def test_polling_until_the_result_changes_is_no_loop():
    assert codes_after(agent([{}] * 6, iter([*["Running."] * 5, "Ready."]).__next__), "Go") == []


def test_one_call_in_each_turn_is_no_loop():
    assert codes_after(agent([{}, None] * 5), *"abcde") == []


def test_a_loop_in_an_earlier_turn_is_let_be():
    assert codes_after(agent([*[{}] * 5, None]), "Go", "Thanks.") == []


def test_asking_the_user_again_and_again_is_no_loop():
    graph = agent([{}] * 6, lambda: interrupt("And then?"))
    say(graph, CONFIG, "Go")
    for answer in "abcde":
        graph.invoke(Command(resume=answer), CONFIG)
    assert not diagnose(graph)


@pytest.mark.parametrize(("paging", "polling"), [(False, False), (True, False), (False, True)])
def test_anthropics_dicts_are_told_apart_by_their_input_and_results(paging, polling):
    chat = [{"role": "user", "content": "Go"}]
    for n in range(5):
        use = {"type": "tool_use", "id": str(n), "name": "look", "input": {"page": n * paging}}
        result = {"type": "tool_result", "tool_use_id": str(n), "content": str(n * polling)}
        chat += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    keep(saver := InMemorySaver(), CONFIG, [*chat, {"role": "assistant", "content": "Done."}])
    assert [f.code for f in diagnose(saver)] == ([] if paging or polling else ["tool-loop"])
