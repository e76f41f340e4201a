"""Replying in words: from facts where they are certain, and otherwise by quoting."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Fact, Knowledge, Note, Turn, listed, phrases, sentence
from memory_kit.fake.reading import read
from memory_kit.fake.text import Clause, clauses_of, is_chinese, keywords, rx

# Of a very long message only the last clauses get a reply, though all of it is read.
MOST_CLAUSES = 20
MOST_QUOTATIONS = 3


class Answer(NamedTuple):
    text: str
    sure: bool = True  # no tool is needed to improve on it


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
    def news(self) -> list[Fact]:
        """The facts that the latest message gives, and leaves in no doubt."""
        if all(clause.kind in ("question", "small talk") for clause in self.clauses):
            return []
        facts = [f for f in self.knowledge.facts if f.source.turn == self.latest and not f.doubt]
        return sorted(facts[-MOST_CLAUSES:], key=lambda fact: self.text.find(fact.value))

    @cached_property
    def sequels(self) -> dict[int, Note]:
        """By a sentence's id, the next one if it may amend it: "Typo, it's John", "Also latex"."""
        said = [note for note in self.knowledge.notes if note.role == "user"]
        return {
            id(first): then
            for first, then in pairwise(said)
            if then.unread and then.turn - first.turn < 3
            if then.text.startswith(f"{first.text}. ") or rx(language.SEQUEL).match(then.text)
        }

    @cached_property
    def unsettled(self) -> Note:
        """The last sentence in which the user denied or changed something that no pattern read."""
        return next((n for n in reversed(self.knowledge.notes) if n.unsettles), Note("", turn=-1))

    def is_certain(self, fact: Fact) -> bool:
        """Whether nothing said since, on whatever subject, may have changed the fact."""
        source, last = fact.source, self.unsettled
        stands = fact.slot == "name" or source is last or source.turn > last.turn
        partial = _is_a_move(fact) or (fact.negated and source.unread)
        return stands and not partial and id(source) not in self.sequels

    def join(self, parts: Sequence[str]) -> str:
        return ("" if self.chinese else " ").join(dict.fromkeys(parts))


def reply(chat: Conversation, saved: bool = False) -> str:
    """Acknowledge what the latest message tells, answer what it asks and refuse what it orders."""
    zh, kinds = chat.chinese, {clause.kind for clause in chat.clauses}
    parts = acknowledgement(chat, saved) if saved or "statement" in kinds else []
    parts += [answer(c, chat).text for c in chat.clauses if c.kind == "question"]
    # What opens a sentence with no subject may be an order, which "Got it" would accept.
    bare = [c for c in chat.clauses if c.kind == "statement" and c.opens and not chat.news]
    ordered = "request" in kinds or any(not rx(language.DECLARATIVE).match(c.plain) for c in bare)
    if ordered and not saved and ("request" in kinds or not parts):
        parts.append(wording.CANNOT[zh])
    if parts or "statement" in kinds:
        return chat.join(parts) or wording.GOT_IT[zh]
    found = [said for sign, said in wording.PLEASANTRIES.items() if rx(sign).search(chat.text)]
    return [*found, wording.OKAY][0][zh]


def acknowledgement(chat: Conversation, saved: bool) -> list[str]:
    """The news, repeated. Asked to remember it, the fake says "Noted" only if a tool `saved` it."""
    zh = chat.chinese
    parts = [wording.MEET[zh].format(fact.value) for fact in chat.news if fact.slot == "name"]
    news = [f for f in chat.news if f.slot != "name" and (saved or not _is_a_move(f))]
    said = phrases(news, zh)
    heard = not saved and any(rx(language.REMEMBER).search(c.raw) for c in chat.clauses)
    if heard and not (said or parts):
        said = [f'"{c.text}"' for c in chat.clauses if c.kind == "statement"]
    if said:
        text = "，".join(said) if zh else listed(said, False)
        parts.append((wording.HEARD if heard else wording.NOTED)[zh].format(text))
    return parts


def answer(question: Clause, chat: Conversation) -> Answer:
    """Answer from facts, else by quoting, else say so."""
    text, zh = question.plain, chat.chinese
    before = [turn.text for turn in chat.turns[: chat.latest] if turn.role == "user"]
    if before and rx(language.EARLIER_MESSAGE).search(text):
        said = before[0 if rx("first|第一").search(text) else -1]
        return Answer(wording.YOU_SAID[zh].format(said[:300].rstrip(".。")))
    if rx(language.EVERYTHING).search(text):
        notes = _about_the_user(chat)[-5:]
        found = _state(chat.knowledge.facts, notes, chat)
        return Answer(found or wording.STRANGER[zh], sure=bool(found))
    if (bare := rx(language.BARE_TOPIC).match(text)) and keywords(text):
        text = f"我的{bare[1]}是什么" if zh else f"what is my {bare[1]}"
    personal = rx(language.PERSONAL).search(text)
    slots = [slot for slot, asks in language.ASKS.items() if rx(asks).search(text)]
    rest = rx("|".join(language.ASKS[slot] for slot in slots) or "$^").sub(" ", text)
    details = keywords(rest) - keywords(language.FILLER)
    if personal and (found := _from_facts(text, slots, rest, details, chat)):
        return Answer(found)
    creative = rx(language.CREATIVE).search(text) and {*slots} <= {"destination"}
    notes, whole = _best_notes(text, slots, details, chat)
    if notes and (whole or not creative or " my " in text):
        guess = slots == ["name"] and not details and rx(r"i(?:'m| am) \S+$").match(notes[-1].text)
        said = chat.join([*[wording.UNSURE[zh]] * bool(guess), _state([], notes, chat)])
        return Answer(said, sure=whole and not guess)
    if creative:
        return Answer(wording.LIMITS[zh], sure=False)
    # Words alone cannot tell that "I drive a Skoda" bears on "What car do I have?".
    earlier = [note for note in _about_the_user(chat) if not note.text.endswith(question.text)]
    unread = [note for note in earlier if not rx(language.SOMEONE_ELSE).match(note.text)]
    if unread and personal and "name" not in slots:
        return Answer(chat.join([wording.UNSURE[zh], _state([], unread[-2:], chat)]), sure=False)
    topic = wording.TOPICS.get(slots[0], ("", ""))[zh] if slots and personal and not details else ""
    if not topic and (owned := rx(language.OWNED).search(question.plain)):
        topic = f"你的{owned[2]}" if owned[2] else f"your {owned[1]}"
    return Answer(wording.UNKNOWN[zh].format(topic) if topic else wording.NO_ANSWER[zh], sure=False)


def _is_a_move(fact: Fact) -> bool:
    """A move is quoted, since people also move to Sales or to Linux."""
    return fact.slot == "home" and rx(language.MOVED).search(fact.source.text) is not None


def _about_the_user(chat: Conversation) -> list[Note]:
    """The sentences about the user that gave no fact."""
    notes = [note for note in chat.knowledge.notes if note.unread and note.role != "assistant"]
    stored = ("memory", "summary")
    own = [n for n in notes if n.role in stored or rx(language.PERSONAL).match(n.unread)]
    return [n for n in own if not rx(f"{language.SUPPOSING}|{language.REQUEST}").match(n.unread)]


def _from_facts(
    question: str, slots: list[str], rest: str, details: set[str], chat: Conversation
) -> str:
    """The answer, if the question asks for slots and nothing else. `rest` is its other words."""
    facts, notes = chat.knowledge
    found = [f for f in facts if f.slot in slots]
    related = " ".join(language.RELATED.get(slot, "") for slot in slots).split()
    found = found or [f for f in facts if f.slot in related and (not details or "avoid" in slots)]
    if found and rx(language.OBLIQUE).search(rest.replace("not", "") if "avoid" in slots else rest):
        return ""
    others = [(f, keywords(f.slot)) for f in facts if f.slot not in language.ASKS]
    owned = [fact for fact, words in others if words and words == details]
    if owned or not found:
        return _state(found + owned, [], chat)
    if details and not rx(language.YES_OR_NO).match(question):
        return ""
    # A list may have more items, in sentences that no pattern could read.
    cues = [language.CUES_FOR[slot] for slot in slots if slot in {*language.MANY, "avoid"}]
    more = [n for n in notes if cues and n.role == "user" and rx("|".join(cues)).search(n.unread)]
    more = [note for note in more if not rx(language.NO_NEWS).match(note.unread)]
    return _state([f for f in found if not f.negated] or found, more[-MOST_QUOTATIONS:], chat)


def _state(facts: list[Fact], notes: list[Note], chat: Conversation) -> str:
    """The certain facts in the fake's words, then the doubtful ones and the notes in quotes."""
    zh = chat.chinese
    facts = [f if chat.is_certain(f) else f._replace(doubt=f.doubt or f.source) for f in facts]
    said = [sentence(phrase, zh) for phrase in phrases([f for f in facts if not f.doubt], zh)]
    notes = [note for fact in facts if fact.doubt for note in (fact.source, fact.doubt)] + notes
    notes = [each for note in notes for each in (note, chat.sequels.get(id(note), note))]
    for note in notes:
        if not any(other.text.startswith(f"{note.text}. ") for other in notes[-MOST_CLAUSES:]):
            form = wording.YOU_SAID if note.role == "user" else wording.I_READ
            said.append(form[zh].format(note.text))
    return chat.join(said)


def _best_notes(
    question: str, slots: list[str], details: set[str], chat: Conversation
) -> tuple[list[Note], bool]:
    """The sentences that share most with the question, and whether they cover all of it."""
    asked = details if slots else keywords(question) - keywords(language.FILLER)
    personal = rx(language.PERSONAL).search(question)
    # "The weather in Osaka" is not answered by a sentence about Kyoto, nor "my son" by one on me.
    others = rx(language.RELATIVE).findall(question)
    names = rx(r"(?<= )(?-i:[A-Z])\w+").findall(question) * (not personal or "can I" in question)
    needed = keywords(" ".join(others + names))
    own_name = "name" in slots and (not details or rx(language.YES_OR_NO).match(question))
    cues = [language.CUES_FOR[slot] for slot in slots if slot != "name" or own_name]
    cues += [language.MAY_BE_A_NAME] * bool(own_name)
    least = max(len(asked) / (3 if personal or chat.chinese else 2), 1)
    characters = [word for word in asked | needed if is_chinese(word)]
    best: list[Note] = []
    most = 0.0
    for note in chat.knowledge.notes:
        if note.turn == chat.latest and note.text.endswith(question):
            continue
        words = keywords(note.text) | {word for word in characters if word in note.text}
        own = note.role not in ("assistant", "tool") and (personal or needed)
        cued = own and any(rx(cue).search(note.text) for cue in cues)
        shared = len(asked & words)
        score = shared + 0.5 * bool(cued)
        if score < most or not (cued or shared >= least) or not needed <= words:
            continue
        other = note.role == "user" or rx(language.RELATIVE).search(note.text)
        theirs = other and not (shared or needed) and rx(language.SOMEONE_ELSE).match(note.text)
        if theirs or rx(language.SUPPOSING).match(note.text):
            continue
        replaces = score > most or shared < len(asked) or rx(language.CORRECTING).search(note.text)
        best, most = [note] if replaces else [*best[1 - MOST_QUOTATIONS :], note], score
    return best, bool(best) and most >= len(asked) + 0.5 * bool(cues)
