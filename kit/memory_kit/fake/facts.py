"""What the fake has read in a prompt, and how it puts a fact into words."""

from collections.abc import Iterable
from typing import NamedTuple

from memory_kit.fake import language, wording
from memory_kit.fake.text import is_chinese, rx


class Turn(NamedTuple):
    """A message as text.

    Beside the usual roles, "memory" is the result of a tool that looks the user up, and
    "summary" is an earlier summary. A plain tool's {"city": "Kyoto"} is nobody's home.
    """

    role: str
    text: str
    tool: str = ""  # the tool that a result came from


class Note(NamedTuple):
    """A sentence that can be quoted."""

    text: str
    role: str = "user"
    turn: int = 0
    unread: str = ""  # the part of it that gave no fact
    unsettles: str = ""  # its unread words, if they deny or change something


class Fact(NamedTuple):
    """One value of one of the user's slots. What is said of anyone else is only quoted."""

    slot: str
    value: str
    negated: bool = False
    source: Note = Note("")
    doubt: Note | None = None  # a later sentence that may have changed it, or else its own

    @property
    def presumed(self) -> bool:
        """Whether its own sentence leaves it in doubt."""
        return self.doubt is self.source


class Knowledge(NamedTuple):
    """What a prompt says."""

    facts: list[Fact]  # those that still hold at its end
    notes: list[Note]


def settle(stated: list[Fact]) -> list[Fact]:
    """The facts left once later ones replace earlier ones. The assistant's only fill gaps."""
    firsthand = {fact.slot for fact in stated if fact.source.role != "assistant"}
    slots: dict[str, dict[str, Fact]] = {}
    by_noun: dict[tuple[str, str], str] = {}
    for fact in stated:
        values, key = slots.setdefault(fact.slot, {}), fact.value.lower()
        opposite = slots.get(language.OPPOSITES.get(fact.slot, ""), {})
        key = rx(language.TRIP_DETAILS).sub("", key) if fact.slot == "destination" else key
        key = key.removesuffix("s")
        if fact.source.role == "assistant" and (fact.slot in firsthand or key in opposite):
            continue
        if fact.slot in language.MANY and not fact.negated:
            opposite.pop(key, None)
            # "Window seats" replace "aisle seats", and "actually, tea" replaces "coffee".
            noun = key[-2:] if is_chinese(key) else key.rpartition(" ")[2] * (" " in key)
            corrects = rx(language.CORRECTING).search(fact.source.text)
            if (noun or corrects) if fact.slot == "preference" else (noun and corrects):
                values.pop(by_noun.get((fact.slot, noun), "") * (fact.slot != "allergy"), None)
            if fact.slot == "preference" and noun and corrects:
                slots.get("like", {}).pop(by_noun.get(("like", noun), ""), None)
            by_noun[fact.slot, noun] = key
        elif not fact.negated:
            values.clear()
        elif fact.slot not in language.MANY and key not in values and values:
            continue
        values[key] = fact
    return [fact for values in slots.values() for fact in values.values()]


def listed(items: list[str], chinese: bool) -> str:
    comma, last = ("、", "和") if chinese else (", ", " and ")
    return last.join(filter(None, [comma.join(items[:-1]), items[-1]]))


def phrases(facts: Iterable[Fact], chinese: bool, user: str = "you") -> list[str]:
    """One phrase for each slot, such as "you like tea and jazz". `user` may be "the user"."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for fact in facts:
        groups.setdefault((fact.slot, fact.negated), []).append(fact.value)
    return [_phrase(*key, listed(values, chinese), chinese, user) for key, values in groups.items()]


def _phrase(slot: str, negated: bool, value: str, chinese: bool, user: str) -> str:
    owner = "your" if user == "you" else f"{user}'s"
    value = rx(r"\b(?:my|the user's) ").sub(f"{owner} ", value)
    verb = "are" if rx(r"[^sui']s$").search(slot) else "is"
    own = "叫{}" if slot == "name" else f"{'的' * (slot[:1] != '最')}{slot}是{{}}"
    second, third, in_chinese = wording.PREDICATES.get(slot, ("", "", own))
    if chinese:
        in_chinese = "{}" if (slot, value) == ("diet", "吃素") else in_chinese
        if negated:
            in_chinese = "对{}不过敏" if slot == "allergy" else "不" + in_chinese.lstrip("要今年")
        return ("你" if user == "you" else "用户") + in_chinese.replace("{}", value)
    if not second:
        return f"{owner} {slot} {verb} {value}"
    form = second if user == "you" else third
    if slot == "job" and not rx("an? |the ").match(value):
        value = ("an " if value[0].lower() in "aeiou" else "a ") + value
    if negated and second.startswith("are "):
        form = form.replace(" ", " not ", 1)
    elif negated:
        form = ("do not " if user == "you" else "does not ") + second
    return f"{user} {form.format(value)}"


def as_memory(fact: Fact) -> str:
    """The fact as it is stored or summarised: "The user likes tea", or if in doubt their words."""
    if fact.doubt and fact.source.role == "user":
        continued = fact.doubt.text.startswith(fact.source.text)
        return reported("user", (fact.doubt if continued else fact.source).text)
    chinese = is_chinese(fact.source.text)
    return sentence(phrases([fact], chinese, "the user")[0], chinese)


def reported(role: str, text: str) -> str:
    """A quotation that can be read back: 'The user said "…"'."""
    return wording.REPORTS[role][is_chinese(text)].format(rx('["“”]').sub("'", text))


def sentence(phrase: str, chinese: bool) -> str:
    return phrase[0].upper() + phrase[1:] + ("。" if chinese else ".")
