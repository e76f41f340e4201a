"""Whether a stored value's messages hold some text, told without building the messages."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from unicodedata import normalize

from langchain_core.messages import BaseMessage

from memory_kit.threads.decoding import OVERWRITE, defer

HUMAN = ("human", "user")
_ROLES = (*HUMAN, "ai", "assistant", "system", "developer", "tool")
_PROSE = ("text", "content", "thinking", "reasoning", "refusal")  # Fields of a content block,
_DATA = ("args", "input", "arguments", "json")  # and those in which every string counts.
_MAX_DEPTH = 24
_ASCII = bytes(range(128))


class Phrase:
    """Text to look for, in any case and Unicode form, and with any spaces between its words."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(_folded(text).split())
        self._composed = normalize("NFC", self.text)
        # JSON can write a backslash before these, so the bytes are tried on what lies between.
        self._word = max(re.split(r'[ "\\/]', self.text), key=len)
        self._bytes = self._word.encode(errors="surrogatepass")
        self._letters = set(self._word)
        self._foreign = {letter for letter in self._letters if not letter.isascii()}

    def in_text(self, text: str) -> bool:
        folded = _folded(text)
        if self._word not in folded:
            return False
        if self._word == self.text and folded.isascii():
            return True
        # Composed again, so that "cafe" is not found in "café".
        return self._composed in normalize("NFC", " ".join(folded.split()))

    def in_value(self, value: Any) -> bool:
        """Whether a message anywhere in a value holds the text. `defer` may have decoded it."""
        return any(self.in_text(text) for _, text in said(value, self.may_be_in))

    def in_stored(self, channel: str, kind: Any, data: Any) -> bool:
        """The same for a channel's value as a saver stored it. Most are never decoded."""
        return self.may_be_in(kind, data) and self.in_value({channel: defer(kind, data)})

    def may_be_in(self, kind: Any, data: Any) -> bool:
        """False only if no text in these bytes, which msgpack and JSON keep as UTF-8, can match."""
        if type(data) is not bytes:
            data = data.encode() if isinstance(data, str) else b""
        if not self._foreign and self._bytes in data.lower():
            return True
        if kind == "json" and b"\\u" in data:
            return True
        text = data.decode("utf-8", "ignore")
        if text.isascii():
            return False
        # Folding is slow, so first see whether the characters beyond ASCII could play a part.
        others = _folded(text.encode().translate(None, _ASCII).decode())
        if not self._foreign.issubset(others) or self._letters.isdisjoint(others):
            return False
        return self._word in _folded(text)


def said(
    value: Any,
    wanted: Callable[[str, bytes], bool] = lambda kind, data: True,
    depth: int = 0,
    chat: bool = False,
) -> Iterator[tuple[Any, str]]:
    """The role and text of each message in a value, under any key and in any form.

    An object that is still packed is opened only if its bytes are `wanted`. `chat` is true under
    a key such as "messages", where a bare string is the user's message.
    """
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        role = value.get("role") or value.get("type")
        known = role in _ROLES or "additional_kwargs" in value
        if known and ("content" in value or "tool_calls" in value):
            yield role, " ".join(_texts([value.get("content"), value.get("tool_calls")]))
            return
        for key, item in value.items():
            if item and (named := str(key).endswith("messages") or (chat and key == OVERWRITE)):
                yield from said(item, wanted, depth + 1, named)
            elif item and not isinstance(item, str | int):
                yield from said(item, wanted, depth + 1)
    elif isinstance(value, list | tuple):
        if len(value) == 2 and value[0] in _ROLES and isinstance(value[1], str | list):
            yield value[0], " ".join(_texts(value[1]))
            return
        for item in value:
            yield from said(item, wanted, depth + 1, chat)
    elif isinstance(value, str):
        if chat:
            yield "human", value
    elif isinstance(value, BaseMessage):
        yield from said(vars(value), wanted, depth)
    elif isinstance(packed := getattr(value, "data", None), bytes):
        if wanted("msgpack", packed):  # It opens to [module, class, fields], or to a list.
            yield from said(defer("msgpack", packed), wanted, depth + 1)
    elif hasattr(value, "value"):  # A DeltaChannel's whole value, already decoded.
        yield from said(value.value, wanted, depth + 1, chat)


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


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    # A phone writes curly quotes where the person who searches types straight ones.
    text = text.replace("\u2019", "'").replace("\u201c", '"').replace("\u201d", '"')
    return normalize("NFKD", normalize("NFKD", text).casefold())
