"""Scoring a user's turns against a question."""

import re
from functools import cached_property

import numpy as np
from langchain_core.embeddings import Embeddings

from memory_kit.recall import cues
from memory_kit.recall.dates import periods
from memory_kit.recall.index import Index
from memory_kit.recall.records import Scores, encodable, unit
from memory_kit.recall.vocabulary import terms
from memory_kit.words import foreignness

# A turn's score is the weighted sum of these signals. docs/recall.md gives each one's scale.
WEIGHTS = {
    "meaning": 0.4,  # one of its sentences is near the question (embeddings)
    "statement": 0.15,  # that sentence tells, and does not ask
    "subject": 0.3,  # the turn as a whole is near the question
    "words": 0.55,  # it shares words with the question (BM25)
    "answered": 0.2,  # with an assistant: the reply to it matches
    "asked for": 0.3,  # it is the assistant's reply to a turn that matches better
    "nearby words": 0.4,  # between people: it and two turns on either side share words
    "reply": 0.15,  # it is a person's, after a turn that asked something like the question
    "foreign words": 3.0,  # it shares words in a script that the embedding model may not read
    "conversation": 0.25,  # its conversation holds a very good match
    "speaker": 2.7,  # the question names its speaker, perhaps as "I" or "you"
    "date": 5.0,  # the question names a date near its own
    "event": 0.5,  # it says when something happened, so it is news and not small talk
    "personal": 0.55,  # its speaker tells of themselves, and more so of a lasting taste or rule
    "brevity": 1.5,  # it leaves room for others
}
_QUESTION_CHARACTERS = 4_000
_K1, _B = 1.2, 0.5  # BM25's
_FEW = 30  # Turns.
_SHORT = 60  # Tokens. Below this, a turn's length is no reason to prefer another.
_REPLY = 0.13  # The share of "brevity" that holds for an assistant, whose every answer is long.
_BETWEEN_PEOPLE = 0.1  # The share of "words" that holds there, to pick a turn from its neighbours.


class Signals:
    """One question against one index. Turns go by their place in time."""

    def __init__(self, index: Index, question: str, embeddings: Embeddings) -> None:
        self.index, self.line, half = index, index.timeline, _QUESTION_CHARACTERS // 2
        # What is asked about a long pasted text stands before it or after it.
        self._text = (
            question if len(question) <= 2 * half else f"{question[:half]} {question[-half:]}"
        )
        self.turns = self.line.turns
        # A speaker's name says who spoke, and not what about. Left in, it matches every greeting.
        any_name = "|".join(map(re.escape, sorted(set(index.names) - {""}, key=len)[::-1]))
        names = re.compile(rf"(?<![a-z])({any_name or '(?!)'})(?![a-z])(?:['’]s)?", re.IGNORECASE)
        self._named = [index.names.get(name.casefold(), -1) for name in names.findall(self._text)]
        self._topic = " ".join(names.sub("", self._text).split()) or self._text or "?"

        asked = unit(np.array(embeddings.embed_query(encodable(self._topic)), "f4"))
        index.require_size(len(asked))
        # What all of a person's sentences share, such as their tone, tells them apart from none.
        # So each is taken less their mean, which the arithmetic does without a second matrix.
        self.mean = (index.total / len(index.vectors.all)).astype("f4")
        along, square = index.vectors.all @ self.mean, self.mean @ self.mean
        towards = index.vectors.all @ asked - self.mean @ asked
        self.nearness = towards / _length(1 - 2 * along + square)
        # The same for the sum of each turn's sentences.
        first, size, squares = (
            index.turns.all[field] for field in ("first", "sentences", "square")
        )
        lengths = _length(squares - 2 * size * np.add.reduceat(along, first) + size**2 * square)
        self._whole = (np.add.reduceat(towards, first) / lengths)[self.line.order]

    @cached_property
    def values(self) -> dict[str, Scores]:
        """Every signal of WEIGHTS, for every turn."""
        line, turns, asks = self.line, self.turns, self.index.sentences.all["asks"]
        human = turns["human"]
        answered = human & np.roll(~human & line.follows, -1)
        # People pass a subject to and fro in short turns. To an assistant, each turn names its own.
        speaker = turns["speaker"]
        passed = human & np.roll(human, 1) & (speaker != np.roll(speaker, 1)) & line.follows
        between_people = passed | np.roll(passed, -1)
        meaning = self._z(self._best(self.nearness))
        statement = self._z(self._best(self.nearness * ~asks))
        asked = self._z(self._best(self.nearness * asks))
        words, nearby = map(self._z, self._bm25())
        match, own, spoke = words + statement, words + meaning, self._speaker()
        return {
            "meaning": meaning,
            "statement": statement,
            "subject": self._z(self._whole),
            "words": words * np.where(between_people, _BETWEEN_PEOPLE, 1),
            "answered": np.roll(match, -1) * answered,
            "asked for": np.maximum(np.roll(own, 1) - own, 0) * np.roll(answered, 1) * spoke,
            "nearby words": nearby * between_people,
            "reply": np.roll(asked, 1) * line.follows * human,
            "foreign words": words * foreignness(self._topic),
            "conversation": _standard(np.maximum.reduceat(match, line.starts)[line.conversation]),
            "speaker": spoke,
            "date": self._near_date(),
            "event": turns["event"] & human,
            "personal": turns["personal"] * human,
            "brevity": -np.log(np.maximum(turns["tokens"] / _SHORT, 1))
            * np.where(human, 1, _REPLY),
        }

    def _best(self, by_sentence: Scores) -> Scores:
        return np.maximum.reduceat(by_sentence, self.index.turns.all["first"])[self.line.order]

    def _z(self, scores: Scores) -> Scores:
        """Each role on its own scale, since a long reply always holds some good match."""
        human, standard = self.turns["human"], np.empty(len(scores))
        for role in filter(np.any, (human, ~human)):
            # A role with few turns has no scale of its own yet, and borrows from all.
            own = min(role.sum() / _FEW, 1)
            mean = own * scores[role].mean() + (1 - own) * scores.mean()
            spread = own * scores[role].std() + (1 - own) * scores.std()
            standard[role] = (scores[role] - mean) / (spread + 1e-6)
        return standard

    def _bm25(self) -> Scores:
        line, length = self.line, self.turns["length"]
        scores = np.zeros((2, len(length)))
        norms = [_K1 * (1 - _B + _B * n / n.mean()) for n in (length, line.around(length))]
        for term in terms(self._topic):
            if (found := self.index.counts(term)) is not None:
                found = found[line.order]
                for total, counts, norm in zip(
                    scores, (found, line.around(found)), norms, strict=True
                ):
                    holders = np.count_nonzero(counts)
                    rarity = np.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5))
                    total += rarity * counts / (counts + norm)
        return scores

    def _speaker(self) -> Scores:
        yours = bool(cues.YOU_SAID.search(self._text))
        me = bool(cues.ME.search(self._text)) and not yours
        you = yours or bool(cues.YOU.search(self._text))
        return np.isin(self.turns["speaker"], self._named) | np.where(self.turns["human"], me, you)

    def _near_date(self) -> Scores:
        days, nearness = self.turns["day"], np.zeros(len(self.index))
        for first, last in periods(self._text, self.index.years):
            # People tell of things afterwards, so nearness fades slowly after and fast before.
            away = np.maximum((days - last) / 7, (first - days) / 2)
            nearness = np.maximum(nearness, np.exp(-np.maximum(away, 0)))
        return nearness


def _length(squared: Scores) -> Scores:
    length: Scores = np.sqrt(np.maximum(squared, 1e-3))  # Vectors are stored to three digits.
    return length


def _standard(scores: Scores) -> Scores:
    """How many standard deviations each score is above the mean, so that unlike scores can add."""
    standard: Scores = (scores - scores.mean()) / (scores.std() + 1e-6)
    return standard
