"""The state, history and explorer views, on threads made by real runs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel

from course_utils import explore, show_diff, show_history, show_state
from memory_kit.errors import CourseError

ADA = {"configurable": {"thread_id": "ada"}}


class State(MessagesState):
    extra: Any


class Profile(BaseModel):
    likes: set[str]


@dataclass
class Ticket:
    scan: bytes


def reply(state):
    return {"messages": [("ai", "Hello")]}


def builder(**nodes):
    graph = StateGraph(State)
    for name, node in (nodes or {"chat": reply}).items():
        graph.add_node(name, node).add_edge(START, name)
    return graph


def compiled(**nodes):
    serde = JsonPlusSerializer(allowed_msgpack_modules=[Profile, Ticket])
    return builder(**nodes).compile(InMemorySaver(serde=serde))


def forked():
    graph = compiled()
    graph.invoke({"messages": "Hi", "extra": 1}, ADA)
    first = graph.get_state(ADA).config
    graph.invoke({"messages": "Rome?"}, ADA)
    graph.update_state(first, {"extra": 2})
    return graph, first


def test_history_draws_the_abandoned_branch_beside_the_live_one():
    assert show_history(forked()[0], ADA).text.splitlines() == [
        "History of thread 'ada' · 7 checkpoints, oldest first · 1 fork",
        "● c1 · input arrived · step -1 · source input · next __start__",
        "● c2 · ran __start__ · step 0 · source loop · next chat",
        "│   + #1 human  Hi",
        "│   + extra     1",
        "● c3 · ran chat · step 1 · source loop · end of run",
        "│   + #2 ai  Hello",
        "├─○ c4 · input arrived · step 2 · source input · from c3 · next __start__"
        " · off the live branch",
        "│ ○ c5 · ran __start__ · step 3 · source loop · next chat",
        "│ │   + #3 human  Rome?",
        "│ ○ c6 · ran chat · step 4 · source loop · end of run",
        "│ │   + #4 ai  Hello",
        "● c7 · state updated · step 2 · source update · from c3 · end of run  [head]",
        "│   ~ extra  1 → 2",
    ]


def test_two_runs_of_one_conversation_look_the_same():
    def pictures():
        graph, _ = forked()
        views = [show_state(graph, ADA), show_history(graph, ADA)]
        return views, explore(graph).page.value, repr(explore(graph))

    assert pictures() == pictures()


def test_state_honours_a_checkpoint_id():
    graph, first = forked()
    assert "checkpoint c3 · step 1 · the head is c7" in show_state(graph, first).text
    assert "extra  1" in show_state(graph, first).text
    assert "extra  2" in show_state(graph, ADA).text


def test_snapshots_can_be_compared():
    graph, first = forked()
    diff = show_diff(graph.get_state(first), graph.get_state(ADA))
    assert diff.text == "Changes · 1 changed\n~ extra  1 → 2"


def test_state_shows_an_interrupt_and_the_node_that_has_finished():
    graph = compiled(ask=lambda state: interrupt("Book it?"), chat=reply)
    graph.invoke({"messages": "Hi"}, ADA)
    assert show_state(graph, ADA).text.splitlines()[-3:] == [
        "next · ask",
        "  interrupt  'Book it?'  [in ask]",
        "  finished   chat  [its writes are saved]",
    ]
    assert "'Book it?'" in repr(explore(graph.checkpointer))


def test_a_failed_node_is_shown_with_its_error():
    graph = compiled(divide=lambda state: 1 / 0)
    with suppress(ZeroDivisionError):
        graph.invoke({"messages": "Hi"}, ADA)
    for view in (show_state(graph, ADA), show_history(graph, ADA), explore(graph.checkpointer)):
        assert "ZeroDivisionError('division by zero')  [in divide]" in repr(view)


def test_a_thread_that_get_state_cannot_read_is_still_shown():
    graph = compiled(a=lambda state: {"extra": 1}, b=lambda state: {"extra": 2})
    with suppress(InvalidUpdateError):
        graph.invoke({"messages": "Hi"}, ADA)
    text = show_state(graph, ADA).text
    assert "#1 human  Hi" in text
    assert "InvalidUpdateError: At key 'extra'" in text


def test_models_dataclasses_sets_and_bytes_are_spelled_out():
    graph = compiled(chat=lambda state: None)
    graph.invoke({"extra": [Profile(likes={"tea", "jazz"}), Ticket(b"\xff")]}, ADA)
    assert "[Profile(likes={'jazz', 'tea'}), Ticket(scan=b'\\xff')]" in show_state(graph, ADA).text


def test_messages_under_any_key_are_a_transcript():
    graph = compiled()
    graph.invoke({"extra": [HumanMessage("aside")]}, ADA)
    assert "extra · 1 message · ≈6 tokens\n  #1 human  aside" in show_state(graph, ADA).text


@pytest.mark.parametrize("show", [show_state, show_history])
class TestBadInput:
    def test_an_unknown_thread_is_no_error(self, show):
        assert "'ada' · no checkpoints" in show(compiled(), ADA).text

    @pytest.mark.parametrize("graph", [builder(), builder().compile()])
    def test_no_checkpointer_gets_the_remedy(self, show, graph):
        with pytest.raises(CourseError, match=r"no checkpointer.*InMemorySaver"):
            show(graph, ADA)

    @pytest.mark.parametrize("config", [None, "ada", {"thread_id": "ada"}, {"configurable": {}}])
    def test_no_thread_id_gets_the_remedy(self, show, config):
        with pytest.raises(CourseError, match="no thread_id: pass"):
            show(compiled(), config)


def test_an_unknown_checkpoint_id_gets_the_remedy():
    with pytest.raises(CourseError, match="get_state_history"):
        show_state(forked()[0], {"configurable": {"thread_id": "ada", "checkpoint_id": "c2"}})


def test_the_slider_and_the_menu_change_the_page():
    graph, _ = forked()
    graph.invoke({"messages": "I am Bob"}, {"configurable": {"thread_id": "bob"}})
    explorer = explore(graph)
    assert "I am Bob" in explorer.page.value
    explorer.threads.value = "ada"
    assert (explorer.slider.value, "Rome?" in explorer.page.value) == (7, False)
    explorer.slider.value = 5
    assert "Rome?" in explorer.page.value
    assert "off the live branch" in explorer.page.value
    explorer.threads.value = "bob"
    assert (explorer.slider.max, explorer.slider.value) == (3, 3)


def test_the_explorer_has_a_still_form_for_saved_notebooks():
    bundle = explore(forked()[0])._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert "Hello" in bundle["text/html"]
    assert bundle["text/plain"].startswith("Explorer · c7 of 7 checkpoints")


def test_an_empty_saver_says_so():
    assert "no threads yet" in repr(explore(InMemorySaver()))
