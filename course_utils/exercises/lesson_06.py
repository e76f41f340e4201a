"""Exercises for lesson 06: interrupts."""

from collections.abc import Callable
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from course_utils.exercises.exercise import Exercise, require, thread
from memory_kit.translation import tr


def make_review(risky: set[str]) -> Callable[[Any], dict[str, Any]]:
    def review(state: Any) -> dict[str, Any]:
        calls = state["messages"][-1].tool_calls
        doubtful = [call for call in calls if call["name"] in risky]
        if not doubtful or interrupt(doubtful) is True:
            return {}
        # No tool will run, so the harmless calls need a result too.
        refusals = [
            ToolMessage("The user declined.", tool_call_id=call["id"], status="error")
            for call in calls
        ]
        return {"messages": refusals}

    return review


def verify_make_review(answer: Any) -> None:
    review = answer({"buy_ticket", "cancel_ticket"})
    require(
        callable(review), tr("make_review must return the node, which is a function of the state.")
    )
    builder = StateGraph(MessagesState).add_node("review", review).add_edge(START, "review")
    graph: Any = builder.compile(checkpointer=InMemorySaver())

    def start(thread_id: str, *names: str) -> Any:
        request = AIMessage("", tool_calls=[{"name": n, "args": {}, "id": n} for n in names])
        return graph.invoke({"messages": [request]}, thread(thread_id))

    state = start("harmless", "count_seats")
    require("__interrupt__" not in state, tr("A request with no risky call must not pause."))
    require(len(state["messages"]) == 1, tr("With no risky call, the node must add no message."))

    names = ["count_seats", "buy_ticket", "cancel_ticket"]
    for decision in (True, False, "no"):
        state = start(str(decision), *names)
        require("__interrupt__" in state, tr("A risky call got through. Look at every call."))
        require(
            state["__interrupt__"][0].value == state["messages"][0].tool_calls[1:],
            tr("The question must be a list of the risky calls, and of no others."),
        )
        state = graph.invoke(Command(resume=decision), thread(str(decision)))
        require("__interrupt__" not in state, tr("Pause once for the whole request."))
        results = state["messages"][1:]
        if decision is True:
            require(
                not results, tr("After an approval, add nothing: the tools will answer the calls.")
            )
            continue
        require(
            results,
            tr(
                "The answer {decision!r} let the calls through. Only True approves.",
                decision=decision,
            ),
        )
        require(
            sorted(getattr(result, "tool_call_id", "") for result in results) == sorted(names),
            tr("After a refusal every call needs one result, the harmless ones too."),
        )
        require(
            all(result.status == "error" for result in results),
            tr('The result of a declined call needs status="error".'),
        )


def build_checkout(hold: Callable[[str], str], pay: Callable[[str], None]) -> Any:
    class Checkout(TypedDict):
        city: str
        reference: str

    # A node of its own: it has finished before the pause, so a resume does not repeat it.
    def reserve(state: Checkout) -> dict[str, str]:
        return {"reference": hold(state["city"])}

    def settle(state: Checkout) -> None:
        if interrupt(state["reference"]):
            pay(state["reference"])

    builder = StateGraph(Checkout).add_node(reserve).add_node(settle)
    builder.add_edge(START, "reserve").add_edge("reserve", "settle")
    return builder.compile(checkpointer=InMemorySaver())


def verify_build_checkout(answer: Any) -> None:
    held: list[str] = []
    paid: list[str] = []

    def hold(city: str) -> str:
        held.append(f"{city}-{len(held) + 1}")
        return held[-1]

    graph = answer(hold, paid.append)
    require(
        getattr(graph, "checkpointer", None), tr("Return a graph compiled with a checkpointer.")
    )
    for count, name in enumerate(["ingrid", "kofi"], start=1):
        state = graph.invoke({"city": "Bergen"}, thread(name))
        require(
            "__interrupt__" in state, tr("The graph must pause, with interrupt, before it pays.")
        )
        require(not paid, tr("The room was paid for before anyone had answered."))
        require(
            len(held) == count, tr("Each checkout must hold one room of its own before it asks.")
        )
        require(
            state["__interrupt__"][0].value == held[-1],
            tr("The question must be the reference that hold returned."),
        )
    graph.invoke(Command(resume=True), thread("ingrid"))
    require(
        len(held) == 2,
        tr(
            "The resume held a second room, because a paused node starts again from its top. Move "
            "hold into an earlier node, or into a task."
        ),
    )
    require(
        paid == held[:1],
        tr("Approving {held} must pay for it once, but pay got {paid}.", held=held[0], paid=paid),
    )
    graph.invoke(Command(resume=False), thread("kofi"))
    require(len(paid) == 1, tr("The answer was False, but the room was paid for."))
    require(len(held) == 2, tr("The answer was False, and another room was held."))

    graph.invoke({"city": "Accra"}, thread("ingrid"))
    graph.invoke(Command(resume=True), thread("ingrid"))
    require(
        (held[2:], paid[1:]) == (["Accra-3"], ["Accra-3"]),
        tr(
            "A second checkout on the same thread must hold a room of its own, and pay for that. "
            "For Accra it held {held} and paid for {paid}.",
            held=held[2:],
            paid=paid[1:],
        ),
    )


def answer_once(graph: Any, config: RunnableConfig, interrupt_id: str, answer: Any) -> bool:
    waiting = [pause.id for pause in graph.get_state(config).interrupts]
    if interrupt_id not in waiting:
        return False
    graph.invoke(Command(resume=answer), config)
    return True


class _Answers(TypedDict, total=False):
    hotel: bool
    train: bool


def verify_answer_once(answer: Any) -> None:
    builder = StateGraph(_Answers)
    builder.add_node("ask_hotel", lambda state: {"hotel": interrupt("Book the hotel?")})
    builder.add_node("ask_train", lambda state: {"train": interrupt("Book the train?")})
    builder.add_edge(START, "ask_hotel").add_edge("ask_hotel", "ask_train")
    graph: Any = builder.compile(checkpointer=InMemorySaver())
    config = thread("ingrid")
    graph.invoke({}, config)

    for key, decision in [("hotel", True), ("train", False)]:
        (pause,) = graph.get_state(config).interrupts
        accepted = answer(graph, config, pause.id, decision)
        before = graph.get_state(config)
        require(
            before.values.get(key) is decision,
            tr(
                "The waiting question did not get the answer {decision}. Pass it in "
                "Command(resume=).",
                decision=decision,
            ),
        )
        require(accepted is True, tr("Return True when you have resumed the graph."))
        accepted = answer(graph, config, pause.id, decision)
        require(
            graph.get_state(config).config == before.config,
            tr(
                "The second click answered a question that the user never saw. Compare the ids "
                "first."
            ),
        )
        require(accepted is False, tr("Return False when that interrupt is no longer waiting."))


EXERCISES = {
    "06.1": Exercise(
        verify_make_review,
        make_review,
        hints=(
            "Start from the lesson's review, defined inside make_review. A node need not call "
            "interrupt every time.",
            'Pick the calls whose call["name"] is in risky. If there are none, return {}.',
            'Test the answer with "is True". To decline, loop over all the calls.',
        ),
    ),
    "06.2": Exercise(
        verify_build_checkout,
        build_checkout,
        hints=(
            "Whatever stands above interrupt in the same node runs again on resume.",
            "Use two nodes. The first calls hold and saves the reference in the state. "
            "The second asks, and then pays.",
        ),
    ),
    "06.3": Exercise(
        verify_answer_once,
        answer_once,
        hints=(
            "Command(resume=answer) answers whichever question is waiting. Look before you resume.",
            "graph.get_state(config).interrupts holds what is waiting, each with an id. "
            "It is empty once the run has ended.",
        ),
    ),
}
