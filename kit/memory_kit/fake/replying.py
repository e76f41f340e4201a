"""Choosing what kind of reply a prompt gets: a summary, tool calls, a tool's result, or words."""

import json
from collections.abc import Sequence

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langchain_core.utils.json_schema import dereference_refs

from memory_kit.errors import CourseError
from memory_kit.fake import language, wording
from memory_kit.fake.answering import Conversation, acknowledgement, answer, reply
from memory_kit.fake.arguments import Schema
from memory_kit.fake.reading import calls_in, is_lookup, leaves, parse_data, turns_of
from memory_kit.fake.summarising import summarise, summary_request
from memory_kit.fake.text import keywords, rx, sentences, spaced
from memory_kit.fake.tool_choice import Reply, Tool, forced_call, plan
from memory_kit.translation import tr

LONGEST_RESULT = 400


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
    calls = {call["id"]: call for call in calls_in(since)}
    results = [m for m in since if isinstance(m, ToolMessage)]
    called = {call["name"] for call in calls.values()}
    request = None if results or forced else summary_request(chat.turns, chat.latest)
    if request is not None and not any("summar" in tool.name for tool in tools):
        return Reply(summarise(chat.turns, request, max_chars))
    tools_only = [tool for tool in tools if not (forced and tool.name[0].isupper())]
    planned = plan(chat, tools_only, called) if tools else Reply()
    if planned.calls:
        return Reply(calls=planned.calls)
    if forced:
        call = forced_call(chat, tools, called)
        # An agent asks again after a rejected answer, and the same prompt would get the same one.
        if call[0] in called and any(map(failed, results)):
            raise CourseError(
                tr(
                    "The fake model's arguments for {call} were rejected and it has no others;"
                    " state the values plainly in the prompt, or loosen the schema.",
                    call=call[0],
                )
            )
        return Reply(calls=[call])
    if not results:
        return Reply(planned.text or reply(chat, saved))
    saved |= any(tool.saves and tool.name in called for tool in tools)
    said = [_report(chat, result, calls, saved) for result in results] + [planned.text]
    stop = ".。"[chat.chinese]
    return Reply(chat.join([p if p[-1] in ".!?。！？" else p + stop for p in said if p]))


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


def failed(result: BaseMessage) -> bool:
    return getattr(result, "status", "") == "error" or bool(rx(language.FAILURE).match(result.text))


def _report(
    chat: Conversation, result: ToolMessage, calls: dict[str | None, ToolCall], saved: bool
) -> str:
    """What to say of one result. Among several from one tool, its arguments label it."""
    zh, call = chat.chinese, calls.get(result.tool_call_id)
    name, arguments = (call["name"], call["args"]) if call else (result.name or "tool", {})
    if rejected := rx(language.REJECTED).match(result.text):
        return chat.join([wording.DECLINED[zh].format(name), rejected[1] or ""]).strip()
    said = _gist(result.text, chat.text) or wording.NO_RESULT[zh]
    if failed(result):
        said = wording.FAILED[zh].format(rx(r"^error: ").sub("", next(sentences(said))))
    elif is_lookup(name, {}) and not rx(language.ACTING).match(spaced(name)):
        answers = [answer(c, chat).text for c in chat.clauses if c.kind == "question"]
        if answers or chat.news:
            alone = all(is_lookup(other["name"], {}) for other in calls.values())
            return chat.join(acknowledgement(chat, saved) + answers) if alone else ""
    peers = [other["args"] for other in calls.values() if other["name"] == name]
    label = ", ".join(str(v) for k, v in arguments.items() if any(p.get(k) != v for p in peers))
    return said if said.startswith(label) else wording.RESULT_FOR[zh].format(label, said)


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
