"""Finding the facts in one clause, where a pattern is certain of them."""

from memory_kit.fake import language
from memory_kit.fake.facts import Fact
from memory_kit.fake.text import rx, spaced


def facts_in(text: str, role: str, implied: bool = False) -> list[Fact]:
    """What a clause says of the user. `implied` means that one with no subject is about them."""
    if role in ("user", "system", "memory") and (
        match := rx(language.INTRODUCTION).fullmatch(text)
    ):
        return _named(match[1] or match[2])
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
    found = []
    for slot, pattern in language.PREDICATES:
        if match := rx(pattern).fullmatch(rest):
            value = match[match.lastindex or 0]
            # From someone who types capitals, "I live in comfort" names no place.
            if slot == "home" and value.islower() and text.startswith("I "):
                continue
            if slot == "name":
                return [] if denials else _named(value)
            # To stop liking something is not to dislike it.
            dislikes = slot == "like" and denials and not rx(language.NO_LONGER).search(text)
            found += (
                make_facts("dislike", value) if dislikes else make_facts(slot, value, denials > 0)
            )
    if subject and not (found or denials) and (bare := rx(language.BARE_NAME).fullmatch(rest)):
        found = [] if rx(language.NOT_A_NAME_ENDING).search(bare[1]) else _named(bare[1])
        found += make_facts("origin", bare[2] or "") if found else []
    return list(dict.fromkeys(found))


def _attribute(text: str) -> list[Fact]:
    """The fact in what follows "my", as in "my seat is 14C"."""
    match = rx(language.ATTRIBUTE).fullmatch(text)
    if not match:
        return []
    slot, value = slot_named(match[1] or match[3]), match[2] or match[4]
    if slot == "name":
        named = rx(language.NAME).fullmatch(value)
        return _named(value.title() if value.islower() else value) if named else []
    if slot in language.SLOT_NAMES.values():
        certain = rx(rf"{language.PROPER}|\d+|(?:{language.DIETS})|[^\0-\x7f很不没在]+").fullmatch(
            value
        )
    else:
        favourite = slot.startswith("fav") and not rx(f",|{language.ASIDE}").search(value)
        certain = rx("." if favourite else language.LOOKS_LIKE_A_VALUE).match(value)
    other = rx(f"{language.RELATIVE}|{language.WRAPPER}").search(slot) or "叫" in text
    return make_facts(slot, value) if certain and not other else []


def _named(name: str) -> list[Fact]:
    return [Fact("name", name)] if is_name(name) else []


def is_name(text: str) -> bool:
    return language.NOT_NAMES.isdisjoint(rx("[ -]").split(text.lower()))


def slot_named(key: str) -> str:
    """The slot that a key, a label or an argument's name stands for."""
    key = rx(language.KEY_PREFIX).sub("", spaced(key))
    return language.SLOT_NAMES.get(key, key)


def make_facts(slot: str, value: str, negated: bool = False) -> list[Fact]:
    """A fact for the value, or one for each item if the slot holds several."""
    values = rx(language.LIST_BREAK).split(value) if slot in language.MANY else [value]
    blank = rx(r"none|nothing|unknown|n/a|no|none known|无|")
    return [
        Fact(slot, v, negated) for item in values if not blank.fullmatch(v := item.strip(" .'\""))
    ]
