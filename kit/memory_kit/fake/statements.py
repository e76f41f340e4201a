"""Finding the facts in one clause, where a pattern is certain of them."""

from memory_kit.fake import language
from memory_kit.fake.facts import Fact
from memory_kit.fake.text import rx, spaced


def facts_in(text: str, role: str, implied: bool = False) -> list[Fact]:
    """What a clause says of the user. `implied` means that one with no subject is about them."""
    if role not in ("tool", "assistant") and (match := rx(language.INTRODUCTION).fullmatch(text)):
        return make_facts("name", match[1])
    if change := rx(language.CHANGE).fullmatch(text):
        text = f"{change[1]} is {change[2]}"
    subject = rx(language.SUBJECTS.get(role, language.SUBJECTS["user"])).match(text)
    if not subject and not implied:
        return []
    rest = rx(language.ADVERBS).sub("", text[subject.end() :] if subject else text)
    if subject and subject[1]:
        return [f for f in _attribute(rest) if role != "assistant" or f.slot in language.ASKS]
    # In "I Live In Quito These Days", capitals do not show where a name ends.
    if subject and rest[:1].isupper():
        return []
    if quit := rx(language.QUIT).fullmatch(rest):
        return [Fact("employer", quit[1], negated=True)]
    rest, denials = rx(language.NEGATION + "|不再?(?=过敏)").subn("", rest, count=1)
    for pattern, usual in language.REWORDINGS:
        rest = rx(pattern).sub(usual, rest)
    for slot, pattern in language.PREDICATES:
        if match := rx(pattern).fullmatch(rest):
            return make_facts(slot, match[match.lastindex or 0], denials > 0)
    bare = rx(language.BARE_NAME).fullmatch(rest) if subject and not denials else None
    named = bare and not rx(language.NOT_A_NAME_ENDING).search(bare[1])
    return make_facts("name", bare[1]) if bare and named else []


def _attribute(text: str) -> list[Fact]:
    """The fact in what follows "my", as in "my seat is 14C"."""
    match = rx(language.ATTRIBUTE).fullmatch(text)
    if not match:
        return []
    slot, value = slot_named(match[1] or match[3]), match[2] or match[4]
    if slot in language.SLOT_NAMES.values():
        certain = not rx("city|town").match(text) and rx(language.SLOT_VALUE).fullmatch(value)
    else:
        favourite = slot.startswith("fav") and not rx(f",|{language.ASIDE}").search(value)
        certain = rx("." if favourite else language.LOOKS_LIKE_A_VALUE).match(value)
    other = rx(f"{language.RELATIVE}|{language.WRAPPER}").search(slot) or "叫" in text
    return make_facts(slot, value) if certain and not other else []


def slot_named(key: str) -> str:
    """The slot that a key, a label or an argument's name stands for."""
    key = rx(language.KEY_PREFIX).sub("", spaced(key))
    return language.SLOT_NAMES.get(key, key)


def make_facts(slot: str, value: str, negated: bool = False) -> list[Fact]:
    """A fact for the value, or one for each item if the slot holds several."""
    if slot == "name" and (negated or language.NOT_NAMES & set(rx("[ -]").split(value.lower()))):
        return []
    values = rx(language.LIST_BREAK).split(value) if slot in language.MANY else [value]
    values = [item.strip(" .'\"") for item in values]
    return [Fact(slot, v, negated) for v in values if not rx(language.BLANK).fullmatch(v)]
