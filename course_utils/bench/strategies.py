"""The ways of choosing which past turns go into a prompt."""

from collections.abc import Callable, Iterator
from itertools import groupby

import bm25s
import numpy as np
import Stemmer
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.store.memory import InMemoryStore

from course_utils.bench.embedding_cache import EmbeddingCache
from memory_kit.recall import WEIGHTS, ConversationMemory, Scores, Turn

FULL, MEMORY = "full history", "ConversationMemory"
# From a question and a budget of tokens to turns, oldest first.
Strategy = Callable[[str, int], list[Turn]]


def strategies(
    turns: list[Turn], embeddings: EmbeddingCache, signals: bool = False
) -> Iterator[tuple[str, Strategy]]:
    """Each strategy, ready for questions. `signals` adds ConversationMemory less each signal."""
    plain = _Baselines(turns, embeddings)
    yield FULL, lambda question, budget: turns
    yield "last turns", lambda question, budget: plain.last(budget)
    yield "BM25", lambda question, budget: plain.best(plain.words(question), budget)
    yield "embeddings", lambda question, budget: plain.best(plain.meaning(question), budget)
    yield "hybrid", lambda question, budget: plain.best(plain.hybrid(question), budget)

    store = InMemoryStore()
    memory = ConversationMemory(store, embeddings)
    for at, conversation in groupby(turns, lambda turn: turn.at):
        memory.add("user", [turn.message for turn in conversation], at)
    yield MEMORY, _warmed(memory)
    for signal in WEIGHTS if signals else ():
        weights = WEIGHTS | {signal: 0}
        yield f"  without {signal}", _warmed(ConversationMemory(store, embeddings, weights))


def _warmed(memory: ConversationMemory) -> Strategy:
    memory.recall("user", "?", 0)  # This builds the index, which the baselines have already done.
    return lambda question, budget: memory.recall("user", question, budget)


class _Baselines:
    def __init__(self, turns: list[Turn], embeddings: EmbeddingCache) -> None:
        self.turns, self.embeddings = turns, embeddings
        self.tokens = [count_tokens_approximately([turn.message]) for turn in turns]
        texts = [f"{turn.message.name or 'user'}: {turn.message.text}" for turn in turns]
        self.vectors = embeddings.matrix(texts)
        self.vectors /= np.linalg.norm(self.vectors, axis=1, keepdims=True) + 1e-9
        self.bm25 = bm25s.BM25()
        # bm25s cannot index a corpus with no term at all.
        self.bm25.index([words or ["."] for words in _terms(texts)], show_progress=False)

    def words(self, question: str) -> Scores:
        return np.asarray(self.bm25.get_scores(_terms([question])[0] or ["?"]))

    def meaning(self, question: str) -> Scores:
        return np.asarray(self.vectors @ np.array(self.embeddings.embed_query(question), "f4"))

    def hybrid(self, question: str) -> Scores:
        both = (self.words(question), self.meaning(question))
        scores = np.sum([(each - each.mean()) / (each.std() + 1e-9) for each in both], axis=0)
        padded = np.pad(scores, 1, constant_values=scores.min())
        return np.asarray(scores + np.maximum(padded[:-2], padded[2:]) / 2)

    def last(self, budget: int) -> list[Turn]:
        fitting = np.count_nonzero(np.cumsum(self.tokens[::-1]) <= budget)
        return self.turns[len(self.turns) - fitting :]

    def best(self, scores: Scores, budget: int) -> list[Turn]:
        chosen = []
        for turn in np.argsort(-scores, kind="stable").tolist():
            if self.tokens[turn] <= budget:
                chosen.append(turn)
                budget -= self.tokens[turn]
        return [self.turns[turn] for turn in sorted(chosen)]


def _terms(texts: list[str]) -> list[list[str]]:
    stemmer = Stemmer.Stemmer("english")
    options = {"stopwords": "en_plus", "return_ids": False, "show_progress": False}
    # Chinese has no spaces, so each character is a term. By default a whole clause would be one.
    pattern = r"[一-鿿]|[^\W一-鿿]{2,}"
    return list(bm25s.tokenize(texts, stemmer=stemmer, token_pattern=pattern, **options))
