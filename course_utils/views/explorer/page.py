"""The explorer's page: where a checkpoint lies, the step to it, its state and pending writes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from course_utils.views.explorer.tree import checkpoint_tree
from course_utils.views.explorer.visit import Visit
from course_utils.views.history import cause, step_rows
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.state import state_sections, whereabouts
from course_utils.views.view import View, render
from course_utils.views.wording import describe
from memory_kit.doctor.findings import why_unread
from memory_kit.plural import count
from memory_kit.threads.decoding import Unread
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import Reader
from memory_kit.threads.records import ERROR, INTERRUPT, RESUME, Checkpoint, Thread
from memory_kit.threads.snapshots import Step
from memory_kit.translation import tr

_REACH = 12  # Checkpoints in the strip on each side of the chosen one.
_MATCHES = 3


@dataclass(frozen=True)
class Sheet:
    """What a panel holds, before it is folded to fit or cut into pages."""

    title: str
    facts: str
    sections: Sequence[Section | Callable[[], Section]]


def checkpoint_sheets(
    reader: Reader, visit: Visit, thread: Thread, checkpoint: Checkpoint
) -> tuple[list[Sheet], Step | None]:
    """The step to a checkpoint, its pending writes and its state; and the step, if it was read."""
    title = tr("State of thread {id!r}", id=thread.id)
    if thread.namespace:
        title = tr("{title}, subgraph {name}", title=title, name=visit.names[thread.namespace])
    place = whereabouts(thread, checkpoint)
    step = None
    try:
        step, unknown = visit.step(reader, thread, checkpoint)
        sections = state_sections(step.snapshot)
        if unread := [_unread(key, why) for key, why in step.snapshot.unread.items()]:
            rest = sections if step.snapshot.values else sections[-1:]
            sections = [Section(rows=unread, noun="key"), *rest]
        sheets = [
            _changes(thread, checkpoint, step, unknown),
            *_pending_writes(reader, thread, checkpoint),
            Sheet(title, place, [_guarded(section) for section in sections]),
        ]
    except Exception as error:  # The other checkpoints must still open.
        reason = why_unread(error)
        sheets = [Sheet(title, place, [Section(rows=[_unread(checkpoint.label, reason)])])]
    return sheets, step


def _guarded(section: Section | Callable[[], Section]) -> Callable[[], Section]:
    @cache
    def read() -> Section:
        try:
            return section if isinstance(section, Section) else section()
        except Exception as error:  # The other sections must still open.
            return Section(rows=[_unread("messages", why_unread(error))])

    return read


def checkpoint_page(
    reader: Reader, visit: Visit, thread: Thread, checkpoint: Checkpoint, sought: str
) -> View:
    """A plain thread gets a strip of labels at the top, and any other a tree.

    `sought` is the filter's text, which is pointed out unless it is part of the id.
    """
    sheets, step = checkpoint_sheets(reader, visit, thread, checkpoint)
    panels = [
        panel(sheet.title, sheet.facts, sheet.sections, address=str(number))
        for number, sheet in enumerate(sheets)
    ]
    if not (phrase := Phrase(sought)).in_text(thread.id):
        panels.insert(0, _matches(sheets, phrase))
    checkpoints = list(thread.checkpoints.values())
    near, start = [], 0
    if tree := checkpoint_tree(reader, visit, thread, checkpoint, step):
        panels.insert(0, tree)
    else:
        index = list(thread.checkpoints).index(checkpoint.id)
        start = max(0, min(index - _REACH, len(checkpoints) - 2 * _REACH - 1))
        near = checkpoints[start : start + 2 * _REACH + 1]
    html = render(
        "explorer.html",
        near=near,
        earlier=start,
        later=len(checkpoints) - start - len(near),
        chosen=checkpoint,
        panels=[view.html for view in panels],
    )
    heading = tr(
        "Explorer · {label} of {checkpoints}",
        label=checkpoint.label,
        checkpoints=count(len(checkpoints), "checkpoint"),
    )
    return View(html, "\n".join([heading, *(view.text for view in panels)]))


def _matches(sheets: list[Sheet], phrase: Phrase) -> View:
    """The first rows of the state that hold the phrase, each with a link to its place."""
    rows = []
    for number, part in enumerate(sheets[-1].sections):
        for index, row in enumerate((part if isinstance(part, Section) else part()).rows):
            if phrase.in_text(" ".join(line.text for line in row.lines)):
                link = Line(rest_at=f"{len(sheets) - 1} {number} {index}")
                rows.append(replace(row, lines=[*row.lines, link]))
    if not rows:
        facts = tr("not in this state: try an earlier checkpoint, a side branch or a subgraph")
        return panel(tr("The filter's text"), facts, [])
    facts = tr("in {places} in this state", places=count(len(rows), "place"))
    return panel(tr("The filter's text"), facts, [Section(rows=rows[:_MATCHES])])


def _unread(what: str, reason: str) -> Row:
    return Row(what, [Line(tr("cannot be read: {reason}", reason=reason))], "warn")


def _changes(thread: Thread, checkpoint: Checkpoint, step: Step, unknown: str) -> Sheet:
    rows = step_rows(step)
    story = [cause(checkpoint, step) or checkpoint.source]
    if parent := thread.parent(checkpoint):
        story.append(tr("from {label}", label=parent.label))
    if unknown:
        rows.append(Row(tr("unknown"), [Line(unknown)], "warn"))
    rows += [Row(key, [Line(tr("not compared: it cannot be read"))], "warn") for key in step.unread]
    if not rows:
        story.append(tr("no value changed"))
    sections = [Section(rows=rows, noun="change")] if rows else []
    return Sheet(tr("The step to {label}", label=checkpoint.label), " · ".join(story), sections)


def _pending_writes(reader: Reader, thread: Thread, checkpoint: Checkpoint) -> list[Sheet]:
    """What tasks saved in a step that never ended. Any other write shows as the next change."""
    went_on = any(other.parent_id == checkpoint.id for other in thread.checkpoints.values())
    if went_on and not checkpoint.stopped:
        return []
    tasks = defaultdict(list)
    for task, channel, value in reader.writes(thread, checkpoint):
        if channel not in (ERROR, INTERRUPT):
            tasks[task].append(_write_row(channel, value))
    if not tasks:
        return []
    # Task ids are random, so the order comes from what was written.
    groups = sorted((sorted(rows, key=repr) for rows in tasks.values()), key=repr)
    rows = [
        replace(row, ruled=bool(number and not position))
        for number, group in enumerate(groups)
        for position, row in enumerate(group)
    ]
    facts = tr("saved by tasks of a step that did not finish, and not in this checkpoint's state")
    title = tr("Pending writes after {label}", label=checkpoint.label)
    return [Sheet(title, facts, [Section(rows=rows, noun="write")])]


def _write_row(channel: str, value: Any) -> Row:
    channel = str(channel)
    if isinstance(value, Unread):
        return _unread(channel, value.reason)
    if channel.startswith("branch:to:"):
        return Row(tr("goes to"), [Line(channel.removeprefix("branch:to:"), code=True)])
    if channel == "__no_writes__":
        return Row(tr("finished"), [Line(remark=tr("it wrote nothing"))])
    return Row(tr("answer") if channel == RESUME else channel, [Line(describe(value), code=True)])
