"""Cutting English and Chinese text into words. Each search stems and filters them as it needs."""

import re

HAN = "一-鿿"  # The range of Chinese characters, for use between a pattern's brackets.
_WORD = re.compile(rf"[^\W_{HAN}]+")
_RUN = re.compile(f"[{HAN}]+")


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case. Chinese has no spaces, and is left out."""
    return _WORD.findall(text.casefold())


def characters(text: str) -> list[str]:
    """The Chinese characters."""
    return list("".join(_RUN.findall(text)))


def pairs(text: str) -> list[str]:
    """What stands in for Chinese words: each pair of neighbours, and each lone character."""
    return [run[i : i + 2] for run in _RUN.findall(text) for i in range(max(len(run) - 1, 1))]
