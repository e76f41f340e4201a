"""Reading a prompt into facts and notes."""

import ast
import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolCall, ToolMessage

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Fact, Knowledge, Note, Turn, settle
from memory_kit.fake.statements import facts_in, is_name, make_facts, slot_named
from memory_kit.fake.text import LONGEST_CLAUSE, clauses, keywords, rx, sentences


def role_named(speaker: str) -> str:
    name = speaker.removesuffix("MessageChunk").lower()
    return language.ROLES.get(name, name)


def spoken(parts: list[str]) -> list[Turn]:
    """The turns of a transcript that was split into speaker, words, speaker, words."""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [Turn(role_named(speaker), said.strip()) for speaker, said in pairs]


def calls_in(messages: Sequence[BaseMessage]) -> list[ToolCall]:
    return [call for m in messages if isinstance(m, AIMessage) for call in m.tool_calls]


def _text_of(message: BaseMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(b if isinstance(b, str) else b.get("text", "") for b in message.content)


def turns_of(messages: Sequence[BaseMessage]) -> list[Turn]:
    turns = []
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        # Pydantic makes isinstance slow, so the type's name is tested first.
        role, text, tool = role_named(message.type), _text_of(message), ""
        if role == "chat" and isinstance(message, ChatMessage):
            role = role_named(message.role)
        elif role == "assistant" and isinstance(message, AIMessage):
            calls |= {call["id"]: call for call in message.tool_calls}
        elif role == "tool" and isinstance(message, ToolMessage):
            call = calls.get(message.tool_call_id)
            tool = call["name"] if call else ""
            if message.status == "error":
                text = ""
            elif call and is_lookup(tool, call["args"]):
                role = "memory"
        turns.append(Turn(role, text, tool))
    return turns


def is_lookup(tool: str, arguments: dict[str, Any]) -> bool:
    return "user_id" in arguments or rx(language.ABOUT_MEMORY).search(tool) is not None


def parse_data(text: str) -> Any:
    """The dict or list that the text spells in JSON or Python, else None."""
    if text.startswith(("{", "[")):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def leaves(data: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each plain value in nested data, with the keys just above it."""
    stack: list[tuple[tuple[str, ...], Any]] = [((), data)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict):
            stack += [((*path[-2:], str(key)), item) for key, item in reversed(value.items())]
        elif isinstance(value, list | tuple):
            stack += [(path, item) for item in reversed(value)]
        elif value is not None and value != "":
            yield path, value


def _pieces(text: str) -> Iterator[Any]:
    """The text in order: prose as strings, and embedded records as dicts or lists."""
    start = opened = depth = 0
    for bracket in rx(r"[\[\]{}]").finditer(text):
        if bracket[0] in "[{":
            opened = opened if depth else bracket.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth and (data := parse_data(text[opened : bracket.end()])) is not None:
                yield text[start:opened]
                yield data
                start = bracket.end()
    yield text[start:]


def read(turns: Sequence[Turn]) -> Knowledge:
    """What the turns say."""
    reader, asked = _Reader(), 0
    for reader.turn, turn in enumerate(turns):
        facts, before, text = reader.facts, len(reader.facts), turn.text
        if turn.role == "user":
            asked = before
        if turn.role == "assistant" and reader.turn and _repeats(text, turns[reader.turn - 1]):
            continue
        # In recalled turns, the "I" of an "assistant:" line is not the user.
        recalls = turn.role in ("system", "memory")
        for n, part in enumerate(rx(language.RECALLED_REPLY).split(text) if recalls else [text]):
            reader.message(part, "assistant" if n % 2 else turn.role)
        if turn.role == "user" and len(facts) == before + 1:
            facts[-1] = _presumed(facts[-1], text)
        if turn.role == "memory":
            # What a lookup finds was stored before the message that led to it.
            facts[asked:] = facts[before:] + facts[asked:before]
            asked += len(facts) - before
    return Knowledge(reader.doubting(settle(reader.facts)), reader.facts, reader.notes)


def _presumed(fact: Fact, message: str) -> Fact:
    """With no greeting and no other fact, "I'm Maya" looks like "I'm Wolof", so it is in doubt."""
    lone = fact.slot == "name" and rx(language.LONE_NAME).search(fact.source.text)
    greeted = lone and rx(rf"\b(?:{language.GREETING})").search(message)
    return fact._replace(doubt=fact.source) if lone and not greeted else fact


def _repeats(text: str, before: Turn) -> bool:
    """Whether the assistant only passes on a tool's result, which is no fact about the user."""
    return before.role == "tool" and (before.text[:20] in text or before.text[:1] in "[{")


class _Reader:
    """Collects facts, and the sentences that can be quoted."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.notes: list[Note] = []
        self.turn = 0
        self.name = ""  # the last that the user gave
        self.last = Note("")  # the latest sentence that is not the assistant's or a tool's
        self.unsettling: list[tuple[str, Note]] = []  # unread words that deny or change something

    def message(self, text: str, role: str) -> None:
        if role == "assistant" and (echo := rx(wording.ECHOES).search(text)):
            text = text[: echo.start()]
        # A summary's quotations come in threes: the text before, who spoke, and their words.
        parts = rx(wording.REPORTED).split(text) if '"' in text or "“" in text else [text]
        for index in range(0, len(parts), 3):
            part = parts[index]
            for piece in _pieces(part) if "{" in part or "[" in part else [part]:
                (self.prose if isinstance(piece, str) else self.record)(piece, role)
            if index + 1 < len(parts):
                user = role != "tool" and rx("user|用户").search(parts[index + 1])
                self.prose(parts[index + 2], "user" if user else "tool")

    def record(self, data: Any, role: str) -> None:
        fields = []
        for path, value in leaves(data):
            slot, text = slot_named(path[-1]) if path else "", str(value)
            if slot in language.BOOKKEEPING:
                continue
            about = " ".join(path[-2:])
            if rx(language.WRAPPER).search(slot):
                self.message(text if role == "tool" else f"- {text}", role)
            elif rx(language.RELATIVE).search(about):
                fields.append(f"{about}: {text}")
            elif role == "tool" and not rx("user|profile").search(" ".join(path)):
                fields.append(f"{slot}: {text}")
            else:
                self.field(slot, text[:LONGEST_CLAUSE], role)
        if text := ", ".join(fields)[:LONGEST_CLAUSE]:
            self.notes.append(Note(text, role, self.turn, text))

    def field(self, slot: str, value: str, role: str) -> None:
        note = Note(f"{slot}: {value}", role, self.turn)
        self.keep(facts_in(value, role, implied=True) or make_facts(slot, value), note)

    def keep(self, found: list[Fact], note: Note) -> None:
        self.notes.append(note)
        self.facts += [Fact(fact.slot, fact.value, fact.negated, note) for fact in found]

    def prose(self, text: str, role: str) -> None:
        for said in sentences(text):
            if role in ("assistant", "tool") and not rx(
                r"(?:\w+, )?(?:you|the user)|.{0,3}[你用]"
            ).match(said):
                if said[-1] not in "?？:：":
                    said = said.rstrip(".!。！")[:LONGEST_CLAUSE]
                    self.notes.append(Note(said, role, self.turn, said))
            elif said[-1] not in ":：":
                self.sentence(
                    self.labelled(said, role) if rx("[:：=]").search(said) else said, role
                )

    def labelled(self, said: str, role: str) -> str:
        """Read `key: value` pairs, and return whatever is left to read as prose."""
        before = len(self.facts)
        body = said.lstrip("-*• ").rstrip(".;。；")[:LONGEST_CLAUSE]
        for key, value in rx(language.KEY_VALUE).findall(body):
            slot = slot_named(key)
            listed = role != "user" and (key.islower() or said[0] in "-*•") and slot.count(" ") < 2
            if slot in language.ASKS or (listed and not rx(language.WRAPPER).search(slot)):
                self.field(slot, value, role)
        if len(self.facts) > before:
            return ""
        label, *rest = rx(r": |：").split(said, maxsplit=1)
        return rest[0] if rest and (role != "user" or rx(language.WRAPPER).search(label)) else said

    def sentence(self, said: str, role: str) -> None:
        text = said.lstrip("-*•# ").rstrip(".!;。！； ")[: 2 * LONGEST_CLAUSE]
        near = self.last.role == role and self.turn - self.last.turn < 3
        lead = self.last.text if near and rx(language.LEANING).match(text) else ""
        # A list of memories often leaves its subject out: "- likes tea".
        implied = (
            role != "user" and not lead and rx(r"[-*•]|\w+s |allergic").match(said) is not None
        )
        found, unread = [], []
        parts = [clause for clause in clauses(said) if clause.kind != "small talk"]
        for clause in parts:
            if clause.kind == "question":
                continue
            facts = facts_in(clause.plain, role, implied)
            if facts and rx(language.FRAMED).search(text):
                facts = []
            if role == "user" and self.renames(facts, clause.raw):
                facts = []
            if lead and not facts:
                facts = self.correction(text)
            implied = bool(facts) and facts[0].slot in language.ASKS
            found += facts
            instructs = clause.kind == "request" or rx(r"your?\b|你").match(clause.text)
            if not facts and not (instructs and role in ("system", "summary")):
                unread.append(clause)
        if not (found or unread):
            return
        trails = found and role == "user" and parts[-1] in unread and parts[-1].kind == "statement"
        if trails and rx(language.AFTERTHOUGHT).search(text):
            found, unread = [], parts
        whole = text if lead or not unread else text[max(text.find(unread[0].text), 0) :]
        rest = whole if len(unread) == len(parts) else ", ".join(c.text for c in unread)
        if lead and not found and len(lead) < LONGEST_CLAUSE:
            text = lead + (". " if lead.isascii() else "。") + text
            if self.last.unread:
                rest = text
                self.notes[-3:] = [note for note in self.notes[-3:] if note is not self.last]
        note = Note(text, role, self.turn, rest)
        self.keep(found, note)
        self.last = note if role not in ("assistant", "tool") else self.last
        changes = " ".join(c.raw for c in unread if c.kind == "statement")
        if role == "user" and changes and rx(language.UNSETTLING).search(said if lead else changes):
            self.unsettling.append((f"{lead} {changes}", note))

    def renames(self, found: list[Fact], said: str) -> bool:
        """Whether a bare "I'm Wolof" follows another name, which leaves both in doubt."""
        if not found or found[0].slot != "name":
            return False
        if self.name not in ("", found[0].value) and rx(r"i(?:'?m| am) ").match(said):
            self.unsettling.append((self.name, Note(said, "user", self.turn)))
            return True
        self.name = found[0].value
        return False

    def correction(self, text: str) -> list[Fact]:
        """Read "I meant Porto" as a new value, if the sentence before gave just one."""
        match = rx(rf"(?:\w+,? )?{language.CORRECTION}").fullmatch(text)
        before = [fact for fact in self.facts[-2:] if fact.source is self.last]
        if not match or len(before) != 1 or before[0].slot in language.MANY or before[0].negated:
            return []
        alike = match[1].isdigit() == before[0].value.isdigit() and is_name(match[1])
        return make_facts(before[0].slot, match[1]) if alike else []

    def doubting(self, facts: list[Fact]) -> list[Fact]:
        """The facts, each with any later sentence on its subject that no pattern could read."""
        if not facts:
            return []
        unsettled = {word: note for said, note in self.unsettling for word in keywords(said)}
        order = {id(note): n for n, note in enumerate(self.notes)}
        names = tuple(fact.value for fact in facts if fact.slot == "name")
        unread = [note for note in reversed(self.notes) if note.unread and note.role == "user"]

        def bears(text: str, slot: str) -> bool:
            cued = rx(language.CUES_FOR[slot]).search(text) is not None
            return cued and (text.startswith(names) or not rx(language.NO_NEWS).match(text))

        bearing = {
            slot: next((note for note in unread if bears(note.unread, slot)), None)
            for slot in {fact.slot for fact in facts} & language.ASKS.keys() - language.MANY
        }
        doubted = []
        for fact in facts:
            words = keywords(f"{fact.value} {fact.slot * (fact.slot not in language.ASKS)}")
            notes = [bearing.get(fact.slot), *map(unsettled.get, sorted(words))]
            stored = fact.source.role == "memory"
            start = 0 if stored else order.get(id(fact.source), 0)
            # A summary puts its facts before its quotations, whichever were said first.
            summed = fact.source.turn if rx("the user|用户").match(fact.source.text) else -1
            later = [
                n for n in notes if n and order.get(id(n), start) >= start and n.turn != summed
            ]
            doubted.append(fact._replace(doubt=later[0]) if later else fact)
        return doubted
