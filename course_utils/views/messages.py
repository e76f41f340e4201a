"""A list of messages as a transcript."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately

from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.view import View
from course_utils.views.wording import describe
from memory_kit.plural import count
from memory_kit.threads.messages import to_messages
from memory_kit.threads.transcript import Entry, ToolCall, transcript
from memory_kit.translation import tr

_ROLES = ("human", "ai", "tool", "system")
# Short, and with no long run of hex digits: an id that a person chose.
_CHOSEN_ID = re.compile(r"(?!.{0,12}[0-9a-f]{8}).{1,20}")


def show_messages(messages: Any) -> View:
    """Show messages as a numbered transcript, with an estimate of their tokens.

    Takes a list, a single message, or a state with a "messages" key. A message may be an object,
    a dict or a ("user", "text") pair. Each tool call points to its result. Flagged in red are an
    unanswered or invalid call, an orphaned or failed result, and a stored RemoveMessage.

    Tokens are counted by `count_tokens_approximately`. An id that you chose is shown, and random
    ones are not. Long text folds, and the view says how much it left out.
    """
    section = transcript_section("", to_messages(messages))
    sections = [Section(rows=section.rows, noun="message")] if section.rows else []
    return panel(tr("Messages"), section.facts, sections)


def transcript_section(title: str, messages: list[BaseMessage]) -> Section:
    """One row a message, under a heading with the totals."""
    if not messages:
        return Section(title, tr("no messages"))
    rows = [message_row(entry) for entry in transcript(messages)]
    facts = f"{count(len(rows), 'message')} · {_tokens(messages)}"
    marks = (line for row in rows for line in row.lines if line != _error_result())
    if problems := sum(line.tone == "bad" for line in marks):
        facts += f" · {count(problems, 'problem')}"
    return Section(title, facts, rows, noun="message")


def message_row(entry: Entry) -> Row:
    """A message's number and role, what it says, and what is wrong with it."""
    message = entry.message
    role = getattr(message, "role", message.type).removesuffix("MessageChunk").lower()
    lines = [*_content(message), *(_call(call, entry.at_tip) for call in entry.calls)]
    if isinstance(message, RemoveMessage):
        lines = [
            Line(remark=tr("a RemoveMessage in the list: no reducer has applied it"), tone="bad")
        ]
    lines = lines or [Line(remark=tr("empty"))]
    if isinstance(message, ToolMessage):
        if message.status == "error":
            lines.append(_error_result())
        if entry.called_at is None:
            lines.append(Line(remark=tr("orphaned: it answers no call just before it"), tone="bad"))
        else:
            lines.insert(
                0,
                Line(
                    remark=tr(
                        "{tool}, called in #{called_at}", tool=entry.tool, called_at=entry.called_at
                    )
                ),
            )
    elif message.name:
        lines.insert(0, Line(remark=tr("from {speaker}", speaker=message.name)))
    aside = _tokens([message])
    if message.id and _CHOSEN_ID.fullmatch(message.id):
        aside = f"id {message.id!r} · {aside}"
    return Row(f"#{entry.position} {role}", lines, role if role in _ROLES else "", aside=aside)


def without_waiting(row: Row) -> Row:
    """The row of a message that was just written, whose calls cannot have results yet."""
    lines = [replace(x, remark="", tone="") if x.tone == "warn" else x for x in row.lines]
    return replace(row, lines=lines)


def _error_result() -> Line:
    """Marked but not counted as a problem, since a history that holds one is valid."""
    return Line(remark=tr("error result"), tone="bad")


def _tokens(messages: list[BaseMessage]) -> str:
    # The counter has no role for a RemoveMessage, which is never sent to a model.
    sent = [message for message in messages if not isinstance(message, RemoveMessage)]
    return f"≈{count(count_tokens_approximately(sent), 'token')}"


def _content(message: BaseMessage) -> Iterator[Line]:
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            yield from [Line(block)] if block else []
        elif (kind := str(block.get("type"))) == "text":
            yield Line(str(block.get("text", "")))
        elif kind in ("reasoning", "thinking"):
            remark = tr("thinking") if kind == "thinking" else tr("reasoning")
            yield Line(str(block.get(kind, "")), remark=remark)
        elif kind in ("image", "image_url", "audio", "input_audio", "video", "file", "document"):
            yield Line(remark=tr("{kind} block, not shown", kind=kind))
        elif not (kind in ("tool_use", "tool_call") and getattr(message, "tool_calls", None)):
            yield Line(describe(block), code=True)


def _call(call: ToolCall, at_tip: bool) -> Line:
    args = call.args or ""
    if isinstance(args, Mapping):
        args = ", ".join(f"{name}={describe(value)}" for name, value in args.items())
    remark, tone = tr("result in #{result_at}", result_at=call.result_at), ""
    if call.result_at is None:
        remark, tone = (tr("no result yet"), "warn") if at_tip else (tr("unanswered call"), "bad")
    if not call.valid:
        remark, tone = tr("invalid call · {remark}", remark=remark), "bad"
    return Line(f"→ {call.name}({args})", remark, tone, code=True)
