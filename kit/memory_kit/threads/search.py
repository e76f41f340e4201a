"""Finding threads by what was said in them."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from memory_kit.threads.conversations import conversations
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.snapshots import read_snapshot


@dataclass(frozen=True)
class Preview:
    """What tells one thread from another in a list."""

    thread_id: str
    last_used: datetime | None
    first_words: str


def find_threads(reader: Reader, text: str) -> list[str]:
    """The threads whose id or messages hold the text, the most recently used first."""
    wanted = _folded(text)
    return [
        name
        for name in reader.thread_ids()
        if wanted in _folded(name) or any(wanted in _folded(t) for t in _read(reader, name)[1])
    ]


def previews(reader: Reader, thread_ids: Iterable[str]) -> list[Preview]:
    """When each thread was last used, and its first words."""
    read = ((name, *_read(reader, name)) for name in thread_ids)
    return [Preview(name, at, " ".join("".join(said[:1]).split())[:80]) for name, at, said in read]


def _read(reader: Reader, thread_id: str) -> tuple[datetime | None, list[str]]:
    try:
        snapshot = read_snapshot(reader, reader.thread(thread_id))
        at = datetime.fromisoformat(snapshot.at)
    except (Unreadable, ValueError):
        return None, []
    return at, [str(m.text) for found in conversations(snapshot.values) for m in found.messages]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
