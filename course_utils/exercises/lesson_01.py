"""Exercises for lesson 01: state and reducers."""

from copy import deepcopy
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Overwrite

from course_utils.exercises.exercise import Exercise, require, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def merge_profile(current: dict[str, Any], update: dict[str, Any]) -> dict[str, Any]:
    merged = current | update
    return {key: value for key, value in merged.items() if value is not None}


def verify_merge_profile(answer: Any) -> None:
    profile = {"name": "Ingrid", "home": "Bergen"}
    cases: list[tuple[dict[str, Any], dict[str, Any], str]] = [
        ({"seat": "aisle"}, profile | {"seat": "aisle"}, tr("Keep the old keys, and add the new.")),
        ({"home": "Oslo"}, profile | {"home": "Oslo"}, tr("The update's value must win.")),
        ({"home": None}, {"name": "Ingrid"}, tr("None must remove the key.")),
        ({"seat": None}, profile, tr("None for a key that is not there must change nothing.")),
        ({"bags": 0}, profile | {"bags": 0}, tr("Only None removes a key, and 0 is a value.")),
        ({}, profile, tr("An empty update must change nothing.")),
    ]
    for update, expected, rule in cases:
        arguments = dict(profile), dict(update)
        merged = answer(*arguments)
        require(
            isinstance(merged, dict), tr("A reducer must return the new value, here a dictionary.")
        )
        require(
            arguments == (profile, update),
            tr("Your reducer changed an argument in place. Build a new dictionary."),
        )
        require(
            merged == expected,
            tr(
                "Merging {update} into {profile} gave {merged}. {rule}",
                update=update,
                profile=profile,
                merged=merged,
                rule=rule,
            ),
        )
        require(
            merged is not arguments[0],
            tr("Return a new dictionary, also for {update}.", update=update),
        )


def hide_cards(state: MessagesState) -> dict[str, Any]:
    edits = []
    for message in state["messages"]:
        words = message.text.split(" ")
        hidden = ["[card]" if len(word) == 16 and word.isdigit() else word for word in words]
        if hidden != words:
            # The copy keeps the id, so add_messages puts it in the original's place.
            edits.append(message.model_copy(update={"content": " ".join(hidden)}))
    return {"messages": edits}


def verify_hide_cards(answer: Any) -> None:
    def conversation(card: str, spare: str) -> list[Any]:
        return [
            HumanMessage(f"Use {card} or else {spare}", id="a"),
            AIMessage(f"I charged {card} for booking 20417", id="b"),
            HumanMessage("No misunderstanding there: ticket 220814700031942605 is mine.", id="c"),
            HumanMessage(f"{card} {spare} are both mine.\nBook:  two seats", id="d"),
        ]

    def hide(state: MessagesState) -> Any:
        messages = state["messages"]
        before = deepcopy(messages)
        update = answer(state)
        require(
            messages == before,
            tr(
                "Your node changed the state's messages in place, behind the reducer's back. "
                "Leave them as they are, and return copies."
            ),
        )
        return update

    graph: Any = StateGraph(MessagesState).add_node(hide).add_edge(START, "hide")
    given = conversation("4000111122223333", "5000444455556666")
    stored = graph.compile().invoke({"messages": given})["messages"]
    require(
        len(stored) <= len(given),
        tr(
            "The edits were appended, and the originals are still there. To replace a message, "
            "return one with the same id."
        ),
    )
    for message, wanted in zip(stored, conversation("[card]", "[card]"), strict=False):
        require(
            (message.id, message.type) == (wanted.id, wanted.type),
            tr("Each message must keep its place, its id and its role."),
        )
        require(
            message.text == wanted.text,
            tr(
                "The state holds {text!r}, where it should hold {wanted!r}. Hide the cards in "
                "every message, and nothing else: a card has exactly 16 digits.",
                text=message.text,
                wanted=wanted.text,
            ),
        )
    require(len(stored) == len(given), tr("A message was lost. Those with no card must stay too."))


def build_chat(model: BaseChatModel) -> Any:
    def assistant(state: MessagesState) -> dict[str, Any]:
        return {"messages": [model.invoke(state["messages"])]}

    def reset(state: MessagesState) -> dict[str, Any]:
        return {"messages": Overwrite([])}

    def route(state: MessagesState) -> str:
        return "reset" if state["messages"][-1].text == "/reset" else "assistant"

    builder = StateGraph(MessagesState).add_node(assistant).add_node(reset)
    builder.add_conditional_edges(START, route, ["assistant", "reset"])
    return builder.compile()


def verify_build_chat(answer: Any) -> None:
    graph = answer(FakeChatModel())
    require(hasattr(graph, "invoke"), tr("Return a compiled graph: builder.compile()."))
    earlier = [("user", "My name is Ingrid."), ("assistant", "Hello, Ingrid.")]

    for text in ("What is my name?", "What does /reset do?", "/reset my password"):
        with watch() as calls:
            state = graph.invoke({"messages": [*earlier, ("user", text)]}, thread(text))
        require(
            len(calls) == 1,
            tr("{text!r} is not exactly /reset, so call the model, once.", text=text),
        )
        require(len(calls[0].messages) == 3, tr("The model must see the whole conversation."))
        require(
            [message.type for message in state["messages"]] == ["human", "ai"] * 2,
            tr(
                "After an ordinary message, the state must hold the conversation and then the "
                "reply."
            ),
        )

    with watch() as calls:
        state = graph.invoke({"messages": [*earlier, ("user", "/reset")]}, thread("reset"))
    require(len(calls) == 0, tr("/reset reached the model. Route on the last message's text."))
    require(
        not state["messages"],
        tr(
            "After /reset the messages are still there. To a reducer, [] means 'add nothing': use "
            "Overwrite."
        ),
    )

    with watch() as calls:
        graph.invoke({"messages": [("user", "/reset"), *earlier, ("user", "Hi!")]}, thread("old"))
    require(
        len(calls) == 1,
        tr(
            "An old /reset, earlier in the conversation, kept the model from being called. Only "
            "the last message counts."
        ),
    )


EXERCISES = {
    "01.1": Exercise(
        verify_merge_profile,
        merge_profile,
        hints=(
            "Do it in two moves: merge the dictionaries, then drop what should be forgotten.",
            "current | update is a new dictionary in which the update wins. "
            "Keep those of its items whose value is not None.",
        ),
    ),
    "01.2": Exercise(
        verify_hide_cards,
        hide_cards,
        hints=(
            "What does add_messages do with a message whose id it already holds?",
            'Split message.text on " ". A card has len(word) == 16 and word.isdigit().',
            "Copy each message with its new text, which keeps the id and the role. "
            'Return {"messages": copies}.',
        ),
    ),
    "01.3": Exercise(
        verify_build_chat,
        build_chat,
        hints=(
            "Write one node that answers, one that clears, and a router to choose between them.",
            "A conditional edge may leave START: add_conditional_edges(START, route, [...]).",
            'The node that clears returns {"messages": Overwrite([])}.',
        ),
    ),
}
