"""Replying in words: from facts where they are certain, and otherwise by quoting."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Fact, Knowledge, Note, Turn, listed, phrases, sentence
from memory_kit.fake.reading import read
from memory_kit.fake.statements import is_name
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
    def asked(self) -> "Conversation":
        """The conversation as it stood before any tool answered the latest message."""
        turns = [t for n, t in enumerate(self.turns) if n <= self.latest or t.role == "system"]
        return self if len(turns) == len(self.turns) else Conversation(turns, self.latest)

    @cached_property
    def news(self) -> list[Fact]:
        """The facts that the latest message gives, and leaves in no doubt."""
        if all(clause.kind in ("question", "small talk") for clause in self.clauses):
            return []
        live = {f for f in self.knowledge.facts if f.source.turn == self.latest and not f.doubt}
        return [fact for fact in self.knowledge.stated if fact in live][-MOST_CLAUSES:]

    def is_only_a_move(self, fact: Fact) -> bool:
        """Whether nothing shows that "I moved to Sales" is about a home, as no other is given."""
        if fact.slot != "home" or not rx(language.MOVED).search(fact.source.text):
            return False
        return sum(other.slot == "home" for other in self.knowledge.stated) == 1

    def join(self, parts: Sequence[str]) -> str:
        return ("" if self.chinese else " ").join(dict.fromkeys(parts))


def reply(chat: Conversation, saved: bool = False) -> str:
    """Acknowledge what the latest message tells, answer what it asks and refuse what it orders."""
    zh, kinds = chat.chinese, {clause.kind for clause in chat.clauses}
    parts = acknowledgement(chat, saved) if saved or not _only_orders(chat) else []
    parts += [answer(c, chat).text for c in chat.clauses if c.kind == "question"]
    # What opens a sentence with no subject may be an order, which "Got it" would accept.
    bare = [c for c in chat.clauses if c.kind == "statement" and c.opens and not chat.news]
    ordered = "request" in kinds or any(not rx(language.DECLARATIVE).match(c.plain) for c in bare)
    if ordered and not saved and ("request" in kinds or not parts):
        parts.append(wording.CANNOT[zh])
    if parts or "statement" in kinds:
        return chat.join(parts) or wording.GOT_IT[zh]
    found = (
        said for pattern, said in wording.PLEASANTRIES.items() if rx(pattern).search(chat.text)
    )
    return next(found, wording.OKAY)[zh]


def _only_orders(chat: Conversation) -> bool:
    return not any(clause.kind == "statement" for clause in chat.clauses)


def acknowledgement(chat: Conversation, saved: bool) -> list[str]:
    """The news, repeated. Asked to remember it, the fake says "Noted" only if a tool `saved` it."""
    zh = chat.chinese
    parts = [wording.MEET[zh].format(fact.value) for fact in chat.news if fact.slot == "name"]
    news = [fact for fact in chat.news if saved or not chat.is_only_a_move(fact)]
    said = phrases([fact for fact in news if fact.slot != "name"], zh)
    asked = [c.text for c in chat.clauses if rx(language.REMEMBER).search(c.raw)]
    heard = asked and not saved
    if heard and not news:
        said = [f'"{c.text}"' for c in chat.clauses if c.kind == "statement"]
    if said:
        text = "，".join(said) if zh else listed(said, False)
        parts.append((wording.HEARD if heard else wording.NOTED)[zh].format(text))
    return parts


def answer(question: Clause, chat: Conversation) -> Answer:
    """Answer from facts, else by quoting, else say so."""
    text, zh = question.plain, chat.chinese
    if rx(language.ABOUT_THE_MODEL).search(text):
        return Answer(wording.IDENTITY[zh])
    if rx(language.EARLIER_MESSAGE).search(text):
        earlier = [turn.text for turn in chat.turns[: chat.latest] if turn.role == "user"]
        if not earlier:
            return Answer(wording.NO_ANSWER[zh], sure=False)
        said = earlier[0 if rx("first|第一").search(text) else -1]
        return Answer(wording.YOU_SAID[zh].format(said[:300].rstrip(".。")))
    if rx(language.EVERYTHING).search(text):
        notes = [n for n in _about_the_user(chat) if n.unread][-5:]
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
    unread = [
        n for n in _about_the_user(chat) if n.unread and not rx(language.SOMEONE_ELSE).match(n.text)
    ]
    if unread and personal and {*slots} <= {"job", "origin", "diet", "avoid", "like", "employer"}:
        return Answer(chat.join([wording.UNSURE[zh], _state([], unread[-2:], chat)]), sure=False)
    if slots and personal and not details:
        return Answer(wording.UNKNOWN[zh].format(wording.TOPICS[slots[0]][zh]), sure=False)
    if owned := rx(language.OWNED).search(question.plain):
        topic = f"你的{owned[2]}" if owned[2] else f"your {owned[1]}"
        return Answer(wording.UNKNOWN[zh].format(topic), sure=False)
    return Answer(wording.NO_ANSWER[zh], sure=False)


def _about_the_user(chat: Conversation) -> list[Note]:
    return [
        note
        for note in chat.knowledge.notes
        if note.role in ("memory", "summary")
        or (note.role != "assistant" and rx(language.PERSONAL).match(note.unread))
        if not rx(f"{language.SUPPOSING}|{language.REQUEST}").match(note.unread)
    ]


def _from_facts(
    question: str, slots: list[str], rest: str, details: set[str], chat: Conversation
) -> str:
    """The answer, if the question asks for slots and nothing else. `rest` is its other words."""
    zh, (facts, stated, notes) = chat.chinese, chat.knowledge
    found = [f for f in facts if f.slot in slots]
    related = " ".join(language.RELATED.get(slot, "") for slot in slots).split()
    found = found or [fact for fact in facts if fact.slot in related]
    if found and rx(language.OBLIQUE).search(rest.replace("not", "") if "avoid" in slots else rest):
        return ""
    others = [(f, keywords(f.slot)) for f in facts if f.slot not in language.ASKS]
    owned = [fact for fact, words in others if words and words == details]
    if owned or not found:
        return _state(found + owned, [], chat)
    if rx(language.YES_OR_NO).match(question):
        for fact in reversed([f for f in stated if f.slot in slots]):
            if keywords(fact.value) == (details or keywords(question)):
                same = [f for f in found if f.value == fact.value] or found
                if not any(f.doubt for f in same) and (same != found or len(found) == 1):
                    agrees = same[0].value == fact.value and not same[0].negated
                    return (wording.YES if agrees else wording.NO)[zh].format(phrases(same, zh)[0])
        details = details or keywords(question) & keywords(language.DIETS)
    if details and not (found := [f for f in found if details < keywords(f.value)]):
        return ""
    # A list may have more items, in sentences that no pattern could read.
    cues = [language.CUES_FOR[slot] for slot in slots if slot in {*language.MANY, "avoid"}]
    more = [n for n in notes if cues and n.role == "user" and rx("|".join(cues)).search(n.unread)]
    more = [note for note in more if not rx(language.NO_NEWS).match(note.unread)]
    return _state([f for f in found if not f.negated] or found, more[-MOST_QUOTATIONS:], chat)


def _state(facts: list[Fact], notes: list[Note], chat: Conversation) -> str:
    """The certain facts in the fake's words, then the doubtful ones and the notes in quotes."""
    zh = chat.chinese
    facts = [f._replace(doubt=f.doubt or f.source) if chat.is_only_a_move(f) else f for f in facts]
    said = [sentence(phrase, zh) for phrase in phrases([f for f in facts if not f.doubt], zh)]
    notes = [note for fact in facts if fact.doubt for note in (fact.source, fact.doubt)] + notes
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
    least = max(len(asked) / (3 if personal or chat.chinese else 2), 1)
    best: list[Note] = []
    most = 0.0
    for note in chat.knowledge.notes:
        if note.turn == chat.latest and note.text.endswith(question):
            continue
        words = keywords(note.text) | {
            w for w in asked | needed if not w.isascii() and w in note.text
        }
        cued = (
            note.role not in ("assistant", "tool")
            and (personal or needed)
            and (
                any(rx(cue).search(note.text) for cue in cues)
                or (own_name and _may_introduce(note))
            )
        )
        shared = len(asked & words)
        score = shared + 0.5 * bool(cued)
        if score < most or not (cued or shared >= least) or not needed <= words:
            continue
        if rx(language.SUPPOSING).match(note.text) and not rx(r"\bif\b|wish|如果").search(question):
            continue
        other = note.role == "user" or rx(language.RELATIVE).search(note.text)
        if other and not (shared or needed) and rx(language.SOMEONE_ELSE).match(note.text):
            continue
        replaces = score > most or shared < len(asked) or rx(language.CORRECTING).search(note.text)
        best, most = [note] if replaces else [*best[1 - MOST_QUOTATIONS :], note], score
    return best, bool(best) and most >= len(asked) + 0.5 * bool(cues)


def _may_introduce(note: Note) -> bool:
    ruled_out = not is_name(note.text) and not rx(language.GREETING).match(note.text)
    return rx(language.MAY_BE_A_NAME).search(note.text) is not None and not (
        ruled_out and note.text.count(" ") == 1
    )
