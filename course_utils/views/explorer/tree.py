"""A thread's tree in brief, with its errors, interrupts and findings where they happened."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from course_utils.views.explorer.visit import Visit, severity_counts, stop_word
from course_utils.views.history import cause, outside_cause, step_rows
from course_utils.views.state import names, trouble_rows
from course_utils.views.view import View, render
from course_utils.views.wording import harmless
from memory_kit.doctor.findings import Finding, why_unread
from memory_kit.plural import count
from memory_kit.threads.deltas import delta_channels
from memory_kit.threads.reader import Reader
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import Step
from memory_kit.translation import tr

_WHOLE = 14  # A tree of up to this many checkpoints has no gaps.
_REACH = 3  # Otherwise it shows this many on each side of the chosen one,
_LANDMARKS = 8  # and this many each of findings, stops and forks.
_NOTES = 4  # Notes of one kind under a checkpoint.
_GIST_BYTES = 600_000  # How much state one move may decode to caption other checkpoints.
_MAX_DEPTH = 6


@dataclass(frozen=True)
class Note:
    """A remark under a checkpoint. With a `lesson` it is a finding."""

    tone: str
    title: str
    text: str = ""
    lesson: str = ""


@dataclass(frozen=True)
class Gist:
    """A step in one line, and the errors and interrupts that came after it."""

    cause: str
    change: str = ""
    stops: tuple[Note, ...] = ()
    next: str = ""
    words: str = ""


@dataclass(frozen=True)
class Node:
    """A line of the tree. With no `label` it stands for checkpoints that are left out."""

    label: str
    depth: int
    gist: Gist
    notes: list[Note] = field(default_factory=list)
    fork: str = ""
    chosen: bool = False
    head: bool = False
    tone: str = ""


def checkpoint_tree(
    reader: Reader, visit: Visit, thread: Thread, chosen: Checkpoint, step: Step | None
) -> View | None:
    """The tree around `chosen`, whose `step` is read already. None for a plain, healthy line."""
    checkpoints = thread.checkpoints
    stops = [c.id for c in checkpoints.values() if c.stopped or c.problem]
    straight = len(thread.live) == len(checkpoints) and len(visit.family) == 1
    if step and straight and not (stops or visit.findings):
        return None

    found: dict[str, list[Finding]] = defaultdict(list)
    elsewhere = []
    for finding in sorted(visit.findings, key=lambda finding: finding.severity):
        if finding.namespace == thread.namespace and finding.checkpoint_id in checkpoints:
            found[str(finding.checkpoint_id)].append(finding)
        else:
            elsewhere.append(finding)

    depths = {checkpoint.id: depth for checkpoint, depth in thread.tree()}
    depths |= {at: 0 for at in checkpoints if at not in depths}  # Parents that form a loop.
    forks = [at for at in depths if depths[at] > depths.get(checkpoints[at].parent_id or "", 0)]
    shown = _worth_showing(thread, list(depths), chosen, [list(found), stops, forks])
    if step:
        with suppress(Exception):  # The next line tries again, and says what went wrong.
            visit.gists[thread.namespace, chosen.id] = _gist(visit, thread, chosen, step)
    _read_gists(reader, visit, thread, shown)

    quoted = _quoted(thread, chosen, found)
    nodes, hidden = [], list[str]()
    for at in [*depths, ""]:
        if at and at not in shown:
            hidden.append(at)
            continue
        if hidden:
            nodes.append(_gap(hidden, min(depths[h] for h in hidden), found))
            hidden = []
        if at:
            checkpoint, parent = checkpoints[at], thread.parent(checkpoints[at])
            gist = visit.gists.get((thread.namespace, at)) or _gist(visit, thread, checkpoint, None)
            if at not in quoted:
                gist = replace(gist, words="")
            notes = [
                *_some([_call_note(visit, sub) for sub in _calls(visit, thread, checkpoint)]),
                *_some(list(gist.stops)),
                *_due(checkpoint, gist, thread),
                *_some([_finding_note(finding) for finding in found.get(at, [])]),
            ]
            tones = {note.tone for note in notes}
            fork = (
                tr("side branch from {label}", label=parent.label)
                if parent
                else tr("a second start")
            )
            nodes.append(
                Node(
                    checkpoint.label,
                    min(depths[at], _MAX_DEPTH),
                    gist,
                    notes,
                    fork if at in forks else "",
                    checkpoint is chosen,
                    checkpoint is thread.head,
                    next((tone for tone in ("bad", "warn") if tone in tones), ""),
                )
            )

    title = tr("Thread {id!r}", id=thread.id)
    if thread.namespace:
        title = tr("Subgraph {name} of {id!r}", name=visit.names[thread.namespace], id=thread.id)
    title = _clip(title, 160)
    facts = [count(len(checkpoints), "checkpoint")] + [count(len(forks), "fork")] * bool(forks)
    verdicts = _verdicts(visit, thread)
    others = _some([_finding_note(finding, _place(visit, finding)) for finding in elsewhere])
    html = render(
        "tree.html", title=title, facts=facts, verdicts=verdicts, nodes=nodes, others=others
    )
    heading = " · ".join([title, *facts, *(note.title for note in verdicts)])
    return View(html, "\n".join([heading, *_as_text(nodes), *map(_note_as_text, others)]))


def _worth_showing(
    thread: Thread, order: list[str], chosen: Checkpoint, landmarks: list[list[str]]
) -> dict[str, None]:
    """The ids to draw, the most wanted first."""
    position = {at: number for number, at in enumerate(order)}

    def nearest(ids: list[str]) -> list[str]:
        return sorted(ids, key=lambda at: abs(position[at] - position[chosen.id]))

    shown = [chosen.id, thread.head.id]
    for ids in landmarks:
        shown += nearest(ids)[:_LANDMARKS]
    shown += nearest(order)[: _WHOLE if len(order) <= _WHOLE else 2 * _REACH + 1]
    for at in nearest(landmarks[-1])[:_LANDMARKS]:  # A side branch needs its root.
        if parent := thread.parent(thread.checkpoints[at]):
            shown.append(parent.id)
    # A gap of one takes as much room as the checkpoint itself.
    kept = {-1, len(order), *(position[at] for at in shown)}
    shown += [at for at, number in position.items() if {number - 1, number + 1} <= kept]
    return dict.fromkeys(shown)


def _quoted(thread: Thread, chosen: Checkpoint, found: dict[str, list[Finding]]) -> set[str]:
    """The ids whose words show: the chosen checkpoint's past, and a side branch with a finding.

    Other words would read as if the chosen checkpoint held them.
    """
    lost: set[str] = set()
    for at, checkpoint in thread.checkpoints.items():
        if at not in thread.live and (at in found or checkpoint.parent_id in lost):
            lost.add(at)
    return lost | thread.ancestry(chosen)


def _read_gists(reader: Reader, visit: Visit, thread: Thread, shown: dict[str, None]) -> None:
    room = _GIST_BYTES
    # A DeltaChannel is rebuilt from the writes of the whole thread.
    rebuilt = thread.stored if delta_channels(thread) else 0
    for checkpoint in (thread.checkpoints[at] for at in shown):
        key, parent = (thread.namespace, checkpoint.id), thread.parent(checkpoint)
        cost = max(checkpoint.size, parent.size if parent else 0, rebuilt)
        if key in visit.gists or cost > room:
            continue
        room -= cost
        try:
            step, _ = visit.step(reader, thread, checkpoint)
            visit.gists[key] = _gist(visit, thread, checkpoint, step)
        except Exception as error:
            visit.gists[key] = Gist(
                tr("cannot be read: {reason}", reason=_clip(why_unread(error), 200))
            )


def _gist(visit: Visit, thread: Thread, checkpoint: Checkpoint, step: Step | None) -> Gist:
    stopped = visit.stops(thread, checkpoint)
    if not step:
        stops = tuple(Note("bad" if how == "failed" else "warn", stop_word(how)) for how in stopped)
        said = outside_cause(checkpoint) or tr("step {step}", step=checkpoint.step)
        return Gist(
            tr("cannot be read: {reason}", reason=checkpoint.problem)
            if checkpoint.problem
            else said,
            "",
            stops,
        )
    change = words = ""
    if rows := step_rows(step):
        row = rows[-1] if len(rows) == 1 else next((r for r in rows if r.label[:1] == "#"), rows[0])
        words = " ".join(line.text[:700] for line in row.lines[:5] if not line.struck)
        change, words = _clip(f"{row.mark} {row.label}", 40), _clip(words, 56)
        words += tr(" (and {number:,} more)", number=len(rows) - 1) if len(rows) > 1 else ""
    notes = []
    for row in trouble_rows(step.snapshot):
        line, how = row.lines[0], "failed" if row.tone == "bad" else "paused"
        # A retry or an answer leaves the old mark in place.
        tone, title = row.tone, stop_word(how)
        if how not in stopped:
            tone, title = "", tr("{stopped} earlier", stopped=title)
        if line.remark:
            title = tr("{stopped} {in_node}", stopped=title, in_node=line.remark)
        notes.append(Note(tone, _clip(title, 80), _clip(line.text, 200)))
    notes.sort(key=lambda note: bool(note.tone))  # The past comes first.
    said = cause(checkpoint, step) or tr("step {step}", step=checkpoint.step)
    upcoming = _clip(names(step.snapshot.next), 80)
    return Gist(_clip(said, 60), change, tuple(notes), upcoming, words)


def _due(checkpoint: Checkpoint, gist: Gist, thread: Thread) -> list[Note]:
    waits = checkpoint is thread.head and gist.next and not gist.stops
    return [Note("", tr("due next"), gist.next)] if waits else []


def _calls(visit: Visit, thread: Thread, checkpoint: Checkpoint) -> list[Thread]:
    return visit.calls.get((thread.namespace, checkpoint.id), [])


def _call_note(visit: Visit, sub: Thread) -> Note:
    facts = [count(len(sub.checkpoints), "checkpoint")]
    facts += [
        tr("{stopped} at its {label}", stopped=stop_word(how), label=sub.head.label)
        for how in visit.stops(sub)
    ]
    return Note("sub", _clip(visit.graph_name(sub.namespace), 80), " · ".join(facts))


def _finding_note(finding: Finding, place: str = "") -> Note:
    tone, severity = (
        ("bad", tr("error")) if finding.severity == "error" else ("warn", tr("warning"))
    )
    title = " · ".join(filter(None, [f"{severity} {finding.code}", place]))
    return Note(tone, title, _clip(finding.message, 1000), finding.lesson)


def _place(visit: Visit, finding: Finding) -> str:
    where = _clip(visit.graph_name(finding.namespace), 80)
    return tr("{graph}, {label}", graph=where, label=finding.label) if finding.label else ""


def _verdicts(visit: Visit, thread: Thread) -> list[Note]:
    severities = severity_counts(visit.findings)
    verdicts = [
        Note(
            "bad" if how == "failed" else "warn",
            tr("{stopped} at {label}", stopped=stop_word(how), label=thread.head.label),
        )
        for how in visit.stops(thread)
    ]
    verdicts += [
        Note("bad" if severity == "error" else "warn", counted)
        for severity, counted in severities.items()
    ]
    return verdicts if severities else [*verdicts, Note("good", tr("no faults found"))]


def _gap(ids: list[str], depth: int, found: dict[str, list[Finding]]) -> Node:
    said = f"… {count(len(ids), 'checkpoint')}"
    if findings := sum(len(found.get(at, [])) for at in ids):
        said = tr(
            "{checkpoints}, with {findings}: slide there to read",
            checkpoints=said,
            findings=count(findings, "finding"),
        )
    return Node("", min(depth, _MAX_DEPTH), Gist(said))


def _some(notes: list[Note]) -> list[Note]:
    more = len(notes) - _NOTES
    return notes if more < 2 else [*notes[:_NOTES], Note("", tr("and {more:,} more", more=more))]


def _clip(text: str, chars: int) -> str:
    line = " ".join(harmless(text[: 2 * chars]).split())
    return line if len(line) <= chars else f"{line[:chars]}…"


def _as_text(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        rails = "│ " * node.depth
        dot = "│" if not node.label else "○" if node.depth else "●"
        change = f"{node.gist.change} {node.gist.words}".strip()
        parts = filter(None, [node.label, node.gist.cause, change, node.fork])
        marks = f"  [{tr('head')}]" * node.head + f"  [{tr('shown')}]" * node.chosen
        yield f"{rails[:-2] + '├─' if node.fork else rails}{dot} {' · '.join(parts)}{marks}"
        yield from (f"{rails}│   {_note_as_text(note)}" for note in node.notes)


def _note_as_text(note: Note) -> str:
    text = ": ".join(filter(None, [note.title, note.text]))
    return f"! {text} " + tr("Lesson: {lesson}", lesson=note.lesson) if note.lesson else text
