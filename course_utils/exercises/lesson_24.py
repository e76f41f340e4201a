"""Exercises for lesson 24: changing a graph."""

from contextlib import suppress
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from course_utils.exercises.exercise import Exercise, require, thread
from memory_kit.translation import tr


def stranded(old: Any, new: Any, thread_ids: list[str]) -> list[str]:
    found = []
    for thread_id in thread_ids:
        # Only the old graph can see work that waits under a name that the new one lacks.
        snapshot = old.get_state({"configurable": {"thread_id": thread_id}})
        if any(task.name not in new.nodes for task in snapshot.tasks):
            found.append(thread_id)
    return found


class _Errands(TypedDict):
    wanted: list[str]


def _errand_graph(saver: InMemorySaver, names: list[str]) -> Any:
    """Starts the wanted nodes at once. "charge" fails, "pack" finishes, and the others pause."""

    def errand(name: str) -> Any:
        def run(state: _Errands) -> None:
            if name == "charge":
                raise TimeoutError("The bank did not reply.")
            if name != "pack":
                interrupt(name)

        return run

    builder = StateGraph(_Errands)
    for name in names:
        builder.add_node(name, errand(name))
    builder.add_conditional_edges(START, lambda state: state["wanted"], names)
    return builder.compile(checkpointer=saver)


def _saved(graph: Any, config: RunnableConfig | None) -> list[Any]:
    return list(graph.checkpointer.list(config))


def verify_stranded(answer: Any) -> None:
    saver = InMemorySaver()
    old = _errand_graph(saver, ["cabin", "seat", "visa", "charge", "pack"])
    new = _errand_graph(saver, ["seat", "permit", "pay"])
    threads = {
        "finished": ["pack"],
        "safe": ["seat"],
        "paused": ["visa"],
        "failed": ["charge"],
        "both": ["seat", "visa"],
        "reversed": ["cabin", "seat"],
        "neither": ["cabin", "visa"],
        "killed": ["visa"],
    }
    for thread_id, wanted in threads.items():
        with suppress(TimeoutError):
            old.invoke({"wanted": wanted}, thread(thread_id))
    # What a kill leaves when it falls between a node's writes and the next checkpoint.
    killed = old.get_state(thread("killed"))
    saver.put_writes(killed.config, [("wanted", [])], killed.tasks[0].id)
    before = _saved(old, None)

    found = answer(old, new, list(threads))
    require(isinstance(found, list), tr("Return a list of thread ids."))
    require(_saved(old, None) == before, tr("A thread was changed. Read them with get_state only."))
    require("finished" not in found, tr("You listed a finished thread, which waits for no node."))
    require(
        "safe" not in found, tr("You listed a thread whose waiting node the new graph still has.")
    )
    require(
        "paused" in found,
        tr(
            "You missed a thread that is paused at a renamed node. To the new graph it looks "
            "finished, so ask the old graph."
        ),
    )
    require(
        "failed" in found,
        tr("You missed a thread whose node failed. It has no interrupt, but it is waiting."),
    )
    require(
        "both" in found and "reversed" in found,
        tr("You missed a thread that waits for two nodes, of which only one is gone."),
    )
    require(
        "killed" in found,
        tr(
            "You missed a thread that was killed after a node's writes were saved. Its next is "
            "empty, but its tasks still list that node."
        ),
    )
    require(
        len(found) == 6,
        tr("List each stranded thread once, and nothing else: {found!r}.", found=found),
    )


def migrate_budget(graph: Any, config: RunnableConfig) -> None:
    snapshot = graph.get_state(config)
    if "budget" not in snapshot.values or "budget_cents" in snapshot.values:
        return
    change = {"budget_cents": snapshot.values["budget"] * 100}
    if snapshot.interrupts:
        # update_state would drop the question, and with it a pending goto.
        graph.invoke(Command(update=change), config)
    else:
        try:
            graph.update_state(config, change)
        except InvalidUpdateError:
            # The run ended with several nodes at once, so there is no last node to write as.
            graph.invoke(Command(update=change), config)


class _Budget(TypedDict, total=False):
    budget: int
    budget_cents: int
    ask: bool
    approved: bool


def _budget_graph(plans: list[_Budget]) -> Any:
    def plan(state: _Budget) -> Command[Any]:
        plans.append(state)
        return Command(goto="approve" if state.get("ask") else END)

    builder = StateGraph(_Budget).add_node(plan).add_edge(START, "plan")
    builder.add_node("approve", lambda state: {"approved": interrupt("Spend it?")})
    return builder.compile(checkpointer=InMemorySaver())


def verify_migrate_budget(answer: Any) -> None:
    plans: list[_Budget] = []
    graph = _budget_graph(plans)

    for kind, euros in (("finished", 700), ("finished", 0), ("paused", 45)):
        config = thread(f"{kind}-{euros}")
        graph.invoke({"budget": euros, "ask": kind == "paused"}, config)
        plans.clear()
        answer(graph, config)
        snapshot = graph.get_state(config)
        cents = snapshot.values.get("budget_cents")
        subject = tr("A paused thread") if kind == "paused" else tr("A finished thread")
        require(
            cents == euros * 100,
            tr(
                "{subject} with a budget of {euros} should have budget_cents of {expected}, "
                "not {cents!r}.",
                subject=subject,
                euros=euros,
                expected=euros * 100,
                cents=cents,
            ),
        )
        require(
            not plans,
            tr("{subject} ran again from the start. Plain input is a new run.", subject=subject),
        )
        if kind == "finished":
            require(not snapshot.next, tr("A finished thread now has a node waiting to run."))
            continue
        require("approved" not in snapshot.values, tr("You answered the paused thread's question."))
        require(snapshot.next, tr("The paused thread lost its pending goto, and looks finished."))
        require(snapshot.interrupts, tr("The paused thread no longer shows its question."))
        state = graph.invoke(Command(resume=True), config)
        require(
            state.get("approved") is True and state.get("budget_cents") == cents,
            tr("After the answer, the paused thread must be approved and keep its budget_cents."),
        )

    untouched: list[tuple[_Budget, str]] = [
        (
            {"budget": 10, "budget_cents": 1250},
            tr("You wrote to a thread that already has budget_cents."),
        ),
        (
            {"budget": 0, "budget_cents": 0},
            tr("You wrote to a thread that already has budget_cents, of 0."),
        ),
        ({"ask": False}, tr("You wrote to a thread that has no budget.")),
    ]
    for number, (values, mistake) in enumerate(untouched):
        config = thread(f"untouched-{number}")
        graph.invoke(values, config)
        before = _saved(graph, config)
        answer(graph, config)
        require(_saved(graph, config) == before, mistake)


EXERCISES = {
    "24.1": Exercise(
        verify_stranded,
        stranded,
        hints=(
            "Which of the two graphs can still see what a thread is waiting for?",
            "old.get_state(config).tasks lists the unfinished step's nodes. "
            "Is any task's name missing from new.nodes?",
        ),
    ),
    "24.2": Exercise(
        verify_migrate_budget,
        migrate_budget,
        hints=(
            "Read the snapshot first. Its values say whether there is work to do, "
            "and its interrupts say whether the thread is paused.",
            "A finished thread can take update_state. "
            "A paused one needs graph.invoke(Command(update=...), config).",
        ),
    ),
}
