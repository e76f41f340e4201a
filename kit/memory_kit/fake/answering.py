"""Replying in words, from what the prompt says."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from memory_kit.fake import language, wording
from memory_kit.fake.facts import (
    USER,
    Fact,
    Knowledge,
    Note,
    Turn,
    listed,
    phrases,
    quotable,
    sentence,
    who,
    whose,
)
from memory_kit.fake.reading import read
from memory_kit.fake.skimming import skim
from memory_kit.fake.text import Clause, clauses_of, is_chinese, keywords, rx, spellings

# Of a very long message only the last clauses get a reply, though all of it is read.
MOST_CLAUSES = 20


@dataclass(frozen=True)
class Answer:
    text: str
    known: bool = True


class Conversation:
    """A prompt, seen from the user's latest message."""

    def __init__(self, turns: Sequence[Turn], latest: int | None = None) -> None:
        self.turns = turns
        if latest is None:
            spoken = (n for n, turn in enumerate(turns) if turn.role == "user")
            latest = max(spoken, default=len(turns) - 1)
        self.latest = latest
        self.text = turns[latest].text
        self.chinese = is_chinese(self.text)
        self.clauses = clauses_of(self.text)[-MOST_CLAUSES:]

    @cached_property
    def knowledge(self) -> Knowledge:
        return read(self.turns)

    @cached_property
    def asked(self) -> "Conversation":
        """The conversation as it stood before any tool answered the latest message."""
        turns = [t for n, t in enumerate(self.turns) if n <= self.latest or t.role == "system"]
        return self if len(turns) == len(self.turns) else Conversation(turns, self.latest)

    @cached_property
    def news(self) -> list[Fact]:
        """The facts that the latest message gives."""
        if not any(clause.kind in ("statement", "request") for clause in self.clauses):
            return []
        # A correction or a pronoun may reach back to earlier turns. Other statements stand alone.
        leans = rx(language.CORRECTING).search(self.text) or rx(language.PRONOUN).match(self.text)
        if len(self.clauses) == MOST_CLAUSES or leans:
            return [fact for fact in self.knowledge.stated if fact.turn == self.latest]
        return read([self.turns[self.latest]]).stated

    def narrowed(self, question: str, slots: list[str]) -> "Conversation":
        """The conversation without what cannot bear on the question."""
        if rx(language.UNSKIMMABLE).search(question):
            return self
        narrow = copy(self)
        narrow.knowledge = skim(self.turns, keywords(question), slots)
        return narrow

    def join(self, parts: Sequence[str]) -> str:
        return ("" if self.chinese else " ").join(dict.fromkeys(parts))


def reply(chat: Conversation) -> str:
    """Acknowledge what the latest message tells, and answer what it asks."""
    parts = acknowledgement(chat)
    parts += [answer(c, chat).text for c in chat.clauses if c.kind == "question"]
    if parts:
        return chat.join(parts)
    kinds = {clause.kind for clause in chat.clauses}
    if "request" in kinds and not any(rx("i |我").match(c.plain) for c in chat.clauses):
        return wording.LIMITS[chat.chinese]
    if kinds - {"small talk"}:
        return wording.GOT_IT[chat.chinese]
    for pattern, response in wording.PLEASANTRIES.items():
        if rx(pattern).search(chat.text):
            return response[chat.chinese]
    return wording.OKAY[chat.chinese]


def acknowledgement(chat: Conversation) -> list[str]:
    names = [f for f in chat.news if (f.subject, f.slot, f.negated) == (USER, "name", False)]
    parts = [wording.MEET[chat.chinese].format(name.value) for name in names[-1:]]
    rest = [fact for fact in chat.news[-MOST_CLAUSES:] if fact not in names[-MOST_CLAUSES:]]
    if said := phrases(rest, chat.chinese):
        text = "，".join(said) if chat.chinese else listed(said, False)
        parts.append(wording.NOTED[chat.chinese].format(text))
    return parts


def answer(question: Clause, chat: Conversation) -> Answer:
    """Answer from facts, else by quoting, else say so."""
    text, zh = question.plain, chat.chinese
    if rx(language.ABOUT_THE_MODEL).search(text):
        return Answer(wording.IDENTITY[zh])
    if rx(language.EARLIER_MESSAGE).search(text):
        earlier = [turn.text for turn in chat.turns[: chat.latest] if turn.role == "user"]
        if not earlier:
            return Answer(wording.NO_ANSWER[zh], known=False)
        said = earlier[0 if rx("first|第一").search(text) else -1]
        return Answer(wording.YOU_SAID[zh].format(said[:300].rstrip(".。")))
    if bare := rx(language.BARE_TOPIC).match(text):
        full = f"我的{bare[1]}是什么" if zh else f"what is my {bare[1]}"
        found = answer(question._replace(plain=full), chat)
        if found.known or bare[1] in language.SLOT_NAMES or text.lower().startswith("my "):
            return found
    slots = _slots_asked(text)
    chat = chat.narrowed(text, slots)
    subject = subject_of(text, chat.knowledge)
    from_facts = None if subject is None else _from_facts(text, subject, slots, chat)
    if from_facts and from_facts.known:
        return from_facts
    creative = not from_facts and rx(language.CREATIVE).search(text)
    if note := _best_note(text, chat, strict=bool(creative or from_facts)):
        return Answer(_quote(note, zh))
    if creative:
        return Answer(wording.LIMITS[zh], known=False)
    if not from_facts and (owned := rx(language.OWNED).search(text)):
        topic = f"你的{owned[2]}" if owned[2] else f"your {owned[1]}"
        return Answer(wording.UNKNOWN[zh].format(topic), known=False)
    return from_facts or Answer(wording.NO_ANSWER[zh], known=False)


def subject_of(question: str, knowledge: Knowledge) -> str | None:
    """Whom the question is about."""
    relation = rx(
        rf"\bmy ((?:\w+ )??(?:{language.RELATIONS}))\b"
        r"|\bmy (\w+)(?='s | called| (?:live|work|like|from|allergic)\b)"
        rf"|我的?({language.RELATIONS_ZH})"
    ).search(question)
    if relation:
        asked = "my " + (relation[1] or relation[2] or relation[3]).lower()
        alike = language.SAME_RELATION.get(asked, "").split()
        return next((f.subject for f in knowledge.facts if f.subject[3:] in alike), asked)
    lower = question.lower()
    if rx(language.PERSONAL).search(question):
        return USER
    words = set(rx(r"\w+").findall(lower))
    for fact in reversed(knowledge.facts):
        for name in (fact.subject.lower(), fact.value.lower() * (fact.slot == "name")):
            if name in words or ((" " in name or is_chinese(name)) and name in lower):
                return fact.subject
    if words & {"he", "she", "his", "her"} or rx("[他她]").search(question):
        return next((f.subject for f in reversed(knowledge.stated) if f.subject), None)
    return USER if rx("what do you (?:know|remember)$").match(question) else None


def _slots_asked(question: str) -> list[str]:
    slots = [
        slot
        for names, pattern in language.SLOT_QUESTIONS
        if rx(pattern).search(question)
        for slot in names.split()
    ]
    # "What's my name and city?" names its slots outright.
    if owned := rx(language.OWNED).search(question):
        named = rx(language.LIST_BREAK).split(owned[1] or owned[2])
        slots += [language.SLOT_NAMES[name] for name in named if name in language.SLOT_NAMES]
    if slots and rx(language.YES_OR_NO).match(question):
        slots += [language.OPPOSITES[slot] for slot in slots if slot in language.OPPOSITES]
    return slots


def _from_facts(question: str, subject: str, slots: list[str], chat: Conversation) -> Answer | None:
    """The answer if the question is about a slot, known or not."""
    zh, knowledge = chat.chinese, chat.knowledge
    facts = knowledge.about(subject)
    if subject == USER and not knowledge.about(USER, "name"):
        # Memories may call the user by name. Repeating them under that name claims nothing.
        stored = [f for f in knowledge.facts if f.role in ("system", "memory")]
        people = {f.subject for f in stored if f.named}
        facts += [f for f in stored if f.subject in people] if len(people) == 1 else []
    others = [fact for fact in facts if fact.slot not in wording.TOPICS]
    asked = keywords(question + " favourite" * ("like" in slots)) if others else set()
    matches = [(len(words), f) for f in others if (words := keywords(f.slot)) and words <= asked]
    best = max((size for size, _ in matches), default=0)
    found = [fact for size, fact in matches if size == best]
    if not found and not slots and rx(language.EVERYTHING).search(question):
        return _everything(subject, facts, chat)
    if not found and not slots:
        return None
    if not (found and "like" in slots):
        found += [fact for fact in facts if fact.slot in slots]
    if not found:
        topic = wording.TOPICS[slots[0]][zh].format(whose(subject, zh))
        if subject == USER and not zh:
            topic = wording.UNKNOWN_TO_USER.get(slots[0], topic)
        return Answer(wording.UNKNOWN[zh].format(topic), False)
    if slots[:1] == ["avoid"]:
        return Answer(_state(found, chat))
    if rx(language.YES_OR_NO).match(question):
        return _yes_or_no(question, found, slots, chat)
    return Answer(_state([f for f in found if not f.negated] or found, chat))


def _yes_or_no(question: str, found: list[Fact], slots: list[str], chat: Conversation) -> Answer:
    asked, zh = keywords(question), chat.chinese
    for fact in found:
        if keywords(fact.value) & asked or (zh and fact.value in question):
            opposite = slots and fact.slot == language.OPPOSITES.get(slots[0])
            form = wording.NO if fact.negated or opposite else wording.YES
            return Answer(form[zh].format(phrases([fact], zh)[0]))
    if found[0].slot in language.MANY or found[0].negated:
        return Answer(chat.join([wording.NOT_THAT_I_KNOW[zh], _state(found, chat)]))
    return Answer(wording.NO[zh].format(phrases(found, zh)[0]))


def _everything(subject: str, facts: list[Fact], chat: Conversation) -> Answer:
    notes = []
    if subject == USER:
        facts = facts + [f for f in chat.knowledge.facts if f.subject.startswith("my ")]
        notes = [
            _quote(note, chat.chinese)
            for note in chat.knowledge.notes
            if note.role in ("memory", "summary")
            or (note.role != "assistant" and rx(language.PERSONAL).match(note.text))
        ]
    if not facts and not notes:
        return Answer(wording.STRANGER[chat.chinese].format(who(subject, chat.chinese)), False)
    return Answer(chat.join([_state(facts, chat), *notes[-5:]]).strip())


def _state(facts: list[Fact], chat: Conversation) -> str:
    return chat.join([sentence(phrase, chat.chinese) for phrase in phrases(facts, chat.chinese)])


def _best_note(question: str, chat: Conversation, strict: bool) -> Note | None:
    """The latest of the statements that share most words with the question, if any share enough."""
    asked = keywords(question)
    # "The weather in Osaka" is not answered by a sentence about Kyoto.
    names = keywords(" ".join(rx(r"(?<= )(?-i:[A-Z])\w+").findall(question)))
    personal = rx(language.PERSONAL).search(question)
    needed = len(asked) if strict else len(asked) / (3 if personal or chat.chinese else 2)
    about_user = strict and personal and not rx(language.SOMEONE_ELSE).search(question)
    supposing = rx(r"\b(?:if|wish)\b|如果").search(question)
    spelt = [spellings(word) for word in asked]
    best, most = None, max(needed, 1)
    for passage in reversed(chat.knowledge.unread):
        lower = passage.text.lower()
        if sum([any(map(lower.__contains__, forms)) for forms in spelt]) < most:
            continue
        for note in reversed(quotable(passage)):
            if rx(language.SUPPOSING).match(note.text) and not supposing:
                continue
            # What the user said of someone else does not answer for the user.
            if about_user and rx(language.SOMEONE_ELSE).search(note.text):
                continue
            words = keywords(note.text) | {w for w in asked if not w.isascii() and w in note.text}
            if "go" in asked and rx(language.GOING).search(note.text):
                words.add("go")
            if len(asked & words) >= most and names <= words:
                best, most = note, len(asked & words) + 1
    return best


def _quote(note: Note, chinese: bool) -> str:
    return (wording.YOU_SAID if note.role == "user" else wording.I_READ)[chinese].format(note.text)
