"""Cutting text into clauses and comparable words."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from memory_kit.fake import language
from memory_kit.words import pairs, words

# Patterns see no more of a clause than this, which keeps time linear in the prompt.
LONGEST_CLAUSE = 300

Kind = Literal["statement", "question", "request", "small talk"]


class Clause(NamedTuple):
    """One thing said."""

    raw: str  # as typed
    text: str  # without openers such as "hi" or "by the way"
    plain: str  # with contractions spelt out, for the patterns
    kind: Kind
    opens: bool  # its sentence


@cache
def rx(pattern: str) -> re.Pattern[str]:
    """The pattern, compiled on first use so that importing costs nothing."""
    return re.compile(pattern, re.IGNORECASE)


def is_chinese(text: str) -> bool:
    return not text.isascii() and rx(language.CHINESE).search(text) is not None


def sentences(text: str) -> Iterator[str]:
    for line in text.replace("’", "'").splitlines():
        line = " ".join(line.split())
        # The "1." of a numbered list is no sentence.
        number, stop, _ = line.partition(". ")
        start = len(number + stop) if stop and number.isdigit() else 0
        for end in rx(language.SENTENCE_END).finditer(line, start):
            yield line[start : end.end()].strip()
            start = end.end()
        if rest := line[start:].strip():
            yield rest


def clauses(sentence: str) -> list[Clause]:
    """The sentence's clauses, each with its kind."""
    body = sentence.lstrip("-*•# ").rstrip(".!?;,。！？； ")
    parts = [body] if rx(language.SUPPOSING).match(body) else rx(language.CLAUSE_BREAK).split(body)
    parts = [part[:LONGEST_CLAUSE].strip() for part in parts]
    asked = "?" in sentence[-3:] or "？" in sentence[-3:]
    return [_clause(p, asked and n == len(parts), n == 1) for n, p in enumerate(parts, 1) if p]


def clauses_of(text: str) -> list[Clause]:
    return [clause for sentence in sentences(text) for clause in clauses(sentence)]


def _clause(raw: str, asked: bool, opens: bool) -> Clause:
    opener = rx(language.OPENER).match(raw)
    text = raw[opener.end() :] if opener else raw
    plain = " ".join([language.SPELLINGS.get(word.lower(), word) for word in text.split()])
    kind: Kind = "statement"
    if rx(language.SMALL_TALK).match(plain):
        kind = "small talk"
    elif rx(language.REQUEST).match(plain) and not (asked and plain.isascii() and plain.isalpha()):
        kind = "request"
    elif (
        (asked and not (opener and rx(r"(?:can|could) you").search(raw)))
        or rx(language.QUESTION).match(plain)
        or (is_chinese(plain) and rx(language.QUESTION_ZH).search(plain))
    ):
        kind = "question"
    return Clause(raw, text, plain, kind, opens)


def spaced(name: str) -> str:
    """`homeCity` or `home_city` as "home city"."""
    return rx(r"(?-i:(?<=[a-z])(?=[A-Z]))|[_-]+").sub(" ", name).lower().strip()


def _stem(word: str) -> str:
    if word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    for ending in ("ing", "ed", "es", "s", "e") if word[-1] in "gdse" else ():
        if word.endswith(ending) and len(word) - len(ending) > 2 and not word.endswith("ss"):
            return word[: -len(ending)]
    return word


@cache
def _meanings() -> dict[str, str]:
    return {word: head for head, words in language.SYNONYMS.items() for word in words.split()}


def keywords(text: str) -> set[str]:
    """The words that carry meaning: English stems, and pairs of Chinese characters."""
    meanings = _meanings()
    said = words(text) + [sign for sign in "+*×" if sign in text]
    found = {_stem(meanings.get(w, w)) for w in said if w not in language.STOP_WORDS}
    if is_chinese(text):
        found |= {_stem(head) for w, head in meanings.items() if not w.isascii() and w in text}
        found.update(pairs(rx(language.STOP_WORDS_ZH).sub(" ", text)))
    return found
