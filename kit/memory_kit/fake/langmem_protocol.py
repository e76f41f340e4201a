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
from memory_kit.fake.facts import USER, Fact, Knowledge, Turn, as_memory, reported, settle
from memory_kit.fake.reading import calls_in, leaves, parse_data, read, spoken, turns_of
from memory_kit.fake.replying import Reply, respond
from memory_kit.fake.statements import owner_named, slot_named
from memory_kit.fake.text import clauses_of, is_chinese, keywords, rx, sentences, spaced
from memory_kit.fake.tool_choice import Call

Record = dict[str, Any]
Stored = dict[str, tuple[str, Record]]  # by id: the schema's name, and the memory

SESSION = r"(?s)<session_([\w-]{36})>\n(.*)\n</session_\1>"
INSTANCE = r'<instance id=(.+?) schema_type="(.*?)">\n(.*)\n</instance>'
BANNER = r"(?m)^={9,} (\w+)(?: Message)? ={9,}\n(?:Name: .*\n)?"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
FORGET = rf"(?:{language.POLITE})?(?:forget\b|忘[记掉了])(.*)|把(.+)忘[记掉了]"
NO_LONGER = r"\bno longer\b|\bany ?(?:more|longer)\b|不再"
CHANGED = rf"{NO_LONGER}|\b(?:moved|now|actually|instead|changed?|update)\b|搬|现在|其实|改"
STANDING = r"\b(?:always|never|from now on|in future)\b|以后|总是|永远"
# The parts of a fact such as (subject, predicate, object), and of an episode, by field name.
ROLES = {
    "subject": "subject|who|entity",
    "slot": "predicate|category|topic|key|attribute|kind|type",
    "value": "object|value|detail|preference",
    "relation": "relation(?:ship)?",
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
    """What the user told, took back and asked to have forgotten."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self.forgotten: list[set[str]] = []
        self.recent: list[str] = []
        self.everything = False
        self.facts: list[Fact] = []
        self.notes: list[str] = []
        for turn in turns:
            for said in sentences(turn.text) if turn.role == "user" else ():
                self._hear(said)
        self.facts = settle(self.facts)

    def _hear(self, said: str) -> None:
        kept = []
        for clause in clauses_of(said):
            if wish := rx(FORGET).match(clause.plain):
                topic = wish[1] or wish[2] or ""
                self.everything |= bool(
                    rx(r" ?(?:everything(?: .*about me)?$|.*(?:一切|所有))").match(topic)
                )
                # Memories are kept in the fake's own words: "I love jazz" as "likes jazz".
                named = read([Turn("user", topic.strip().removeprefix("that "))]).facts
                topics = [keywords(as_memory(fact)) for fact in named] or [keywords(topic)]
                self.forgotten += topics
                self.facts = [fact for fact in self.facts if not self.forgets(fact)]
                self.notes = [n for n in self.notes if not self.forgets(Fact(USER, "-", n))]
            else:
                kept.append(clause)
        if kept != clauses_of(said):
            said = " ".join(f"{c.raw}." for c in kept if c.kind == "statement")
        # "She" and "actually it's" lean on the sentences before.
        before, self.recent = "\n".join(self.recent), [*self.recent[-2:], said]
        earlier, told = (read([Turn("user", text)]) for text in (before, f"{before}\n{said}"))
        ended = " ".join(c.raw for c in kept if rx(NO_LONGER).search(c.raw))
        # To stop liking something is not to dislike it.
        self.facts += [
            f._replace(slot="like", negated=True) if f.slot == "dislike" and f.value in ended else f
            for f in told.stated[len(earlier.stated) :]
        ]
        statements = {c.text for c in kept if c.kind == "statement"}
        self.notes += [
            reported("user", note.text)
            for note in told.notes[len(earlier.notes) :]
            if rx(language.REMEMBER).search(said)
            or (note.text in statements and rx(r"(?:i|my)\b|我").match(note.text))
        ]

    def forgets(self, fact: Fact) -> bool:
        return self.everything or any(_names(words, fact) for words in self.forgotten)

    def outdates(self, fact: Fact) -> bool:
        return self.forgets(fact) or _replaced(fact, self.facts)

    def fill(self, schema: Schema, facts: list[Fact], subject: str) -> Record:
        """The fields that these facts give a value, by the fake's own schema filler."""
        chat = Conversation([Turn("user", "")])
        chat.knowledge = Knowledge(facts, facts, [])
        chat.chinese = any(fact.chinese for fact in facts)
        found = Filler(chat, "", set(), about_user=True, forced=True).fill(schema, subject)
        return {name: value for name, value in found.items() if value not in (None, [], {})}


def _key(fact: Fact) -> tuple[str, str, str, bool]:
    return fact.subject.lower(), fact.slot, fact.value.lower(), fact.negated


def _replaced(fact: Fact, later: list[Fact]) -> bool:
    return _key(fact) not in map(_key, settle([fact._replace(role="user"), *later]))


def _names(words: set[str], fact: Fact) -> bool:
    """Whether "forget" and these words mean this fact. "Where I live" is not my sister's home."""
    whose = fact.subject == USER or words & keywords(f"{fact.subject} {fact.value}")
    said = " ".join(as_memory(fact._replace(chinese=chinese)) for chinese in (False, True))
    return bool(words and whose) and words <= keywords(f"{said} {fact.slot}")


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
        return read([Turn("memory", str(record[roles["text"]]))]).facts
    slot, value = str(record[roles["slot"]]), str(record[roles["value"]])
    subject = str(record.get(roles.get("subject", ""), USER))
    subject = USER if subject.lower() == "user" else subject
    return [Fact(subject, slot_named(slot), value, chinese=is_chinese(value))]


def _parts(fields: Record, fact: Fact) -> Record:
    """A fact, spread over the fields that can hold it. Only free words can hold a denial."""
    parts = {"text": as_memory(fact)}
    if not fact.negated:
        parts |= {"subject": fact.subject or "user", "slot": fact.slot, "value": fact.value}
    return {name: parts[role] for role, name in _roles(fields).items() if role in parts}


def _complete(record: Record, schema: Schema) -> Record | None:
    """The record as the schema allows it, or None if a required field has no value."""
    record = dict(record)
    for name, spec in schema.get("properties", {}).items():
        if "enum" in spec and name in record and record[name] not in spec["enum"]:
            told = keywords(str(record.pop(name)))
            if options := [option for option in spec["enum"] if keywords(str(option)) & told]:
                record[name] = options[0]
        if spec.get("type") == "array" and isinstance(record.get(name), str):
            record[name] = [record[name]]
        if name not in record and name in schema.get("required", ()):
            if spec.get("type") == "array":
                record[name] = []
            elif {"type": "null"} in spec.get("anyOf", ()):
                record[name] = None
            else:
                return None
    return record


def _revise_fact(record: Record, news: News, unsaved: list[Fact], deletes: bool) -> Record | None:
    """A stored fact brought up to date, or None if it should go. It uses up `unsaved` facts."""
    old, text = _facts_of(record), _roles(record).get("text")
    dead = [fact for fact in old if news.outdates(fact)]
    heirs = [new for new in unsaved if any(_replaced(fact, [new]) for fact in dead)]
    unsaved[:] = [fact for fact in unsaved if fact not in heirs]
    heirs = [fact for fact in heirs if not (fact.negated and deletes)]
    if text is None:
        return record | _parts(record, heirs[-1]) if heirs else None if dead else record
    kept, before = [], list(sentences(str(record[text])))
    for said in before:
        facts = read([Turn("memory", said)]).facts
        if any(map(news.outdates, facts)):
            kept += [as_memory(fact) for fact in facts if not news.outdates(fact)]
        elif facts or not news.forgets(Fact(USER, "-", said)):
            kept.append(said)
    kept += map(as_memory, heirs)
    return record if kept == before else record | {text: " ".join(kept)} if kept else None


def _revise_profile(record: Record, news: News, subject: str) -> Record:
    """A profile brought up to date. With inserts off no schema is sent, so values give types."""
    revised = dict(record)
    for name, old in record.items():
        slot = slot_named(name)
        if isinstance(old, dict):
            revised[name] = _revise_profile(old, news, owner_named(name, subject))
            continue
        kind = {bool: "boolean", int: "integer", float: "number"}.get(type(old), "string")
        schema = {"properties": {name: {"type": "array", "items": {"type": kind}}}}
        new = news.fill(schema, news.facts, subject).get(name, [])
        several = isinstance(old, list) or slot in language.MANY
        held = old if isinstance(old, list) else [] if old in (None, "") else [old]
        held = old.split(", ") if several and held and isinstance(old, str) else held
        slot = next((s for s in sorted(language.MANY) if s in slot.split()), slot)
        kept = [v for v in held if not news.outdates(Fact(subject, slot, str(v)))]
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
    known = {_key(f) for record in facts.values() for f in _facts_of(record) if not news.forgets(f)}
    unsaved = [fact for fact in news.facts if _key(fact) not in known]
    edits = {key: _revise_fact(record, news, unsaved, deletes) for key, record in facts.items()}
    owners = {}
    for key, (kind, record) in stored.items():
        owner = _owner(record, news, schemas.get(kind)) if _shape(record) == "profile" else None
        if owner is not None:
            owners[kind, owner] = key
            revised = _revise_profile(record, news, owner)
            first = next(iter(record), "")
            gone = deletes and kind in schemas and record.get(first) and not revised[first]
            edits[key] = None if gone else revised
    inserts: list[Call] = []
    for kind, schema in schemas.items():
        fields = schema.get("properties", {})
        roles = _roles(fields)
        if _shape(fields) == "episode":
            records = [_episode(news.turns, schema)]
        elif _shape(fields) == "fact":
            records = [
                p for f in unsaved if not (f.negated and deletes) and (p := _parts(fields, f))
            ]
            records += [{roles["text"]: note} for note in news.notes if "text" in roles]
        else:
            people = "relation" in roles or rx("person|contact").search(kind)
            subjects = dict.fromkeys(
                f.subject for f in news.facts if bool(f.subject) == bool(people)
            )
            records = [
                found
                | ({roles["relation"]: who[3:]} if "relation" in roles and who[:3] == "my " else {})
                for who in subjects
                if (kind, who) not in owners and (found := news.fill(schema, news.facts, who))
            ]
        for record in records:
            held = any(record.items() <= other.items() for _, other in stored.values())
            whole = _complete(record, schema) if record and not held else None
            if whole and (kind, whole) not in inserts:
                inserts.append((kind, whole))
    return inserts, {key: record for key, record in edits.items() if record != stored[key][1]}


def _owner(record: Record, news: News, schema: Schema | None) -> str | None:
    """Whom a profile describes, by its first field, or None if the news is of another."""
    first = next(iter(record), "")
    for fact in news.facts:
        if record.get(first) in (fact.subject or None, fact.value if fact.slot == "name" else ...):
            return fact.subject
    if relation := _roles(record).get("relation"):
        return f"my {record[relation]}"
    told = news.fill(schema, news.facts, USER).get(first) if schema else None
    # With inserts on, a second trip is a second record, though a new home replaces the old.
    another = told and record[first] not in (None, told) and slot_named(first) == "destination"
    return None if another else USER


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
    news = News([chat.turns[chat.latest]])
    called = {turn.tool for turn in chat.turns[chat.latest :]}
    if name not in called:
        search = [
            f["name"] for f in others if "your long-term memories" in f.get("description", "")
        ]
        # A change needs the old memory's id, and a search is how to get it.
        changes = news.forgotten or (news.facts and rx(CHANGED).search(chat.text))
        if (changes or any(f.negated for f in news.facts)) and search and search[0] not in called:
            return Reply(calls=[(search[0], {"query": chat.text})])
        allowed = fields["action"].get("enum") or [fields["action"].get("const")]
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
    if news.forgotten and not news.facts:
        return Reply((wording.OKAY if name in called else wording.NO_RESULT)[chat.chinese])
    rest = [m for m in messages if getattr(m, "tool_call_id", "") not in ids]
    return respond(rest, others, False, None)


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
