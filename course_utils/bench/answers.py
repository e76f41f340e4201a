"""The part that needs a real chat model: summarising, answering, and marking an answer."""

from collections import Counter
from contextlib import suppress
from itertools import groupby

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel

from course_utils.models.trial import explaining
from memory_kit.recall import Turn
from memory_kit.words import characters, words

_CHARS_PER_TOKEN = 4  # As in count_tokens_approximately.


def conversations(turns: list[Turn]) -> list[str]:
    """Each conversation as text under its date, without which "yesterday" means nothing."""
    return [
        "\n".join(
            [f"[{at:%d %B %Y}]", *(f"{t.message.name or 'user'}: {t.message.text}" for t in group)]
        )
        for at, group in groupby(turns, lambda turn: turn.at)
    ]


def summarise(model: BaseChatModel, summary: str, conversation: str, budget: int) -> str:
    """The running summary with one more conversation in it, cut off at the budget."""
    request = (
        f"Summary so far:\n{summary}\n\nNew conversation:\n{conversation}\n\n"
        f"Write one summary of both, in at most {budget * 2 // 3} words. Keep facts and dates."
    )
    reply = _reply(model, "You keep notes on a person's conversations.", request)
    return (summary if reply is None else reply)[: budget * _CHARS_PER_TOKEN]


def answer(model: BaseChatModel, context: str, question: str) -> str | None:
    """The model's answer, or None if the prompt overflows its context window."""
    rules = "Answer in as few words as you can, from this record of past conversations."
    return _reply(model, f"{rules}\n\n{context}", question)


def f1(given: str, expected: str) -> float:
    """The overlap of two answers' words, from 0 to 1. A Chinese character counts as a word."""
    ours, theirs = _words(given), _words(expected)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1)


def _words(text: str) -> Counter[str]:
    return Counter(w for w in words(text) + characters(text) if w not in ("a", "an", "the"))


def _reply(model: BaseChatModel, system: str, user: str) -> str | None:
    with explaining(model), suppress(ContextOverflowError):
        return str(model.invoke([("system", system), ("user", user)]).text)
    return None
