"""Exercises for lesson 27: measuring memory."""

from collections.abc import Callable, Iterable
from math import isclose
from numbers import Real
from typing import Any

from course_utils.exercises.exercise import Exercise, require, require_equal
from memory_kit.translation import tr


def complete_recall(questions: list[dict[str, Any]], retrieve: Callable[[str], list[str]]) -> float:
    complete = [set(q["evidence"]) <= set(retrieve(q["question"])) for q in questions]
    return sum(complete) / len(complete)


def verify_complete_recall(answer: Any) -> None:
    def score(*cases: tuple[Iterable[str], Iterable[str]]) -> float:
        """Each case is the evidence and what was retrieved. In a string, each letter is an id."""
        found = {f"Question {n}?": list(case[1]) for n, case in enumerate(cases)}
        questions = [
            {"question": text, "evidence": list(case[0])}
            for text, case in zip(found, cases, strict=True)
        ]
        result = answer(questions, found.__getitem__)
        require(isinstance(result, Real), tr("Return a number from 0 to 1."))
        return float(result)

    require_equal(score(("a", "a")), 1.0, tr("One question with its one turn found must score 1."))
    require(score(("a", "")) == 0, tr("A question for which nothing was retrieved must score 0."))
    require(
        score(("ab", "cba")) == 1,
        tr(
            "All the evidence was found, among other turns. Extra turns and their order do not "
            "count."
        ),
    )
    require(
        score(("ab", "ac")) == 0,
        tr("A question with only part of its evidence must score 0: it needs every turn."),
    )
    require(score((["t1"], ["t12"])) == 0, tr("Turn 't12' is not turn 't1'. Compare whole ids."))
    require(score(("ab", "aa")) == 0, tr("One turn retrieved twice does not make up for another."))
    mixed = score(("abc", "abc"), ("d", "a"), ("ef", "e"), ("g", ""))
    require(
        isclose(mixed, 0.25),
        tr(
            "One of four questions had all its evidence, so the share is 0.25, not {mixed:g}.",
            mixed=mixed,
        ),
    )


def fuse(rankings: list[list[str]], k: int = 60) -> list[str]:
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, turn_id in enumerate(ranking, start=1):
            scores[turn_id] = scores.get(turn_id, 0) + 1 / (k + rank)
    return sorted(scores, key=lambda turn_id: scores[turn_id], reverse=True)


def verify_fuse(answer: Any) -> None:
    def fused(*rankings: str, k: int = 60) -> list[str]:
        result = answer([list(ranking) for ranking in rankings], k=k)
        require(isinstance(result, list), tr("Return a list of ids."))
        return list(result)

    require(
        fused("bca") == list("bca"), tr("One ranking alone must come back as it is, best first.")
    )
    require(
        sorted(fused("ab", "cb", "d")) == list("abcd"),
        tr("Return each id once, even if only one of the rankings has it."),
    )
    require(
        fused("ab", "cb")[0] == "b",
        tr(
            "An id that is second in two rankings beats one that is first in one. Add its scores "
            "up: with k=60, 1/62 + 1/62 is more than 1/61."
        ),
    )
    # With k=1, a scores 1/2 and z scores 2/5. With k=60 the two places that z holds count for more.
    require(
        fused("abcz", "defz")[0] == "z" and fused("abcz", "defz", k=1)[0] != "z",
        tr("Each place is worth 1 / (k + rank), with the k that you are given."),
    )
    require(
        fused("abz", "cdz", k=2)[0] == "z" and fused("abcz", "defz", "ghiz", k=1)[0] == "z",
        tr(
            "With k=2, two third places (1/5 + 1/5) beat one first (1/3), and with k=1, three "
            "fourth places (3/5) beat one first (1/2). The best id of a ranking has rank 1, not 0."
        ),
    )
    # Rank 61 twice (2/121) just beats rank 1 once (1/61), and with a smaller k it would not.
    deep = [[*(f"{name}{n}" for n in range(60)), "z"] for name in "ab"]
    require(answer(deep)[0] == "z", tr("With no k given, k must be 60."))


EXERCISES = {
    "27.1": Exercise(
        verify_complete_recall,
        complete_recall,
        hints=(
            "Decide True or False for each question, and then take the mean.",
            "For sets, needed <= found is true when every needed id was found.",
        ),
    ),
    "27.2": Exercise(
        verify_fuse,
        fuse,
        hints=(
            "Keep a dictionary from each id to its total so far.",
            "enumerate(ranking, start=1) gives the ranks. Add 1 / (k + rank) to the id's total.",
            "sorted(scores, key=scores.get, reverse=True) puts the highest total first.",
        ),
    ),
}
