"""Stored bytes to values, with nothing imported, called or unpickled on the data's word."""

import json
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

import ormsgpack
from langchain_core import messages
from langgraph.types import Interrupt, Send

from memory_kit.translation import tr

MAX_BYTES = 32_000_000  # Decoded, a checkpoint takes several times its stored size.
OVERWRITE = "__overwrite__"
_MAX_NESTING = 24
_INTERRUPT_ID = re.compile("[0-9a-f]{32}")
# Codes of msgpack extensions. Lower ones hold objects. An older LangGraph does not know them all.
_NUMPY_ARRAY, DELTA_SNAPSHOT = 6, 7

_MESSAGES = {
    name: getattr(messages, name)
    for role in ("Human", "AI", "System", "Tool", "Chat", "Function", "Remove")
    for name in (f"{role}Message", f"{role}MessageChunk")
    if hasattr(messages, name)
}
# The only classes that stored data can ask for. Any other becomes its plain fields.
_BUILDERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("builtins", "set"): set,
    ("builtins", "frozenset"): frozenset,
    ("datetime", "datetime"): datetime.fromisoformat,
    ("datetime", "date"): lambda args: date(*args),
    ("datetime", "timedelta"): lambda args: timedelta(*args),
    ("uuid", "UUID"): UUID,
    ("langgraph", "Send"): lambda args: Send(args[0], args[1]),
    ("langgraph", "Interrupt"): lambda fields: Interrupt(fields["value"], fields.get("id", "")),
    ("langgraph", "Overwrite"): lambda fields: {OVERWRITE: fields["value"]},
    ("Set", "Set"): set,  # JavaScript's classes have no module.
    ("Map", "Map"): dict,
    ("Uint8Array", "Uint8Array"): lambda numbers: bytes(list(numbers)),
    ("pydantic", "SecretStr"): lambda _: "**********",
    ("pydantic", "SecretBytes"): lambda _: "**********",
    **{("langchain_core", name): kind.model_validate for name, kind in _MESSAGES.items()},
}


def too_large() -> str:
    return tr("it is larger than the limit of {limit} MB", limit=MAX_BYTES // 1_000_000)


def damaged() -> str:
    return tr("its bytes are damaged")


@dataclass(frozen=True)
class Unread:
    """Stands in for a value that could not be read. `reason` is a clause: "it is encrypted"."""

    reason: str


@dataclass(frozen=True)
class Seed:
    """The whole value of a `DeltaChannel`, which it stores now and then."""

    value: Any


class _Undefined:
    def __repr__(self) -> str:
        return "undefined"


# JavaScript's value for none at all. It can be a whole stored value, but never a part of one.
UNDEFINED = _Undefined()


@dataclass(slots=True, eq=False)
class Packed:
    code: int
    data: bytes


def decode(kind: Any, data: Any) -> Any:
    """The value that a saver stored as this type and these bytes, or an `Unread`."""
    return _load(kind, data, partial(_extension, 0))


def skim(kind: Any, data: Any) -> Any:
    """Lists, dicts and text, with a blank for each message or other object. Many times faster."""
    return _load(kind, data, operator.is_)


def defer(kind: Any, data: Any) -> Any:
    """Like `skim`, but `finish` can decode the objects in any part of the result later."""
    return _load(kind, data, Packed)


def packed_messages(kind: Any, data: Any) -> list[bytes]:
    """The bytes of each LangChain message in a value, as msgpack stored them."""
    objects: list[bytes] = []
    _load(kind, data, lambda code, packed: objects.append(packed))
    return [packed for packed in objects if b"langchain_core.messages." in packed]


def finish(value: Any) -> Any:
    """Decode what `defer` left packed."""
    try:
        return _unpacked(value)
    except Exception:
        return Unread(damaged())


def _unpacked(value: Any) -> Any:
    if type(value) is Packed:
        return _extension(0, value.code, value.data)
    if type(value) is list:
        return [_unpacked(item) for item in value]
    if type(value) is dict:
        return {_unpacked(key): _unpacked(item) for key, item in value.items()}
    return value


def _load(kind: Any, data: Any, hook: Callable[[int, bytes], Any]) -> Any:
    if kind == "null":
        return None
    if kind in ("bytes", "bytearray"):
        return data
    if kind == "pickle":
        return Unread(tr("it is pickled, and unpickling can run code"))
    if "+" in str(kind):
        return Unread(tr("it is encrypted"))
    if kind not in ("msgpack", "json"):
        return Unread(tr("it was written by an unknown serializer"))
    try:
        if len(data) > MAX_BYTES:
            return Unread(too_large())
        if kind == "json":
            return _from_javascript(json.loads(data, object_hook=_constructor))
        return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)
    except Exception:
        return Unread(damaged())


def _extension(depth: int, code: int, data: bytes) -> Any:
    if depth > _MAX_NESTING:
        return Unread(tr("its objects are nested too deeply"))
    hook = partial(_extension, depth + 1)
    body = ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)
    if code == DELTA_SNAPSHOT:
        return Seed(body)
    if code == _NUMPY_ARRAY:
        return f"<array of shape {tuple(body[1])}>"
    if code > DELTA_SNAPSHOT:
        return Unread(tr("it is kept outside the checkpoint"))
    return _build(*body[:3])


def _constructor(fields: dict[str, Any]) -> Any:
    """An object in the JSON of LangGraph.js, or of Python's savers before msgpack."""
    fields = {key: _filled(value) for key, value in fields.items() if value is not UNDEFINED}
    if fields.get("lc") not in (1, 2):
        return fields
    match fields:
        case {"type": "undefined"}:
            return UNDEFINED
        case {"type": "delta_snapshot", "value": value}:
            return Seed(value)
        case {"type": "constructor", "id": ["langchain" | "langchain_core", *_, str(name)]} if (
            name in _MESSAGES
        ):
            return _message(name, fields["kwargs"])
        case {"type": "constructor"}:
            path, args = fields["id"], fields.get("args") or [None]
            payload = fields.get("kwargs") or (args[0] if len(args) == 1 else args)
            return _build(path[0], path[-1], payload)
    return fields


def _filled(value: Any) -> Any:
    """With None in a list's undefined places, as JSON.stringify has it."""
    if type(value) is not list:
        return value
    return [None if item is UNDEFINED else _filled(item) for item in value]


def _message(name: str, stored: dict[str, Any]) -> Any:
    fields = {key: value for key, value in stored.items() if value is not None}
    fields["content"] = fields.pop("content_blocks", None) or fields.get("content", "")
    # JavaScript checks less. With its type, a message that Python refuses is still known as one.
    fields["type"] = _MESSAGES[name].model_fields["type"].default
    return _build("langchain_core", name, fields)


def _from_javascript(value: Any) -> Any:
    """A whole stored value. LangGraph.js writes a task's error or interrupts as plain objects."""
    match value:
        case {"message": str(text), "name": str(name), **rest} if name.endswith("Error"):
            return value if rest else f"{name}: {text}"
        case [_, *_] if all(map(_is_interrupt, value)):
            return [Interrupt(asked["value"], asked["id"]) for asked in value]
    return _filled(value)


def _is_interrupt(item: Any) -> bool:
    shaped = isinstance(item, dict) and item.keys() == {"id", "value"}
    return shaped and bool(_INTERRUPT_ID.fullmatch(str(item["id"])))


def _build(module: str, name: str, payload: Any) -> Any:
    builder = _BUILDERS.get((module.partition(".")[0], name))
    try:
        return builder(payload) if builder else payload
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return payload
