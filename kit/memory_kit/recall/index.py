"""One user's turns, arranged for scoring. A new turn is appended, and nothing is rebuilt."""

import re
from array import array
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from memory_kit.errors import CourseError
from memory_kit.recall.cues import CHANGE, LASTING, OWN, TIME_WORD
from memory_kit.recall.records import Record, Scores, Turn, instant, sentences_of, vectors_of
from memory_kit.recall.vocabulary import terms
from memory_kit.translation import tr

_PAUSE = 3 * 3600  # Seconds of silence that end a conversation.
_TURN = [
    *((name, "f8") for name in ("instant", "length", "square", "personal")),
    *((name, "i8") for name in ("added", "position", "day", "tokens", "speaker", "gist")),
    *((name, "i8") for name in ("first", "sentences")),
    *((name, "?") for name in ("human", "event")),
]
_SENTENCE = [("turn", "i4"), ("asks", "?"), ("changes", "?")]


class Rows:
    """An array that grows at its end, in constant time for each row on average."""

    def __init__(self) -> None:
        self._room: Scores = np.empty(0)
        self.all: Scores = self._room

    def extend(self, rows: Scores) -> None:
        used, needed = len(self.all), len(self.all) + len(rows)
        if needed > len(self._room):
            self._room = np.empty((needed + needed // 4, *rows.shape[1:]), rows.dtype)
            if used:
                self._room[:used] = self.all
        self._room[used:needed] = rows
        self.all = self._room[:needed]

    @property
    def nbytes(self) -> int:
        return self._room.nbytes


class Index:
    """It holds no message: `keys` leads from a turn's number to the store."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self.copies: dict[int, list[int]] = defaultdict(list)  # by gist
        self.ids: dict[str | None, list[int]] = defaultdict(list)  # by message id
        self.turns, self.sentences, self.vectors = Rows(), Rows(), Rows()
        self.total: Any = 0.0  # The sum of the vectors.
        self.names = {"": 0}
        self.years: set[int] = set()
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._posted = 0

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def nbytes(self) -> int:
        """Roughly how much memory it takes."""
        arrays = sum(rows.nbytes for rows in (self.turns, self.sentences, self.vectors))
        return arrays + 4 * self._posted + 200 * len(self._postings) + 700 * len(self)

    def add(self, key: str, record: Record, turn: Turn, tokens: int) -> None:
        number, message, vectors = len(self), turn.message, vectors_of(record).astype("f4")
        self.require_size(vectors.shape[1])
        text = message.text.removeprefix(f"{message.name}: ")
        said = terms(text)
        for term, times in Counter(said).items():
            self._postings[term].extend([number] * times)
        self._posted += len(said)
        added, _, position = record["order"].partition(".")
        speaker = self.names.setdefault((message.name or "").casefold(), len(self.names))
        gist = hash(
            (message.type, speaker, " ".join(re.findall(r"[^\s.,!?。，！？]+", text.casefold())))
        )
        summed = vectors.sum(axis=0, dtype="f8")
        personal = bool(OWN.search(text)) + bool(LASTING.search(text))
        row = (
            *(instant(turn), len(said) or 1, summed @ summed, personal),
            *(int(added), int(position), turn.at.toordinal(), tokens, speaker, gist),
            *(
                len(self.sentences.all),
                len(vectors),
                message.type == "human",
                bool(TIME_WORD.search(text)),
            ),
        )
        # Only a person changes their facts. An assistant says "now" and "instead" all the time.
        own = sentences_of(message) if message.type == "human" else []
        changes = {place for place, sentence in enumerate(own) if CHANGE.search(sentence)}
        marks = [(number, asks, place in changes) for place, asks in enumerate(record["asks"])]
        self.turns.extend(np.array([row], _TURN))
        self.sentences.extend(np.array(marks, _SENTENCE))
        self.vectors.extend(vectors)
        self.total = self.total + summed
        self.keys.append(key)
        self.copies[gist].append(number)
        self.ids[message.id].append(number)
        self.years.add(turn.at.year)
        vars(self).pop("timeline", None)

    def require_size(self, size: int) -> None:
        if len(self) and size != len(self.total):
            raise CourseError(
                tr(
                    "This user's turns have vectors of {number} numbers, and others of {size} go"
                    " by the same model's name: use the first model, or call reembed(user_id)"
                    " once.",
                    number=len(self.total),
                    size=size,
                )
            )

    def counts(self, term: str) -> Scores | None:
        """How often each turn has a term, if any has."""
        turns = self._postings.get(term)
        return np.bincount(turns, minlength=len(self)) if turns else None

    @cached_property
    def timeline(self) -> "Timeline":
        return Timeline(self.turns.all)


class Timeline:
    """The turns in time order. `order` gives the number of the turn at each place."""

    def __init__(self, turns: Scores) -> None:
        self.order = np.lexsort([turns[field] for field in ("position", "added", "instant")])
        self.place = np.empty_like(self.order)
        self.place[self.order] = np.arange(len(turns))
        self.turns = {name: turns[name][self.order] for name, _ in _TURN}
        self.follows = np.diff(self.turns["instant"], prepend=-np.inf) <= _PAUSE
        self.conversation = np.cumsum(~self.follows) - 1
        self.starts = np.flatnonzero(~self.follows)
        places, ends = np.arange(len(turns)), np.append(self.starts[1:], len(turns))
        self._from = np.maximum(places - 2, self.starts[self.conversation])
        self._to = np.minimum(places + 3, ends[self.conversation])

    def around(self, values: Scores) -> Scores:
        """Each turn's value, plus those of two turns on either side within its conversation."""
        sums = np.concatenate([[0], np.cumsum(values)])
        near: Scores = sums[self._to] - sums[self._from]
        return near
