"""Reading a data file, in the course's format or in LoCoMo's."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

from langchain_core.messages import AIMessage, HumanMessage
from pydantic import (
    BaseModel,
    FailFast,
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import from_json

from memory_kit.errors import CourseError
from memory_kit.recall import Turn
from memory_kit.translation import tr

MAX_BYTES = 20_000_000
# The fifth category asks about things that were never said, so it has no evidence to find.
LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    """`evidence` holds the ids of the turns that the answer rests on."""

    text: str
    evidence: frozenset[str]
    answer: str | None
    category: str


@dataclass(frozen=True)
class History:
    """One user's turns, oldest first, and the questions about them."""

    user: str
    turns: list[Turn]
    questions: list[Question]


def load(path: Path) -> list[History]:
    """The histories in a data file that have a question to score."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CourseError(
            tr("Cannot read {path} ({strerror}): check --data.", path=path, strerror=error.strerror)
        ) from None
    if len(raw) > MAX_BYTES:
        raise CourseError(
            tr(
                "{path} is over the limit of {limit} MB: split it by user.",
                path=path,
                limit=MAX_BYTES // 10**6,
            )
        )
    try:
        data = from_json(raw.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise CourseError(
            tr("{path} is not UTF-8 text: save it again as UTF-8.", path=path)
        ) from None
    except ValueError as error:
        raise CourseError(
            tr("{path} is not JSON ({error}): mend it there.", path=path, error=error)
        ) from None
    try:
        read = _locomo if isinstance(data, list) else _simple
        histories = [history for history in read(data) if history.questions]
    except _Malformed as fault:
        raise CourseError(
            tr("In {path}, {fault}. The formats are in docs/recall.md.", path=path, fault=fault)
        ) from None
    if not histories:
        raise CourseError(tr("{path} has no question with evidence: add at least one.", path=path))
    return histories


class _Malformed(Exception):
    """A place in the file, and what is wrong there."""


def _iso_time(value: object) -> datetime:
    # pydantic's own parser would read 20250301 as a count of seconds.
    try:
        return datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(tr("write the time as 2025-03-01 or 2025-03-01T18:30")) from None


def _locomo_time(value: object) -> datetime:
    try:
        return datetime.strptime(str(value).strip(), "%I:%M %p on %d %B, %Y")
    except ValueError:
        raise ValueError(tr("write the time as '6:30 pm on 1 March, 2025'")) from None


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_T = TypeVar("_T")
# Only the first fault is reported, and gathering a large file's faults can take gigabytes.
_List = Annotated[list[_T], FailFast()]


class _Entry(BaseModel, coerce_numbers_to_str=True):
    pass


class _Turn(_Entry):
    id: _Text | None = None
    speaker: _Text
    text: str


class _Conversation(_Entry):
    at: Annotated[datetime, PlainValidator(_iso_time)]
    turns: _List[_Turn]


class _Question(_Entry):
    question: _Text
    evidence: _List[_Text] = Field(min_length=1)
    answer: str | None = None
    category: _Text | None = None


class _User(_Entry):
    id: _Text
    conversations: _List[_Conversation]
    questions: _List[_Question]


class _File(_Entry):
    users: _List[_User]


class _LocomoTurn(_Entry):
    dia_id: _Text
    speaker: _Text
    text: str
    blip_caption: str | None = None


class _LocomoQuestion(_Entry):
    question: _Text
    evidence: _List[str]
    answer: str | None = None
    category: int = Field(ge=1, le=5)


class _Sample(_Entry):
    sample_id: _Text
    conversation: dict[str, Any]
    qa: _List[_LocomoQuestion]


_FILE, _SAMPLES = TypeAdapter(_File), TypeAdapter(_List[_Sample])
_SESSION = TypeAdapter(_List[_LocomoTurn])
_SESSION_TIME: TypeAdapter[datetime] = TypeAdapter(
    Annotated[datetime, PlainValidator(_locomo_time)]
)


def _valid(shape: TypeAdapter[_T], value: object, place: str = "") -> _T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
    place += "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    place = place.lstrip(".") or tr("the top level")
    if first["type"] == "missing":
        raise _Malformed(tr("{place} is missing", place=place))
    if first["type"] == "model_type":
        raise _Malformed(tr("{place} should be an object, in braces", place=place))
    why = first["msg"].removeprefix("Value error, ")
    raise _Malformed(tr("{place} is not valid ({why})", place=place, why=why))


def _simple(data: object) -> Iterator[History]:
    for u, user in enumerate(_valid(_FILE, data).users):
        turns: dict[str, Turn] = {}
        for c, conversation in enumerate(user.conversations):
            for t, turn in enumerate(conversation.turns):
                place = f"users[{u}].conversations[{c}].turns[{t}].id"
                _keep(turns, turn.id or place, turn.speaker, turn.text, conversation.at, place)
        questions = []
        for q, asked in enumerate(user.questions):
            if unknown := set(asked.evidence) - turns.keys():
                place = f"users[{u}].questions[{q}].evidence"
                raise _Malformed(
                    tr(
                        "{place} names {unknown!r}, but no turn has that id",
                        place=place,
                        unknown=min(unknown),
                    )
                )
            evidence, category = frozenset(asked.evidence), asked.category or "other"
            questions.append(Question(asked.question, evidence, asked.answer, category))
        yield History(user.id, _oldest_first(turns), questions)


def _locomo(data: object) -> Iterator[History]:
    skipped = []
    for s, sample in enumerate(_valid(_SAMPLES, data)):
        turns: dict[str, Turn] = {}
        sessions = [key for key in sample.conversation if re.fullmatch(r"session_\d+", key)]
        for key in sorted(sessions, key=lambda key: (len(key), key)):
            place, time = f"[{s}].conversation.{key}", sample.conversation.get(f"{key}_date_time")
            at = _valid(_SESSION_TIME, time, f"{place}_date_time")
            for t, turn in enumerate(_valid(_SESSION, sample.conversation[key], place)):
                text = turn.text + (f" [image: {turn.blip_caption}]" if turn.blip_caption else "")
                _keep(turns, turn.dia_id, turn.speaker, text, at, f"{place}[{t}].dia_id")
        questions = []
        for q, asked in enumerate(sample.qa):
            # The published labels have slips: two ids in one string, a stray colon, a leading 0.
            found = re.findall(r"D:?0*(\d+):0*(\d+)", " ".join(asked.evidence))
            named = {*asked.evidence, *(f"D{session}:{turn}" for session, turn in found)}
            evidence = frozenset(named & turns.keys())
            if evidence and (category := LOCOMO_CATEGORIES.get(asked.category)):
                questions.append(Question(asked.question, evidence, asked.answer, category))
            elif asked.category in LOCOMO_CATEGORIES:
                skipped.append(f"[{s}].qa[{q}]")
        yield History(sample.sample_id, _oldest_first(turns), questions)
    if skipped:
        print(
            tr(
                "Questions skipped because their evidence names no turn: {number:,}. The first is"
                " {skipped}.",
                number=len(skipped),
                skipped=skipped[0],
            ),
            file=sys.stderr,
        )


def _keep(
    turns: dict[str, Turn], key: str, speaker: str, text: str, at: datetime, place: str
) -> None:
    if key in turns:
        raise _Malformed(
            tr(
                "{place} repeats {key!r}, and each turn needs an id of its own",
                place=place,
                key=key,
            )
        )
    kind = AIMessage if speaker.casefold() == "assistant" else HumanMessage
    turns[key] = Turn(
        kind(text, name=None if speaker.casefold() == "user" else speaker, id=key), at
    )


def _oldest_first(turns: dict[str, Turn]) -> list[Turn]:
    return sorted(turns.values(), key=lambda turn: turn.at.replace(tzinfo=turn.at.tzinfo or UTC))
