"""Refusing the prompts that real providers refuse."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage

from memory_kit.errors import CourseError
from memory_kit.libraries import ContextOverflowError


def check_size(tokens: int, count: int, context_window: int) -> None:
    if tokens > context_window:
        raise ContextOverflowError(
            f"The prompt has about {tokens:,} tokens in {count:,} message{'s' * (count != 1)}, "
            f"over the context window of {context_window:,}; trim or summarise it first."
        )


def check_order(messages: Sequence[BaseMessage]) -> None:
    """Raise unless the prompt has content and each tool call has one result right after it."""
    waiting: dict[str | None, str] = {}
    answered: set[str] = set()
    caller = 0
    for index, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            _check_result(message, index, waiting, answered)
            del waiting[message.tool_call_id]
            answered.add(message.tool_call_id)
            continue
        _check_answered(waiting, caller)
        answered.clear()
        if isinstance(message, RemoveMessage):
            raise CourseError(
                f"Message #{index + 1} is a RemoveMessage, which no model accepts; "
                "give the state's messages the add_messages reducer, which applies it."
            )
        if isinstance(message, AIMessage):
            caller = index
            waiting = {call["id"]: call["name"] for call in message.tool_calls}
            waiting |= {c["id"]: c["name"] or "a tool" for c in message.invalid_tool_calls}
    _check_answered(waiting, caller)
    if not any(message.content or isinstance(message, ToolMessage) for message in messages):
        raise CourseError(
            "The prompt is empty; send at least one message with content, "
            "and if you trim the history, leave room for the latest question."
        )


def _check_result(
    result: ToolMessage, index: int, waiting: dict[str | None, str], answered: set[str]
) -> None:
    if result.tool_call_id in waiting:
        return
    subject = f"Message #{index + 1} (tool{f' {result.name}' if result.name else ''})"
    if result.tool_call_id in answered:
        raise CourseError(f"{subject} is a second result for one tool call; keep only one of them.")
    raise CourseError(
        f"{subject} is a tool result with no matching tool call just before it; "
        "keep the AI message that made the call, or drop the result too."
    )


def _check_answered(waiting: dict[str | None, str], caller: int) -> None:
    if waiting:
        raise CourseError(
            f"Message #{caller + 1} (ai) has a tool call to {next(iter(waiting.values()))} with no "
            "result; put a ToolMessage with the call's id right after it, or drop the call."
        )
