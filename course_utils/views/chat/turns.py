"""What a thread is waiting for, and the input that takes it on without damaging it."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.types import Command, Interrupt, StateSnapshot

from memory_kit.errors import CourseError
from memory_kit.threads.messages import messages_in
from memory_kit.threads.snapshots import values_of
from memory_kit.threads.transcript import transcript
from memory_kit.translation import tr


def question(state: StateSnapshot) -> Interrupt | None:
    """The first interrupt that still needs an answer."""
    # A finished task keeps its interrupt for as long as a parallel one is waiting.
    tasks = [task for task in state.tasks if task.interrupts and not task.result]
    tasks.sort(key=lambda task: task.name not in state.next)
    return tasks[0].interrupts[0] if tasks else None


def reviewed_calls(asked: Interrupt) -> list[Mapping[str, Any]]:
    """The tool calls that HumanInTheLoopMiddleware asks about. Other interrupts have none."""
    value = asked.value
    if not isinstance(value, Mapping):
        return []
    if "action_requests" in value and "review_configs" in value:
        return list(value["action_requests"])
    return [value] if value.get("type") == "tool_approval" else []


def allows(asked: Interrupt, decision: str) -> bool:
    """Whether every call under review takes this decision, such as "approve"."""
    if not reviewed_calls(asked):
        return False
    if "review_configs" in asked.value:
        return all(decision in rule["allowed_decisions"] for rule in asked.value["review_configs"])
    return repr(decision) in repr(asked.response_schema)


def decide(asked: Interrupt, decision: str, message: str = "") -> Command[Any]:
    """The same decision for every call under review."""
    answer: dict[str, Any] = {"type": decision} | ({"message": message} if message else {})
    if "action_requests" in asked.value:
        answer = {"decisions": [answer for _ in reviewed_calls(asked)]}
    return Command(resume={asked.id: answer})


def at_breakpoint(state: StateSnapshot) -> bool:
    """Whether the run stopped with work to do, but with no question and no error."""
    return bool(state.next) and not any(task.error or task.interrupts for task in state.tasks)


def input_for(state: StateSnapshot, text: str, stopped: bool = False) -> Any:
    """What to pass to `invoke` when the user types `text`, perhaps after they `stopped` a run."""
    if asked := question(state):
        if not reviewed_calls(asked):
            return Command(resume={asked.id: text})
        if allows(asked, "respond") and not allows(asked, "approve"):
            return decide(asked, "respond", text)
        raise CourseError(tr("A tool call is waiting for your decision: press Approve or Decline."))
    if at_breakpoint(state) and not stopped:
        raise CourseError(tr("The last run has not finished: press Continue first."))
    messages = messages_in(values_of(state).get("messages")) or []
    said = [message.text for message in messages if message.type == "human"]
    if state.next and said[-1:] == [text]:
        return None  # The failed run stored this message, so a retry only resumes it.
    # A failed tool leaves its call unanswered, and no model accepts a message after that.
    results = [
        ToolMessage("The tool failed.", tool_call_id=request["id"], status="error")
        for entry in transcript(messages)
        if entry.at_tip
        for call, request in zip(
            entry.calls, getattr(entry.message, "tool_calls", ()), strict=False
        )
        if call.result_at is None
    ]
    return {"messages": [*results, HumanMessage(text)]}
