"""Exercises for lesson 19: Postgres."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import pairwise
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from course_utils.exercises.exercise import Exercise, require, thread
from memory_kit.translation import tr


def safe_turn(
    graph: Any, lock: Callable[[str], AbstractContextManager[Any]], thread_id: str, text: str
) -> bool:
    config = {"configurable": {"thread_id": thread_id}}
    with lock(thread_id):
        snapshot = graph.get_state(config)
        if snapshot.tasks and not snapshot.interrupts:
            graph.invoke(None, config, durability="sync")
        # Read again, since the turn that we just finished may have paused.
        if graph.get_state(config).interrupts:
            return False
        graph.invoke({"messages": [("user", text)]}, config, durability="sync")
        return True


class _GuardedSaver(InMemorySaver):
    """Hands out thread locks, and objects when a thread is loaded without its lock."""

    def __init__(self) -> None:
        super().__init__()
        self.held: list[str] = []
        self.times_locked = 0

    @contextmanager
    def lock(self, thread_id: str) -> Iterator[None]:
        self.times_locked += 1
        self.held.append(thread_id)
        try:
            yield
        finally:
            self.held.remove(thread_id)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        require(
            config["configurable"]["thread_id"] in self.held,
            tr(
                "The thread was read without its lock, so another worker could change it "
                "meanwhile. Put get_state and invoke inside `with lock(thread_id):`."
            ),
        )
        return super().get_tuple(config)


class _Outage(Exception):
    """The model is down."""


def _turn_after(
    answer: Any, earlier: str, failures: int, *, killed: bool = False
) -> tuple[Any, list[str], bool]:
    """What the answer returns, the thread's texts, and whether it is paused.

    Another worker has sent `earlier`, and the node fails on its first `failures` runs.
    If `killed`, that worker died once the node's writes were saved, and left no error.
    """
    outages = [_Outage()] * failures

    def assistant(state: MessagesState) -> dict[str, Any]:
        if outages:
            raise outages.pop()
        text = state["messages"][-1].text
        if text == "Any news?" and earlier == "Fail next.":
            raise _Outage
        if text == "Book it.":
            interrupt("Approve the booking?")
        return {"messages": [AIMessage(f"Re: {text}")]}

    saver, config = _GuardedSaver(), thread("ingrid-1")
    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    graph: Any = builder.compile(checkpointer=saver)
    with saver.lock("ingrid-1"), suppress(_Outage):
        stop = ["assistant"] if killed else None
        graph.invoke({"messages": [("user", earlier)]}, config, interrupt_before=stop)
        if killed:
            left = graph.get_state(config)
            reply = [AIMessage(f"Re: {earlier}")]
            saver.put_writes(left.config, [("messages", reply)], left.tasks[0].id)

    saver.times_locked = 0
    try:
        result = answer(graph, saver.lock, "ingrid-1", "Any news?")
    except _Outage as outage:
        result = outage
    require(not saver.held, tr("The lock was still held afterwards. Take it in a `with` block."))
    require(
        saver.times_locked <= 1,
        tr(
            "The lock was taken more than once, and another worker could get in between. Use one "
            "block for the whole turn."
        ),
    )
    with saver.lock("ingrid-1"):
        snapshot = graph.get_state(config)
    messages = snapshot.values["messages"]
    require(
        all(message.type == "human" for message in messages if message.text == "Any news?"),
        tr("Send text as a message from the user."),
    )
    texts = [message.text for message in messages]
    return result, texts, bool(snapshot.interrupts)


def verify_safe_turn(answer: Any) -> None:
    both_turns = ["Hello.", "Re: Hello.", "Any news?", "Re: Any news?"]
    result, texts, _ = _turn_after(answer, "Hello.", failures=0)
    require(
        texts == both_turns,
        tr("A healthy thread should gain one turn, but it holds {texts}.", texts=texts),
    )
    require(result is True, tr("The turn was taken, so return True."))

    _, texts, _ = _turn_after(answer, "Hello.", failures=1)
    require(
        texts == both_turns,
        tr(
            "A worker failed before it answered 'Hello.', and the thread now holds {texts}. "
            "Finish that turn with invoke(None), and then send the new message.",
            texts=texts,
        ),
    )

    _, texts, _ = _turn_after(answer, "Hello.", failures=0, killed=True)
    require(
        texts == both_turns,
        tr(
            "A worker was killed just after its node's writes were saved, and the thread now "
            "holds {texts}. Such a run has no error and an empty next, so look at its tasks.",
            texts=texts,
        ),
    )

    result, texts, paused = _turn_after(answer, "Book it.", failures=0)
    require(
        paused and texts == ["Book it."],
        tr(
            "The thread was waiting for approval, and that was discarded. Send nothing while the "
            "snapshot has interrupts."
        ),
    )
    require(result is False, tr("The thread is waiting at an interrupt, so return False."))

    result, texts, paused = _turn_after(answer, "Book it.", failures=1)
    require(
        paused and texts == ["Book it."] and result is False,
        tr(
            "The unfinished turn pauses for approval when it is resumed. Look for interrupts "
            "again after invoke(None), and return False."
        ),
    )

    result, _, _ = _turn_after(answer, "Hello.", failures=2)
    require(
        isinstance(result, _Outage),
        tr("The model was down during the unfinished turn. Let that error reach the caller."),
    )
    result, _, _ = _turn_after(answer, "Fail next.", failures=0)
    require(
        isinstance(result, _Outage),
        tr("The model was down during the new turn. Let that error reach the caller."),
    )


def sortable(euros: float) -> str:
    cents = round(euros * 100)
    # The shift makes every balance positive, and the padding gives them all one length.
    return f"{cents + 1_000_000:07d}"


def verify_sortable(answer: Any) -> None:
    ladders = {
        tr("Pad every string to the same length."): [0.0, 2.0, 9.0, 10.0, 120.0, 9999.0],
        tr("Keep the cents, and round them: int() cuts 0.29 * 100 down to 28."): [
            *(cents / 100 for cents in range(300)),
            9999.98,
            9999.99,
        ],
        tr("Shift the whole range above zero, and pad every string to the same length."): [
            *(-9999.99, -9999.98, -9999.9, -9995.0, -9500.0, -120.0, -10.0, -9.0),
            *(cents / 100 for cents in range(-300, 2)),
            9999.99,
        ],
    }
    for remedy, balances in ladders.items():
        for smaller, larger in pairwise(balances):
            low, high = answer(smaller), answer(larger)
            require(isinstance(low, str) and isinstance(high, str), tr("Return a string."))
            require(
                low < high,
                tr(
                    "{smaller} is less than {larger}, but {low!r} does not sort before {high!r}. "
                    "{remedy}",
                    smaller=smaller,
                    larger=larger,
                    low=low,
                    high=high,
                    remedy=remedy,
                ),
            )
            require(
                low.isdigit() and high.isdigit(),
                tr("Use digits only, unlike {low!r} and {high!r}.", low=low, high=high),
            )


EXERCISES = {
    "19.1": Exercise(
        verify_safe_turn,
        safe_turn,
        hints=(
            "Start from the lesson's take_turn. Which field of a snapshot tells a paused thread "
            "from one whose worker failed?",
            "Both have tasks, but only the paused one has interrupts. "
            "And a turn that you finish may itself stop at an interrupt.",
            "Inside the lock: if there are tasks, invoke(None). Then call get_state again, and "
            "return False if it has interrupts. Otherwise send the message.",
        ),
    ),
    "19.2": Exercise(
        verify_sortable,
        sortable,
        hints=(
            "Padding works for whole numbers that are not negative. Can you make a balance one?",
            "Turn it into cents with round(), add enough to lift the lowest balance above zero, "
            "and pad to the length of the highest.",
        ),
    ),
}
