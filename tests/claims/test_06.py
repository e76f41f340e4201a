from contextlib import suppress
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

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


def test_a_tuple_reaches_the_next_node_as_a_list_only_across_a_pause():
    class Trip(TypedDict):
        route: tuple

    def run(between):
        nodes = [
            ("plan", lambda state: {"route": ("Lisbon", "Kyoto")}),
            ("between", between),
            ("price", lambda state: {("Lisbon", "Kyoto"): None}[state["route"]]),
        ]
        builder = StateGraph(Trip).add_sequence(nodes).add_edge(START, "plan")
        graph = builder.compile(checkpointer=InMemorySaver())
        graph.invoke({}, THREAD)
        return graph

    assert not run(lambda state: None).get_state(THREAD).tasks
    paused = run(lambda state: interrupt("Go on?") and None)
    with pytest.raises(TypeError, match="unhashable"):
        paused.invoke(Command(resume=True), THREAD)


def test_running_on_is_too_late_once_input_has_followed_an_unanswered_call(lesson):
    agent = lesson.build_agent(FakeChatModel(script=[booking(), "Hello!"]))
    agent.invoke(said(), THREAD)
    for given in (said(), None):
        with pytest.raises(ValueError, match="no result"):
            agent.invoke(given, THREAD)


@pytest.mark.parametrize(("wrap", "emails"), [(lambda send: send, 3), (task, 2)])
def test_a_task_is_spared_the_resume_and_not_the_replay(lesson, wrap, emails):
    sent = []

    @wrap
    def send():
        sent.append("quote")

    def offer(state):
        if future := send():
            future.result()
        return {"approved": interrupt("Book it?")}

    graph = lesson.graph_of(offer)
    graph.invoke({"city": "Kyoto"}, THREAD)
    due = graph.get_state(THREAD).config
    graph.invoke(Command(resume=True), THREAD)
    graph.invoke(None, due)
    assert len(sent) == emails
