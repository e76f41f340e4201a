"""Exercises for lesson 03: checkpoints."""

import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, thread
from memory_kit.translation import tr


class Booking(TypedDict, total=False):
    city: str
    bags: int
    seat: str | None


@dataclass
class Seat:
    coach: str
    number: int


def booking_graph(saver: InMemorySaver, length: int) -> Any:
    """A chain of nodes that change nothing, and fail on a negative number of bags."""

    def inspect(state: Booking) -> None:
        if state.get("bags", 0) < 0:
            raise ValueError("The number of bags is negative.")

    builder = StateGraph(Booking).add_sequence([(f"desk_{n}", inspect) for n in range(length)])
    return builder.add_edge(START, "desk_0").compile(checkpointer=saver)


def changes(graph: Any, config: RunnableConfig, key: str) -> list[tuple[int, Any]]:
    found: list[tuple[int, Any]] = []
    for snapshot in reversed(list(graph.get_state_history(config))):
        if key in snapshot.values:
            value = snapshot.values[key]
            if not found or value != found[-1][1]:
                found.append((snapshot.metadata["step"], value))
    return found


def verify_changes(answer: Any) -> None:
    graph, config = booking_graph(InMemorySaver(), 1), thread("booking")
    for update in (
        {"city": "Bergen"},
        {"city": "Accra", "bags": 2},
        {"city": "Accra", "bags": 0, "seat": "12C"},
        {"city": "Bergen", "seat": None},
    ):
        graph.invoke(update, config)

    cases: dict[str, list[tuple[int, Any]]] = {
        "city": [(0, "Bergen"), (3, "Accra"), (9, "Bergen")],
        "bags": [(3, 2), (6, 0)],
        "seat": [(6, "12C"), (9, None)],
        "hotel": [],
    }
    for key, expected in cases.items():
        result = answer(graph, config, key)
        require(
            isinstance(result, list)
            and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in result),
            tr("changes must return a list of (step, value) pairs."),
        )
        found = [tuple(pair) for pair in result]
        steps = [step for step, _value in found]
        facts = tr(
            "For {key!r} the answer is {expected}, and you returned {found}.",
            key=key,
            expected=expected,
            found=found,
        )
        require(
            steps == sorted(steps),
            tr("History comes newest first, so reverse it. {facts}", facts=facts),
        )
        require(
            len(found) <= len(expected),
            tr(
                "Leave out checkpoints where the key is absent or did not change. {facts}",
                facts=facts,
            ),
        )
        require(
            len(found) == len(expected),
            tr(
                "A pair is missing. The first value counts, and so does a later one, even if it "
                "is 0 or None, or was seen earlier. {facts}",
                facts=facts,
            ),
        )
        require(
            found == expected,
            tr(
                'Use metadata["step"] of the first checkpoint that holds each new value. {facts}',
                facts=facts,
            ),
        )


def count_turns(saver: Any) -> dict[str, int]:
    # However many supersteps a turn takes, its input arrives once.
    starts = saver.list(None, filter={"source": "input"})
    return dict(Counter(record.config["configurable"]["thread_id"] for record in starts))


def verify_count_turns(answer: Any) -> None:
    saver = InMemorySaver()
    short, long = booking_graph(saver, 1), booking_graph(saver, 4)
    for bags in (1, 2, 3):
        short.invoke({"bags": bags}, thread("ingrid"))
    for bags in (1, 2):
        long.invoke({"bags": bags}, thread("kofi"))
    short.invoke({"bags": 1}, thread("noor"))
    with suppress(ValueError):
        short.invoke({"bags": -1}, thread("noor"))
    short.invoke({"bags": 1}, thread("tariq"))
    short.update_state(thread("tariq"), {"bags": 2})

    found = answer(saver)
    require(isinstance(found, dict), tr("count_turns must return a dictionary."))
    require_equal(
        dict(sorted(found.items(), key=str)),
        {"ingrid": 3, "kofi": 2, "noor": 2, "tariq": 1},
        tr(
            "The turns on each thread. Kofi's graph has four nodes and the others have one, "
            "Noor's second turn failed, and Tariq's state was edited after his turn."
        ),
    )


def survives(value: Any, classes: list[type]) -> bool:
    serializer = JsonPlusSerializer(allowed_msgpack_modules=classes)
    try:
        loaded = serializer.loads_typed(serializer.dumps_typed(value))
    except TypeError:
        return False
    # Both tests are needed: a Counter equals the dict that it becomes.
    return type(loaded) is type(value) and bool(loaded == value)


def verify_survives(answer: Any) -> None:
    seat = Seat("C", 12)
    cases: list[tuple[Any, list[type], bool, str]] = [
        (
            {"day": date(2027, 6, 9), "stops": ["Accra"]},
            [],
            True,
            tr("Plain data comes back whole."),
        ),
        (None, [], True, tr("None is saved like any other value.")),
        ((59.9, 10.7), [], False, tr("A tuple comes back as a list.")),
        (
            {"at": (59.9, 10.7)},
            [],
            False,
            tr("The tuple inside changes, so compare the values too."),
        ),
        (
            Counter(Accra=2),
            [],
            False,
            tr("It comes back as an equal dict, so compare the types too."),
        ),
        (seat, [Seat], True, tr("Its class is on the allow-list, so it can be rebuilt.")),
        (seat, [], False, tr("Its class is not listed: give the serializer the allow-list.")),
    ]
    for value, classes, expected, reason in cases:
        found = answer(value, classes)
        require(
            found is expected,
            tr(
                "For {value!r}, return {expected}, not {found!r}. {reason}",
                value=value,
                expected=expected,
                found=found,
                reason=reason,
            ),
        )

    unsavable = tr("A lock cannot be saved at all. Catch the TypeError, and return False.")
    try:
        require(answer(threading.Lock(), []) is False, unsavable)
        require(
            answer(range(3), []) is False,
            tr("A checkpointer cannot save range(3), so return False. Leave pickle_fallback off."),
        )
    except TypeError as error:
        raise Mistake(unsavable) from error


EXERCISES = {
    "03.1": Exercise(
        verify_changes,
        changes,
        hints=(
            "Go through get_state_history oldest first. Each snapshot has values and metadata.",
            "Skip a snapshot unless `key in snapshot.values`. Otherwise add a pair if your list "
            "is empty, or if the value differs from the last one that you added.",
        ),
    ),
    "03.2": Exercise(
        verify_count_turns,
        count_turns,
        hints=(
            "Which kind of checkpoint does every turn make exactly once, even one that fails?",
            'saver.list(None, filter={"source": "input"}) yields one record for each turn. '
            'Its thread is record.config["configurable"]["thread_id"].',
        ),
    ),
    "03.3": Exercise(
        verify_survives,
        survives,
        hints=(
            "There are three ways not to survive: an error, another type, and another value.",
            "Build JsonPlusSerializer(allowed_msgpack_modules=classes). The loaded value is "
            "serializer.loads_typed(serializer.dumps_typed(value)).",
            "Return False on a TypeError. Otherwise compare with both type(...) and ==.",
        ),
    ),
}
