"""What was added, changed and removed between two states."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import StateSnapshot

from course_utils.views.messages import message_row
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.view import View
from course_utils.views.wording import describe, fields_of
from memory_kit.errors import CourseError
from memory_kit.threads.changes import Change, changes, tally
from memory_kit.threads.messages import to_messages
from memory_kit.threads.snapshots import values_of
from memory_kit.threads.transcript import Entry
from memory_kit.translation import tr


def show_diff(before: Any, after: Any) -> View:
    """Show what was added (+), changed (~) and removed (-) between two states.

    Each side is a snapshot from `graph.get_state`, a dict of values, or a list of messages.
    Messages are matched by id, as `add_messages` matches them, so an edit under the same id is a
    change. Those with no id are matched by what they say. A removed message keeps its old number.
    """
    found = changes(_values(before), _values(after))
    sections = [Section(rows=list(map(change_row, found)), noun="change")] if found else []
    return panel(tr("Changes"), tally(found) or tr("nothing changed"), sections)


def _values(state: Any) -> Mapping[Any, Any]:
    if isinstance(state, StateSnapshot):
        return values_of(state)
    if isinstance(state, Mapping):
        return state
    if isinstance(state, list | tuple | BaseMessage):
        return {"messages": to_messages(state)}
    if (named := fields_of(state)) is not None:
        return named
    raise CourseError(
        tr(
            "show_diff cannot compare a value of type {name}: pass two snapshots from"
            " graph.get_state, two dicts or two lists of messages.",
            name=type(state).__name__,
        )
    )


def change_row(change: Change) -> Row:
    """One change, with the old value struck out above the new."""
    key, mark = ".".join(map(str, change.path)), change.mark
    if isinstance(change.before, Entry) or isinstance(change.after, Entry):
        row = message_row(change.after or change.before)
        lines = list(row.lines)
        if change.kind == "changed":
            lines = _edit(change.before, change.after)
        if key != "messages":
            lines.insert(0, Line(remark=tr("in {key}", key=key)))
        return replace(row, lines=lines, mark=mark)
    old, new = (Line(describe(value), code=True) for value in (change.before, change.after))
    short = len(old.text) + len(new.text) < 60 and "\n" not in old.text
    lines = {
        "added": [new],
        "extended": [replace(new, remark=tr("appended"))],
        "changed": [replace(new, was=old.text)] if short else [replace(old, struck=True), new],
        "reordered": [replace(new, remark=tr("the old numbers, in their new order"))],
        "removed": [old],
    }[change.kind]
    return Row(key, lines, mark=mark)


def _edit(before: Entry, after: Entry) -> list[Line]:
    lines = message_row(after).lines
    kept = {line.text for line in lines}
    old = [line for line in message_row(before).lines if line.text and line.text not in kept]
    if old or before.message.content != after.message.content:
        return [*(Line(line.text, code=line.code, struck=True) for line in old), *lines]
    was, now = vars(before.message), vars(after.message)
    moved = {change.path[0] for change in changes(was, now)} - {"id"}
    return [*lines, Line(remark=tr("differs in {fields}", fields=", ".join(sorted(moved))))]
