"""Speaking langmem's protocol: its memory tools, its managers and its prompt optimiser.

A manager sends a transcript inside `<session_ID>` and, through trustcall, the stored memories as
`<instance>` elements. It expects a call to a schema for each new memory, to `PatchDoc` for each
changed one and to `RemoveDoc` for each dead one. `manage_memory` does all three by `action`.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.utils.json_schema import dereference_refs

from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation
from memory_kit.fake.arguments import Schema, kind_of, known, plain, typed
from memory_kit.fake.facts import Fact, Note, Turn, as_memory, phrases, reported, settle
from memory_kit.fake.reading import calls_in, leaves, parse_data, read, spoken, turns_of
from memory_kit.fake.replying import failed, respond
from memory_kit.fake.statements import slot_named
from memory_kit.fake.text import clauses_of, keywords, rx, sentences, spaced
from memory_kit.fake.tool_choice import Call, Reply

Record = dict[str, Any]
Stored = dict[str, tuple[str, Record]]  # by id: the schema's name, and the memory

SESSION = r"(?s)<session_([\w-]{36})>\n(.*)\n</session_\1>"
INSTANCE = r'<instance id=(.+?) schema_type="(.*?)">\n(.*)\n</instance>'
TRAJECTORY = r"(?s)<trajectory( \d+|)>\n(.*?)\n</trajectory\1>.*?<feedback\1>\n(.*?)\n</feedback\1>"
BANNER = r"(?m)^={9,} (\w+)(?: Message)? ={9,}\n(?:Name: .*\n)?"
FORGET = (
    rf"{language.POLITE}?(?:(?:{language.DELETING})\b|忘[记掉了]|删[除掉]|清[除空])(.*)"
    r"|把(.+)(?:忘[记掉了]|删[除掉了]|清[除空])"
)
JUST_SAID = r"(?:about )?(?:that|this)|what i (?:just )?(?:said|told you)|[这那][个条]|刚才.*"
FORGET_THAT = rf"(?:please )?(?:forget |忘[记掉])(?:{JUST_SAID})\W?"
NUMBER = rf"\d+|\b(?:{language.NUMBERS})\b|[一两二三四五六七八九十]+"
STANDING = r"\b(?:always|never|from now on|in future)\b|以后|总是|永远"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
LISTED = rf"({UUID})\W+(?:value\W+)?(?:content\W+)?([^\n{{}}]*[^\n{{}}'\"])"
TRIPLE = {"subject", "predicate", "object"}
OTHER_PEOPLE = "person|contact|relation"
# What an episode's fields may be called.
EPISODE = ("observation|situation|problem", "action|approach|solution", "result|outcome")


def respond_to_langmem(messages: Sequence[BaseMessage], functions: list[Schema]) -> Reply | None:
    """The reply if the prompt or a tool is langmem's, else None."""
    tools = {function["name"]: function.get("parameters", {}) for function in functions}
    if "GeneralResponse" in tools and "<current_prompt>" in messages[-1].text:
        return Reply(calls=[("GeneralResponse", _optimise(messages[-1].text))])
    if "PatchFunctionErrors" in tools:
        return Reply(calls=[_repair(messages)])
    manages = tools and messages[0].text.startswith("You are a memory subroutine")
    if manages and (session := rx(SESSION).search("\n".join(m.text for m in messages))):
        calls = _manage(_transcript(session[2]), messages[0].text, tools)
        return Reply("" if calls else wording.EMPTY_SUMMARY[False], calls)
    for function in functions:
        if "Include the MEMORY ID" in function.get("description", ""):
            return _use_tool(messages, functions, function)
    return None


def _transcript(text: str) -> list[Turn]:
    return spoken(rx(BANNER).split(text)[1:])


class News:
    """What the user told and asked to have forgotten. `before` is what "that" may refer to."""

    def __init__(self, turns: Sequence[Turn], before: Sequence[Turn] = ()) -> None:
        self.turns = turns
        self.wishes: list[tuple[int, set[str]]] = []  # when each came, and the words that name it
        said: list[Turn] = []
        earlier = [turn for turn in before if turn.role == "user"]
        # A manager merges the user's consecutive messages, one to a line.
        for text in "\n".join(turn.text for turn in turns if turn.role == "user").splitlines():
            for clause in clauses_of(text):
                if wish := rx(FORGET).match(clause.plain):
                    told, _, text = text.partition(clause.raw)
                    said += [Turn("user", told)] * bool(keywords(told))
                    topics = _topics((wish[1] or wish[2] or "").strip(), (earlier + said)[-1:])
                    self.wishes += [(len(said), words) for words in topics]
            said += [Turn("user", text)] * bool(keywords(text))
        facts, notes = read(said)
        self.facts = [fact for fact in facts if not self.forgets(fact, fact.source.turn)]
        self.notes: list[Note] = []
        for note in (n for n in notes if n.unread and not self.forgets(n.unread, n.turn)):
            own = rx(r"(?:i|my)\b|我").match(note.unread) or rx(language.REMEMBER).search(note.text)
            if own and not rx(language.REQUEST).match(note.unread):
                self.notes = [n for n in self.notes if not _corrects(note, n.unread)] + [note]

    def forgets(self, memory: Fact | str, told: int = -1) -> bool:
        """Whether a later wish names the memory. "Where I live" does not name my sister's home."""
        if isinstance(memory, Fact):
            names = [name for name, slot in language.SLOT_NAMES.items() if slot == memory.slot]
            memory = " ".join([*phrases([memory], True), *names, as_memory(memory)])
        whose = keywords(" ".join(rx(language.RELATIVE).findall(memory)))
        return any(not w or whose <= w <= keywords(memory) for n, w in self.wishes if n > told)

    def outdates(self, fact: Fact) -> bool:
        restated = _key(fact) in map(_key, self.facts)
        later = [new for new in self.facts if not new.presumed]
        return (self.forgets(fact) and not restated) or _replaced(fact, later)


def _topics(topic: str, previous: list[Turn]) -> list[set[str]]:
    """The words that name each thing to forget. No words name everything."""
    that = rx(JUST_SAID).fullmatch(topic)
    facts, notes = read(previous if that else [Turn("user", topic.removeprefix("that "))])
    # Memories are kept in the fake's own words: "I love jazz" as "likes jazz".
    named = [keywords(as_memory(fact)) for fact in facts]
    if that:
        return named + [words for note in notes if (words := keywords(note.unread))]
    return named or [keywords(rx(language.WHOLE).sub(" ", topic))] * bool(keywords(topic))


def _corrects(new: Note, old: str) -> bool:
    """Whether a quotation repeats an older one, with another number or with "no longer"."""
    changing = rx(f"{NUMBER}|{language.CORRECTING}|do(?:n't| not)|[不了]")
    first, second = (keywords(changing.sub(" ", text)) for text in (old, new.unread))
    signalled = rx(rf"{language.CORRECTING}|\bhave\b|有").search(new.text)
    return bool(signalled and first and first == second and old != new.unread)


def _key(fact: Fact) -> tuple[str, str, bool]:
    return fact.slot, fact.value.lower(), fact.negated


def _replaced(fact: Fact, later: list[Fact]) -> bool:
    return _key(fact) not in map(_key, settle([fact, *later]))


def _text_field(fields: Record) -> str | None:
    """The field that holds a memory in free words. A profile has none."""
    personal = any(slot_named(name) in language.SLOT_NAMES.values() for name in fields)
    return None if personal else next((n for n in fields if kind_of(n, {}) == "text"), None)


def _revise_text(text: str, news: News, unsaved: list[Fact], deletes: bool) -> str:
    """A stored text brought up to date, or "" if it should go. It uses up `unsaved` facts."""
    kept = []
    # A quotation may hold several sentences, and stands or falls whole.
    before = [text] if rx(wording.REPORTED).fullmatch(text) else list(sentences(text))
    for said in before:
        facts = read([Turn("memory", f"- {said}")]).facts
        words = rx(wording.REPORTED).sub(r"\2", said)
        if dead := [fact for fact in facts if news.outdates(fact)]:
            heirs = [new for new in unsaved if any(_replaced(fact, [new]) for fact in dead)]
            unsaved[:] = [fact for fact in unsaved if fact not in heirs]
            heirs = [fact for fact in heirs if not (fact.negated and deletes)]
            kept += [as_memory(fact) for fact in facts + heirs if fact not in dead]
        elif newer := [note for note in news.notes if _corrects(note, words)]:
            kept.append(reported("user", newer[-1].unread))
        elif facts or not news.forgets(words):
            kept.append(said)
    return text if kept == before else " ".join(kept)


def _revise_profile(record: Record, news: News, fields: Schema) -> Record:
    """A profile brought up to date. With inserts off no schema is sent, so values give types."""
    revised = dict(record)
    for name, old in record.items():
        slot, spec = slot_named(name), plain(fields.get(name, {}))
        many = isinstance(old, list) or spec.get("type") == "array"
        held = old if isinstance(old, list) else str(old).split(", ") if old else []
        kept = [value for value in held if not news.outdates(Fact(slot, str(value)))]
        # A form that asks for a name is the sign that a lone "I'm Maya" gives one.
        facts = [f._replace(doubt=None) if f.presumed and not old else f for f in news.facts]
        values = list(dict.fromkeys(kept + known(facts, name)))
        if values != held and not isinstance(old, dict):
            spec = spec or {"type": "integer" if slot == "age" else "string"}
            revised[name] = values if many else typed(", ".join(values), spec)
    return revised


def _episode(turns: Sequence[Turn], schema: Schema) -> Record:
    """The request, what the assistant did and how it ended, all quoted. It has no thoughts."""
    asked = [turn.text for turn in turns if turn.role == "user"]
    did = [" ".join(turn.text.split()) for turn in turns if turn.role == "assistant"]
    if not (asked and did):
        return {}
    parts = (asked[0], " ".join(did[:-1] or did), asked[-1] if len(asked) > 1 else did[-1])
    record = dict.fromkeys(schema.get("required", ()), "")
    for pattern, part in zip(EPISODE, parts, strict=True):
        record |= dict.fromkeys(filter(rx(pattern).fullmatch, schema["properties"]), part)
    return record


def _triple(fact: Fact) -> Record:
    return {"subject": "user", "predicate": fact.slot, "object": fact.value}


def _changes(
    news: News, stored: Stored, schemas: dict[str, Schema], deletes: bool
) -> tuple[list[Call], dict[str, Record | None]]:
    """The memories to insert, and by id those to rewrite or (with None) to remove."""
    records = [record for _, record in stored.values()]
    held = {_key(f) for r in records for f in read([Turn("memory", json.dumps(r))]).facts}
    unsaved = [fact for fact in news.facts if _key(fact) not in held]
    plainly = [fact for fact in news.facts if not (fact.negated or fact.presumed)]
    edits: dict[str, Record | None] = {}
    for key, (kind, record) in stored.items():
        if record.keys() >= TRIPLE:
            old = Fact(slot_named(str(record["predicate"])), str(record["object"]))
            if str(record["subject"]).lower() == "user" and news.outdates(old):
                heir = next((f for f in plainly if _replaced(old, [f])), None)
                edits[key] = record | _triple(heir) if heir else None
            else:
                edits[key] = record
        elif text := _text_field(record):
            revised = _revise_text(str(record[text]), news, unsaved, deletes)
            edits[key] = record | {text: revised} if revised else None
        elif not rx(OTHER_PEOPLE).search(" ".join([kind, *record])):
            profile = _revise_profile(record, news, schemas.get(kind, {}).get("properties", {}))
            # With inserts on, another value in the first field means another record.
            first = next(iter(record), "")
            if not (schemas and record.get(first) and profile[first] not in (record[first], None)):
                edits[key] = profile
    inserts: list[Call] = []
    for kind, schema in schemas.items():
        fields, new = schema.get("properties", {}), []
        if sum(any(map(rx(pattern).fullmatch, fields)) for pattern in EPISODE) > 1:
            new = [_episode(news.turns, schema)]
        elif fields.keys() >= TRIPLE:
            new = [_triple(fact) for fact in plainly]
        elif text := _text_field(fields):
            new = [{text: as_memory(f)} for f in unsaved if not (f.negated and deletes)]
            new += [{text: reported("user", note.unread)} for note in news.notes]
        elif not (any(stored[key][0] == kind for key in edits) or rx(OTHER_PEOPLE).search(kind)):
            profile = _revise_profile(dict.fromkeys(fields), news, fields)
            new = [{name: value for name, value in profile.items() if value}]
        inserts += [
            (kind, record)
            for record in new
            if record and record.keys() >= set(schema.get("required", ()))
            if not any(record.items() <= old.items() for old in filter(None, edits.values()))
        ]
    return inserts, {key: record for key, record in edits.items() if record != stored[key][1]}


def _manage(turns: list[Turn], system: str, tools: dict[str, Schema]) -> list[Call]:
    stored: Stored = {
        key: (kind, record)
        for key, kind, text in rx(INSTANCE).findall(system)
        if isinstance(record := parse_data(text), dict)
    }
    schemas = {n: s for n, s in tools.items() if n not in ("PatchDoc", "RemoveDoc", "Done")}
    calls, edits = _changes(News(turns), stored, schemas, "RemoveDoc" in tools)
    if len(stored) == len(turns) == 1 and rx(FORGET_THAT).fullmatch(turns[0].text):
        edits = dict.fromkeys(stored)  # "Forget that" can mean nothing else.
    for key, record in edits.items():
        if record is None and "RemoveDoc" in tools:
            calls.append(("RemoveDoc", {"json_doc_id": key}))
        elif record is not None and "PatchDoc" in tools:
            changed = {n: value for n, value in record.items() if value != stored[key][1][n]}
            calls.append(_patch("PatchDoc", key, changed))
    # With memories in the prompt a call is compulsory, and an empty patch changes nothing.
    idle = [_patch("PatchDoc", key, {}) for key in stored if "PatchDoc" in tools]
    return calls or ([("Done", {})] if "Done" in tools else idle[:1])


def _patch(tool: str, key: str, changed: Record) -> Call:
    patches = [{"op": "replace", "path": f"/{name}", "value": v} for name, v in changed.items()]
    plan = f"Change {', '.join(map(spaced, changed)) or 'nothing'}."
    return tool, {"json_doc_id": key, "planned_edits": plan, "patches": patches}


def _repair(messages: Sequence[BaseMessage]) -> Call:
    """Mend a patch that put text in an empty field which turns out to be a list."""
    call = calls_in(messages)[-1]
    lists = rx(r"(?m)^(\w+)\n +Input should be a valid list").findall(messages[-1].text)
    changed = {name: str(call["args"][name]).split(", ") for name in lists}
    return _patch("PatchFunctionErrors", call["id"] or "", changed)


def _seen(messages: Sequence[BaseMessage], tool: str, search: list[str]) -> Stored:
    """The memories whose ids the prompt holds: in the system prompt, a receipt or a search."""
    contents: Record = {}
    calls = {call["id"]: call for call in calls_in(messages)}
    for message in messages:
        call = None if failed(message) else calls.get(getattr(message, "tool_call_id", ""))
        if message.type == "system":
            contents.update(rx(LISTED).findall(message.text))
        elif call and call["name"] == tool:
            contents |= dict.fromkeys(rx(UUID).findall(message.text), call["args"].get("content"))
        elif call and call["name"] in search:
            items = parse_data(message.text) or ()
            contents |= {i["key"]: i["value"].get("content", i["value"]) for i in items}
    records = {
        key: c if isinstance(c, dict) else {"content": c} for key, c in contents.items() if c
    }
    return {key: (tool, record) for key, record in records.items()}


def _use_tool(messages: Sequence[BaseMessage], functions: Sequence[Schema], tool: Schema) -> Reply:
    """Keep the store up to date with the latest message, then reply as if there were no store."""
    name, fields = tool["name"], dereference_refs(tool["parameters"])["properties"]
    others = [function for function in functions if function is not tool]
    chat = Conversation(turns_of(messages))
    news = News([chat.turns[chat.latest]], chat.turns[: chat.latest])
    called = {turn.tool for turn in chat.turns[chat.latest :]}
    search = [f["name"] for f in others if "your long-term memories" in f.get("description", "")]
    allowed, told = plain(fields["action"])["enum"], news.facts or news.notes
    shape = plain(fields["content"])  # a string, unless the tool was given a schema
    if name not in called:
        # A change needs the old memory's id, and a search is how to get it.
        changes = news.wishes or (told and rx(language.UNSETTLING).search(chat.text))
        if changes and search and search[0] not in called:
            return Reply(calls=[(search[0], {"query": chat.text})])
        shaped = "properties" in shape
        schemas = {name: shape if shaped else {"properties": fields}}
        seen = _seen(messages, name, search)
        inserts, edits = _changes(news, seen, schemas, "delete" in allowed)
        steps = []
        for key, new in [*(("", record) for _, record in inserts), *edits.items()]:
            step = ({"content": new} if shaped else new) if new else {}
            action = ("update" if new else "delete") if key else "create"
            steps.append(step | {"action": action} | ({"id": key} if key else {}))
        if calls := [(name, step) for step in steps if step["action"] in allowed]:
            return Reply(calls=calls)
    # Receipts, and a search made only to find an id, are nothing to tell the user.
    asks = any(clause.kind == "question" for clause in chat.clauses)
    quiet = [name, *search] if (told or news.wishes) and not asks else [name]
    ids = {call["id"] for call in calls_in(messages) if call["name"] in quiet}
    rest = [m for m in messages if getattr(m, "tool_call_id", "") not in ids or failed(m)]
    said = respond(rest, others, False, None, saved=name in called)
    idle = said.text in (*wording.CANNOT, *wording.OKAY)
    if idle and "delete" in allowed and rx(FORGET).search(chat.text):
        return Reply((wording.OKAY if name in called else wording.NOT_FOUND)[chat.chinese])
    return said


def _optimise(text: str) -> Record:
    """The prompt with the feedback added, or else the user's standing requests, word for word."""
    prompt = text.partition("<current_prompt>\n")[2].partition("\n</current_prompt>")[0]
    rules = []
    for _, said, feedback in rx(TRAJECTORY).findall(text):
        given = [v for _, v in leaves(parse_data(feedback) or feedback) if isinstance(v, str)]
        asked = [s for t in _transcript(said) if t.role == "user" for s in sentences(t.text)]
        rules += [v for v in given if v != "None"] or [s for s in asked if rx(STANDING).search(s)]
    rules = [rule for rule in dict.fromkeys(rules) if rule not in prompt]
    # langmem ignores update_prompt, so an unchanged prompt must be sent whole.
    revised = "\n".join([prompt, *rules])
    return {"logic": " ".join(rules), "update_prompt": bool(rules), "new_prompt": revised}
