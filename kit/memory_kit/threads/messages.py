"""Telling a message from any other value, in each of the forms that people store one."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.prompt_values import PromptValue

from memory_kit.errors import CourseError
from memory_kit.translation import tr

_ROLES: dict[str, type[BaseMessage]] = {
    **dict.fromkeys(("human", "user", "HumanMessageChunk"), HumanMessage),
    **dict.fromkeys(("ai", "assistant", "AIMessageChunk"), AIMessage),
    **dict.fromkeys(("system", "developer"), SystemMessage),
    "tool": ToolMessage,
    "remove": RemoveMessage,
}


def as_message(item: Any) -> BaseMessage | None:
    """The message that an item is: an object, a (role, text) pair, or any provider's dict."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], str | list):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, Mapping):
        return item if isinstance(item, BaseMessage) else None
    try:
        return _from_fields(unwrapped(item))
    except (ValueError, TypeError, LookupError, AttributeError):
        return None


def messages_in(value: Any) -> list[BaseMessage] | None:
    """The messages, if a state value is a list of one or more and holds nothing else."""
    messages = []
    for item in value if isinstance(value, list | tuple) else ():
        if not (message := as_message(item)):
            return None
        messages.append(message)
    return messages or None


def to_messages(value: Any) -> list[BaseMessage]:
    """Message objects, from one or many of anything that a chat model takes as a message."""
    if isinstance(value, PromptValue):
        return value.to_messages()
    if isinstance(value, Mapping) and "messages" in value:
        value = value["messages"]
    single = isinstance(value, str | BaseMessage | Mapping) or not isinstance(value, Iterable)
    items = [value] if single or (isinstance(value, tuple) and as_message(value)) else value
    messages = []
    for position, item in enumerate(items, 1):
        if not (message := as_message(("user", item) if isinstance(item, str) else item)):
            raise CourseError(
                tr(
                    'Item {position} ({name}) is not a message: pass message objects, ("user",'
                    ' "text") pairs or {{"role": ..., "content": ...}} dicts.',
                    position=position,
                    name=type(item).__name__,
                )
            )
        messages.append(message)
    return messages


def unwrapped(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """A dict's message fields, which `dumpd` and `message_to_dict` put one level down."""
    if item.get("lc") == 1:
        return dict(item["kwargs"])
    if isinstance(item.get("data"), Mapping):
        return {"type": item.get("type"), **item["data"]}
    return item


def with_fields(item: Any, **fields: Any) -> Any:
    """A copy of a stored message with other fields, in the same form. A pair has only content."""
    if isinstance(item, BaseMessage):
        return item.model_copy(update=fields)
    if not isinstance(item, Mapping):
        return [item[0], fields["content"]]
    if unwrapped(item) is item:
        return {**item, **fields}
    inner = "kwargs" if item.get("lc") == 1 else "data"
    return {**item, inner: {**item[inner], **fields}}


def _from_fields(fields: Mapping[str, Any]) -> BaseMessage | None:
    # More lenient than convert_to_messages, which refuses the malformed calls that we look for.
    rest = dict(fields)
    role, type_ = rest.pop("role", None), rest.pop("type", None)
    kind = _ROLES.get(role or type_ or "")
    if not kind or not ("content" in rest or "tool_calls" in rest):
        return None
    content, id_, name = (rest.pop(key, None) or "" for key in ("content", "id", "name"))
    if kind is RemoveMessage:
        return RemoveMessage(id=str(id_))
    own: dict[str, Any] = {"id": str(id_) or None, "name": str(name) or None}
    if kind is ToolMessage:
        own["tool_call_id"] = rest.pop("tool_call_id")
        own["status"] = "error" if rest.pop("status", None) == "error" else "success"
    elif kind is AIMessage:
        calls = [_call(call) for call in rest.pop("tool_calls", None) or []]
        own["tool_calls"] = [call for call in calls if isinstance(call["args"], dict)]
        own["invalid_tool_calls"] = [
            *({**c, "args": str(c["args"])} for c in calls if not isinstance(c["args"], dict)),
            *(rest.pop("invalid_tool_calls", None) or []),
        ]
    content = content if isinstance(content, list) else str(content)
    return kind(content=content, additional_kwargs=rest, **own)


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    function = call.get("function", call)
    args: Any = function.get("args", function.get("arguments")) or {}
    with suppress(TypeError, ValueError, RecursionError):  # OpenAI's form holds JSON text.
        args = json.loads(args)
    return {"id": call.get("id"), "name": function.get("name") or "?", "args": args}
