"""A thread's state at one checkpoint."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage

from course_utils.views.messages import transcript_section
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.view import View
from course_utils.views.wording import describe, describe_error
from memory_kit.threads.messages import messages_in
from memory_kit.threads.outline import read_thread
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import Snapshot, chosen_checkpoint, read_snapshot
from memory_kit.translation import tr

_Transcriber = Callable[[str, list[BaseMessage]], Section]


def show_state(graph: Any, config: Any) -> View:
    """Show what a thread holds: its values, the nodes that run next, errors and interrupts.

    This is `graph.get_state(config)` as a picture. With a `checkpoint_id` in the config it shows
    that checkpoint, and otherwise the newest. Checkpoints are labelled as in `show_history`.
    """
    thread = read_thread(graph, config)
    if not thread.checkpoints:
        return unknown_thread(thread)
    checkpoint = chosen_checkpoint(thread, config)
    snapshot = read_snapshot(graph, thread, checkpoint)
    checkpoint = checkpoint or thread.head
    title = tr("State of thread {id!r}", id=thread.id)
    return panel(title, whereabouts(thread, checkpoint), state_sections(snapshot))


def unknown_thread(thread: Thread) -> View:
    return panel(
        tr("Thread {id!r}", id=thread.id), tr("no checkpoints: nothing is saved under this id"), []
    )


def whereabouts(thread: Thread, checkpoint: Checkpoint) -> str:
    """A checkpoint's label and step, and how it stands to the head."""
    place = (
        tr("head")
        if checkpoint is thread.head
        else tr("the head is {label}", label=thread.head.label)
    )
    if checkpoint.id not in thread.live:
        place = tr("off the live branch · {place}", place=place)
    return tr(
        "checkpoint {label} · step {step} · {place}",
        label=checkpoint.label,
        step=checkpoint.step,
        place=place,
    )


def state_sections(
    snapshot: Snapshot, transcribe: _Transcriber = transcript_section
) -> list[Section | Callable[[], Section]]:
    """Each list of messages, then the other values, then the work to come."""
    sections: list[Section | Callable[[], Section]] = []
    others = []
    for key, value in snapshot.values.items():
        if messages := messages_in(value):
            sections.append(partial(transcribe, str(key), messages))
        else:
            others.append(Row(str(key), [Line(describe(value), code=True)]))
    if others or not sections:
        title = tr("other values") if sections else tr("values")
        sections.append(Section(title, "" if others else tr("none yet"), others, noun="key"))
    rows = trouble_rows(snapshot)
    for task in snapshot.tasks:
        if task.finished and task.name and task.name not in snapshot.next:
            rows.append(
                Row(tr("finished"), [Line(task.name, tr("its writes are saved"), code=True)])
            )
    upcoming = names(snapshot.next) or tr("nothing: the run is finished")
    return [*sections, Section(tr("next"), rows=rows, noun="task", lead=upcoming)]


def trouble_rows(snapshot: Snapshot) -> list[Row]:
    """The errors and interrupts of the tasks that follow a checkpoint."""
    rows = []
    for task in snapshot.tasks:
        where = tr("in {node}", node=task.name) if task.name else ""
        if task.error is not None:
            rows.append(
                Row(tr("error"), [Line(describe_error(task.error), where, code=True)], "bad")
            )
        for value in task.interrupts:
            rows.append(Row(tr("interrupt"), [Line(describe(value), where, code=True)], "warn"))
    return rows


def names(nodes: Iterable[str]) -> str:
    """Node names, with one that runs many times at once named once."""
    return ", ".join(name if n == 1 else f"{name} ×{n}" for name, n in Counter(nodes).items())
