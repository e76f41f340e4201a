"""Choosing what kind of reply a prompt gets: a summary, tool calls, a tool's result, or words."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.utils.json_schema import dereference_refs

from memory_kit.errors import CourseError
from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation, acknowledgement, answer, reply
from memory_kit.fake.arguments import Schema
from memory_kit.fake.reading import calls_in, is_lookup, leaves, parse_data, turns_of
from memory_kit.fake.summarising import summarise, summary_request
from memory_kit.fake.text import keywords, rx, sentences, spaced
from memory_kit.fake.tool_choice import Call, Plan, Tool, forced_call, plan

LONGEST_RESULT = 400
Results = list[tuple[str, ToolMessage]]  # each with the name of its tool


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)


def respond(
    messages: Sequence[BaseMessage],
    functions: Sequence[Schema],
    forced: bool,
    max_chars: int | None,
    saved: bool = False,
) -> Reply:
    """The reply to a valid prompt. `forced` makes it a call, and `saved` means it was stored."""
    chat = Conversation(turns_of(messages))
    tools = [Tool(function) for function in functions]
    since = messages[chat.latest :]
    made = {c["id"]: c["name"] or "" for m in since if isinstance(m, AIMessage)
            for c in (*m.tool_calls, *m.invalid_tool_calls)}  # fmt: skip
    results = [(made.get(m.tool_call_id, m.name or "tool"), m)
               for m in since if isinstance(m, ToolMessage)]  # fmt: skip
    called = set(made.values())
    request = None if results or forced else summary_request(chat.turns, chat.latest)
    if request is not None and not any("summar" in tool.name for tool in tools):
        return Reply(summarise(chat.turns, request, max_chars))
    if forced:
        calls = plan(chat, [t for t in tools if t.name[0].islower()], called).calls
        return Reply(calls=calls or [_forced(chat, tools, results)])
    planned = plan(chat, tools, called) if tools else Plan()
    if planned.calls:
        return Reply(calls=planned.calls)
    if planned.missing and all(is_lookup(name, {}) for name in called):
        return Reply(wording.MISSING[chat.chinese].format(planned.missing))
    if not results:
        return Reply(reply(chat, saved))
    saved |= any(tool.saves and tool.name in called for tool in tools)
    said = _from_results(chat, results, _labels(since), saved)
    return Reply(chat.join([said, *[wording.CANNOT[chat.chinese]] * planned.refused]))


def respond_in_json(
    messages: Sequence[BaseMessage], functions: Sequence[Schema], schema: Schema
) -> Reply:
    """Calls to the tools that the request needs, and after them the schema's values as JSON."""
    if functions and (first := respond(messages, functions, False, None)).calls:
        return first
    name = schema.get("title", "Response")
    form = {"name": name[:1].upper() + name[1:], "parameters": dereference_refs(schema)}
    _, values = forced_call(Conversation(turns_of(messages)), [Tool(form)], set())
    return Reply(json.dumps(values, ensure_ascii=False))


def _labels(messages: Sequence[BaseMessage]) -> dict[str | None, str]:
    """For each call, the arguments that set it apart from the turn's other calls to its tool."""
    calls = calls_in(messages)
    first = {call["name"]: call["args"] for call in reversed(calls)}
    varying = {
        (c["name"], key)
        for c in calls
        for key, v in c["args"].items()
        if first[c["name"]].get(key) != v
    }
    return {
        c["id"]: ", ".join(str(v) for key, v in c["args"].items() if (c["name"], key) in varying)
        for c in calls
    }


def _forced(chat: Conversation, tools: list[Tool], results: Results) -> Call:
    call = forced_call(chat, tools, {name for name, _ in results})
    # An agent asks again after a rejected answer, and the same prompt would get the same one.
    for name, result in results:
        if name == call[0] and _failed(result):
            raise CourseError(
                f"The fake model's arguments for {name} were rejected and it has no others; "
                "state the values plainly in the prompt, or loosen the schema."
            )
    return call


def _failed(result: ToolMessage) -> bool:
    return result.status == "error" or rx(language.FAILURE).match(result.text) is not None


def _from_results(
    chat: Conversation, results: Results, labels: dict[str | None, str], saved: bool
) -> str:
    zh = chat.chinese
    questions = [answer(c, chat) for c in chat.clauses if c.kind == "question"]
    parts = []
    for name, result in results:
        if rejected := rx(language.REJECTED).match(result.text):
            said = chat.join([wording.DECLINED[zh].format(name), rejected[1] or ""]).strip()
        elif _failed(result):
            cause = next(sentences(_gist(result.text, "")), wording.NO_RESULT[zh])
            said = wording.FAILED[zh].format(rx(r"^error: ").sub("", cause))
        elif is_lookup(name, {}) and (
            questions or (chat.news and not rx(language.ACTING).match(spaced(name)))
        ):
            if all(is_lookup(other, {}) for other, _ in results):
                parts += acknowledgement(chat, saved) + [each.text for each in questions]
            continue
        else:
            said = _gist(result.text, chat.text) or wording.NO_RESULT[zh]
        label = labels.get(result.tool_call_id, "")
        parts.append(said if said.startswith(label) else wording.RESULT_FOR[zh].format(label, said))
    return chat.join([p if p[-1] in ".!?。！？" else p + ".。"[zh] for p in parts])


def _gist(result: str, request: str) -> str:
    """A short result whole; of a long one or a search, the sentence nearest the request."""
    data = parse_data(result)
    passages = []
    if data is not None:
        fields = list(leaves(data))
        passages = [str(v) for path, v in fields if path[-1:] in (("content",), ("snippet",))]
        if isinstance(data, dict) and data.get("results") == []:
            return ""
        result = ", ".join(f"{spaced(path[-1])}: {v}" if path else str(v) for path, v in fields)
    if not passages and len(result) <= LONGEST_RESULT:
        return " ".join(result.split())
    asked = keywords(rx(language.SEARCH_OPENER).sub("", request[:1000]))
    found = [s for passage in passages or [result] for s in sentences(passage)]
    return max(found, key=lambda s: len(asked & keywords(s)), default="")[:LONGEST_RESULT]
