"""A turn, and its stored form."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

from memory_kit.errors import CourseError
from memory_kit.translation import tr
from memory_kit.words import characters

FORMAT = 1  # of a turn that fits in one item
LARGE_FORMAT = 2  # of one whose message and vectors stand in a second item
MAX_CHARACTERS = 300_000
_SENTENCE_CHARACTERS = 2_000  # Embedding models read no further, or refuse.
_MOST_SENTENCES = 1_000  # More are joined, or their vectors could outgrow a MongoDB document.

Record = dict[str, Any]
Scores = np.ndarray[Any, np.dtype[Any]]


@dataclass(frozen=True)
class Turn:
    """A past message, and the time of its conversation."""

    message: BaseMessage
    at: datetime


def new_record(message: BaseMessage, at: datetime, added: int, position: int) -> tuple[str, Record]:
    """A message's key and its record, which has no vectors yet."""
    if len(message.text) > MAX_CHARACTERS:
        raise CourseError(
            tr(
                "Message {place} has {number:,} characters, and the limit is {max_characters:,}:"
                " shorten or split it. Nothing was saved.",
                place=position + 1,
                number=len(message.text),
                max_characters=MAX_CHARACTERS,
            )
        )
    identity = [message.id or [at.isoformat(), position], message.name, _plain(message.content)]
    # As text, since a JSON column would refuse a NUL and could reorder keys.
    text = json.dumps(_plain(message_to_dict(message)), ensure_ascii=False)
    return digest(json.dumps(identity)), {
        "format": FORMAT,
        "message": encodable(text),
        "at": at.isoformat(),
        "order": f"{added:020}.{position:09}",
    }


def turn_of(record: Record) -> Turn:
    (message,) = messages_from_dict([json.loads(record["message"])])
    return Turn(message, datetime.fromisoformat(record["at"]))


def instant(turn: Turn) -> float:
    return turn.at.replace(tzinfo=turn.at.tzinfo or UTC).timestamp()


def sentences_of(message: BaseMessage) -> list[str]:
    """What to embed. A turn often changes the subject, and one vector for all of it would blur."""
    text = encodable(message.text).removeprefix(f"{message.name}: ")
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text)
    # "Wow, thanks!" means next to nothing, and so is a little near everything.
    telling = [s for s in sentences if len(s.split()) + len(characters(s)) > 3]
    if (size := -(-len(telling) // _MOST_SENTENCES)) > 1:
        telling = [" ".join(telling[n : n + size]) for n in range(0, len(telling), size)]
    return [sentence[:_SENTENCE_CHARACTERS] for sentence in telling or [text or "…"]]


def with_vectors(record: Record, model: str, sentences: list[str], vectors: Scores) -> Record:
    return record | {
        "model": model,
        "vectors": base64.b64encode(vectors.astype("<f2").tobytes()).decode(),
        "asks": [sentence.endswith(("?", "？")) for sentence in sentences],
    }


def vectors_of(record: Record) -> Scores:
    """A row for each sentence."""
    return np.frombuffer(base64.b64decode(record["vectors"]), "<f2").reshape(
        len(record["asks"]), -1
    )


def unit(vectors: Scores) -> Scores:
    scaled: Scores = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def encodable(text: str) -> str:
    # Half an emoji, from text that was cut in JavaScript, becomes the escape that JSON reads back.
    return text.encode(errors="backslashreplace").decode()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _plain(value: Any) -> Any:
    """The value with its `str()` in place of any key or item that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {_leaf(key): _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else _leaf(value)


def _leaf(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else str(value)
