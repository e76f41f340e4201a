"""Deciding which tools to call, if any."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation, answer
from memory_kit.fake.arguments import Filler, Schema, as_the_user, kind_of
from memory_kit.fake.statements import facts_in, slot_named
from memory_kit.fake.text import Clause, clauses_of, keywords, rx, spaced

Call = tuple[str, dict[str, Any]]


class Tool:
    """A bound tool, from its OpenAI-style schema."""

    def __init__(self, function: Schema) -> None:
        self.name: str = function["name"]
        self.schema: Schema = function.get("parameters", {})
        label, description = spaced(self.name), function.get("description", "")
        fields = self.schema.get("properties", {})
        self.title = keywords(label)
        # A long description matches anything, and its first sentence says what the tool is for.
        self.purpose = keywords(rx(r"\. |\n\n|。").split(description)[0])
        self.details = keywords(" ".join(map(spaced, fields)))
        self.details |= keywords(" ".join(f.get("description", "")[:60] for f in fields.values()))
        self.words = self.title | self.purpose | keywords(" ".join(map(spaced, fields)))
        # add(a, b) is arithmetic, where add_note(text) changes something.
        numeric = all(kind_of(name, spec) == "number" for name, spec in fields.items())
        saving = rx(language.SAVING).match(label) and not (numeric and label.startswith("add"))
        self.acts = bool(saving or rx(language.ACTING).match(label))
        self.personal = bool(
            rx(language.ABOUT_MEMORY).search(label)
            or rx(r"user's|about the user|memor|用户的?(?:信息|资料|偏好)|记忆").search(description)
        )
        self.saves = self.personal and bool(saving)
        # save_allergy(allergy) keeps one kind of fact, and remove_allergy(allergy) drops it.
        self.drops = rx(language.DELETING).match(label) is not None
        single = (saving and not self.saves) or self.drops
        self.slot = slot_named(label.partition(" ")[2]) if single and fields else None
        self.looks_up = self.personal and not self.acts
        kinds = {kind_of(name, spec) for name, spec in fields.items()}
        self.searches = "search" in self.title | self.purpose and "query" in kinds
        self.takes_text = "text" in kinds
        self.open_ended = "query" in kinds

    def score(self, words: set[str]) -> int:
        nouns = words if self.searches else words - _verbs()
        main = 3 * len(nouns & self.title) + 2 * len(nouns & self.purpose)
        main += len(words & self.title) + len(words & self.purpose)
        details = len(words & self.details)
        return main + details if main or details > 1 else 0

    def fits(self, request: str) -> bool:
        """Whether the tool shares more than a verb with a request that names its object."""
        nouns = keywords(request) - _verbs()
        if self.saves and not self.takes_text:
            # Filled from the user's facts, it would save their old value as if it were the new.
            unread = rx(language.CHANGE).match(request) and not facts_in(request, "user")
            return not (unread or rx(language.RELATIVE).search(request))
        if self.drops and self.personal and not self.schema.get("properties"):
            # To delete one fact is not to delete the profile.
            return keywords(rx(language.WHOLE).sub(" ", request)) - _verbs() <= self.words
        return bool(
            self.open_ended
            or self.personal
            or not (self.title | self.purpose) - _verbs()
            or nouns & (self.words | self.details)
            or not rx(language.OBJECT).search(request)
        )


@cache
def _verbs() -> set[str]:
    return keywords(language.VERBS)


@dataclass
class Plan:
    """The calls to make, or the argument to ask for."""

    calls: list[Call] = field(default_factory=list)
    missing: str | None = None
    refused: bool = False  # an action was asked for that no tool does


def plan(chat: Conversation, tools: Sequence[Tool], called: set[str]) -> Plan:
    """What the latest message calls for. No tool is called in two steps of one turn."""
    chat, given = _resume(chat)
    chosen = [(_tool_for(clause, chat, tools), clause) for clause in chat.clauses]
    wanted = [(tool, clause) for tool, clause in chosen if tool]
    asked = {tool for tool, clause in wanted if clause.kind != "statement"}
    wanted = [(tool, c) for tool, c in wanted if c.kind != "statement" or tool not in asked]
    busy = called | {tool.name for tool, _ in wanted}
    result = Plan(_saves(chat, tools, busy))
    result.refused = any(rx(language.ACTING).match(c.plain) for tool, c in chosen if not tool)
    result.calls += [c for tool in tools if tool.name not in busy for c in _slot_saves(chat, tool)]
    for tool, clause in wanted:
        if tool.name in called:
            continue
        start = chat.text.find(clause.text) if len(wanted) == 1 and not tool.searches else -1
        request = chat.text[start:] if start >= 0 and not result.refused else clause.text
        filler = Filler(chat, request, tool.words, tool.personal, acts=tool.acts, given=given)
        arguments = filler.fill(tool.schema)
        if not filler.missing:
            # "Kyoto and Osaka" takes a call for each.
            more = [{n: other} for n, v in arguments.items() for other in filler.listed_after(v)]
            result.calls += [(tool.name, arguments | change) for change in ({}, *more)]
        elif not result.calls:
            result.missing = result.missing or spaced(filler.missing[0])
    result.calls = list({repr(call): call for call in result.calls}.values())
    return result


def forced_call(chat: Conversation, tools: Sequence[Tool], called: set[str]) -> Call:
    """The call to make when words are not allowed: to the tool that the prompt fills best."""
    words = keywords(chat.text)
    everything = ". ".join(turn.text for turn in reversed(chat.turns) if turn.role == "user")
    named = any("name" in tool.schema.get("properties", {}) for tool in tools)
    chat = as_the_user(chat) if named else chat
    options = []
    for position, tool in enumerate(tools):
        about_user = tool.personal or _describes_someone(tool, chat)
        for request in (chat.text, everything):
            filler = Filler(chat, request, tool.words, about_user=about_user, forced=True)
            arguments = filler.fill(tool.schema)
            if not filler.missing and arguments:
                break
        # An agent binds its response format last, as a class, and it is what ends the turn.
        rank = (tool.name not in called, tool.name[0].isupper(), not filler.missing)
        options.append(((*rank, tool.score(words), position), tool, arguments, filler.missing))
    _, tool, arguments, missing = max(options, key=lambda option: option[0])
    if missing:
        raise CourseError(
            f"The fake model must fill {tool.name}, but found no value for its required field "
            f"{missing[0]!r}; state the value in the prompt, or give the field a default."
        )
    return tool.name, arguments


def _describes_someone(tool: Tool, chat: Conversation) -> bool:
    """Whether the schema is a class for a person, to be filled from facts."""
    slots = {slot_named(name) for name in tool.schema.get("properties", {})}
    facts = chat.knowledge.facts
    fits = "name" in slots and any(f.presumed or f.slot in slots - {"name"} for f in facts)
    return tool.name[0].isupper() and not tool.acts and bool(fits or chat.news)


def _resume(chat: Conversation) -> tuple[Conversation, dict[str, str]]:
    """If the user is answering the fake's questions: the first request, and the answers."""
    given: dict[str, str] = {}
    spoken = [n for n in range(chat.latest + 1) if chat.turns[n].role in ("user", "assistant")]
    asking = "|".join(form.replace("?", r"\?").format("(.{1,80})") for form in wording.MISSING)
    while len(spoken) > 2 and (match := rx(asking).search(chat.turns[spoken[-2]].text)):
        said = chat.turns[spoken[-1]].text
        kinds = {clause.kind for clause in clauses_of(said)}
        if kinds - {"small talk"} != {"statement"} and not rx(r"(?:yes|no)\W*$|use ").match(said):
            break
        # "I got an email yesterday" changes the subject, where "I'm in Oslo" answers.
        if rx(r"(?!(?:i'm|i am|we're|we are) (?:in |\d)|我在)(?:i\b|my |我)").match(said):
            break
        given.setdefault(match[1] or match[2], said)
        del spoken[-2:]
    return (Conversation(chat.turns, spoken[-1]) if given else chat), given


def _tool_for(clause: Clause, chat: Conversation, tools: Sequence[Tool]) -> Tool | None:
    if clause.kind == "small talk" or rx(language.NOT_ASKING).match(clause.plain):
        return None
    words = keywords(clause.plain)
    words |= keywords("file") if rx(language.ON_A_FILE).match(clause.plain) else set()
    personal = rx(language.PERSONAL).search(clause.plain)
    candidates = [tool for tool in tools if not tool.drops or words & keywords("delete cancel")]
    if clause.kind == "statement":
        # "Weather in Kyoto" and "Translate this" are requests in all but form.
        opening = keywords(clause.plain[:12] if chat.chinese else clause.plain.split()[0])
        verbless = not rx(r"\b(?:is|are|was|were|has|had)\b|[很真了]").search(clause.plain)
        terse = words if len(words) < 3 else opening
        fits = verbless and not (personal and rx(language.DECLARATIVE).match(clause.plain))
        candidates = [t for t in candidates if fits and terse & t.words]
    elif clause.kind == "question":
        no_tool_fits = not any(tool.score(words) for tool in tools)
        if (personal or no_tool_fits) and answer(clause, chat.asked).sure:
            return None
        if not rx(language.POLITE + "|remind|write|can i").match(clause.plain):
            candidates = [tool for tool in candidates if not tool.acts]
    elif verb := rx(f"{language.POLITE}?({language.ACTING}|取消|删除|删掉)").match(clause.plain):
        # "Cancel my booking" must not book one, nor "Delete my profile" look it up.
        candidates = [tool for tool in candidates if keywords(verb[1]) & tool.words]
    elif _is_search(clause):
        candidates = [tool for tool in candidates if not tool.acts]
    # In "Translate the weather report to French" the weather is only the text to work on.
    if acted := rx(language.ACTED_ON).match(clause.plain):
        frame = words - keywords(acted[1] or acted[2]) - _verbs()
        candidates = [t for t in candidates if t.takes_text and frame & t.words] or candidates
    candidates = [tool for tool in candidates if tool.fits(clause.plain)]
    best = max(candidates, key=lambda tool: tool.score(words), default=None)
    if best and best.score(words):
        return best
    if clause.kind == "statement" or (clause.kind == "request" and not _is_search(clause)):
        return None
    if personal and (lookup := next((tool for tool in tools if tool.looks_up), None)):
        return lookup
    worldly = not personal or _is_search(clause) or rx(language.ADVICE).match(clause.plain)
    if worldly and not rx(language.UNSEARCHABLE).search(clause.plain):
        return next((tool for tool in tools if tool.searches and not tool.personal), None)
    return None


def _is_search(clause: Clause) -> bool:
    return rx(language.SEARCH_OPENER).match(clause.plain) is not None


def _saves(chat: Conversation, tools: Sequence[Tool], busy: set[str]) -> list[Call]:
    """Calls that store what the latest message tells about the user."""
    told = any(c.kind == "statement" and rx(language.REMEMBER).search(c.raw) for c in chat.clauses)
    savers = [tool for tool in tools if tool.saves]
    if not savers or not (told or chat.news) or any(t.name in busy for t in savers):
        return []
    news = [fact.value for fact in chat.news]
    withdrawn = {f.slot for f in chat.news if f.negated} & language.MANY
    options = []
    for tool in savers:
        filler = Filler(chat, chat.text, tool.words, about_user=True)
        arguments = filler.fill(tool.schema)
        saved = str(arguments)
        fresh = sum(rx("^an? ").sub("", value) in saved for value in news)
        fresh += bool(withdrawn & {slot_named(name) for name in arguments})
        if arguments and not filler.missing and (fresh or (tool.takes_text and not news)):
            options.append((fresh, (tool.name, arguments)))
    return [max(options, key=lambda option: option[0])[1]] if options else []


def _slot_saves(chat: Conversation, tool: Tool) -> list[Call]:
    """A call for each new fact of the kind that the tool is named for."""
    calls = []
    for fact in chat.news if tool.slot else ():
        if (fact.slot, fact.negated) == (tool.slot, tool.drops):
            name = (tool.schema.get("required") or list(tool.schema["properties"]))[0]
            # A plural argument takes all that is known.
            given = {} if name.endswith("s") and not tool.drops else {spaced(name): fact.value}
            filler = Filler(chat, "", tool.words, about_user=True, given=given)
            if (arguments := filler.fill(tool.schema)) and not filler.missing:
                calls.append((tool.name, arguments))
    return calls
