"""Finding the facts in one clause."""

from functools import cache

from memory_kit.fake import language
from memory_kit.fake.facts import USER, Fact
from memory_kit.fake.text import is_chinese, rx, spaced


def may_hold_facts(sentence: str, role: str) -> bool:
    """A quick test that spares most sentences the patterns."""
    if is_chinese(sentence):
        return True
    lower = sentence.lower()
    if role == "assistant":
        return rx(r"(?:(?:yes|no), )?(?:you|the user|user)").match(lower) is not None
    words = lower.replace(",", " ").rstrip(".!;").split()
    return not language.FACT_WORDS.isdisjoint(words) or bool(
        rx(language.I_AM).search(sentence) or rx(language.FACT_SIGNS).search(lower)
    )


def facts_in(text: str, role: str, previous: str | None, meant: str | None = None) -> list[Fact]:
    """The facts in a statement. `previous` is the subject if it has none, and `meant` is "she"."""
    # Most statements start so, and need none of the patterns for other subjects.
    if text.startswith("I ") and role == "user" and (found := _predicate(USER, text[2:])):
        return found
    if role in language.INTRODUCTIONS and (match := rx(language.INTRODUCTIONS[role]).match(text)):
        return make_facts(USER, "name", match[match.lastindex or 0])
    if role == "user" and (here := rx(language.HERE).match(text)):
        return make_facts(USER, "name", here[1]) if is_name(here[1]) else []
    if text[:1] in "CcUuSs" and (change := rx(language.CHANGE).match(text)):
        text = f"{change[1]} is {change[2]}"
    chinese = is_chinese(text)
    subjectless = previous is not None and not text.startswith(("I ", "i ", "My ", "The ", "我"))
    if subjectless and (found := _predicate(previous or USER, text)):
        return found
    match = rx(language.SUBJECT_ZH if chinese else language.SUBJECT).match(text)
    if not match:
        return []
    first = match[0].split()[0].lower()
    # "You" is the user only when the assistant speaks, and "I" only when it does not.
    if first.startswith(("your", "你")) or first == "you":
        if role != "assistant":
            return []
    elif role in ("assistant", "tool") and (first in ("i", "we", "my", "our") or first[0] == "我"):
        return []
    subject = USER
    if match["relation"]:
        subject = "my " + match["relation"].lower()
    elif match["person"]:
        subject = match["person"].strip()
        if role == "tool" or not is_name(subject):
            return []
    elif match["pronoun"]:
        if meant is None or (meant == USER and role == "user"):
            return []
        if rx(language.WRONG_GENDER).match(f"{match['pronoun']} {meant}"):
            return []
        subject = meant
    rest = text[match.end() :]
    called = match.groupdict().get("called")
    found = make_facts(subject, "name", called) if called else []
    if match["owns"] or (first in language.POSSESSIVES and not match["relation"]):
        return found + _attribute(subject, rest)
    if subject == USER and (has := rx(language.HAS_NAMED).match(rest)):
        return make_facts(f"my {has[1] or has[3]}", "name", has[2] or has[4])
    if chinese and rest.startswith("最"):
        return _attribute(subject, rest) or _predicate(subject, rest[1:])
    # "We are 5" counts heads, not years.
    found += [f for f in _predicate(subject, rest) if (first, f.slot) != ("we", "age")]
    if not found and not match["person"] and (bare := rx(language.BARE_NAME).match(rest)):
        name = _trim(bare[1] or bare[3])
        if is_name(name):
            found = make_facts(subject, "name", name)
            found += make_facts(subject, "origin", bare[2] or "")
            found += make_facts(subject, "age", "".join(rx(r", (\d\d)(?:,|$)").findall(rest)[:1]))
    return found


@cache
def _rules_by_keyword() -> dict[str, list[int]]:
    rules: dict[str, list[int]] = {}
    for index, (words, _, _) in enumerate(language.PREDICATES):
        for word in words.split():
            rules.setdefault(word, []).append(index)
    return rules


def _predicate(subject: str, text: str) -> list[Fact]:
    rules = _rules_by_keyword()
    words = text.lower().split()
    if not language.ADVERBS.isdisjoint(words):
        text = " ".join(word for word in text.split() if word.lower() not in language.ADVERBS)
    if chinese := is_chinese(text):
        text = rx(language.ADVERBS_ZH).sub("", text)
        words += [word for word in rules if not word.isascii() and word in text]
    negations = 0
    if chinese or not language.NEGATING.isdisjoint(words):
        text, negations = rx(language.NEGATION).subn("", text, count=1)
    found: list[Fact] = []
    for index in sorted({index for word in words if word in rules for index in rules[word]}):
        _, slot, pattern = language.PREDICATES[index]
        if match := rx(pattern).match(text):
            # "I eat at noon" says nothing about a diet.
            if slot == "avoid" and not (negations or text.startswith(("can ", "能"))):
                continue
            when = match.groupdict().get("when")
            value = match[match.lastindex or 0] + (f"（{when}）" if when else "")
            denies = slot == "avoid" or "ended" in match.re.groupindex
            found += make_facts(subject, slot, value, bool(negations) != denies)
            # "A vet at the zoo" or "a vet from Cork" gives two facts.
            if found and slot not in ("job", "origin"):
                break
    return found


def _attribute(subject: str, text: str) -> list[Fact]:
    match = rx(language.ATTRIBUTE).match(text)
    if not match:
        return []
    key, value = match[1] or match[3], rx(r"^(?:now|actually|still) ").sub("", match[2] or match[4])
    slot = slot_named(key.removesuffix("不"))
    if rx(language.WRAPPER).search(slot):
        return []
    if called := rx(r"(?:called|named) (.+)").match(value):
        return make_facts(f"my {slot}", "name", called[1])
    negated = value.startswith("not ") or key.endswith("不")
    return make_facts(subject, slot, value.removeprefix("not "), negated)


def slot_named(key: str) -> str:
    """The slot that a key, a label or an argument's name stands for."""
    key = rx(language.KEY_PREFIX).sub("", spaced(key))
    return language.SLOT_NAMES.get(key, key)


def owner_named(key: str, otherwise: str) -> str:
    """Whom a nested record describes: "sister" holds the facts of the user's sister."""
    return f"my {key}" if rx(language.RELATIONS).fullmatch(key) else otherwise


def is_name(text: str) -> bool:
    words = text.split()
    if not 0 < len(words) <= 3 or any(word.lower() in language.NOT_NAMES for word in words):
        return False
    if all(word[0].isupper() for word in words):
        return True
    return len(words) == 1 and text.isalpha() and not rx(language.NOT_A_NAME_ENDING).search(text)


def _trim(value: str) -> str:
    value = rx(language.VALUE_END).sub("", value) if " " in value else value
    return value.rstrip(language.PARTICLES_ZH).strip(" .,!:\"'“”()")


def make_facts(subject: str, slot: str, value: str, negated: bool = False) -> list[Fact]:
    """The facts in a value as typed: none if it is vague, several if it is a list."""
    if slot == "destination":
        place = rx(language.TRIP_DETAILS).sub("", value)
        details, place = value[len(place) :], _trim(place)
        value = place and (place.title() if place.islower() else place) + details
    else:
        value = _trim(rx(language.WHEN).sub("", value) if slot in ("home", "employer") else value)
    if slot == "name":
        value = rx(r",| and | from ").split(value)[0]
        if len(value.split()) > 4 or value.lower().partition(" ")[0] in language.NOT_NAMES - {"an"}:
            return []
        value = value.title() if value.islower() else value
    if slot == "like" and negated:
        slot, negated = "dislike", False
    several = slot in language.MANY and not (value.isascii() and value.isalpha())
    values = rx(language.LIST_BREAK).split(value) if several else [value]
    return [
        Fact(subject, slot, item, negated)
        for item in values
        if item and item.lower() not in language.VAGUE and not rx("(?:it|your?|how) ").match(item)
    ]
