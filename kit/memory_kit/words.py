"""Cutting text into words. Each search stems and filters them as it needs."""

import re

HAN = "一-鿿"  # The range of Chinese characters, for use between a pattern's brackets.
# Greek to Khmer with their vowel signs but not their full stops, the two kanas, and Hangul.
_SCRIPTS = ("\u0386-\u060b\u0620-\u0963\u0966-\u17d3", "ぁ-ゖ", "ァ-ヺー", "가-힣")
FOREIGN = f"[{HAN}{''.join(_SCRIPTS)}]"
_OTHER = re.compile("|".join(f"[{script}]+" for script in _SCRIPTS))
_PARTICLES = re.compile("什么|怎么|多少|哪[里儿个些]?|[我你的了是吗呢吧]|ของ|ฉัน|ผม|อะไร|ที่ไหน")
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


def pieces(text: str) -> list[str]:
    """What a search compares in scripts other than Latin, whose words join or take endings."""
    text = _PARTICLES.sub(" ", text)
    found = [*characters(text), *(pair for pair in pairs(text) if len(pair) == 2)]
    for run in _OTHER.findall(text.casefold()):
        if run[0] >= "가":  # A Korean word begins with its stem.
            found += dict.fromkeys(run[:size] for size in (1, 2, 3))
        else:  # Kana's shortest runs are grammar.
            shortest = 3 if run[0] >= "ぁ" else 1
            found += [run[i : i + 3] for i in range(max(len(run) - 2, len(run) >= shortest))]
    return found


def foreignness(text: str) -> float:
    """The share of a text, from 0 to 1, that is in another script than Latin."""
    foreign = len(re.findall(FOREIGN, text))
    # A Latin word counts as two signs, so that a brand's name does not outweigh a Chinese clause.
    return foreign / (foreign + 2 * len(re.findall(r"[A-Za-z]+", text)) or 1)
