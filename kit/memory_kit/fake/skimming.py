"""Reading only the parts of a prompt that can bear on a question."""

from collections.abc import Sequence
from functools import cache

from memory_kit.fake import language
from memory_kit.fake.facts import Knowledge, Turn
from memory_kit.fake.reading import read
from memory_kit.fake.statements import is_name
from memory_kit.fake.text import rx, spellings

# Past this, to look for each in the skipped text would cost more than to read it.
MOST_TASTES = 100


@cache
def _cues(slot: str) -> list[str]:
    """Substrings, one of which is in any statement about the slot."""
    cues = [max(a.split(), key=len) for a, named in language.SLOT_NAMES.items() if named == slot]
    cues += [w for words, named, _ in language.PREDICATES if named == slot for w in words.split()]
    # A favourite is a like, and "I don't like tea" a dislike.
    cues += ["fav"] if slot == "like" else _cues("like") if slot == "dislike" else []
    if slot == "name":
        return [*(cue for cue in cues if cue != "by"), *language.NAME_CUES]
    return cues + ["m ", "'s ", "'re "] * ("am" in cues)


def skim(turns: Sequence[Turn], words: set[str], slots: list[str]) -> Knowledge:
    """What the turns say about these words and slots. It reads little else."""
    cues = {form for word in words for form in spellings(word)}.union(*map(_cues, slots))
    kept, skipped = _relevant(turns, cues, "name" in slots)
    knowledge = read(kept)
    # Any message may say who "Bo" is, and a skipped "I hate tea" undoes "I like tea".
    tastes = {f.value.lower().rstrip("s") for f in knowledge.stated if f.slot in language.OPPOSITES}
    doubt = len(tastes) > MOST_TASTES or any(taste in skipped for taste in tastes)
    return read(turns) if doubt or any(fact.named for fact in knowledge.stated) else knowledge


def _relevant(turns: Sequence[Turn], cues: set[str], names: bool) -> tuple[list[Turn], str]:
    """The turns cut to the parts that have a cue, and the user's words that were left out."""
    lowered = [f" {turn.text.lower()}" for turn in turns]
    whole = "".join(lowered)
    present = [cue for cue in cues if cue in whole]
    signs = [sign for sign in language.LEANING if sign in whole]
    leaning = [n for n, text in enumerate(lowered) if signs and any(map(text.__contains__, signs))]
    needed = {n - back for n in leaning if turns[n].role == "user" for back in range(3)}
    if needed and ", not " in whole:
        return list(turns), ""
    kept, skipped = [], []
    for n, turn in enumerate(turns):
        if turn.role == "user" and n not in needed and not ('"' in turn.text or "“" in turn.text):
            parts = []
            # A sentence that starts with "I" leans on none before it, so each part stands alone.
            for part in rx(r"(?-i:\. (?=I |I'm |My )|。(?=我))").split(turn.text):
                lower = part.lower()
                if any(map(lower.__contains__, present)) or (names and _may_introduce(part)):
                    parts.append(part)
                else:
                    skipped.append(lower)
            turn = Turn("user", "\n".join(parts))
        elif turn.role == "assistant" and not any(map(lowered[n].__contains__, present)):
            turn = Turn("assistant", "")
        kept.append(turn)
    return kept, " ".join(skipped)


def _may_introduce(text: str) -> bool:
    return any(map(is_name, rx(language.NAME_SIGNS).findall(text.replace("’", "'"))))
