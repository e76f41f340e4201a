"""Scoring a user's turns against a question."""

import base64
import re
from itertools import chain
from typing import Any

import bm25s
import numpy as np
import Stemmer
from langchain_core.embeddings import Embeddings
from langchain_core.messages.utils import count_tokens_approximately

from memory_kit.recall.dates import periods
from memory_kit.recall.records import encodable, instant, turn_of
from memory_kit.words import characters, pairs, words

# A turn's score is the weighted sum of these signals. The first five are z-scores; the rest lie
# between 0 and 1.
WEIGHTS = {
    "words": 0.1,  # it shares words with the question (BM25)
    "nearby words": 0.7,  # the two turns on either side of it do
    "meaning": 1.0,  # one of its statements is near the question (embeddings)
    "reply": 0.3,  # it follows a turn that asked something like the question
    "conversation": 0.5,  # its conversation holds a very good match
    "speaker": 4.5,  # the question names its speaker, perhaps as "I" or "you"
    "date": 8.0,  # the question names a date near its own
    "event": 1.2,  # it says when something happened, so it is news and not small talk
}

Scores = np.ndarray[Any, np.dtype[Any]]


_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_ME = re.compile(r"\b(i|me|my|mine)\b|我", re.IGNORECASE)
_YOU = re.compile(r"\byour?\b|[你您]", re.IGNORECASE)
_TIME_WORDS = re.compile(
    r"\b((yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|tonight|tomorrow|ago|last|next|since"
    r"|recently|weekend|weeks?|months?|years?)\b|[昨今明前][天晚年]|去年|[上下这]个?[周月]|最近|周末",
    re.IGNORECASE,
)


class Index:
    """One user's turns in time order, arranged for scoring. It never changes once built."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self.records = sorted(records, key=lambda record: (instant(record), record["order"]))
        turns = [turn_of(record) for record in self.records]
        self.tokens = [count_tokens_approximately([turn.message]) for turn in turns]
        self.days = np.array([turn.at.toordinal() for turn in turns])
        self.years = {turn.at.year for turn in turns}
        self.conversation = np.unique(list(map(instant, self.records)), return_inverse=True)[1]
        self.by_user = np.array([turn.message.type == "human" for turn in turns])
        self.speakers = np.array([(turn.message.name or "").casefold() for turn in turns])
        names = sorted(set(self.speakers) - {""}, key=len, reverse=True)
        any_name = "|".join(map(re.escape, names)) or "(?!)"
        self.names = re.compile(rf"(?<![a-z])({any_name})(?![a-z])(?:['’]s)?", re.IGNORECASE)

        texts = [self.names.sub("", turn.message.text) for turn in turns]
        self.events = np.array([bool(_TIME_WORDS.search(text)) for text in texts])
        said = [terms(text) for text in texts]
        self.words = _bm25(said)
        self.nearby_words = _bm25([self._around(said, turn) for turn in range(len(turns))])

        asks = [record["asks"] for record in self.records]
        self.asks = np.array(list(chain.from_iterable(asks)))
        self.first_sentence = np.cumsum([0, *map(len, asks)])[:-1]
        packed = b"".join(base64.b64decode(record["vectors"]) for record in self.records)
        vectors = np.frombuffer(packed, "<f2").reshape(len(self.asks), -1).astype("f4")
        # What all of a person's sentences share, such as their tone, tells them apart from none.
        self.sentences = unit(vectors - vectors.mean(axis=0))

    def _around(self, said: list[list[str]], turn: int) -> list[str]:
        near = range(max(turn - 2, 0), min(turn + 3, len(said)))
        same = (other for other in near if self.conversation[other] == self.conversation[turn])
        return [word for other in same for word in said[other]]

    def signals(self, question: str, embeddings: Embeddings) -> dict[str, Scores]:
        """Every signal of WEIGHTS, for every turn."""
        # A speaker's name says who spoke, and not what about. Left in, it matches every greeting.
        named = [name.casefold() for name in self.names.findall(question)]
        topic = " ".join(self.names.sub("", question).split()) or question or "?"
        me, you = bool(_ME.search(question)), bool(_YOU.search(question))
        speaker = np.isin(self.speakers, named) | np.where(self.by_user, me, you)

        nearness = self.sentences @ unit(np.array(embeddings.embed_query(encodable(topic)), "f4"))
        meaning = _z(np.maximum.reduceat(nearness * ~self.asks, self.first_sentence))
        asked = _z(np.maximum.reduceat(nearness * self.asks, self.first_sentence))
        follows = np.diff(self.conversation, prepend=-1) == 0
        wanted = terms(topic) or ["?"]
        shared = _z(self.words.get_scores(wanted))

        best_in = np.maximum.reduceat(shared + meaning, np.flatnonzero(~follows))
        return {
            "words": shared,
            "nearby words": _z(self.nearby_words.get_scores(wanted)),
            "meaning": meaning,
            "reply": np.roll(asked, 1) * follows,
            "conversation": _z(best_in[self.conversation]),
            "speaker": speaker,
            "date": self._near_date(question),
            "event": self.events,
        }

    def _near_date(self, question: str) -> Scores:
        nearness = np.zeros(len(self.days))
        for first, last in periods(question, self.years):
            # People tell of things afterwards, so nearness fades slowly after and fast before.
            away = np.maximum((self.days - last) / 7, (first - self.days) / 2)
            nearness = np.maximum(nearness, np.exp(-np.maximum(away, 0)))
        return nearness


def terms(text: str) -> list[str]:
    """English words, stemmed, and Chinese characters with their pairs."""
    kept = [w for w in words(text) if w not in _STOP_WORDS and (len(w) > 1 or w.isdecimal())]
    stems = Stemmer.Stemmer("english").stemWords(kept)
    return [*stems, *characters(text), *(pair for pair in pairs(text) if len(pair) == 2)]


def _bm25(documents: list[list[str]]) -> Any:
    index = bm25s.BM25(k1=1.2, b=0.5)
    # bm25s cannot index a corpus with no term at all.
    index.index([document or ["."] for document in documents], show_progress=False)
    return index


def unit(vectors: Scores) -> Scores:
    scaled: Scores = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def _z(scores: Scores) -> Scores:
    """How many standard deviations each score is above the mean, so that unlike scores can add."""
    standard: Scores = (scores - scores.mean()) / (scores.std() + 1e-6)
    return standard
