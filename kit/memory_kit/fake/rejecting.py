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
    if any(removals := [isinstance(message, RemoveMessage) for message in messages]):
        raise CourseError(
            f"Message #{removals.index(True) + 1} is a RemoveMessage, which no model accepts; "
            "give the state's messages the add_messages reducer, which applies it."
        )
    waiting: dict[str | None, str] = {}
    answered: set[str] = set()
    caller = 0
    for number, message in enumerate([*messages, None], 1):
        if isinstance(message, ToolMessage):
            if waiting.pop(message.tool_call_id, None) is None:
                raise _stray(message, number, message.tool_call_id in answered)
            answered.add(message.tool_call_id)
        elif waiting:
            raise CourseError(
                f"Message #{caller} (ai) has a tool call to {next(iter(waiting.values()))} with no "
                "result; put a ToolMessage with the call's id right after it, or drop the call."
            )
        else:
            caller, answered = number, set()
            if isinstance(message, AIMessage):
                waiting = _calls_in_content(message)
                waiting |= {call["id"]: call["name"] for call in message.tool_calls}
                waiting |= {c["id"]: c["name"] or "a tool" for c in message.invalid_tool_calls}
    if not any(message.content or isinstance(message, ToolMessage) for message in messages):
        raise CourseError(
            "The prompt is empty; send at least one message with content, "
            "and if you trim the history, leave room for the latest question."
        )


def _calls_in_content(message: AIMessage) -> dict[str | None, str]:
    """By id, the calls in Anthropic's and OpenAI's blocks, which go on the wire like any other."""
    blocks = [] if isinstance(message.content, str) else message.content
    return {
        block.get("call_id") or block.get("id"): block.get("name") or "a tool"
        for block in blocks
        if isinstance(block, dict) and block.get("type") in ("tool_use", "function_call")
    }


def _stray(result: ToolMessage, number: int, again: bool) -> CourseError:
    subject = f"Message #{number} (tool{f' {result.name}' if result.name else ''})"
    return CourseError(
        f"{subject} is a second result for one tool call; keep only one of them."
        if again
        else f"{subject} is a tool result with no matching tool call just before it; "
        "keep the AI message that made the call, or drop the result too."
    )
