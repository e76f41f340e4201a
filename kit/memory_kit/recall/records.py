"""A turn, and its stored form."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import BaseMessage, messages_from_dict

FORMAT = 1


@dataclass(frozen=True)
class Turn:
    """A past message, and the time of its conversation."""

    message: BaseMessage
    at: datetime


def encodable(text: str) -> str:
    # Half an emoji, from text that was cut in JavaScript, becomes the escape that JSON reads back.
    return text.encode(errors="backslashreplace").decode()


def checked(record: dict[str, Any]) -> dict[str, Any]:
    if record.get("format") != FORMAT:
        raise ValueError(
            f"This user's turns are in format {record.get('format')}, and this code reads "
            f"format {FORMAT}: upgrade to the release that wrote them."
        )
    return record


def turn_of(record: Mapping[str, Any]) -> Turn:
    (message,) = messages_from_dict([json.loads(record["message"])])
    return Turn(message, datetime.fromisoformat(record["at"]))


def instant(record: Mapping[str, Any]) -> float:
    at = datetime.fromisoformat(record["at"])
    return at.replace(tzinfo=at.tzinfo or UTC).timestamp()
