"""Running every rule over every thread."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from tqdm import tqdm

from memory_kit.doctor.case import Case, Rule
from memory_kit.doctor.ctrl_c import interruptible
from memory_kit.doctor.findings import Finding, Report, quoted, subgraph_name, why_unread
from memory_kit.doctor.rules import RULES
from memory_kit.doctor.rules.unchecked import not_checked, unread
from memory_kit.errors import CourseError
from memory_kit.plural import count
from memory_kit.threads.reader import CannotList, Reader, Unreadable
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.sources import open_source
from memory_kit.translation import tr

QUIET_SECONDS = 3  # A shorter scan shows no progress.


def diagnose(source: Any, thread_id: Any = None) -> Report:
    """Find the faults in every thread of a source, or in one thread. Nothing is changed.

    `source` is a SQLite path, a postgresql:// URL, a compiled graph or an open saver. The graph's
    code is not needed. The report displays itself, and has `.threads` (how many), `.findings` and
    `.errors`. Each finding has a `.code`, `.severity`, `.thread_id`, `.checkpoint_id`, `.message`
    and `.lesson`. What cannot be read is reported as `not-checked`. Like a list of findings, a
    report with none is false.
    """
    if isinstance(thread_id, dict):
        raise CourseError(
            tr('thread_id is the id alone: pass config["configurable"]["thread_id"].')
        )
    with interruptible(), open_source(source) as reader:
        if thread_id is not None and not reader.namespaces(str(thread_id)):
            raise CourseError(_no_such_thread(reader, str(thread_id)))
        try:
            ids = sorted(reader.thread_ids()) if thread_id is None else [str(thread_id)]
        except CannotList as error:
            return Report(
                0, [_finding(not_checked, None, tr("No thread was checked. {error}", error=error))]
            )
        with tqdm(
            ids, unit=tr(" threads"), delay=QUIET_SECONDS, leave=False, file=sys.stderr
        ) as scan:
            findings = [finding for _, found in examine_all(reader, scan) for finding in found]
    return Report(len(ids), sorted(findings, key=lambda finding: finding.severity))


def _no_such_thread(reader: Reader, thread_id: str) -> str:
    name = quoted(thread_id)
    with suppress(CannotList, Unreadable):
        alike = reader.thread_ids(thread_id, limit=3)
        names = ", ".join(map(quoted, alike or reader.thread_ids(limit=3)))
        if not names:
            return tr("There is no thread {name}, nor any other: check the database.", name=name)
        if alike:
            return tr(
                "There is no thread {name}: give a whole id (similar: {names}), or none to"
                " check all.",
                name=name,
                names=names,
            )
        return tr(
            "There is no thread {name}: give a whole id (newest: {names}), or none to check all.",
            name=name,
            names=names,
        )
    return tr("There is no thread {name}: give a whole id, or none to check all.", name=name)


def examine_all(
    reader: Reader, thread_ids: Iterable[str] | None = None
) -> Iterator[tuple[str, list[Finding]]]:
    """Each thread's id and findings in turn, so that a caller can show progress or stop.

    Without `thread_ids` it takes every thread, the most recently used first, or raises
    `CannotList`. A healthy thread has an empty list.
    """
    for thread_id in reader.thread_ids() if thread_ids is None else thread_ids:
        yield thread_id, examine(reader, thread_id)


@interruptible()
def examine(
    reader: Reader, thread_id: str, family: dict[str, Thread] | None = None
) -> list[Finding]:
    """The findings in one thread and its subgraphs, from a reader that is already open.

    `family` is the outline of each namespace, for a caller that has read them.
    """
    findings: list[Finding] = []
    try:
        for case in _cases(reader, family or reader.family(thread_id)):
            findings += _apply_rules(case)
    except Exception as error:  # One thread must not end the scan.
        message = unread(tr("The thread"), why_unread(error))
        findings.append(_finding(not_checked, Thread(thread_id, "", {}), message))
    return findings


def _cases(reader: Reader, family: dict[str, Thread]) -> Iterator[Case]:
    """The graph, each subgraph that keeps state, and the last live call of each other subgraph."""
    if "" not in family:
        yield from (Case(reader, thread, family) for thread in family.values())
        return
    root = Case(reader, family[""], family)
    yield root
    latest = {}
    for name, thread in family.items():
        case = Case(reader, thread, family, root)
        left_behind = case.caller in root.thread.checkpoints and case.caller not in root.thread.live
        if name and not (left_behind and ":" in name):
            latest[subgraph_name(name)] = case
    yield from (latest[name] for name in sorted(latest))


def _apply_rules(case: Case) -> Iterator[Finding]:
    thread = case.thread
    flawed: dict[str, list[Checkpoint]] = defaultdict(list)
    for checkpoint, reason in case.reader.flaws(thread):
        flawed[reason].append(checkpoint)
    for rule in RULES:
        if case.root and not rule.subgraphs:
            continue
        try:
            for fault in rule.find(case):
                checkpoint, message = (thread.head, fault) if isinstance(fault, str) else fault
                yield _finding(rule, thread, message, checkpoint)
        except Exception as error:
            reason = why_unread(error)
            if not isinstance(error, Unreadable):
                reason = tr("{reason} in the rule {code}", reason=reason, code=rule.code)
            flawed[reason] = flawed[reason] or [thread.head]
    for reason, checkpoints in flawed.items():
        last, others = checkpoints[-1], len(checkpoints) - 1
        what = tr("Checkpoint {label}", label=last.label)
        if others:
            what = tr("{what}, like {others},", what=what, others=count(others, "earlier one"))
        yield _finding(not_checked, thread, unread(what, reason), last)


def _finding(
    rule: Rule, thread: Thread | None, message: str, checkpoint: Checkpoint | None = None
) -> Finding:
    return Finding(
        rule.code,
        rule.severity,
        thread.id if thread else None,
        checkpoint.id if checkpoint else None,
        message,
        rule.lesson,
        thread.namespace if thread else "",
        checkpoint.label if checkpoint else "",
    )
