"""Reading a prompt into facts and notes."""

import ast
import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolCall, ToolMessage

from memory_kit.fake import language, wording
from memory_kit.fake.facts import USER, Fact, Knowledge, Note, Turn, settle
from memory_kit.fake.statements import (
    facts_in,
    is_name,
    make_facts,
    may_hold_facts,
    owner_named,
    slot_named,
)
from memory_kit.fake.text import LONGEST_CLAUSE, Clause, clauses, is_chinese, rx, sentences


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
        facts, before = reader.facts, len(reader.facts)
        if turn.role == "user":
            asked = before
        if not (text := turn.text):
            continue
        if turn.role == "assistant" and reader.turn and _repeats(text, turns[reader.turn - 1]):
            continue
        if turn.role in ("system", "memory"):
            # In recalled turns, the "I" of an "assistant:" line is not the user.
            for n, part in enumerate(rx(language.RECALLED_REPLY).split(text)):
                reader.message(part, "assistant" if n % 2 else turn.role)
        else:
            reader.message(text, turn.role)
        if turn.role == "memory":
            # What a lookup finds was stored before the message that led to it.
            facts[asked:] = facts[before:] + facts[asked:before]
            asked += len(facts) - before
    return Knowledge(settle(reader.facts), reader.facts, reader.notes)


def _repeats(text: str, before: Turn) -> bool:
    """Whether the assistant only passes on a tool's result, which is no fact about the user."""
    return before.role == "tool" and (before.text[:20] in text or before.text[0] in "[{")


class _Reader:
    """Collects facts and notes, and tracks who is being talked about."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.notes: list[Note] = []
        self.turn = 0
        self.subject: str | None = None  # of a clause that names none
        self.meant: str | None = None  # by "he" or "she"
        self.last_meant: tuple[int, str | None] = (0, None)  # in the user's last message

    def message(self, text: str, role: str) -> None:
        if role == "assistant" and (echo := rx(wording.ECHOES).search(text)):
            text = text[: echo.start()]
        turn, meant = self.last_meant
        self.subject, self.meant = None, meant if role == "user" and self.turn - turn < 3 else None
        # A summary's quotations come in threes: the text before, who spoke, and their words.
        parts = rx(wording.REPORTED).split(text) if '"' in text or "“" in text else [text]
        for index in range(0, len(parts), 3):
            self.passage(parts[index], role)
            if index + 1 < len(parts):
                self.meant = None if parts[index].strip() else self.meant
                speaker = "user" if rx("user|用户").search(parts[index + 1]) else "tool"
                self.prose(parts[index + 2], "tool" if role == "tool" else speaker)
        if role == "user":
            self.last_meant = self.turn, self.meant

    def passage(self, text: str, role: str) -> None:
        for piece in _pieces(text) if "{" in text or "[" in text else [text]:
            if isinstance(piece, str):
                self.prose(piece, role)
            else:
                self.record(piece, role)

    def record(self, data: Any, role: str) -> None:
        fields = []
        for path, value in leaves(data):
            slot, text = slot_named(path[-1]) if path else "", str(value)
            if slot in language.BOOKKEEPING:
                continue
            if rx(language.WRAPPER).search(slot):
                self.prose(text, role)
            elif role == "tool" and not rx("user|profile").search(" ".join(path)):
                fields.append(f"{slot}: {text}")
            else:
                subject = owner_named("".join(path[-2:-1]), USER)
                self.field(subject, slot, text[:LONGEST_CLAUSE], role)
        if fields:
            self.notes.append(Note(", ".join(fields)[:LONGEST_CLAUSE], role, self.turn))

    def field(self, subject: str, slot: str, value: str, role: str) -> None:
        self.keep(facts_in(value, role, subject) or make_facts(subject, slot, value), role, value)

    def prose(self, text: str, role: str) -> None:
        for sentence in sentences(text):
            if sentence.endswith((":", "：")):
                continue
            if not may_hold_facts(sentence, role):
                self.notes.append(Note(sentence, role, self.turn))
                self.meant = None
                continue
            # A list of memories often leaves its subject out: "- likes tea".
            if role not in ("tool", "assistant") and (role != "user" or self.subject is None):
                self.subject = self.meant if rx(language.PRONOUN).match(sentence) else USER
            if role != "tool" and (":" in sentence or "：" in sentence or "=" in sentence):
                sentence = self.labelled(sentence, role)
            for clause in clauses(sentence):
                self.clause(clause, role, sentence)

    def labelled(self, sentence: str, role: str) -> str:
        """Read `key: value` pairs, and return whatever is left to read as prose."""
        body = sentence.lstrip("-*• ").rstrip(".;。；")[:LONGEST_CLAUSE]
        before = len(self.facts)
        for key, value in rx(language.KEY_VALUE).findall(body) if role != "assistant" else ():
            slot = slot_named(key)
            listed = role != "user" and (key.islower() or sentence[0] in "-*•")
            if slot in language.SLOT_NAMES.values() or (
                listed and len(slot.split()) < 3 and not rx(language.WRAPPER).search(slot)
            ):
                self.field(USER, slot, value, role)
        if len(self.facts) > before:
            return ""
        label, *rest = rx(r": |：").split(sentence, maxsplit=1)
        if rest and (role != "user" or rx(language.WRAPPER + "|summary").search(label)):
            for clause in clauses(label):
                self.keep(facts_in(clause.plain, role, None), role, label)
            return str(rest[0])
        return sentence

    def clause(self, clause: Clause, role: str, sentence: str) -> None:
        if clause.kind in ("question", "small talk"):
            return
        found = facts_in(clause.plain, role, self.subject, self.meant)
        if not found and role == "user":
            found = self.correction(clause) if rx(language.CORRECTING).search(sentence) else []
            if (hello := rx(language.HELLO_FROM).match(clause.raw)) and is_name(hello[1]):
                found = make_facts(USER, "name", hello[1])
        if found:
            self.keep(found, role, clause.text)
            if found[0].slot == "destination":
                self.notes.append(Note(clause.text, role, self.turn, spare=True))
            return
        if not rx(language.PRONOUN).match(clause.plain):
            other = rx(language.RELATIVE).search(clause.plain)
            self.meant = f"my {(other[1] or other[2]).lower()}" if other else None
            if role == "user" and (opening := rx(language.SUBJECT).match(clause.plain)):
                self.subject = self.meant if opening["relation"] else None
        self.notes.append(Note(clause.text, role, self.turn))

    def correction(self, clause: Clause) -> list[Fact]:
        """Read "actually it's Porto" as a new value for what was just said."""
        if match := rx(language.CORRECTION).match(clause.plain):
            value, old = match[1] or match[3], (match[2] or "").lower()
        elif match := rx(language.BARE_CORRECTION).match(clause.raw):
            value, old = match[1], ""
        else:
            return []
        recent = [f for f in self.facts[-20:] if f.value.lower() == old] or [
            f for f in self.facts[-1:] if f.turn >= self.turn - 2
        ]
        if not recent:
            return []
        fact, digit = recent[-1], rx(r"\d")
        # A number replaces a number, and a name a name.
        if not (digit.search(value) if digit.search(fact.value) else is_name(value)):
            return []
        withdrawn = [Fact(fact.subject, fact.slot, fact.value, True)]
        return withdrawn * (fact.slot in language.MANY) + make_facts(fact.subject, fact.slot, value)

    def keep(self, found: list[Fact], role: str, source: str) -> None:
        chinese = is_chinese(source)
        for f in found:
            self.facts.append(Fact(f.subject, f.slot, f.value, f.negated, role, chinese, self.turn))
            self.subject = self.meant = f.subject
