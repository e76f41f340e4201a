"""What the fake has read in a prompt, and how it puts a fact into words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memory_kit.fake import language, wording
from memory_kit.fake.text import clauses, is_chinese, rx

USER = ""


class Turn(NamedTuple):
    """A message as text.

    Beside the usual roles, "memory" is the result of a tool that looks the user up, and
    "summary" is an earlier summary. A plain tool's {"city": "Kyoto"} is nobody's home.
    """

    role: str
    text: str
    tool: str = ""  # the tool that a result came from


class Fact(NamedTuple):
    """One value of one slot, such as the home of the user's sister."""

    subject: str  # USER, a relation marked as "my sister", or a name
    slot: str
    value: str
    negated: bool = False
    role: str = "user"
    chinese: bool = False
    turn: int = 0

    @property
    def named(self) -> bool:
        """Whether the subject is known only by name."""
        return self.subject != USER and not self.subject.startswith("my ")


class Note(NamedTuple):
    """Words in no known form, which can only be quoted."""

    text: str
    role: str
    turn: int
    spare: bool = False  # a fact says this too, so only a question about its details needs it


@dataclass(frozen=True)
class Knowledge:
    """The facts that still hold at the end of a prompt, and everything else in it."""

    facts: list[Fact]
    stated: list[Fact]  # also those that were later replaced
    unread: list[Note]  # sifted only when a reply needs a quotation

    @cached_property
    def notes(self) -> list[Note]:
        return [statement for note in self.unread if not note.spare for statement in quotable(note)]

    def about(self, subject: str, slot: str | None = None) -> list[Fact]:
        return [f for f in self.facts if f.subject == subject and slot in (None, f.slot)]


def quotable(note: Note) -> list[Note]:
    """The note's statements, without small talk, questions or instructions to the model."""
    instructing = note.role not in ("user", "tool", "memory")
    return [
        note._replace(text=clause.text)
        for clause in clauses(note.text)
        if clause.kind in ("statement", "request")
        and not (instructing and (clause.kind == "request" or rx(r"your?\b|你").match(clause.text)))
    ]


def settle(stated: list[Fact]) -> list[Fact]:
    """The facts left once later ones replace earlier ones. The assistant's only fill gaps."""
    owners = {f.value.lower(): f.subject for f in stated if f.slot == "name" and not f.negated}
    facts = [
        f._replace(subject=owners[f.subject.lower()]) if f.subject.lower() in owners else f
        for f in stated
    ]
    firsthand = {(f.subject, f.slot) for f in facts if f.role != "assistant"}
    slots: dict[tuple[str, str], dict[str, Fact]] = {}
    for fact in facts:
        if fact.role == "assistant" and (fact.subject, fact.slot) in firsthand:
            continue
        values = slots.setdefault((fact.subject, fact.slot), {})
        key = fact.value.lower()
        if fact.slot == "destination":
            key = rx(language.TRIP_DETAILS).sub("", key)
        if fact.slot in language.MANY:
            key = key.removesuffix("s")
            opposite = slots.get((fact.subject, language.OPPOSITES.get(fact.slot, "")), {})
            if fact.role == "assistant" and key in opposite:
                continue
            opposite.pop(key, None)
        elif not fact.negated:
            values.clear()
        elif key not in values and values and not next(iter(values.values())).negated:
            continue
        values[key] = fact
    return [fact for values in slots.values() for fact in values.values()]


def who(subject: str, chinese: bool, user: str = "you") -> str:
    """The subject as the assistant would say it. `user` is "you" or "the user"."""
    if subject.startswith("my "):
        return whose(USER, chinese, user) + ("的" if chinese else " ") + subject[3:]
    return subject or (("你" if user == "you" else "用户") if chinese else user)


def whose(subject: str, chinese: bool, user: str = "you") -> str:
    name = who(subject, chinese, user)
    return "your" if name == "you" else name if chinese else f"{name}'s"


def listed(items: list[str], chinese: bool) -> str:
    if len(items) == 1:
        return items[0]
    comma, last = ("、", "和") if chinese else (", ", " and ")
    return comma.join(items[:-1]) + last + items[-1]


def phrases(facts: Iterable[Fact], chinese: bool, user: str = "you") -> list[str]:
    """One phrase for each slot, such as "you like tea and jazz"."""
    groups: dict[tuple[str, str, bool], list[str]] = {}
    for fact in facts:
        groups.setdefault((fact.subject, fact.slot, fact.negated), []).append(fact.value)
    return [_phrase(*key, listed(values, chinese), chinese, user) for key, values in groups.items()]


def _phrase(subject: str, slot: str, negated: bool, value: str, chinese: bool, user: str) -> str:
    name = who(subject, chinese, user)
    value = rx(r"\b(?:my|the user's) ").sub(whose(USER, False, user) + " ", value)
    if slot not in wording.PREDICATES:
        owner = whose(subject, chinese, user)
        if not chinese:
            verb = "are" if rx(r"[^sui']s$").search(slot) else "is"
            return f"{owner} {slot} {verb} {'not ' * negated}{value}"
        verb = "叫" if slot == "name" else f"{'' if slot[0] == '最' else '的'}{slot}是"
        return f"{owner}{verb[:-1]}{'不' * negated}{verb[-1]}{value}"
    second, third, in_chinese = wording.PREDICATES[slot]
    if slot == "avoid" and negated:
        second, third, in_chinese, negated = "can eat {}", "can eat {}", "能吃{}", False
    if chinese:
        if negated:
            in_chinese = "对{}不过敏" if slot == "allergy" else "不" + in_chinese.lstrip("要")
        return name + in_chinese.format("素食者" if (slot, value) == ("diet", "素") else value)
    form = second if name == "you" else third
    if slot == "job" and not rx("an? |the ").match(value):
        value = ("an " if value[0].lower() in "aeiou" else "a ") + value
    if negated and second.startswith("are "):
        form = form.replace(" ", " not ", 1)
    elif negated:
        form = ("do not " if name == "you" else "does not ") + second
    return f"{name} {form.format(value)}"


def as_memory(fact: Fact) -> str:
    """The fact as it is stored or summarised: "The user likes tea"."""
    return sentence(phrases([fact], fact.chinese, "the user")[0], fact.chinese)


def reported(role: str, text: str) -> str:
    """A quotation that can be read back: 'The user said "…"'."""
    return wording.REPORTS[role][is_chinese(text)].format(rx('["“”]').sub("'", text))


def sentence(phrase: str, chinese: bool) -> str:
    return phrase[0].upper() + phrase[1:] + ("。" if chinese else ".")
