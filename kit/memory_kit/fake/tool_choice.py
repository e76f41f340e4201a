"""Deciding which tools to call, if any."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation, answer
from memory_kit.fake.arguments import Filler, Schema, as_the_user, kind_of
from memory_kit.fake.statements import slot_named
from memory_kit.fake.text import Clause, clauses_of, keywords, rx, spaced
from memory_kit.translation import tr

Call = tuple[str, dict[str, Any]]


class Tool:
    """A bound tool, from its OpenAI-style schema."""

    def __init__(self, function: Schema) -> None:
        self.name: str = function["name"]
        self.schema: Schema = function.get("parameters", {})
        label, description = spaced(self.name), function.get("description", "")
        fields = self.schema.get("properties", {})
        self.kinds = {kind_of(name, spec) for name, spec in fields.items()}
        self.slots = {slot_named(name) for name in fields}
        self.title = keywords(label)
        # A long description matches anything, and its first sentence says what the tool is for.
        self.purpose = self.title | keywords(rx(r"\. |\n\n|。").split(description)[0])
        self.words = self.purpose | keywords(" ".join(map(spaced, fields)))
        # add(a, b) is arithmetic, where add_note(text) changes something.
        saving = rx(language.SAVING).match(label) and self.kinds != {"number"}
        self.acts = bool(saving or rx(language.ACTING).match(label))
        described = rx(language.ABOUT_THE_USER).search(description)
        self.personal = bool(described or rx(language.ABOUT_MEMORY).search(label))
        self.saves = self.personal and bool(saving)
        self.drops = rx(language.DELETING).match(label) is not None
        # save_allergy(allergy) keeps one kind of fact, and remove_allergy(allergy) drops it.
        single = [spec.get("type") for spec in fields.values()] == ["string"]
        self.slot = slot_named(label.partition(" ")[2]) if single and self.acts else None
        self.searches = "search" in self.purpose and "query" in self.kinds

    def score(self, words: set[str]) -> int:
        return 2 * len(words & self.title) + len(words & self.purpose)

    def fits(self, request: str) -> bool:
        """Whether the tool shares more than a verb with a request that names its object."""
        verbs = keywords(language.VERBS)
        if self.drops and self.personal and not self.kinds:
            # To delete one fact is not to delete the profile.
            return keywords(rx(language.WHOLE).sub(" ", request)) - verbs <= self.words
        if self.drops and self.personal and "query" in self.kinds:
            return True  # It looks for the thing to forget, whatever that is.
        if self.saves and rx(language.RELATIVE).search(request) and "text" not in self.kinds:
            return False
        shared = keywords(request) & self.words - verbs
        return bool(shared or self.searches or not rx(language.OBJECT).search(request))


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)


def plan(chat: Conversation, tools: Sequence[Tool], called: set[str]) -> Reply:
    """The calls to make, else words: a question or a refusal. No tool is called twice a turn."""
    result = Reply(calls=_saves(chat, tools, called))
    chat, given = _resume(chat)
    for one in (tool for tool in tools if tool.slot and not tool.saves and tool.name not in called):
        told = [f.value for f in chat.news if (f.slot, f.negated) == (one.slot, one.drops)]
        result.calls += [(one.name, dict.fromkeys(one.schema["properties"], v)) for v in told]
    for place, clause in enumerate(chat.clauses, 1):
        tool = _tool_for(clause, chat, tools)
        if not tool and rx(language.ACTING).match(clause.plain):
            result.text = wording.CANNOT[chat.chinese]
        if not tool or tool.name in called or (tool.saves and chat.news):
            continue
        more = takewhile(rx(language.QUANTITY).fullmatch, (c.text for c in chat.clauses[place:]))
        request = "，".join([clause.text, *more])
        filler = Filler(chat, request, tool.words, acts=tool.acts, given=given)
        arguments = filler.fill(tool.schema)
        if filler.missing:
            result.text = wording.MISSING[chat.chinese].format(spaced(filler.missing[0]))
        else:
            result.calls += [(tool.name, arguments | other) for other in ({}, *filler.others)]
    return result


def forced_call(chat: Conversation, tools: Sequence[Tool], called: set[str]) -> Call:
    """The call to make when words are not allowed: to the tool that the prompt fills best."""
    options = []
    for position, tool in enumerate(tools):
        # An agent binds its response format last, as a class, and it is what ends the turn.
        form = tool.name[0].isupper()
        person = form and "name" in tool.slots
        told = as_the_user(chat) if person else chat
        about_user = tool.personal or (person and bool(told.knowledge.facts))
        filler = Filler(told, chat.text, tool.words, about_user, forced=True)
        arguments = filler.fill(tool.schema)
        rank = (tool.name not in called, form, not filler.missing, tool.score(keywords(chat.text)))
        options.append((rank, position, tool.name, arguments, filler.missing))
    *_, name, arguments, missing = max(options)
    if missing:
        raise CourseError(
            tr(
                "The fake model must fill {name}, but found no value for its required field"
                " {missing!r}; state the value in the prompt, or give the field a default.",
                name=name,
                missing=missing[0],
            )
        )
    return name, arguments


def _resume(chat: Conversation) -> tuple[Conversation, dict[str, str]]:
    """If the user is answering the fake's questions: the first request, and the answers."""
    given: dict[str, str] = {}
    spoken = [n for n in range(chat.latest + 1) if chat.turns[n].role in ("user", "assistant")]
    # Middleware puts quotations or a profile, under a heading, just before the user's own message.
    inserted = {
        n
        for n, following in pairwise(spoken)
        if chat.turns[n].role == chat.turns[following].role == "user"
        if rx("[:：]").search(chat.turns[n].text)
    }
    spoken = [n for n in spoken if n not in inserted]
    asking = "|".join(form.replace("?", r"\?").format("(.{1,80})") for form in wording.MISSING)
    while len(spoken) > 2 and (asked := rx(asking).search(chat.turns[spoken[-2]].text)):
        said = chat.turns[spoken[-1]].text
        states = {clause.kind for clause in clauses_of(said)} - {"small talk"} == {"statement"}
        if rx(language.NEW_SUBJECT).match(said) or not (
            states or rx(r"(?:yes|no)\W*$").match(said)
        ):
            break
        given.setdefault(asked[1] or asked[2], said)
        del spoken[-2:]
    return (Conversation(chat.turns, spoken[-1]) if given else chat), given


def _tool_for(clause: Clause, chat: Conversation, tools: Sequence[Tool]) -> Tool | None:
    text, words = clause.plain, keywords(clause.plain)
    if clause.kind == "small talk" or rx(language.NOT_ASKING).match(text):
        return None
    words |= keywords("file") if rx(language.ON_A_FILE).match(text) else set()
    personal, search = rx(language.PERSONAL).search(text), rx(language.SEARCH_OPENER).match(text)
    fitting = [t for t in tools if t.fits(text) and (not t.drops or words & keywords("delete"))]
    if clause.kind == "statement":
        # "Weather in Kyoto" is a request in all but form.
        opening = words if len(words) < 3 else keywords(text.split()[0])
        told = rx(r"^(?:i|my|we)\b|^我|\b(?:is|are|was|were|has|had)\b|[很真了]").search(text)
        fitting = [] if told else [tool for tool in fitting if opening & tool.purpose]
    elif verb := rx(f"{language.POLITE}?({language.ACTING}|取消|删除|删掉)").match(text):
        # "Cancel my booking" must not book one, nor "Delete my profile" look it up.
        fitting = [tool for tool in fitting if keywords(verb[1]) & tool.words]
    elif clause.kind == "question" or search:
        fitting = [tool for tool in fitting if not tool.acts]
    best = max((t for t in fitting if t.score(words)), key=lambda t: t.score(words), default=None)
    if clause.kind == "question" and (personal or not best) and answer(clause, chat).sure:
        return None
    lookup = next((tool for tool in tools if tool.personal and not tool.acts), None)
    if lookup and personal and best and "place" in best.kinds and not chat.knowledge.facts:
        return lookup  # "The weather in my city" needs the city first.
    if best or not (clause.kind == "question" or search):
        return best
    if personal and lookup:
        return lookup
    worldly = not personal or search or rx(language.ADVICE).match(text)
    if worldly and not rx(language.UNSEARCHABLE).search(text):
        return next((tool for tool in tools if tool.searches and not tool.personal), None)
    return None


def _saves(chat: Conversation, tools: Sequence[Tool], called: set[str]) -> list[Call]:
    """The first call that stores what the latest message tells about the user."""
    told = any(c.kind == "statement" and rx(language.REMEMBER).search(c.raw) for c in chat.clauses)
    news = {fact.slot for fact in chat.news if not fact.negated or fact.slot in language.MANY}
    savers = [tool for tool in tools if tool.saves]
    for tool in savers if called.isdisjoint(tool.name for tool in savers) else ():
        if news & tool.slots or ("text" in tool.kinds and (told or chat.news)):
            filler = Filler(chat, chat.text, tool.words, about_user=True)
            if (arguments := filler.fill(tool.schema)) and not filler.missing:
                return [(tool.name, arguments)]
    return []
