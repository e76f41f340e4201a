from contextlib import suppress

import pytest
from langgraph.types import Command

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, definitions, request, said


@pytest.fixture
def lesson():
    return definitions("06", "bookings")


def booking(id="call"):
    return request("book_hotel", id, city="Kyoto", nights=3)


@pytest.mark.parametrize("answer", [None, {}])
def test_none_and_an_empty_dictionary_are_no_answer(lesson, answer):
    graph = lesson.graph_of(lesson.confirm)
    graph.invoke({"city": "Kyoto"}, THREAD)
    with suppress(UnboundLocalError):  # LangGraph's, for None
        graph.invoke(Command(resume=answer), THREAD)
    assert graph.get_state(THREAD).interrupts


@pytest.mark.parametrize(
    "decision", [True, "yes", {"action": "edit"}, {"action": "edit", "calls": []}]
)
def test_anything_but_a_clear_approval_or_edit_is_a_no(lesson, decision):
    agent = lesson.build_agent(FakeChatModel(script=[booking(), "Not booked."]))
    agent.invoke(said(), THREAD)
    assert agent.invoke(Command(resume=decision), THREAD)["messages"][2].status == "error"
    assert lesson.bookings == []


def test_send_declines_a_second_call_too(lesson):
    agent = lesson.build_agent(FakeChatModel(script=[booking("a"), booking("b"), "No?", "Fine."]))
    agent.invoke(said(), THREAD)
    assert lesson.send(agent, "Stop.", THREAD)["messages"][-2].text == "Stop."


def test_send_gives_up_on_a_model_that_never_stops_asking(lesson):
    agent = lesson.build_agent(FakeChatModel(script=[booking(str(i)) for i in range(30)]))
    agent.invoke(said(), THREAD)
    with pytest.raises(RuntimeError, match="keeps asking"):
        lesson.send(agent, "Stop.", THREAD)
    assert agent.get_state(THREAD).interrupts
