"""A thread's checkpoints as a tree."""

from dataclasses import replace
from functools import partial
from typing import Any

from course_utils.views.diff import change_row
from course_utils.views.messages import without_waiting
from course_utils.views.panel import Row, Section, panel
from course_utils.views.state import names, trouble_rows, unknown_thread
from course_utils.views.view import View
from memory_kit.plural import count
from memory_kit.threads.outline import read_thread
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import Step, read_step
from memory_kit.translation import tr

_MAX_DEPTH = 6


def show_history(graph: Any, config: Any) -> View:
    """Show every checkpoint of a thread, oldest first, with what each step changed.

    Checkpoints are labelled c1, c2... in the order in which they were saved. Each gives its step,
    its source (input, loop, update or fork), the nodes that ran to make it, and those due next.
    The solid line is the live branch. It ends at the head, where the next turn goes on.
    A branch that a fork left behind is indented under the checkpoint that it grew from.
    """
    thread = read_thread(graph, config)
    if not thread.checkpoints:
        return unknown_thread(thread)
    tree = thread.tree()
    sections, side_branches, above = [], 0, None
    depths = {checkpoint.id: depth for checkpoint, depth in tree}
    for checkpoint, depth in tree:
        forks = depth > depths.get(checkpoint.parent_id or "", 0)
        side_branches += forks
        follows = thread.parent(checkpoint) is above and not forks
        sections.append(partial(_section, graph, thread, checkpoint, depth, forks, follows))
        above = checkpoint
    facts = tr("{checkpoints}, oldest first", checkpoints=count(len(tree), "checkpoint"))
    if side_branches:
        facts += f" · {count(side_branches, 'fork')}"
    return panel(tr("History of thread {id!r}", id=thread.id), facts, sections, noun="checkpoint")


def _section(
    source: Any, thread: Thread, checkpoint: Checkpoint, depth: int, forks: bool, follows: bool
) -> Section:
    step = read_step(source, thread, checkpoint)
    facts = [
        tr("step {step}", step=checkpoint.step),
        tr("source {source}", source=checkpoint.source),
    ]
    if not follows and (parent := thread.parent(checkpoint)):
        facts.append(tr("from {label}", label=parent.label))
    due = names(step.snapshot.next)
    facts.append(tr("next {nodes}", nodes=due) if due else tr("end of run"))
    if forks:
        facts.append(tr("off the live branch"))
    return Section(
        checkpoint.label,
        " · ".join(facts),
        [*step_rows(step), *trouble_rows(step.snapshot)],
        noun="change",
        lead=cause(checkpoint, step),
        badge=tr("head") if checkpoint is thread.head else "",
        depth=min(depth, _MAX_DEPTH),
        forks=forks,
    )


def cause(checkpoint: Checkpoint, step: Step) -> str:
    """What made a checkpoint, in a few words."""
    return tr("ran {nodes}", nodes=names(step.ran)) if step.ran else outside_cause(checkpoint)


def outside_cause(checkpoint: Checkpoint) -> str:
    """What made a checkpoint, if it was not a node."""
    causes = {"input": tr("input arrived"), "update": tr("state updated"), "fork": tr("forked")}
    return causes.get(checkpoint.source, "")


def step_rows(step: Step) -> list[Row]:
    """What a step changed, less the token counts and the calls' wait for the next step."""
    return [replace(without_waiting(change_row(change)), aside="") for change in step.changes]
