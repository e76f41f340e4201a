"""The terms that lexical embeddings and the stand-in search compare.

Learners' stores hold vectors made from these, so a change here would cut them off.
"""

import re

from memory_kit.words import pairs, words

_STOP_WORD = re.compile(
    "a|about|am|an|and|are|at|be|can|do|does|for|from|has|have|how|i|in|is|it|m|me|my|of|on|or|s"
    "|should|that|the|to|was|what|when|where|which|who|with|you"
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|ies|es|ic|[sey])$")


def terms(text: str) -> list[str]:
    """Words without their common endings, and for Chinese, each pair of characters."""
    stems = [_ENDING.sub("", word) for word in words(text) if not _STOP_WORD.fullmatch(word)]
    return stems + pairs(text)
