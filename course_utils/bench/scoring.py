"""Putting every question to every strategy, at every budget."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from time import perf_counter
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages.utils import count_tokens_approximately
from tqdm import tqdm

from course_utils.bench import answers
from course_utils.bench.dataset import History, Question
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.bench.strategies import FULL, strategies
from memory_kit.recall import WEIGHTS
from memory_kit.translation import tr

SUMMARY = "summary"
_BUDGETED = 5  # The strategies that are tried once for each budget, apart from the summary.


@dataclass
class Tally:
    """What one strategy did at one budget, question by question."""

    recall: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    tokens: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    f1: list[float] = field(default_factory=list)
    overflows: int = 0
    misses: list[dict[str, Any]] = field(default_factory=list)

    def add_evidence(self, user: str, question: Question, missing: frozenset[str]) -> None:
        self.recall[question.category].append(1 - len(missing) / len(question.evidence))
        if missing:
            self.misses.append({"user": user, "question": question.text, "turns": sorted(missing)})

    def add_answer(self, model: BaseChatModel, context: str, question: Question) -> None:
        if question.answer:
            given = answers.answer(model, context, question.text)
            self.overflows += given is None
            self.f1.append(answers.f1(given or "", question.answer))

    def figures(self) -> dict[str, Any]:
        return {
            "evidence_recall": _mean([x for xs in self.recall.values() for x in xs], 100),
            "prompt_tokens": round(fmean(self.tokens)),
            "milliseconds": _mean(self.seconds, 1000),
            "answer_f1": _mean(self.f1, 100),
            "overflows": self.overflows,
            "by_category": {name: _mean(xs, 100) for name, xs in sorted(self.recall.items())},
            "misses": self.misses,
        }


def model_calls(histories: list[History], budgets: list[int]) -> int:
    """How many calls `compare` makes when it is given a chat model."""
    asked = sum(bool(q.answer) for history in histories for q in history.questions)
    folded = sum(len(answers.conversations(h.turns)) for h in histories if _has_answers(h))
    return asked * (1 + (_BUDGETED + 1) * len(budgets)) + folded * len(budgets)


def compare(
    histories: list[History],
    budgets: list[int],
    embeddings: EmbeddingCache,
    model: BaseChatModel | None = None,
    signals: bool = False,
) -> list[dict[str, Any]]:
    """A row of figures for each strategy and budget. Answers are scored only given a model."""
    tallies: dict[tuple[str, int | None], Tally] = defaultdict(Tally)
    rows = 1 + (_BUDGETED + signals * len(WEIGHTS)) * len(budgets)
    total = rows * sum(len(history.questions) for history in histories)
    with tqdm(
        desc=tr("Questions"), total=total, unit="prompt", leave=False, mininterval=0.5
    ) as bar:
        for history in histories:
            cost = {t.message.id: count_tokens_approximately([t.message]) for t in history.turns}
            ready = strategies(history.turns, embeddings, signals)
            for number, (name, choose) in enumerate(ready):
                for budget in [None] if name == FULL else budgets:
                    tally = tallies[name, budget]
                    for question in history.questions:
                        start = perf_counter() - embeddings.seconds
                        turns = choose(question.text, budget or 0)
                        tally.seconds.append(perf_counter() - embeddings.seconds - start)
                        ids = {turn.message.id for turn in turns}
                        tally.tokens.append(sum(cost[key] for key in ids))
                        tally.add_evidence(history.user, question, question.evidence - ids)
                        if model and number <= _BUDGETED:  # The rest leave a signal out.
                            context = "\n\n".join(answers.conversations(turns))
                            tally.add_answer(model, context, question)
                        bar.update()
            if model and _has_answers(history):
                for budget in budgets:
                    _score_summary(history, budget, model, tallies[SUMMARY, budget])
    keys = sorted(tallies, key=lambda key: -1 if key[1] is None else key[1])
    return [{"strategy": key[0], "budget": key[1], **tallies[key].figures()} for key in keys]


def _score_summary(history: History, budget: int, model: BaseChatModel, tally: Tally) -> None:
    # A summary holds no turn, so it has no evidence recall. Only its answers can be scored.
    summary = ""
    for conversation in tqdm(answers.conversations(history.turns), tr("Summarising"), leave=False):
        summary = answers.summarise(model, summary, conversation, budget)
    for question in tqdm(history.questions, tr("Asking the summary"), leave=False):
        tally.tokens.append(-(-len(summary) // 4))
        tally.add_answer(model, summary, question)


def _has_answers(history: History) -> bool:
    return any(question.answer for question in history.questions)


def _mean(values: list[float], scale: int) -> float | None:
    return round(fmean(values) * scale, 1) if values else None
