"""Filling a JSON schema with values that the prompt holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memory_kit.fake import language
from memory_kit.fake.answering import Conversation, reply
from memory_kit.fake.facts import Turn, as_memory
from memory_kit.fake.statements import facts_in, slot_named
from memory_kit.fake.text import clauses_of, is_chinese, keywords, rx, spaced

Schema = dict[str, Any]
LONGEST_REQUEST = 1000


class Value(NamedTuple):
    """Something in a request that could be an argument, with the words around it."""

    kind: str
    text: str
    before: str
    after: str


class Wanted(NamedTuple):
    """An argument to be filled. For a list, `kind` and `spec` describe an item."""

    label: str
    kind: str
    spec: Schema
    many: bool
    needed: bool


def values_in(request: str, tool_words: set[str]) -> list[Value]:
    """The dates, numbers, names and so on in a request, in order."""
    spans = []
    rest = request
    common = tool_words - {"currency"}  # "yen" means currency, but is a value too
    for kind, pattern in language.VALUES:
        for match in rx(pattern).finditer(rest):
            start, end = match.span(match.lastindex or 0)
            first, _, second = request[start:end].partition(" ")
            if kind == "name" and (first.islower() or start == 0):
                if not keywords(first) - common:
                    continue
                end = end if keywords(second) - common else start + len(first)
            spans.append((start, end, kind))
            rest = rest[:start] + "\0" * (end - start) + rest[end:]
    if is_chinese(request):
        # Chinese has no capitals: a name is what is left without the tool's own words.
        known = {w for head, ws in language.SYNONYMS.items() if head != "currency"
                 for w in ws.split()} | {w for w in tool_words if len(w) > 1}  # fmt: skip
        own = "|".join(sorted(filter(is_chinese, known), key=lambda w: (-len(w), w)))
        rest = rx(
            f"(?:{own})(?:(?<=[换算译转变改])[成为])?|{language.STOP_WORDS_ZH}|{language.LINKS_ZH}"
        ).sub(lambda match: "\0" * len(match[0]), rest)
        spans += [(*m.span(), "name") for m in rx(language.CHINESE + "{2,}").finditer(rest)]
    return [
        Value(k, request[s:e], request[:s][-30:], request[e:][:30]) for s, e, k in sorted(spans)
    ]


def _unclaimed(request: str) -> str:
    """The request without tastes, denials and relatives' facts, which fill only their own field."""
    for clause in clauses_of(request):
        facts = facts_in(clause.plain, "user", implied=True) if clause.kind == "statement" else []
        other = clause.kind == "statement" and rx(language.SOMEONE_ELSE).match(clause.plain)
        if other or any(fact.slot in language.MANY or fact.negated for fact in facts):
            request = request.replace(clause.raw, "", 1)
    return request


def as_the_user(chat: Conversation) -> Conversation:
    """For extraction: "Omar is 52" as if the user had said it of themself."""
    people = rx(language.THIRD_PERSON).findall(chat.text)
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
    about_user: bool = False  # facts come before the request's own values
    forced: bool = False  # there is no way to ask, so an empty list or None will do
    acts: bool = False  # the tool changes something, so the user's home is no safe default
    given: dict[str, str] = field(default_factory=dict)  # answers to the fake's own questions
    missing: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.request = self.request[:LONGEST_REQUEST]
        self.found = values_in(_unclaimed(self.request), self.tool_words)
        self.values = list(self.found)  # those not yet used

    def fill(self, schema: Schema, nested: bool = False) -> dict[str, Any]:
        """The arguments found. Required ones that were not are added to `missing`."""
        fields = {name: _plain(spec) for name, spec in schema.get("properties", {}).items()}
        required = schema.get("required", [])
        # A search's options share words with any query, so they keep their defaults.
        if queries := [name for name, spec in fields.items() if kind_of(name, spec) == "query"]:
            fields = {name: fields[name] for name in fields if name in (*queries, *required)}
        found: dict[str, Any] = {}
        # Values that the request labels go first, so that position decides only among the rest.
        for guess in (False, True):
            for name, spec in fields.items():
                if name not in found:
                    many = spec.get("type") == "array"
                    item = _plain(spec.get("items", {})) if many else spec
                    kind = kind_of(name, item)
                    wanted = Wanted(spaced(name), kind, item, many, name in required)
                    if (value := self._value(wanted, guess, nested)) is not None:
                        found[name] = value
        for name in (name for name in required if name not in found):
            spec = fields.get(name, {})
            if spec.get("nullable"):
                found[name] = None
            elif spec.get("type") == "array" and (self.forced or self.about_user):
                found[name] = []
            elif spec.get("type") == "boolean" and self.forced:
                found[name] = False
            else:
                self.missing.append(name)
        return {name: found[name] for name in fields if name in found}

    def _objects(self, item: Schema) -> list[dict[str, Any]]:
        """A list's objects: one for each part of the request, or for each person in it."""
        people = rx(language.THIRD_PERSON).search(self.request) is not None
        objects = []
        for part in rx(r"\. " if people else language.ITEM_BREAK).split(self.request):
            chat = as_the_user(Conversation([Turn("user", part)]))
            filler = Filler(chat, part, self.tool_words, people, self.forced)
            found = filler.fill(item, nested=True)
            if any(found.values()) and not filler.missing:
                objects.append(found)
        return objects

    def _value(self, arg: Wanted, guess: bool, nested: bool) -> Any:
        label, kind, spec, many, needed = arg
        if "properties" in spec:
            lists = many and guess and not nested and not rx(language.RELATIVE).match(label)
            return (self._objects(spec) or None) if lists else None
        several = slot_named(label) in language.MANY
        denied = {f.slot for f in self.chat.news if f.negated}
        if label in self.given:
            texts = _given(self.given[label], kind, spec)
        elif self.about_user and several and slot_named(label) in denied:
            # Left out, the field would keep its old value.
            if not (texts := self._from_facts(label)) and not self.forced:
                return [] if many else "" if kind == "other" and not needed else None
        elif guess:
            texts = self._guessed(arg) or _grade(self.request, spec.get("enum", []) * needed)
        else:
            texts = self._stated(arg)
        values = [value for text in texts if (value := _typed(text, spec)) is not None]
        if many or not values:
            return values or None
        joins = several and "enum" not in spec and isinstance(values[0], str)
        return ", ".join(values) if joins else values[0]

    def _stated(self, arg: Wanted) -> list[str]:
        """Values that the prompt ties to this argument."""
        label, kind, spec, many, needed = arg
        told = self.about_user or (self.forced and kind == "number")
        if told and (found := self._from_facts(label)):
            return found
        if kind == "enum":
            return _options(self.request, spec, self.tool_words)
        if kind == "boolean":
            return _flag(label, self.request, self.chat)
        if kind == "number":
            nouns = [word for word in keywords(label) if len(word) > 1]
            unit = "|".join(f"{noun}|{language.UNITS.get(noun, noun)}" for noun in nouns) or "(?!)"
            after, before = rx(rf" ?(?:{unit})"), rx(rf"(?:{unit})[a-z]*(?: is| of|:| ?=)? ?$")
            return self._take(kind, lambda v: after.match(v.after) or before.search(v.before))
        if kind in ("date", "time", "email", "code", "path"):
            return self._take(kind, many=many)
        if kind in ("source", "target", "place") and not self.about_user:
            place = kind == "place" or slot_named(label) in ("origin", "destination")
            fits = self._is_place if place and not needed else bool
            kinds, cue = "name" if place else "name email path", rx(language.CUES[kind])
            return self._take(kinds, lambda v: cue.search(v.before) and fits(v), many)
        if kind == "other" and not self.about_user:
            words = keywords(label) - {"nam"}
            return self._take(
                "name quoted code",
                lambda v: words & keywords(" ".join([*v.before.split()[-2:], v.text])),
                many,
            )
        return []

    def _guessed(self, arg: Wanted) -> list[str]:
        """Values that fit by position, else facts from earlier in the prompt."""
        chat, (label, kind, _, many, needed) = self.chat, arg
        if kind == "query":
            return [rx(language.SEARCH_OPENER).sub("", self.request).strip(" .?。？")]
        if kind == "reply":
            since = chat.turns[chat.latest :]
            return [t.text for t in since if t.role in ("tool", "memory")][-1:] or [reply(chat)]
        if kind == "text":
            return self._text(many) if needed or self.about_user else []
        personal = slot_named(label) in language.SLOT_NAMES.values() and kind in ("other", "number")
        own = self.about_user or (personal and label != "name")
        found = []
        if not own and (needed or (kind == "place" and not many)):
            fits = self._is_place if self.forced and not needed else bool
            kinds = language.FILLED_BY.get(kind, "")
            found = self._take(kinds, lambda v: fits(v) and _may_be(label, v), many)
        left = [w for w in self.request.strip(".?!").split() if keywords(w) - self.tool_words]
        # "tallinn weather" may well name a place, and "at my sister's" is not the user's home.
        terse = kind == "place" and len(self.request.split()) == 2 and left
        if found or (not own and (terse or rx(language.RELATIVE).search(self.request))):
            return found
        if kind == "place" and not own and rx(language.THERE).search(self.request):
            return self._from_facts("destination")
        if kind == "place" and self.acts and not own:
            return []
        # A hotel's name is not the user's.
        if self.about_user or self.forced or (label != "name" and (needed or kind == "place")):
            home = kind == "source" and not rx("currenc|lang|unit|account").search(label)
            found = self._from_facts("home" if home and needed else label)
        if not found and self.forced and label == "name" and not many:
            # A form that asks for a name is the sign that a lone "I'm Maya" gives one.
            found = [f.value for f in chat.knowledge.facts if f.slot == label and f.presumed]
        return found

    def _is_place(self, value: Value) -> bool:
        """Whether more than a "to" or "for" says so, as "I talked to Sam" gives no destination."""
        return bool(rx(language.TRAVEL).search(self.request) or value.before.endswith(" in "))

    def listed_after(self, text: object) -> list[str]:
        """The unused values that follow this one in a list, such as "Kyoto, Nara and Osaka"."""
        run: list[Value] = []
        for value in self.found:
            if not run:
                run = [value] if value.text == text and value.kind != "number" else []
            elif value not in self.values or not _is_listed(value, run[0].kind):
                break
            elif value.text.islower() == run[0].text.islower():  # not "to Bob and wave"
                run.append(value)
        # "Paris, France" is one place.
        return [v.text for v in run[1:] if not run[-1].before.endswith(", ")]

    def _take(
        self, kinds: str, fits: Callable[[Value], object] = bool, many: bool = False
    ) -> list[str]:
        """Use up the first value that fits, and with `many` those listed after it."""
        for index, value in enumerate(self.values):
            if value.kind in kinds.split() and fits(value):
                end = index + 1
                while many and end < len(self.values) and _is_listed(self.values[end], value.kind):
                    end += 1
                taken, self.values[index:end] = self.values[index:end], []
                return [value.text for value in taken]
        return []

    def _from_facts(self, label: str) -> list[str]:
        slot, facts = slot_named(label), self.chat.knowledge.facts
        slot = next((s for s in ("allergy", "diet", "preference") if s[:6] in slot), slot)
        # An item in doubt stays on its list, since to leave it out would erase it.
        return [
            rx(language.TRIP_DETAILS if slot == "destination" else "^an? ").sub("", fact.value)
            for fact in facts
            if fact.slot == slot
            or (fact.slot not in language.ASKS and keywords(fact.slot) == keywords(slot))
            if not fact.negated and (slot in language.MANY or not fact.doubt)
        ]

    def _text(self, many: bool) -> list[str]:
        """Free text: what to remember, or what the request has in quotation marks."""
        chat = self.chat
        if self.about_user:
            facts = chat.knowledge.facts if self.forced else chat.news
            said = [as_memory(fact) for fact in facts]
            said += [n.unread for n in chat.knowledge.notes if n.unread and n.turn == chat.latest]
            return said if many or not said else [chat.join(said)]
        return self._take("quoted")


def _may_be(label: str, value: Value) -> bool:
    """A hotel "in Kyoto" is not called Kyoto, and "2 people" are not two nights."""
    if value.kind == "number" and (units := keywords(label) & language.UNITS.keys()):
        others = "|".join(
            f"{name}|{unit}" for name, unit in language.UNITS.items() if name not in units
        )
        return not rx(f" ?(?:{others})").match(value.after)
    return "name" not in label or not value.before.endswith(" in ")


def _is_listed(value: Value, kind: str) -> bool:
    return value.kind == kind and rx(r"(?:,|\band|和|、) ?$").search(value.before) is not None


def kind_of(name: str, spec: Schema) -> str:
    """What an argument is for, by its type, then its name, then its description."""
    if "enum" in spec:
        return "enum"
    if spec.get("type") in ("integer", "number", "boolean"):
        return "boolean" if spec["type"] == "boolean" else "number"
    for kind, pattern in language.ARGUMENT_KINDS:
        if rx(pattern).search(spaced(name)):
            return kind
    return "place" if rx(r"\bcity\b|城市").search(spec.get("description", "")) else "other"


def _plain(spec: Any) -> Schema:
    """The schema without its "or null" wrapping."""
    if not isinstance(spec, dict):
        return {}
    options = spec.get("anyOf") or spec.get("oneOf") or spec.get("allOf") or []
    if isinstance(spec.get("type"), list):
        options = [{"type": name} for name in spec["type"]]
    real = [option for option in options if option.get("type") != "null"]
    spec = {**spec, **(real[0] if real else {}), "nullable": len(real) < len(options)}
    return {**spec, "enum": [spec["const"]]} if "const" in spec else spec


def _options(text: str, spec: Schema, tool_words: set[str]) -> list[str]:
    words = keywords(text) - tool_words
    exact = set(rx(r"\w+").findall(text.lower()))
    options = [str(option) for option in spec["enum"]]
    named = [o for o in options if o.lower() in exact or (is_chinese(o) and o in text)]
    named.sort(key=lambda option: text.lower().find(option.lower()))
    return named or [o for o in options if (own := keywords(spaced(o))) and own <= words]


def _grade(request: str, options: list[Any]) -> list[str]:
    """Between options such as easy and hard, the first for a request of up to five words."""
    if not rx(language.GRADES).fullmatch(" ".join(map(str, options))):
        return []
    size = len(request.split()) + len(rx(language.CHINESE).findall(request)) // 2
    return [options[0 if size <= 5 else -1]]


def _flag(label: str, request: str, chat: Conversation) -> list[str]:
    words = keywords(label) - keywords("include is has with enable")
    traits = [
        f.value for f in chat.knowledge.facts if f.slot == "diet" and not (f.negated or f.doubt)
    ]
    for part in [*rx(r"[,.;]| and | but ").split(request), *traits]:
        if words and words <= keywords(part):
            return [str(not rx(r"\b(?:no|not|without|off|non)\b|n't|不").search(part))]
    return []


def _given(answer: str, kind: str, spec: Schema) -> list[str]:
    """The value in the user's answer to "what should I use for …?"."""
    answer = rx(language.LEAD_IN).sub("", answer[:LONGEST_REQUEST].strip(" .!。"))
    if kind == "enum":
        return _options(answer, spec, set())
    if kind == "boolean":
        return [str(rx(r"y|true|sure|是|要|好").match(answer) is not None)]
    wanted = kind if kind in ("number", "date", "time", "email", "code", "path") else "name"
    found = [v.text for v in values_in("- " + answer, set()) if v.kind == wanted]
    # A value is picked out of a sentence, as in "I'm in Oslo". Anything else is the value.
    framed = rx(r"(?:i|we|my|in|at|to|from|for)\b|[我在去到从]").match(answer)
    whole = kind in ("text", "query") or (wanted == "name" and not framed)
    return [answer] if whole or not found else found


def _typed(text: str, spec: Schema) -> Any:
    """The text as the schema's type, or None if it is not one."""
    if "enum" in spec:
        return next((o for o in spec["enum"] if str(o).lower() == text.lower()), None)
    if spec.get("type") == "boolean":
        return {"true": True, "false": False}.get(text.lower())
    if spec.get("type") in ("integer", "number"):
        digits = language.NUMBER_WORDS.get(text.lower(), text).replace(",", "")
        digits = digits.lstrip("$€£¥").partition(" ")[0]
        if not rx(r"-?\d{1,30}(?:\.\d+)?").fullmatch(digits):
            return None
        if spec["type"] == "number":
            return float(digits)
        return None if "." in digits else int(digits)
    return None if spec.get("type") == "object" else text or None
