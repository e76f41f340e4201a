"""Exercises for lesson 04: updating state."""

import operator
from typing import Annotated, Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Overwrite

from course_utils.exercises.exercise import Exercise, chat_graph, require, say, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


class Route(MessagesState):
    stops: Annotated[list[str], operator.add]


def questions(graph: Any, config: RunnableConfig) -> list[str]:
    """What the user has said on the live branch."""
    messages = graph.get_state(config).values.get("messages", [])
    return [message.text for message in messages if message.type == "human"]


def require_finished(graph: Any, config: RunnableConfig) -> None:
    due = graph.get_state(config).next
    require(
        not due, tr('The thread is left with {due} due to run. Write as_node="assistant".', due=due)
    )


def move_to_front(graph: Any, config: RunnableConfig, city: str) -> None:
    others = [stop for stop in graph.get_state(config).values["stops"] if stop != city]
    stops = [city, *others]
    graph.update_state(config, {"stops": Overwrite(stops)}, as_node="assistant")


def verify_move_to_front(answer: Any) -> None:
    model, config = FakeChatModel(), thread("route")
    builder = StateGraph(Route)
    builder.add_node("assistant", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph: Any = builder.add_edge(START, "assistant").compile(checkpointer=InMemorySaver())
    graph.invoke({"messages": "Hello!", "stops": ["Oslo", "Bergen", "Oslo"]}, config)

    for city, expected in (
        ("Turku", ["Turku", "Oslo", "Bergen", "Oslo"]),
        ("Bergen", ["Bergen", "Turku", "Oslo", "Oslo"]),
    ):
        before = list(graph.get_state(config).values["stops"])
        with watch() as calls:
            answer(graph, config, city)
        stops = graph.get_state(config).values["stops"]
        facts = tr(
            "Putting {city} first in {before} should give {expected}, not {stops}.",
            city=city,
            before=before,
            expected=expected,
            stops=stops,
        )
        require(len(calls) == 0, tr("The model was called. Use update_state, which runs no node."))
        require(stops != before, tr("{facts} The stops did not change.", facts=facts))
        require(
            stops[: len(before)] != before,
            tr("{facts} The reducer appended your update to the old list.", facts=facts),
        )
        require(
            stops.count(city) <= 1, tr("{facts} Take the city out of its old place.", facts=facts)
        )
        require(stops == expected, facts)
        require_finished(graph, config)


def edit_question(graph: Any, config: RunnableConfig, message_id: str, text: str) -> str:
    asked = next(
        snapshot
        for snapshot in graph.get_state_history(config)
        if snapshot.next == ("assistant",) and snapshot.values["messages"][-1].id == message_id
    )
    edited = HumanMessage(text, id=message_id)
    fork = graph.update_state(asked.config, {"messages": [edited]}, as_node=START)
    state = graph.invoke(None, fork)
    return str(state["messages"][-1].text)


def verify_edit_question(answer: Any) -> None:
    graph, config = chat_graph(FakeChatModel()), thread("edit")
    for text in ("I'm Ingrid.", "Thanks!", "I live in Bergen.", "Thanks!", "I love jazz."):
        say(graph, text, config)

    for turn, text in ((3, "Where do I live?"), (1, "What is my name?"), (0, "I'm Kofi.")):
        before, said = graph.get_state(config).values["messages"], questions(graph, config)
        with watch() as calls:
            reply = answer(graph, config, before[2 * turn].id, text)
        after, found = graph.get_state(config).values["messages"], questions(graph, config)
        expected = [*said[:turn], text]
        facts = tr(
            "The user's messages should now be {expected}, and they are {found}.",
            expected=expected,
            found=found,
        )
        require(text in found, tr("{facts} The new text is not on the live branch.", facts=facts))
        require(
            found != [*said[: turn + 1], text],
            tr(
                "{facts} The edit was appended: give it the id of the message that it replaces.",
                facts=facts,
            ),
        )
        require(
            found == expected and after[: 2 * turn] == before[: 2 * turn],
            tr(
                "{facts} Fork from the checkpoint where the message with that id was the last.",
                facts=facts,
            ),
        )
        require(
            len(calls) == 1 and [message.type for message in after[2 * turn :]] == ["human", "ai"],
            tr(
                "The edited question needs one new reply. Run on from the fork with invoke(None, "
                "...)."
            ),
        )
        require(
            reply == after[-1].text, tr("The thread is right, but return the new reply's text.")
        )


def undo(graph: Any, config: RunnableConfig) -> None:
    # Parent links stay on the live branch. The history also lists turns that were undone.
    snapshot = graph.get_state(config)
    while snapshot.metadata["source"] != "input":
        snapshot = graph.get_state(snapshot.parent_config)
    graph.update_state(snapshot.parent_config, None, as_node="assistant")


def verify_undo(answer: Any) -> None:
    graph, config = chat_graph(FakeChatModel()), thread("undo")
    states = []

    def take_turn(text: str) -> None:
        say(graph, text, config)
        states.append(graph.get_state(config).values["messages"])

    def press_undo(advice: str) -> None:
        states.pop()
        with watch() as calls:
            answer(graph, config)
        require(
            len(calls) == 0, tr("The model was called. Fork with update_state, and run nothing.")
        )
        found = graph.get_state(config).values.get("messages", [])
        require(
            found == states[-1],
            tr(
                "The thread should be back at its first {expected} messages, and it holds "
                "{found}, with the user saying {said}. {advice}",
                expected=len(states[-1]),
                found=len(found),
                said=questions(graph, config),
                advice=advice,
            ),
        )
        require_finished(graph, config)

    for text in ("I'm Ingrid.", "I live in Bergen.", "I love jazz.", "Thanks!"):
        take_turn(text)
    first_head, first_states = graph.get_state(config).config, list(states)
    press_undo(tr("Fork from the checkpoint that came just before the turn's input."))
    branches = tr(
        "One undo worked, but it saved a checkpoint of its own, and the history still lists"
        ' the undone turn. Follow parent_config back to a checkpoint whose source is "input".'
    )
    press_undo(branches)
    take_turn("I love opera.")
    press_undo(branches)
    press_undo(branches)
    graph.update_state(first_head, None, as_node="assistant")
    states[:] = first_states
    press_undo(
        tr(
            "The user had gone back to an older branch, so the newest checkpoints in the history"
            " are not on the live one. Follow parent_config."
        )
    )


EXERCISES = {
    "04.1": Exercise(
        verify_move_to_front,
        move_to_front,
        hints=(
            "Read the stops with get_state, and build the list that you want in plain Python.",
            "update_state sends values through the reducer, and this reducer appends. "
            'Write {"stops": Overwrite(stops)} to get past it.',
        ),
    ),
    "04.2": Exercise(
        verify_edit_question,
        edit_question,
        hints=(
            "An edit at the head would keep the later turns. Which checkpoint does not hold them?",
            'Search the history for a snapshot whose next is ("assistant",), and whose last '
            "message has the id.",
            "Call update_state on that snapshot's config with HumanMessage(text, id=message_id). "
            "Then call invoke with None and the config that it returned.",
        ),
    ),
    "04.3": Exercise(
        verify_undo,
        undo,
        hints=(
            'A turn starts at a checkpoint whose source is "input". You want that one\'s parent.',
            "Start at the head and follow parent_config, since the history mixes all branches.",
            'update_state(parent_config, None, as_node="assistant") makes those values the head.',
        ),
    ),
}
