"""Reading a prompt into facts and notes."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Fact, Knowledge, Note, Turn, settle
from memory_kit.fake.statements import facts_in, make_facts, slot_named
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
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return "\n".join(b if isinstance(b, str) else b.get("text", "") for b in blocks)


def turns_of(messages: Sequence[BaseMessage]) -> list[Turn]:
    turns = []
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        role, text, tool = role_named(getattr(message, "role", message.type)), _text_of(message), ""
        if role == "assistant":
            calls |= {call["id"]: call for call in calls_in([message])}
        elif role == "tool" and (call := calls.get(getattr(message, "tool_call_id", ""))):
            tool, text = call["name"], "" if getattr(message, "status", "") == "error" else text
            role = "memory" if is_lookup(tool, call["args"]) else role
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


def read(turns: Sequence[Turn]) -> Knowledge:
    """What the turns say."""
    reader, asked = _Reader(), 0
    for reader.turn, turn in enumerate(turns):
        facts, before, text = reader.facts, len(reader.facts), turn.text
        if turn.role == "user":
            asked = before
        # What the assistant passes on from a tool is no fact about the user.
        if turn.role == "assistant" and turns[reader.turn - 1].role == "tool":
            continue
        # Dated quotations are read as their speakers' words, whichever message carries them.
        text, *quoted = rx(language.DATED_QUOTATION).split(text) if turn.role == "user" else [text]
        # In recalled turns, the "I" of an "assistant:" line is not the user.
        recalls = turn.role in ("system", "memory")
        for n, part in enumerate(rx(language.RECALLED_REPLY).split(text) if recalls else [text]):
            reader.message(part, "assistant" if n % 2 else turn.role)
        for speaker, said, after in zip(quoted[::3], quoted[1::3], quoted[2::3], strict=True):
            reader.message(said.replace('\\"', '"'), role_named(speaker))
            reader.message(after, turn.role)
        if turn.role == "user" and len(facts) == before + 1:
            # With no greeting and no other fact, "I'm Maya" looks like "I'm Wolof".
            fact = facts[-1]
            lone = fact.slot == "name" and rx(language.LONE_NAME).search(fact.source.text)
            if lone and not rx(rf"\b(?:{language.GREETING})").search(text):
                names = (f for f in reversed(facts) if f.slot == "name" and f.value != fact.value)
                facts[-1] = next(names, fact)._replace(doubt=fact.source)
        if turn.role == "memory":
            # What a lookup finds was stored before the message that led to it.
            facts[asked:] = facts[before:] + facts[asked:before]
            asked += len(facts) - before
    return Knowledge(reader.doubting(settle(reader.facts)), reader.notes)


class _Reader:
    """Collects facts, and the sentences that can be quoted."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.notes: list[Note] = []
        self.turn = 0
        self.last = Note("")  # the latest sentence that is not the assistant's or a tool's

    def message(self, text: str, role: str) -> None:
        if role == "assistant" and (echo := rx(wording.ECHOES).search(text)):
            text = text[: echo.start()]
        # A summary's quotations come in threes: the text before, who spoke, and their words.
        parts = rx(wording.REPORTED).split(text) if '"' in text or "“" in text else [text]
        for index in range(0, len(parts), 3):
            self.block(parts[index], role)
            if index + 1 < len(parts):
                user = role != "tool" and rx("user|用户").search(parts[index + 1])
                self.prose(parts[index + 2], "user" if user else "tool")

    def block(self, text: str, role: str) -> None:
        """Read prose, and the records in it: one in JSON or Python, or one to a line."""
        for brackets in ("{}", "[]"):
            start, end = text.find(brackets[0]), text.rfind(brackets[1]) + 1
            if (data := parse_data(text[start:end])) is not None:
                self.prose(text[:start].rstrip("["), role)
                self.record(data, role)
                return self.prose(text[end:].lstrip("]"), role)
        for line in text.splitlines():
            (self.prose if line == text else self.block)(line, role)

    def record(self, data: Any, role: str) -> None:
        fields = []
        # In a record that the user gives, a list is the whole list, and an empty field says "none".
        for key, value in data.items() if role == "user" and isinstance(data, dict) else ():
            if isinstance(value, list) or value == "":
                self.withdraw(slot_named(str(key)), value)
        for path, value in leaves(data):
            slot, text = slot_named(path[-1]) if path else "", str(value)
            if slot in language.BOOKKEEPING:
                continue
            about = " ".join(path[-2:])
            if rx(language.WRAPPER).search(slot):
                self.message(text if role == "tool" else f"- {text}", role)
            elif role == "tool" or rx(language.RELATIVE).search(about):
                fields.append(f"{slot if role == 'tool' else about}: {text}")
            else:
                text = text[:LONGEST_CLAUSE]
                found = facts_in(text, role, implied=True) or make_facts(slot, text)
                self.keep(found, Note(f"{slot}: {text}", role, self.turn))
        if text := ", ".join(fields)[:LONGEST_CLAUSE]:
            self.notes.append(Note(text, role, self.turn, text))

    def withdraw(self, slot: str, left: Sequence[Any]) -> None:
        """Deny the slot's earlier values, but for those that are `left`."""
        kept, note = {str(value).lower() for value in left}, Note(f"{slot}: none", turn=self.turn)
        gone = [f for f in settle(self.facts) if f.slot == slot and f.value.lower() not in kept]
        self.facts += [Fact(slot, fact.value, True, note) for fact in gone]

    def keep(self, found: list[Fact], note: Note) -> None:
        self.notes.append(note)
        self.facts += [Fact(fact.slot, fact.value, fact.negated, note) for fact in found]

    def prose(self, text: str, role: str) -> None:
        for said in (said for said in sentences(text) if said[-1] not in ":："):
            if role not in ("assistant", "tool") or rx(language.TO_THE_USER).match(said):
                self.sentence(self.labelled(said, role), role)
            elif said[-1] not in "?？":
                said = said.rstrip(".!。！")[:LONGEST_CLAUSE]
                self.notes.append(Note(said, role, self.turn, said))

    def labelled(self, said: str, role: str) -> str:
        """Read `key: value` pairs, and return whatever is left to read as prose."""
        body = said.lstrip("-*• ").rstrip(".;。；")[:LONGEST_CLAUSE]
        pairs = rx(language.KEY_VALUE).findall(body) if rx("[:：=]").search(body) else []
        if any(slot_named(key) in language.ASKS for key, _ in pairs):
            self.record(dict(pairs), role)
            return ""
        label, *rest = rx(r": |：").split(said, maxsplit=1)
        return rest[0] if rest and (role != "user" or rx(language.WRAPPER).search(label)) else said

    def sentence(self, said: str, role: str) -> None:
        text = said.lstrip("-*•# ").rstrip(".!;。！； ")[: 2 * LONGEST_CLAUSE]
        near = self.last.role == role and self.turn - self.last.turn < 3
        lead = self.last.text if near and rx(language.LEANING).match(text) else ""
        # A list of memories often leaves its subject out: "- likes tea".
        implied = bool(role != "user" and not lead and rx(r"[-*•]|\w+s |allergic").match(said))
        found, unread = [], []
        parts = [clause for clause in clauses(said) if clause.kind != "small talk"]
        for clause in (clause for clause in parts if clause.kind != "question"):
            facts = facts_in(clause.plain, role, implied)
            facts = [] if facts and rx(language.FRAMED).search(text) else facts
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
        changes = " ".join(c.raw for c in unread if c.kind == "statement" and role == "user")
        unsettles = changes and rx(language.UNSETTLING).search(said if lead else changes)
        note = Note(text, role, self.turn, rest, f"{lead} {changes}" if unsettles else "")
        self.keep(found, note)
        self.last = note if role not in ("assistant", "tool") else self.last

    def doubting(self, facts: list[Fact]) -> list[Fact]:
        """The facts, each with any later sentence on its subject that no pattern could read."""
        unsettled = {word: n for n in self.notes if n.unsettles for word in keywords(n.unsettles)}
        order = defaultdict(lambda: len(self.notes), {id(n): i for i, n in enumerate(self.notes)})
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
            start = 0 if fact.source.role == "memory" else order.get(id(fact.source), 0)
            # A summary puts its facts before its quotations, whichever were said first.
            summed = fact.source.turn if rx("the user|用户").match(fact.source.text) else -1
            later = [n for n in notes if n and n.turn != summed and order[id(n)] >= start]
            doubted.append(fact._replace(doubt=later[0]) if later else fact)
        return doubted
