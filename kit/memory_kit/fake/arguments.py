"""Filling a JSON schema with values that the prompt holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memory_kit.fake import language
from memory_kit.fake.answering import Conversation, reply
from memory_kit.fake.facts import Fact, Turn, as_memory
from memory_kit.fake.statements import slot_named
from memory_kit.fake.text import is_chinese, keywords, rx, spaced

Schema = dict[str, Any]
LONGEST_REQUEST = 1000


class Value(NamedTuple):
    """Something in a request that could be an argument, with the words around it."""

    kind: str
    text: str
    before: str
    after: str


def values_in(request: str, tool_words: set[str]) -> list[Value]:
    """The dates, numbers, names and so on in a request, in order."""
    spans = []
    rest = request
    for kind, pattern in language.VALUES:
        for match in rx(pattern).finditer(rest):
            start, end = match.span(match.lastindex or 0)
            # A tool's own words are no names, though "yen" both picks a tool and fills it.
            if kind != "name" or keywords(request[start:end]) - (tool_words - keywords("yen")):
                spans.append((start, end, kind))
                rest = rest[:start] + "\0" * (end - start) + rest[end:]
    return [
        Value(kind, request[s:e], request[:s][-30:], _unit_in_english(request[e:][:30]))
        for s, e, kind in sorted(spans)
    ]


def _unit_in_english(after: str) -> str:
    for unit, english in language.UNITS:
        after = rx(unit).sub(english, after)
    return after


def _counts(number: Value, label: str) -> bool:
    """Whether the word after a number names the argument."""
    unit = number.after.strip().partition(" ")[0]
    return bool(keywords(label) & keywords(unit) - keywords("name"))


def _counts_another(number: Value, label: str) -> bool:
    """Whether a number is of something else: "2 people" are not two nights."""
    counting = rx(language.COUNTING)
    both = counting.search(label) and counting.match(number.after)
    return bool(both) and not _counts(number, label)


def known(facts: list[Fact], label: str) -> list[str]:
    """The user's values for a field. An item in doubt stays on its list, or it would be erased."""
    slot = slot_named(label)
    return [
        rx(language.TRIP_DETAILS if slot == "destination" else "^an? ").sub("", fact.value)
        for fact in facts
        if fact.slot == slot and not fact.negated and (slot in language.MANY or not fact.doubt)
    ]


def as_the_user(chat: Conversation) -> Conversation:
    """For extraction: "Omar is 52" as if the user had said it of themself."""
    people = rx(language.THIRD_PERSON).findall(chat.text[:LONGEST_REQUEST])
    if len(people) != 1 or chat.news:
        return chat
    told = chat.text.partition(people[0])[2]
    return Conversation([Turn("user", f"My name is {people[0]}. The user{told}")])


@dataclass
class Filler:
    """Fills one schema. Each value in the request is used once, and none is invented."""

    chat: Conversation
    request: str
    tool_words: set[str]
    about_user: bool = False  # the schema describes the user, so facts fill it
    forced: bool = False  # there is no way to ask, so an empty list or None will do
    acts: bool = False  # the tool changes something, so the user's home is no safe default
    given: dict[str, str] = field(default_factory=dict)  # answers to the fake's own questions
    missing: list[str] = field(default_factory=list)
    others: list[Schema] = field(default_factory=list)  # "Kyoto and Osaka" has a second city

    def __post_init__(self) -> None:
        self.request = self.request[:LONGEST_REQUEST]
        self.values = values_in(self.request, self.tool_words)  # those not yet used

    def fill(self, schema: Schema) -> dict[str, Any]:
        """The arguments found. Required ones that were not are added to `missing`."""
        fields = {name: plain(spec) for name, spec in schema.get("properties", {}).items()}
        required = schema.get("required", [])
        # A search's options share words with any query, so they keep their defaults.
        if queries := [name for name, spec in fields.items() if kind_of(name, spec) == "query"]:
            fields = {name: fields[name] for name in fields if name in (*queries, *required)}
        found: dict[str, Any] = {}
        nested = {n: s for n, s in fields.items() if "properties" in plain(s.get("items", s))}
        # Values that the request labels go first, so that position decides only among the rest.
        for find in (self._stated, self._guessed):
            for name in (name for name in fields if name not in found and name not in nested):
                many = fields[name].get("type") == "array"
                spec = plain(fields[name].get("items", {})) if many else fields[name]
                texts = find(spaced(name), kind_of(name, spec), spec, name in required)
                values = [value for text in texts if (value := typed(text, spec)) is not None]
                if values and (many or slot_named(name) in language.MANY):
                    found[name] = values if many else ", ".join(map(str, values))
                elif values:
                    found[name] = values[0]
                    self.others += [{name: value} for value in values[1:]]
        for name, spec in nested.items():
            if not rx(language.RELATIVE).match(name) and (inner := self._nested(spec)):
                found[name] = inner
        # Left out, a list whose last item was taken back would keep its old value.
        emptied = {fact.slot for fact in self.chat.news if fact.negated} & language.MANY
        for name, spec in ((name, spec) for name, spec in fields.items() if name not in found):
            listed = spec.get("type") == "array"
            if self.about_user and slot_named(name) in emptied and "enum" not in spec:
                found[name] = [] if listed else ""
            elif name not in required:
                continue
            elif spec.get("nullable"):
                found[name] = None
            elif listed and (self.forced or self.about_user):
                found[name] = []
            elif spec.get("type") == "boolean" and self.forced:
                found[name] = False
            else:
                self.missing.append(name)
        return {name: found[name] for name in fields if name in found}

    def _nested(self, spec: Schema) -> Any:
        """An object, if all that it requires is there. A list has one per person or per part."""
        if "items" not in spec:
            before = len(self.missing)
            found = self.fill(spec)
            lacking, self.missing[before:] = self.missing[before:], []
            return found if any(found.values()) and not lacking else None
        people = rx(language.THIRD_PERSON).search(self.request) is not None
        parts = rx(r"\. " if people else language.ITEM_BREAK).split(self.request)
        fillers = (
            Filler(as_the_user(Conversation([Turn("user", part)])), part, self.tool_words, people)
            for part in parts
        )
        return [found for filler in fillers if (found := filler._nested(plain(spec["items"])))]

    def _stated(self, label: str, kind: str, spec: Schema, needed: bool) -> list[str]:
        """Values that the prompt ties to this argument."""
        if answer := self.given.get(label, "")[:LONGEST_REQUEST].strip(" .!。"):
            # The value is picked out of a sentence, such as "we are 5". Anything else is the value.
            framed = rx(r"(?:i|we|in|at|to|from|for)\b|[我在去到从]").match(answer)
            picks = kind == "number" or (framed and kind not in ("text", "query"))
            answer = {"yes": "true", "no": "false"}.get(answer.lower(), answer)
            values = values_in(f"- {answer}", set()) if picks else []
            values = [value for value in values if not _counts_another(value, label)]
            bare = rx("^我?[在去到从]").sub("", answer) if picks else answer
            return [values[0].text if values else bare]
        if kind == "sum":
            return rx(language.SUM).findall(self.request)[:1]
        if self.about_user and (found := known(self.chat.knowledge.facts, label)):
            return found
        if kind == "enum" and not (self.about_user and slot_named(label) in language.ASKS):
            said = keywords(self.request) - self.tool_words
            return [str(o) for o in spec["enum"] if set() < keywords(spaced(str(o))) <= said][:1]
        if kind == "boolean" and keywords(label) & keywords(self.request):
            return [str(not rx(language.UNSETTLING).search(self.request))]
        if self.about_user and rx(language.RELATIVE).search(self.request):
            return []  # The value may be theirs.
        if kind in ("date", "time", "email", "code", "path"):
            return self._take(kind)
        if kind in language.CUES and not self.about_user and (needed or kind == "place"):
            return self._take("name email", lambda v: rx(language.CUES[kind]).search(v.before))
        words = keywords(label) - keywords("name")
        if kind == "number":
            units = self._take(kind, lambda value: _counts(value, label))
            return units or known(self.chat.news if self.forced else [], label)
        return self._take("quoted", lambda v: words & keywords(v.before[-12:]))

    def _guessed(self, label: str, kind: str, spec: Schema, needed: bool) -> list[str]:
        """Values that fit by position, else facts from earlier in the prompt."""
        chat, facts = self.chat, self.chat.knowledge.facts
        if kind == "query":
            return [rx(language.SEARCH_OPENER).sub("", self.request).strip(" .?。？")]
        if kind == "reply":
            since = chat.turns[chat.latest :]
            return [t.text for t in since if t.role in ("tool", "memory")][-1:] or [reply(chat)]
        if kind == "text" and self.about_user:
            said = [as_memory(fact) for fact in (facts if self.forced else chat.news)]
            said += [n.unread for n in chat.knowledge.notes if n.unread and n.turn == chat.latest]
            return [chat.join(said)]
        if needed and rx(language.GRADES).fullmatch(" ".join(map(str, spec.get("enum", ())))):
            size = len(self.request) // 2 if is_chinese(self.request) else len(self.request.split())
            why = rx(r"\b(?:why|how)\b|为什么").search(self.request)
            return [spec["enum"][-1 if size > 5 else 1 if why and spec["enum"][2:] else 0]]
        if label == "name" and self.forced:
            # A form that asks for a name is the sign that a lone "I'm Maya" gives one.
            return [f.value for f in facts if f.slot == label and (f.presumed or not f.doubt)]
        if self.about_user or not (needed or kind == "place" or self.forced):
            return []
        # A Chinese label, other than a unit, cannot be matched with an English name.
        unsure = kind == "number" and is_chinese(self.request) and self.values[1:] and label[1:]
        sure = not unsure or (label == "amount" and rx(language.CURRENCIES).search(self.request))
        kinds = language.FILLED_BY.get(kind, "") if needed and sure else ""
        if found := self._take(kinds, lambda value: not _counts_another(value, label)):
            return found
        if kind == "place" and rx(language.THERE).search(self.request):
            return known(facts, "destination")
        # A word that the tool does not know may name another place: "tallinn weather".
        unknown = keywords(self.request) - self.tool_words - keywords("live city town")
        unsafe = kind == "place" and (self.acts or unknown)
        return [] if label == "name" or (unsafe and not self.forced) else known(facts, label)

    def _take(self, kinds: str, fits: Callable[[Value], object] = bool) -> list[str]:
        """Use up the first value that fits, and those listed after it."""
        for index, first in enumerate(self.values):
            if first.kind in kinds.split() and fits(first):
                end = index + 1
                for position, value in enumerate(self.values[end:], end):
                    link = rx(r"(,| and|[和、]) ?$").search(value.before)
                    if not link or value.kind != first.kind or value.kind == "number":
                        break
                    # Only an "and" makes a list: "Paris, France" is one place.
                    end = end if link[1] == "," else position + 1
                taken, self.values[index:end] = self.values[index:end], []
                return [value.text for value in taken]
        return []


def kind_of(name: str, spec: Schema) -> str:
    """What an argument is for, by its type and then its name."""
    if "enum" in spec:
        return "enum"
    if spec.get("type") in ("integer", "number", "boolean"):
        return "boolean" if spec["type"] == "boolean" else "number"
    kinds = (kind for kind, pattern in language.ARGUMENT_KINDS if rx(pattern).search(spaced(name)))
    return next(kinds, "other")


def plain(spec: Any) -> Schema:
    """The schema without its "or null" wrapping."""
    if not isinstance(spec, dict):
        return {}
    options = spec.get("anyOf") or spec.get("oneOf") or spec.get("allOf") or []
    if isinstance(spec.get("type"), list):
        options = [{"type": name} for name in spec["type"]]
    real = [option for option in options if option.get("type") != "null"]
    spec = {**spec, **(real[0] if real else {}), "nullable": len(real) < len(options)}
    return {**spec, "enum": [spec["const"]]} if "const" in spec else spec


def typed(text: str, spec: Schema) -> Any:
    """The text as the schema's type, or None if it is not one."""
    if "enum" in spec:
        return next((o for o in spec["enum"] if str(o).lower() == text.lower()), None)
    if spec.get("type") == "boolean":
        return {"true": True, "false": False}.get(text.lower())
    if spec.get("type") in ("integer", "number"):
        digits = str(language.NUMBER_WORDS.get(text.lower(), text)).replace(",", "")
        whole = spec["type"] == "integer"
        if not rx(r"-?\d{1,30}" if whole else r"-?\d{1,30}(?:\.\d+)?").fullmatch(digits):
            return None
        return int(digits) if whole else float(digits)
    return None if spec.get("type") == "object" else text or None
