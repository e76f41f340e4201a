import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from course_utils import FakeChatModel, chat_box, explore
from memory_kit.errors import CourseError

CONFIG = {"configurable": {"thread_id": "t"}}


def note(state, runtime):
    runtime.store.put((runtime.context or "nobody",), "last", {"said": state["messages"][-1].text})
    return {"messages": [AIMessage("Noted.")]}


def graph_of(*nodes, **options):
    builder = StateGraph(MessagesState)
    for node in nodes:
        builder.add_node(node).add_edge(START, node.__name__)
    return builder.compile(checkpointer=InMemorySaver(), store=InMemoryStore(), **options)


def agent_with(tool, *middleware):
    calls = [{"name": tool.__name__, "args": {"city": "Kyoto"}, "id": "one"}]
    model = FakeChatModel(script=[AIMessage("", tool_calls=calls), "Done."])
    return create_agent(model, [tool], middleware=middleware, checkpointer=InMemorySaver())


def send(box, text):
    box.text.value = text
    box.buttons["Send"].click()


def stored(graph):
    return graph.get_state(CONFIG).values.get("messages", [])


def offered(box):
    return {button.description for button in box.children[0].children[1:]}


def test_a_message_reaches_the_thread_the_history_and_the_store_as_text():
    box = chat_box(graph_of(note), CONFIG, context="maya")
    send(box, "<img src=x>")
    assert box.text.value == ""
    assert "<img" not in box.page.value
    for part in ("#2 ai", "ran note", "('maya',)", "{'said': '<img src=x>'}"):
        assert part in repr(box)


def test_enter_sends_and_typing_alone_does_not():
    box = chat_box(graph := graph_of(note), CONFIG)
    box.text.value = "我住在上海"
    assert not stored(graph)
    box.text._handle_custom_msg({"event": "submit"}, [])
    send(box, "  ")
    assert [message.text for message in stored(graph)] == ["我住在上海", "Noted."]


@pytest.mark.parametrize(
    ("then", "thread"), [("Hello", ["Hello", "Hi."]), ("Bye", ["Hello", "Bye", "Hi."])]
)
def test_after_a_kernel_interrupt_the_text_is_back_and_any_message_goes_on(then, thread):
    stops = [KeyboardInterrupt()]

    def slow(state):
        if stops:
            raise stops.pop()
        return {"messages": [AIMessage("Hi.")]}

    send(box := chat_box(graph := graph_of(slow), CONFIG), "Hello")
    assert "Interrupted." in box.status.value
    assert box.text.value == "Hello"
    send(box, then)
    assert [message.text for message in stored(graph)] == thread


def test_a_new_thread_is_an_unused_one_and_the_store_outlasts_the_old():
    graph = graph_of(note)
    send(chat_box(graph, {"configurable": {"thread_id": "t-2"}}), "Taken")
    box = chat_box(graph, CONFIG)
    send(box, "Hello")
    box.buttons["New thread"].click()
    assert "Thread 't-3' · no checkpoints" in repr(box)
    assert "{'said': 'Hello'}" in repr(box)
    assert CONFIG["configurable"] == {"thread_id": "t"}


def test_an_error_takes_one_line_keeps_the_text_and_a_retry_stores_it_once():
    failures = [TimeoutError("No answer.\nA page of advice")]

    def flaky(state):
        if failures:
            raise failures.pop()
        return {"messages": [AIMessage("Hi.")]}

    box = chat_box(graph := graph_of(flaky), CONFIG)
    send(box, "Hello")
    assert "No answer." in box.status.value
    assert "advice" not in box.status.value
    assert box.text.value == "Hello"
    box.buttons["Send"].click()
    assert [message.text for message in stored(graph)] == ["Hello", "Hi."]
    assert box.status.value == ""


def test_a_new_message_after_a_failed_tool_leaves_no_call_unanswered():
    def book(city: str):
        """Book a trip."""
        raise OSError("The desk is shut.")

    box = chat_box(agent := agent_with(book), CONFIG)
    send(box, "Book it")
    assert "The desk is shut." in box.status.value
    send(box, "Never mind")
    assert [message.type for message in stored(agent)] == ["human", "ai", "tool", "human", "ai"]


def test_typed_text_answers_each_interrupt_in_turn():
    def seat(state):
        return {"messages": [AIMessage(interrupt("Seat?") + interrupt("Row?"))]}

    def meal(state):
        return {"messages": [AIMessage(interrupt("Meal?"))]}

    box = chat_box(graph := graph_of(seat, meal), CONFIG)
    send(box, "Book it")
    answers = {"Seat?": "A", "Row?": "7", "Meal?": "fish"}
    for _ in range(3):
        (asked,) = [words for words in answers if words in box.status.value]
        send(box, answers.pop(asked))
    assert sorted(message.text for message in stored(graph)) == ["A7", "Book it", "fish"]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(("button", "result"), [("Approve", "Booked"), ("Decline", "Too dear")])
def test_a_review_is_settled_by_its_buttons_and_never_by_plain_input(mode, button, result):
    def book(city: str):
        """Book a trip."""
        return "Booked"

    agent = agent_with(book, HumanInTheLoopMiddleware({"book": True}, interrupt_mode=mode))
    box = chat_box(agent, CONFIG)
    send(box, "Book it")
    assert "Kyoto" in box.status.value
    assert {"Approve", "Decline"} <= offered(box)
    send(box, "Too dear")
    assert len(stored(agent)) == 2
    assert "press Approve or Decline" in box.status.value
    box.buttons[button].click()
    assert result in stored(agent)[2].text
    assert offered(box) == {"Send", "New thread"}


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_a_decision_that_is_not_allowed_is_not_offered(mode):
    def book(city: str):
        """Book a trip."""

    rules = {"book": {"allowed_decisions": ["approve"]}}
    box = chat_box(agent_with(book, HumanInTheLoopMiddleware(rules, interrupt_mode=mode)), CONFIG)
    send(box, "Book it")
    assert offered(box) == {"Send", "Approve", "New thread"}


def test_a_message_typed_while_a_tool_asks_is_its_answer_and_leaves_no_call_unanswered():
    def book(city: str):
        """Book a trip."""
        return f"They said: {interrupt('Book it?')}"

    send(box := chat_box(agent := agent_with(book), CONFIG), "Book it")
    send(box, "What is the weather?")
    assert [message.type for message in stored(agent)] == ["human", "ai", "tool", "ai"]


def test_a_double_click_approves_only_the_call_that_was_shown():
    booked = []

    def book(city: str):
        """Book a trip."""
        booked.append(city)

    calls = [{"name": "book", "args": {"city": city}, "id": city} for city in ("Kyoto", "Leeds")]
    model = FakeChatModel(script=[AIMessage("", tool_calls=[call]) for call in calls])
    review = HumanInTheLoopMiddleware({"book": True})
    agent = create_agent(model, [book], middleware=[review], checkpointer=InMemorySaver())
    send(box := chat_box(agent, CONFIG), "Book both")
    approve = box.buttons["Approve"]
    approve.click()
    approve.click()
    assert booked == ["Kyoto"]
    assert "Leeds" in box.status.value


def test_a_breakpoint_is_passed_with_continue():
    box = chat_box(graph := graph_of(note, interrupt_before=["note"]), CONFIG)
    send(box, "One")
    send(box, "Two")
    assert "Continue" in offered(box)
    box.buttons["Continue"].click()
    assert [message.text for message in stored(graph)] == ["One", "Noted."]


def test_the_still_form_is_the_same_on_every_run():
    def still():
        send(box := chat_box(graph_of(note), CONFIG), "Hello")
        bundle = box._repr_mimebundle_()
        return bundle["text/html"], bundle["text/plain"]

    assert still() == still()
    assert all("Hello" in form for form in still())


@pytest.mark.parametrize(
    ("graph", "config", "says"),
    [
        (StateGraph(MessagesState), CONFIG, "no checkpointer"),
        (InMemorySaver(), CONFIG, "compiled graph"),
        (graph_of(note), {}, "thread_id"),
    ],
)
def test_bad_input_names_the_remedy(graph, config, says):
    with pytest.raises(CourseError, match=says):
        chat_box(graph, config)


def test_the_explorer_shows_the_graphs_store_as_it_is_when_the_tab_opens():
    explorer = explore(graph := graph_of(note))
    send(chat_box(graph, CONFIG), "Hello")
    explorer.tabs.selected_index = 1
    assert "Hello" in explorer.store_page.value
    assert "Hello" in explorer._repr_mimebundle_()["text/html"]
    assert "Store · empty" in repr(explore(graph, InMemoryStore()))
    assert not hasattr(explore(graph.checkpointer), "tabs")
    with pytest.raises(CourseError, match="not a store"):
        explore(graph, {})


def test_a_failure_after_an_answer_can_be_retried():
    failures = [OSError("The desk is shut.")]

    def book(state):
        seat = interrupt("Seat?")
        if failures:
            raise failures.pop()
        return {"messages": [AIMessage(seat)]}

    send(box := chat_box(graph := graph_of(book), CONFIG), "Book it")
    send(box, "14A")
    assert "The desk is shut." in box.status.value
    box.buttons["Send"].click()
    assert [message.text for message in stored(graph)] == ["Book it", "14A"]
