"""Finding threads by what was said in them, and telling them apart in a list."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from memory_kit.threads.phrase import HUMAN, Phrase, said
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import Thread

FIRST_CHARS = 200
_OPENING = 3  # The checkpoints in which a thread's first message is looked for, before its newest.


@dataclass(frozen=True)
class Preview:
    """When a thread was last used, and the start of the user's first message, on one line.

    They are None and "" where they cannot be read. `first_words` is stored text, as it stands.
    """

    thread_id: str
    last_used: datetime | None
    first_words: str


def find_threads(reader: Reader, text: str, among: list[str] | None = None) -> list[str]:
    """The threads whose id or messages hold the text, the most recently used first.

    Case, width, how an accent is encoded and runs of spaces make no difference, and no text gives
    every thread. A message's text is its content and the strings in its tool calls' arguments.
    Messages count under any key, in subgraphs and on abandoned branches, and after a summary or
    trimming has removed them, while the database still has the step that wrote them. Under "exit"
    durability, older checkpoints are read only once the first turn has gone. What is encrypted,
    pickled, damaged or too large is passed over. Given `among`, only those ids are searched.
    """
    phrase, names = Phrase(text), reader.thread_ids() if among is None else among
    others = {name for name in names if not phrase.in_text(name)}
    found = reader.holding(phrase, others) if others else set()
    return [name for name in names if name in found or name not in others]


def previews(reader: Reader, thread_ids: Iterable[str]) -> list[Preview]:
    """One preview for each id, in the same order."""
    return [_preview(reader, thread_id) for thread_id in thread_ids]


def _preview(reader: Reader, thread_id: str) -> Preview:
    last_used, words = None, ""
    with suppress(Unreadable):
        thread = reader.thread(thread_id, opening=_OPENING)
        if thread.checkpoints:
            words = _first_words(reader, thread)
            with suppress(ValueError):
                saved = reader.load(thread, thread.head, values=False)
                at = datetime.fromisoformat(str(saved.get("ts")))
                last_used = at if at.tzinfo else at.replace(tzinfo=UTC)
    return Preview(thread_id, last_used, " ".join(words.split(maxsplit=FIRST_CHARS))[:FIRST_CHARS])


def _first_words(reader: Reader, thread: Thread) -> str:
    anyones = ""
    for values in _opening(reader, thread):
        for role, text in said(values):
            if role in HUMAN and text.strip():
                return text
            anyones = anyones or text.strip()
    return anyones


def _opening(reader: Reader, thread: Thread) -> Iterator[Any]:
    for checkpoint in [*list(thread.checkpoints.values())[:_OPENING], thread.head]:
        with suppress(Unreadable):
            yield reader.load(thread, checkpoint)["channel_values"]
            yield [{channel: value} for _, channel, value in reader.writes(thread, checkpoint)]
