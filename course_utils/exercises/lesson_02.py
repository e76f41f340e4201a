"""Exercises for lesson 02: threads."""

from collections.abc import Callable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.exercises.exercise import (
    Exercise,
    chat_graph,
    require,
    require_equal,
    say,
    thread,
)
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def make_chat(model: BaseChatModel) -> Callable[[str, str], str]:
    def assistant(state: MessagesState) -> dict[str, Any]:
        return {"messages": [model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    # Compiled once, so that every call to chat() uses the same checkpointer.
    graph: Any = builder.compile(checkpointer=InMemorySaver())

    def chat(conversation_id: str, text: str) -> str:
        config = {"configurable": {"thread_id": conversation_id}}
        state = graph.invoke({"messages": [{"role": "user", "content": text}]}, config)
        return str(state["messages"][-1].text)

    return chat


def verify_make_chat(answer: Any) -> None:
    chat = answer(FakeChatModel(script=[f"Reply {number}." for number in range(1, 20)]))
    require(callable(chat), tr("make_chat must return the function chat(conversation_id, text)."))
    with watch() as calls:
        chat("a", "My name is Ingrid.")
        chat("b", "My name is Kofi.")
        chat("a", "I live in Bergen.")
        reply = chat("a", "What is my name?")
    require(
        len(calls) == 4,
        tr("Four turns should call the model 4 times, not {number}.", number=len(calls)),
    )
    seen = " ".join(message.text for message in calls[2].messages)
    require(
        "Kofi" not in seen,
        tr(
            "Ingrid's conversation was shown Kofi's message. Give each conversation its own "
            "thread_id."
        ),
    )
    require(
        "Ingrid" in seen,
        tr(
            "On Ingrid's second turn the model did not see her first. Both turns must use the "
            "same checkpointer and the same thread_id."
        ),
    )
    require_equal(
        [message.text for message in calls[-1].messages if message.type != "system"],
        ["My name is Ingrid.", "Reply 1.", "I live in Bergen.", "Reply 3.", "What is my name?"],
        tr("On Ingrid's third turn the model should see her whole conversation, once."),
    )
    require_equal(
        reply,
        "Reply 4.",
        tr("The model saw the right messages, but chat must return the text of the last one."),
    )


def handle(graph: Any, history: list[dict[str, str]], config: RunnableConfig) -> str:
    # The thread already holds everything up to the assistant's last reply.
    replies = [index for index, message in enumerate(history) if message["role"] == "assistant"]
    new = history[replies[-1] + 1 :] if replies else history
    state = graph.invoke({"messages": new}, config)
    return str(state["messages"][-1].text)


def verify_handle(answer: Any) -> None:
    graph, config = chat_graph(FakeChatModel()), thread("app")
    history: list[dict[str, str]] = []
    for texts in (
        ["Hello?", "I'm Ingrid."],
        ["Thanks!"],
        ["I live in Bergen.", "I love jazz."],
        ["Thanks!"],
        ["Hello?", "Hello?", "Are you there?"],
    ):
        history += [{"role": "user", "content": text} for text in texts]
        reply = answer(graph, list(history), config)
        stored = [message.text for message in graph.get_state(config).values.get("messages", [])]
        counts = tr(
            "The app's {sent} messages and the reply became {stored} messages.",
            sent=len(history),
            stored=len(stored),
        )
        require(
            len(stored) <= len(history) + 1,
            tr("{counts} Some are stored twice: send the graph only what is new.", counts=counts),
        )
        require(
            len(stored) == len(history) + 1,
            tr(
                "{counts} Something was lost: this turn the user sent {texts}.",
                counts=counts,
                texts=texts,
            ),
        )
        require_equal(
            stored[:-1],
            [message["content"] for message in history],
            tr("Before the reply, the thread should hold the app's messages, in their order."),
        )
        require(
            reply == stored[-1], tr("The thread is right, but handle must return the reply's text.")
        )
        history.append({"role": "assistant", "content": reply})


def build_assistant(model: BaseChatModel, get_instructions: Callable[[], str]) -> Any:
    def assistant(state: MessagesState) -> dict[str, Any]:
        # The model sees the instructions. The thread gets only what the node returns.
        prompt = [SystemMessage(get_instructions()), *state["messages"]]
        return {"messages": [model.invoke(prompt)]}

    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    return builder.compile(checkpointer=InMemorySaver())


def verify_build_assistant(answer: Any) -> None:
    instructions = ["Be brief."]
    graph, config = answer(FakeChatModel(), lambda: instructions[-1]), thread("desk")
    require(
        getattr(graph, "checkpointer", None), tr("Return a graph compiled with a checkpointer.")
    )
    say(graph, "My name is Ingrid.", config)
    say(graph, "I live in Bergen.", config)
    instructions.append("Be cheerful.")
    with watch() as calls:
        say(graph, "What is my name?", config)

    require(
        all(message.type != "system" for message in graph.get_state(config).values["messages"]),
        tr("The thread stores a system message. Show it to the model, but return only the reply."),
    )
    first, *rest = calls[-1].messages
    require(first.type == "system", tr("The model's first message must be the system prompt."))
    require(
        first.text == instructions[-1],
        tr(
            "The instructions changed, but the model saw the old ones. Call get_instructions() on "
            "every turn."
        ),
    )
    require(
        [message.type for message in rest] == ["human", "ai", "human", "ai", "human"],
        tr("After the instructions, the model must see the whole conversation, once."),
    )


EXERCISES = {
    "02.1": Exercise(
        verify_make_chat,
        make_chat,
        hints=(
            "Build the lesson's graph inside make_chat, around the model that you are given. "
            "Then define chat there too, and return it.",
            "Compile once, outside chat. A new InMemorySaver on each turn is an empty one.",
            'Inside chat, the config is {"configurable": {"thread_id": conversation_id}}.',
        ),
    ),
    "02.2": Exercise(
        verify_handle,
        handle,
        hints=(
            "Which part of the app's list does the thread already hold?",
            "It holds everything up to the last assistant message. Send what comes after that, "
            "or the whole list if the assistant has not spoken yet.",
        ),
    ),
    "02.3": Exercise(
        verify_build_assistant,
        build_assistant,
        hints=(
            "The list that you pass to model.invoke need not be the state's list.",
            'Inside the node, build [SystemMessage(get_instructions()), *state["messages"]]. '
            "Pass that to the model, and return only its reply.",
        ),
    ),
}
