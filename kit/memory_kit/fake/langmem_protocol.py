"""Speaking langmem's protocol: its memory tools, its managers and its prompt optimiser.

A manager sends a transcript inside `<session_ID>` and, through trustcall, the stored memories as
`<instance>` elements. It expects a call to a schema for each new memory, to `PatchDoc` for each
changed one and to `RemoveDoc` for each dead one. `manage_memory` does all three by `action`.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.utils.json_schema import dereference_refs

from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation
from memory_kit.fake.arguments import Filler, Schema, kind_of
from memory_kit.fake.facts import Fact, Knowledge, Note, Turn, as_memory, phrases, reported, settle
from memory_kit.fake.reading import calls_in, leaves, parse_data, read, spoken, turns_of
from memory_kit.fake.replying import Reply, respond
from memory_kit.fake.statements import slot_named
from memory_kit.fake.text import clauses_of, keywords, rx, sentences, spaced
from memory_kit.fake.tool_choice import Call

Record = dict[str, Any]
Stored = dict[str, tuple[str, Record]]  # by id: the schema's name, and the memory

SESSION = r"(?s)<session_([\w-]{36})>\n(.*)\n</session_\1>"
INSTANCE = r'<instance id=(.+?) schema_type="(.*?)">\n(.*)\n</instance>'
BANNER = r"(?m)^={9,} (\w+)(?: Message)? ={9,}\n(?:Name: .*\n)?"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
FORGET = (
    rf"{language.POLITE}?(?:(?:{language.DELETING})\b|忘[记掉了]|删[除掉]|清[除空])(.*)"
    r"|把(.+)(?:忘[记掉了]|删[除掉了]|清[除空])"
)
JUST_SAID = r"(?:about )?(?:that|this)|what i (?:just )?(?:said|told you)|[这那][个条]|刚才.*"
NUMBER = r"\d+|\b(?:one|two|three|four|five|six|seven|eight|nine|ten)\b|[一两二三四五六七八九十]+"
STANDING = r"\b(?:always|never|from now on|in future)\b|以后|总是|永远"
# The parts of a fact such as (subject, predicate, object), and of an episode, by field name.
ROLES = {
    "subject": "subject|who|entity",
    "slot": "predicate|category|topic|key|attribute|kind|type",
    "value": "object|value|detail|preference",
    "situation": "observation|situation|problem|request|question|goal",
    "action": "action|approach|solution|steps|response",
    "result": "result|outcome|feedback",
}


def respond_to_langmem(
    messages: Sequence[BaseMessage], functions: Sequence[Schema], form: Schema | None
) -> Reply | None:
    """The reply if the prompt or a tool is langmem's, else None. `form` is a response format."""
    if not (functions or form):
        return None
    tools = {function["name"]: function.get("parameters", {}) for function in functions}
    if "<current_prompt>" in messages[-1].text:
        if "GeneralResponse" in tools:
            return Reply(calls=[("GeneralResponse", _optimise(messages[-1].text))])
        if form and "new_prompt" in form["schema"].get("properties", {}):
            return Reply(json.dumps(_optimise(messages[-1].text)))
    if "PatchFunctionErrors" in tools:
        return Reply(calls=[_repair(messages)])
    if messages[0].text.startswith("You are a memory subroutine") and (
        session := rx(SESSION).search("\n".join(message.text for message in messages))
    ):
        calls = _manage(_transcript(session[2]), messages[0].text, tools)
        return Reply("" if calls else wording.EMPTY_SUMMARY[False], calls)
    for function in functions:
        if "Include the MEMORY ID" in function.get("description", "") and not form:
            return _use_tool(messages, functions, function)
    return None


def _transcript(text: str) -> list[Turn]:
    return spoken(rx(BANNER).split(text)[1:])


class News:
    """What the user told and asked to have forgotten. `before` is what "that" may refer to."""

    def __init__(self, turns: Sequence[Turn], before: Sequence[Turn] = ()) -> None:
        self.turns = turns
        self.forgotten: list[set[str]] = []
        self.everything = self.vague = False
        self.facts: list[Fact] = []
        self.notes: list[Note] = []
        self.last = _latest_topics(read([turn for turn in before if turn.role == "user"]))
        pending: list[str] = []
        for text in (turn.text for turn in turns if turn.role == "user"):
            wishes = [(c, rx(FORGET).match(c.plain)) for c in clauses_of(text)]
            if not any(wish for _, wish in wishes):
                pending.append(text)
                continue
            for clause, wish in wishes:
                if wish:
                    self._hear(pending)
                    self._forget((wish[1] or wish[2] or "").strip())
                pending = [] if wish else [*pending, clause.raw]
        self._hear(pending)

    def _hear(self, texts: list[str]) -> None:
        told = read([Turn("user", text) for text in texts])
        self.last = _latest_topics(told) or self.last
        self.facts = settle(self.facts + told.facts)
        for note in told.notes:
            own = rx(r"(?:i|my)\b|我").match(note.unread) and not rx(language.REQUEST).match(
                note.unread
            )
            if own or (note.unread and rx(language.REMEMBER).search(note.text)):
                self.notes = [n for n in self.notes if not _corrects(note, n.unread)] + [note]

    def _forget(self, topic: str) -> None:
        # An earlier wish does not reach what the user has said since.
        earlier, everything = self.forgotten, self.everything
        self.forgotten, self.everything = [], False
        words = keywords(rx(language.WHOLE).sub(" ", topic))
        if rx(JUST_SAID).fullmatch(topic):
            self.forgotten += self.last
            self.vague = not self.last
        else:
            self.everything |= not words and bool(keywords(topic) or topic.endswith("me"))
            # Memories are kept in the fake's own words: "I love jazz" as "likes jazz".
            named = read([Turn("user", topic.removeprefix("that "))]).facts
            self.forgotten += [keywords(as_memory(fact)) for fact in named] or [words]
        self.facts = [fact for fact in self.facts if not self.forgets(fact)]
        self.notes = [note for note in self.notes if not self.forgets(note.unread)]
        self.forgotten += earlier
        self.everything |= everything

    def forgets(self, memory: Fact | str) -> bool:
        """Whether a wish names the memory. "Where I live" does not name my sister's home."""
        needed: set[str] = set()
        if isinstance(memory, Fact):
            names = [name for name, slot in language.SLOT_NAMES.items() if slot == memory.slot]
            said = [phrase for zh in (False, True) for phrase in phrases([memory], zh, "the user")]
            memory = " ".join([*said, *names, as_memory(memory)])
        elif rx(language.SOMEONE_ELSE).match(memory):
            needed = keywords(" ".join(rx(rf"{language.RELATIVE}|(?-i:[A-Z])\w+").findall(memory)))
        held = keywords(memory) | needed
        named = (w and w <= held and (w & needed or not needed) for w in self.forgotten)
        return self.everything or any(named)

    def outdates(self, fact: Fact) -> bool:
        restated = _key(fact) in map(_key, self.facts)
        later = [new for new in self.facts if not new.presumed]
        return (self.forgets(fact) and not restated) or _replaced(fact, later)

    def fill(self, schema: Schema) -> Record:
        """The fields that the facts give a value, by the fake's own schema filler."""
        chat = Conversation([Turn("user", "")])
        chat.knowledge = Knowledge(self.facts, self.facts, [])
        found = Filler(chat, "", set(), about_user=True, forced=True).fill(schema)
        return found if any(found.values()) else {}


def _latest_topics(told: Knowledge) -> list[set[str]]:
    """The words of each thing said in the last message that said anything."""
    turn = max((note.turn for note in told.notes), default=0)
    said = [as_memory(fact) for fact in told.facts if fact.source.turn == turn]
    said += [note.unread for note in told.notes if note.turn == turn and note.unread]
    return [keywords(text) for text in said]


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


def _roles(fields: Record) -> dict[str, str]:
    """The field that plays each role. "text" is a memory in free words."""
    found = {
        role: name
        for name in reversed(fields)
        for role, pattern in ROLES.items()
        if rx(pattern).fullmatch(name)
    }
    texts = [name for name in fields if kind_of(name, {}) == "text"]
    personal = any(slot_named(name) in language.SLOT_NAMES.values() for name in fields)
    return found | ({"text": texts[0]} if texts and not personal else {})


def _shape(fields: Record) -> str:
    """What a memory holds: an "episode", one "fact", or a "profile" with a field for each slot."""
    roles = _roles(fields).keys()
    if "situation" in roles and roles & {"action", "result"}:
        return "episode"
    return "fact" if "text" in roles or roles >= {"slot", "value"} else "profile"


def _facts_of(record: Record) -> list[Fact]:
    roles = _roles(record)
    if "text" in roles:
        return read([Turn("memory", f"- {record[roles['text']]}")]).facts
    slot, value = str(record[roles["slot"]]), str(record[roles["value"]])
    own = str(record.get(roles.get("subject", ""), "user")).lower() == "user"
    return [Fact(slot_named(slot), value)] if own else []


def _parts(fields: Record, fact: Fact) -> Record:
    """A fact, spread over the fields that can hold it. Only free words can hold a denial."""
    parts = {"text": as_memory(fact)}
    if not (fact.negated or fact.doubt):
        parts |= {"subject": "user", "slot": fact.slot, "value": fact.value}
    return {name: parts[role] for role, name in _roles(fields).items() if role in parts}


def _complete(record: Record, schema: Schema) -> Record | None:
    """The record as the schema allows it, or None if a required field has no value."""
    record = dict(record)
    for name, spec in schema.get("properties", {}).items():
        if "enum" in spec and name in record and record[name] not in spec["enum"]:
            del record[name]
        if spec.get("type") == "array" and isinstance(record.get(name), str):
            record[name] = [record[name]]
    return record if record.keys() >= set(schema.get("required", ())) else None


def _revise_fact(record: Record, news: News, unsaved: list[Fact], deletes: bool) -> Record | None:
    """A stored fact brought up to date, or None if it should go. It uses up `unsaved` facts."""
    old, text = _facts_of(record), _roles(record).get("text")
    dead = [fact for fact in old if news.outdates(fact)]
    heirs = [new for new in unsaved if any(_replaced(fact, [new]) for fact in dead)]
    unsaved[:] = [fact for fact in unsaved if fact not in heirs]
    heirs = [fact for fact in heirs if not (fact.negated and deletes)]
    if text is None:
        return record | _parts(record, heirs[-1]) if heirs else None if dead else record
    # A quotation may hold several sentences, and stands or falls whole.
    whole = str(record[text])
    kept, before = [], [whole] if rx(wording.REPORTED).fullmatch(whole) else list(sentences(whole))
    for said in before:
        facts = read([Turn("memory", f"- {said}")]).facts
        words = rx(wording.REPORTED).sub(r"\2", said)
        if any(map(news.outdates, facts)):
            kept += [as_memory(fact) for fact in facts if not news.outdates(fact)]
        elif newer := [note for note in news.notes if _corrects(note, words)]:
            kept.append(reported("user", newer[-1].unread))
        elif facts or not news.forgets(words) or any(n.unread == words for n in news.notes):
            kept.append(said)
    kept += map(as_memory, heirs)
    return record if kept == before else record | {text: " ".join(kept)} if kept else None


def _revise_profile(record: Record, news: News) -> Record:
    """A profile brought up to date. With inserts off no schema is sent, so values give types."""
    revised = dict(record)
    for name, old in record.items():
        slot = slot_named(name)
        if isinstance(old, dict):
            continue
        kind = {bool: "boolean", int: "integer", float: "number"}.get(type(old), "string")
        schema = {"properties": {name: {"type": "array", "items": {"type": kind}}}}
        new = news.fill(schema).get(name, [])
        several = isinstance(old, list) or slot in language.MANY
        held = old if isinstance(old, list) else [] if old in (None, "") else [old]
        held = old.split(", ") if several and held and isinstance(old, str) else held
        slot = next((s for s in sorted(language.MANY) if s in slot.split()), slot)
        kept = [v for v in held if not news.outdates(Fact(slot, str(v)))]
        known = {str(value).lower() for value in kept}
        values = kept + [value for value in new if str(value).lower() not in known]
        if set(map(str, values)) != set(map(str, held)):
            joined = ", ".join(map(str, values)) if several else values[-1] if values else None
            revised[name] = values if isinstance(old, list) else joined or None
    return revised


def _episode(turns: Sequence[Turn], schema: Schema) -> Record:
    """The request, what the assistant did and how it ended, all quoted. It has no thoughts."""
    asked = [turn.text for turn in turns if turn.role == "user"]
    did = [" ".join(rx(r"(?m)^ *(?:Call ID:.*|Args:)$| \(\S+\)$").sub("", t.text).split())
           for t in turns if t.role == "assistant"]  # fmt: skip
    if not (asked and did):
        return {}
    parts = {
        "situation": asked[0],
        "action": " ".join(did[:-1] or did),
        "result": asked[-1] if len(asked) > 1 else did[-1],
    }
    fields = schema["properties"]
    blank = {n: "" for n in schema.get("required", ()) if fields[n].get("type") == "string"}
    return blank | {name: parts[role] for role, name in _roles(fields).items() if role in parts}


def _changes(
    news: News, stored: Stored, schemas: dict[str, Schema], deletes: bool
) -> tuple[list[Call], dict[str, Record | None]]:
    """The memories to insert, and by id those to rewrite or (with None) to remove."""
    facts = {key: record for key, (_, record) in stored.items() if _shape(record) == "fact"}
    if news.vague and len(facts) == 1:  # "Forget that" can mean nothing else.
        return [], dict.fromkeys(facts)
    known = {_key(f) for record in facts.values() for f in _facts_of(record)}
    unsaved = [fact for fact in news.facts if _key(fact) not in known]
    edits = {key: _revise_fact(record, news, unsaved, deletes) for key, record in facts.items()}
    profiles = set()
    for key, (kind, record) in stored.items():
        if _shape(record) == "profile" and (not schemas or _is_the_users(kind, record, news)):
            profiles.add(kind)
            edits[key] = _revise_profile(record, news)
    inserts: list[Call] = []
    for kind, schema in schemas.items():
        fields = schema.get("properties", {})
        if _shape(fields) == "episode":
            records = [_episode(news.turns, schema)]
        elif _shape(fields) == "fact":
            records = [_parts(fields, f) for f in unsaved if not (f.negated and deletes)]
            if text := _roles(fields).get("text"):
                records += [{text: reported("user", note.unread)} for note in news.notes]
        else:
            wanted = kind not in profiles and _is_the_users(kind, dict.fromkeys(fields), news)
            records = [news.fill(schema)] if wanted else []
        kept = [edits.get(key, record) or {} for key, (_, record) in stored.items()]
        for record in records:
            held = any(record.items() <= other.items() for other in kept)
            whole = _complete(record, schema) if record and not held else None
            if whole and (kind, whole) not in inserts:
                inserts.append((kind, whole))
    return inserts, {key: record for key, record in edits.items() if record != stored[key][1]}


def _is_the_users(kind: str, record: Record, news: News) -> bool:
    """Whether a profile describes the user, and not a contact or a trip other than the new one."""
    first = next(iter(record), "")
    if slot_named(first) == "destination" and record[first]:
        return news.fill({"properties": {first: {}}}).get(first) in (None, record[first])
    return not rx("person|contact|relation").search(" ".join([kind, *record]))


def _manage(turns: list[Turn], system: str, tools: dict[str, Schema]) -> list[Call]:
    stored: Stored = {
        key: (kind, record)
        for key, kind, text in rx(INSTANCE).findall(system)
        if isinstance(record := parse_data(text), dict)
    }
    schemas = {n: s for n, s in tools.items() if n not in ("PatchDoc", "RemoveDoc", "Done")}
    calls, edits = _changes(News(turns), stored, schemas, "RemoveDoc" in tools)
    for key, record in edits.items():
        if record is None and "RemoveDoc" in tools:
            calls.append(("RemoveDoc", {"json_doc_id": key}))
        elif record is not None and "PatchDoc" in tools:
            changed = {n: value for n, value in record.items() if value != stored[key][1][n]}
            calls.append(_patch("PatchDoc", key, changed))
    if not calls and "Done" in tools:
        return [("Done", {})]
    # With memories in the prompt a call is compulsory, and an empty patch changes nothing.
    idle = [_patch("PatchDoc", key, {}) for key in stored if "PatchDoc" in tools]
    return calls or idle[:1]


def _patch(tool: str, key: str, changed: Record) -> Call:
    patches = [
        {"op": "remove", "path": f"/{name}"}
        if value is None
        else {"op": "replace", "path": f"/{name}", "value": value}
        for name, value in changed.items()
    ]
    plan = f"Change {', '.join(map(spaced, changed)) or 'nothing'}."
    return tool, {"json_doc_id": key, "planned_edits": plan, "patches": patches}


def _repair(messages: Sequence[BaseMessage]) -> Call:
    """Mend a patch that put text in an empty field which turns out to be a list."""
    call = calls_in(messages)[-1]
    lists = rx(r"(?m)^(\w+)\n +Input should be a valid list").findall(messages[-1].text)
    changed = {name: str(call["args"][name]).split(", ") for name in lists}
    return _patch("PatchFunctionErrors", call["id"] or "", changed)


def _seen(messages: Sequence[BaseMessage], tool: str) -> Stored:
    """The memories whose ids the prompt holds: in the system prompt, a search or a receipt."""
    contents: dict[str, Any] = {}
    calls = {call["id"]: call for call in calls_in(messages)}
    for message in messages:
        if message.type == "system":
            contents |= rx(
                rf"({UUID})\W+(?:value\W+)?(?:content\W+)?([^\n{{}}]*[^\n{{}}'\"])"
            ).findall(message.text)
        elif isinstance(message, ToolMessage) and message.status != "error":
            call, data = calls[message.tool_call_id], parse_data(message.text)
            if call["name"] == tool:
                contents |= dict.fromkeys(
                    rx(UUID).findall(message.text), call["args"].get("content")
                )
            for item in data if isinstance(data, list) else ():
                if isinstance(item, dict) and rx(UUID).fullmatch(str(item.get("key"))):
                    contents[item["key"]] = item.get("value", {}).get("content")
    return {
        key: (tool, content if isinstance(content, dict) else {"content": content})
        for key, content in contents.items()
        if content
    }


def _use_tool(messages: Sequence[BaseMessage], functions: Sequence[Schema], tool: Schema) -> Reply:
    """Keep the store up to date with the latest message, then reply as if there were no store."""
    name, fields = tool["name"], dereference_refs(tool["parameters"])["properties"]
    others = [function for function in functions if function is not tool]
    chat = Conversation(turns_of(messages))
    news = News([chat.turns[chat.latest]], chat.turns[: chat.latest])
    forgetting = news.forgotten or news.vague
    called = {turn.tool for turn in chat.turns[chat.latest :]}
    search = [f["name"] for f in others if "your long-term memories" in f.get("description", "")]
    allowed = fields["action"].get("enum") or [fields["action"].get("const")]
    told = news.facts or news.notes
    if name not in called:
        # A change needs the old memory's id, and a search is how to get it.
        changes = forgetting or (told and rx(language.CORRECTING).search(chat.text))
        if (changes or any(f.negated for f in news.facts)) and search and search[0] not in called:
            return Reply(calls=[(search[0], {"query": chat.text})])
        content = fields["content"].get("anyOf", [fields["content"]])[0]
        plain = "properties" not in content
        schemas = {name: {"properties": {"content": content}} if plain else content}
        inserts, edits = _changes(news, _seen(messages, name), schemas, "delete" in allowed)
        steps: list[tuple[str, Record, Record | None]] = [("create", {}, r) for _, r in inserts]
        steps += [("update" if new else "delete", {"id": key}, new) for key, new in edits.items()]
        calls = [
            (name, ({} if not new else new if plain else {"content": new}) | {"action": act} | key)
            for act, key, new in steps
            if act in allowed
        ]
        if calls:
            return Reply(calls=calls)
    ids = {call["id"] for call in calls_in(messages) if call["name"] == name}
    results = [m for m in messages[chat.latest :] if isinstance(m, ToolMessage)]
    if any(m.tool_call_id in ids and not rx(r"\w+ memory ").match(m.text) for m in results):
        return respond(messages, others, False, None)
    if forgetting and not news.facts:
        # "Delete notes.txt" may be another tool's business.
        elsewhere = respond(messages, others, False, None)
        if elsewhere.calls or called - {"", name, *search}:
            return elsewhere
        if name in called or "delete" in allowed:
            return Reply((wording.OKAY if name in called else wording.NOT_FOUND)[chat.chinese])
    ids |= {call["id"] for call in calls_in(messages) if call["name"] in search and told}
    asks = any(clause.kind == "question" for clause in chat.clauses)
    rest = [
        m
        for m in messages
        if getattr(m, "tool_call_id", "") not in ids or (asks and m.name in search)
    ]
    return respond(rest, others, False, None, saved=name in called)


def _optimise(text: str) -> Record:
    """The prompt with the feedback added, or else the user's standing requests, word for word."""
    prompt = text.partition("<current_prompt>\n")[2].partition("\n</current_prompt>")[0]
    rules = []
    for _, said, feedback in rx(
        r"(?s)<trajectory( \d+|)>\n(.*?)\n</trajectory\1>.*?<feedback\1>\n(.*?)\n</feedback\1>"
    ).findall(text):
        given = [v for _, v in leaves(parse_data(feedback) or feedback) if isinstance(v, str)]
        asked = [s for t in _transcript(said) if t.role == "user" for s in sentences(t.text)]
        rules += [v for v in given if v != "None"] or [s for s in asked if rx(STANDING).search(s)]
    rules = [rule for rule in dict.fromkeys(rules) if rule not in prompt]
    # langmem ignores update_prompt, so an unchanged prompt must be sent whole.
    return {
        "logic": " ".join(rules),
        "update_prompt": bool(rules),
        "new_prompt": "\n".join([prompt, *rules]),
    }
