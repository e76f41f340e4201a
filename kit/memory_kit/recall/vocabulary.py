"""The terms that recall's word search compares, in any script."""

import re

import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

from memory_kit.words import FOREIGN, pieces, words

_STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)


def terms(text: str) -> list[str]:
    """Stems of words in Latin letters, and pieces of all others."""
    latin = words(re.sub(FOREIGN, " ", text))
    kept = [w for w in latin if w not in _STOP_WORDS and (len(w) > 1 or w.isdecimal())]
    stems = Stemmer.Stemmer("english").stemWords(kept)
    return [*stems, *pieces(text)]
