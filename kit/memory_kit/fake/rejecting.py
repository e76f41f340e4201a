"""Refusing the prompts that real providers refuse."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage

from memory_kit.errors import CourseError
from memory_kit.libraries import ContextOverflowError
from memory_kit.plural import count
from memory_kit.translation import tr


def check_size(tokens: int, messages: int, context_window: int) -> None:
    if tokens > context_window:
        raise ContextOverflowError(
            tr(
                "The prompt has about {tokens:,} tokens in {messages}, over the context window of"
                " {context_window:,}; trim or summarise it first.",
                tokens=tokens,
                messages=count(messages, "message"),
                context_window=context_window,
            )
        )


def check_order(messages: Sequence[BaseMessage]) -> None:
    """Raise unless the prompt has content and each tool call has one result right after it.

    Lessons match "no result" and "no matching tool call", so a translation keeps those words.
    """
    if any(removals := [isinstance(message, RemoveMessage) for message in messages]):
        number = removals.index(True) + 1
        raise CourseError(
            tr(
                "Message #{number} is a RemoveMessage, which no model accepts; give the state's"
                " messages the add_messages reducer, which applies it.",
                number=number,
            )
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
            name = next(iter(waiting.values())) or tr("a tool")
            raise CourseError(
                tr(
                    "Message #{caller} (ai) has a tool call to {name} with no result; put a"
                    " ToolMessage with the call's id right after it, or drop the call.",
                    caller=caller,
                    name=name,
                )
            )
        else:
            caller, answered = number, set()
            if isinstance(message, AIMessage):
                waiting = _calls_in_content(message)
                waiting |= {call["id"]: call["name"] for call in message.tool_calls}
                waiting |= {c["id"]: c["name"] or "" for c in message.invalid_tool_calls}
    if not any(message.content or isinstance(message, ToolMessage) for message in messages):
        raise CourseError(
            tr(
                "The prompt is empty; send at least one message with content, and if you trim the"
                " history, leave room for the latest question."
            )
        )


def _calls_in_content(message: AIMessage) -> dict[str | None, str]:
    """By id, the calls in Anthropic's and OpenAI's blocks, which go on the wire like any other."""
    blocks = [] if isinstance(message.content, str) else message.content
    return {
        block.get("call_id") or block.get("id"): block.get("name") or ""
        for block in blocks
        if isinstance(block, dict) and block.get("type") in ("tool_use", "function_call")
    }


def _stray(result: ToolMessage, number: int, again: bool) -> CourseError:
    role = " ".join(filter(None, ["tool", result.name]))
    return CourseError(
        tr(
            "Message #{number} ({role}) is a second result for one tool call; keep only one of"
            " them.",
            number=number,
            role=role,
        )
        if again
        else tr(
            "Message #{number} ({role}) is a tool result with no matching tool call just"
            " before it; keep the AI message that made the call, or drop the result too.",
            number=number,
            role=role,
        )
    )
