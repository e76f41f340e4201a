"""Whether a stored value's messages hold some text, told without building the messages."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any
from unicodedata import normalize

from langchain_core.messages import BaseMessage

from memory_kit.threads.decoding import DELTA_SNAPSHOT, OVERWRITE, Packed, defer

HUMAN = ("human", "user")
_ROLES = (*HUMAN, "ai", "assistant", "system", "developer", "tool")
_PROSE = ("text", "content", "thinking", "reasoning", "refusal")  # Fields of a content block,
_DATA = ("args", "input", "arguments", "json")  # and those in which every string counts.
_PLAIN, _SEQUENCE = (str, int), (list, tuple)
_MAX_DEPTH = 24
# The parts of a phrase that a text spells in just one way, apart from case: Latin letters with no
# accent, digits and Chinese. "ss" can be "ß". Other spellings are rare, and looked for apart.
_STEADY = re.compile(r"(?ai)(?:(?!ss|(?<=s)s)[a-z0-9\u4e00-\u9fff](?![\u0300-\u036f]))+")
_WIDE = re.compile(rb"\xef(?:\xbc[\x90-\x99\xa1-\xba]|\xbd[\x81-\x9a]|\xac[\x80-\x86])")


class Phrase:
    """Text to look for, in any case and Unicode form, and with any spaces between its words."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(_folded(text).split())
        self._composed = normalize("NFC", self.text)
        # JSON can write a backslash before these, so the bytes are tried on what lies between.
        self._words = sorted(re.findall(r'[^ "\\/]+', self.text), key=len, reverse=True)
        parts = _STEADY.findall(text.strip().strip("sS"))  # A phrase can end in the middle of "ß".
        steady = sorted(map(str.lower, parts), key=len, reverse=True)
        self._steady, self._all_steady = [part.encode() for part in steady], steady == self._words

    def in_text(self, text: str) -> bool:
        folded = _folded(text)
        if self.text in folded and folded.isascii():
            return True
        if self._words and self._words[0] not in folded:
            return False
        # Composed again, so that "cafe" is not found in "café".
        return self._composed in normalize("NFC", " ".join(folded.split()))

    def in_value(self, value: Any) -> bool:
        """Whether a message anywhere in a value holds the text. `defer` may have decoded it."""
        return any(map(self.in_text, map(itemgetter(1), said(value, self.may_be_in))))

    def in_stored(self, channel: str, kind: Any, data: Any) -> bool:
        """The same for a channel's value as a saver stored it. Most are never decoded."""
        return self.may_be_in(kind, data) and self.in_value({channel: defer(kind, data)})

    def may_be_in(self, kind: Any, data: Any) -> bool:
        """False only if no text in these bytes, which msgpack and JSON keep as UTF-8, can match."""
        if type(data) is not bytes:
            data = data.encode() if isinstance(data, str) else b""
        if not self._has_steady_parts(kind, data):
            return False
        if self._all_steady or _is_escaped(kind, data):
            return True
        return all(map(_folded(data.decode("utf-8", "ignore")).__contains__, self._words))

    def may_be_among(self, kinds: Iterable[Any], values: Sequence[Any]) -> bool:
        """The same for many values, at one rough look."""
        kind, *others = set(kinds)
        if others or kind not in ("msgpack", "json") or set(map(type, values)) != {bytes}:
            return True
        return self._has_steady_parts(kind, b"".join(values))

    def _has_steady_parts(self, kind: Any, data: bytes) -> bool:
        lowered = data.lower()
        for part in self._steady:
            if part not in lowered:
                return _has_other_spelling(data) or _is_escaped(kind, data)
        return True


def said(
    value: Any, wanted: Callable[[str, bytes], bool] = lambda kind, data: True
) -> Iterator[tuple[Any, str]]:
    """The role and text of each message in a value, under any key and in any form.

    An object that is still packed is opened only if its bytes are `wanted`.
    """
    # `chat` is true under a key such as "messages", where a bare string is the user's message.
    stack = [(value, 0, False)]
    while stack:
        value, depth, chat = stack.pop()
        if (depth := depth + 1) > _MAX_DEPTH:
            continue
        if isinstance(value, dict):
            if "content" in value or "tool_calls" in value:
                role = value.get("role") or value.get("type")
                if role in _ROLES or "additional_kwargs" in value:
                    yield role, _text(value.get("content"), value.get("tool_calls"))
                    continue
            for key, item in reversed(value.items()):
                named = str(key).endswith("messages") or (chat and key == OVERWRITE)
                if item and (named or not isinstance(item, _PLAIN)):
                    stack.append((item, depth, named))
        elif isinstance(value, _SEQUENCE):
            if len(value) == 2 and value[0] in _ROLES and isinstance(value[1], str | list):
                yield value[0], _text(value[1])
                continue
            for item in reversed(value):
                if chat or not isinstance(item, _PLAIN):
                    stack.append((item, depth, chat))
        elif isinstance(value, Packed):
            if wanted("msgpack", value.data):  # It opens to [module, class, fields], or to a list.
                whole = chat and value.code == DELTA_SNAPSHOT
                stack.append((defer("msgpack", value.data), depth, whole))
        elif isinstance(value, str):
            if chat:
                yield "human", value
        elif isinstance(value, BaseMessage):
            stack.append((vars(value), depth, False))
        elif hasattr(value, "value"):  # A DeltaChannel's whole value, already decoded.
            stack.append((value.value, depth, chat))


def _text(content: Any, calls: Any = None) -> str:
    return content if type(content) is str and not calls else " ".join(_texts([content, calls]))


def _texts(part: Any, data: bool = False, depth: int = 0) -> Iterator[str]:
    """What a message's content or calls say, less their ids, types and pictures."""
    if isinstance(part, str):
        yield part
    elif isinstance(part, list | tuple) and depth < _MAX_DEPTH:
        for item in part:
            yield from _texts(item, data, depth + 1)
    elif isinstance(part, dict) and depth < _MAX_DEPTH:
        for key, item in part.items():
            if data or key in _PROSE or key in _DATA or isinstance(item, dict):
                yield from _texts(item, data or key in _DATA, depth + 1)


def _has_other_spelling(data: bytes) -> bool:
    """Of a Latin letter or a digit: at full width, in a ligature, or as Turkish "İ"."""
    return bool(0xEF in data and _WIDE.search(data)) or (0xC4 in data and b"\xc4\xb0" in data)


def _is_escaped(kind: Any, data: bytes) -> bool:
    return kind == "json" and b"\\u" in data


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    # A phone writes curly quotes where the person who searches types straight ones.
    text = text.replace("\u2019", "'").replace("\u201c", '"').replace("\u201d", '"')
    return normalize("NFKD", normalize("NFKD", text).casefold()).replace("i\u0307", "i")
