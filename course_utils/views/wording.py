"""Any value as text that is safe to show, in the same order on every run."""

import re
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|call_\w{22,40}| at 0x[0-9a-f]+")
# Terminal escapes, direction overrides and lone surrogates would act instead of showing.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")
_MAX_DEPTH = 8


def harmless(text: str) -> str:
    """The text with its control characters spelled out. All else is shown as it is stored."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def without_ids(text: str) -> str:
    """A key to sort by, so that random ids do not shuffle a view from one run to the next."""
    return _RANDOM.sub("<>", text)


def describe(value: Any, _within: tuple[int, ...] = ()) -> str:
    """Like `repr`, with sets sorted and nested messages cut down to what they say."""
    if id(value) in _within or len(_within) > _MAX_DEPTH:
        return "…"

    def inner(item: Any) -> str:
        return describe(item, (*_within, id(value)))

    kind = type(value).__name__
    if isinstance(value, BaseMessage):
        return f"{kind}({inner(value.content)})"
    if (named := fields_of(value)) is not None:
        return f"{kind}({', '.join(f'{name}={inner(item)}' for name, item in named.items())})"
    if isinstance(value, Mapping):
        text = "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
        return text if type(value) is dict else f"{kind}({text})"
    if isinstance(value, Set) and value:
        text = "{" + ", ".join(sorted(map(inner, value), key=without_ids)) + "}"
        return text if type(value) is set else f"{kind}({text})"
    if type(value) is list:
        return f"[{', '.join(map(inner, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(inner, value))}{',' if len(value) == 1 else ''})"
    try:
        return repr(value)
    except Exception:  # One broken __repr__ should not hide the rest of the state.
        return f"<{kind}>"


def describe_error(error: Any) -> str:
    """An exception's type and message. Savers keep errors as text already."""
    return f"{type(error).__name__}: {error}" if isinstance(error, BaseException) else str(error)


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a Pydantic model or dataclass, less those that it keeps out of its repr."""
    if isinstance(value, BaseModel):
        return {str(name): item for name, item in value.__repr_args__()}
    if is_dataclass(value) and not isinstance(value, type):
        return {f.name: getattr(value, f.name, None) for f in fields(value) if f.repr}
    return None
