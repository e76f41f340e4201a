import threading
from uuid import uuid4

import pytest
from langchain_core.messages import AIMessage, trim_messages
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, definitions, request, said


@pytest.fixture(scope="module")
def lesson():
    return definitions("12", "BOOKINGS")


def scripted(*calls):
    return FakeChatModel(script=[*calls, "Done."])


def test_the_model_cannot_supply_the_runtime(lesson):
    call = request("get_bookings", runtime={"context": {"user_id": "maya"}}, user_id="maya")
    messages = lesson.say(lesson.agent(scripted(call), [lesson.get_bookings]), "Go on.", "tom")
    assert messages[2].text == lesson.BOOKINGS["tom"]


def test_a_bare_tool_runtime_warns_when_there_is_a_context(lesson):
    @tool
    def bare(runtime: ToolRuntime) -> str:
        """Do nothing."""
        return "Nothing."

    with pytest.warns(UserWarning, match="Pydantic"):
        lesson.say(lesson.agent(scripted(request("bare")), [bare]), "Go on.", "tom")


def test_strings_in_configurable_are_copied_into_the_metadata(lesson):
    graph = lesson.agent(scripted(), [lesson.get_bookings])
    graph.invoke(said(), {"configurable": {"thread_id": "maya-1", "key": "secret"}})
    assert all(saved.metadata["key"] == "secret" for saved in graph.checkpointer.list(THREAD))


def test_a_resume_takes_any_context(lesson):
    store = InMemoryStore()
    store.put(("users", "tom"), "profile", {"home": "Leeds"})
    graph = lesson.agent(scripted(request("delete_profile")), [lesson.delete_profile], store)
    lesson.say(graph, "Delete my profile.", "maya", "maya-1")
    graph.invoke(Command(resume="yes"), THREAD, context=lesson.Context("tom"))
    assert store.search(("users",)) == []


def test_two_saves_in_one_message_can_overwrite_each_other(lesson):
    both_have_read = threading.Barrier(2, timeout=30)

    class SlowStore(InMemoryStore):
        def put(self, *args):
            both_have_read.wait()
            super().put(*args)

    calls = [
        *request("save_profile", "1", home="Lisbon").tool_calls,
        *request("save_profile", "2", allergies=["peanuts"]).tool_calls,
    ]
    model = scripted(AIMessage("", tool_calls=calls))
    graph = lesson.agent(model, [lesson.save_profile], SlowStore())
    lesson.say(graph, "I live in Lisbon and I'm allergic to peanuts.", "maya")
    assert len(graph.store.get(("users", "maya"), "profile").value) == 1


def test_a_fork_does_not_take_back_what_a_tool_stored(lesson):
    graph = lesson.agent(
        FakeChatModel(), [lesson.save_profile, lesson.get_profile], InMemoryStore()
    )
    lesson.say(graph, "Hello.", "maya", "maya-1")
    before = graph.get_state(THREAD).config
    lesson.say(graph, "I live in Porto.", "maya", "maya-1")
    fork = graph.invoke(said("Thanks!"), before, context=lesson.Context("maya"))
    assert "Porto" not in str(fork["messages"])
    assert "Porto" in lesson.say(graph, "Where do I live?", "maya")[-1].text


def test_a_random_key_before_an_interrupt_is_stored_twice(lesson):
    @tool
    def book(runtime: ToolRuntime[lesson.Context]) -> str:
        """Book."""
        runtime.store.put(("requests",), str(uuid4()), {"city": "Kyoto"})
        return interrupt("Book it?")

    graph = lesson.agent(scripted(request("book")), [book], InMemoryStore())
    lesson.say(graph, "Go on.", "maya", "maya-1")
    graph.invoke(Command(resume="yes"), THREAD, context=lesson.Context("maya"))
    assert len(graph.store.search(("requests",))) == 2


def test_a_fetched_profile_slides_out_of_the_window(lesson):
    graph = lesson.agent(FakeChatModel(), [lesson.get_profile], InMemoryStore())
    graph.store.put(("users", "maya"), "profile", {"allergies": ["peanuts"]})
    for text in ["What am I allergic to?", *["Thanks!"] * 3]:
        messages = lesson.say(graph, text, "maya", "maya-1")
    window = trim_messages(messages, max_tokens=6, token_counter=len, start_on="human")
    assert "peanuts" in str(messages)
    assert window and "peanuts" not in str(window)
