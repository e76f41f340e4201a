"""What the explorer knows of the thread that is open: its namespaces, findings and steps."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from course_utils.views.wording import describe_error
from memory_kit.doctor.diagnosis import examine
from memory_kit.doctor.findings import Finding, subgraph_name
from memory_kit.doctor.secrets import secrets_in, without_secrets
from memory_kit.plural import count
from memory_kit.threads.reader import Reader, Unreadable
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import Snapshot, Step, read_snapshot, read_step
from memory_kit.translation import tr

_ERROR_CHARS = 10_000


@dataclass(frozen=True)
class Visit:
    """`family` holds the outline of each namespace. `gists` keeps the tree's lines once read."""

    family: Mapping[str, Thread]
    findings: list[Finding]
    graph: Any = None
    gists: dict[tuple[str, str], Any] = field(default_factory=dict)
    _recent: dict[tuple[bool, str, str], Snapshot] = field(default_factory=dict)

    @cached_property
    def names(self) -> dict[str, str]:
        """A name for each namespace that is the same on every run, such as "research, call 2"."""
        plain = {name: subgraph_name(name).replace("|", " / ") for name in self.family}
        totals, seen = Counter(plain.values()), Counter[str]()
        names = {}
        for namespace, name in plain.items():
            seen[name] += 1
            numbered = tr("{name}, call {number}", name=name, number=seen[name])
            names[namespace] = numbered if totals[name] > 1 else name
        return names

    @cached_property
    def calls(self) -> dict[tuple[str, str], list[Thread]]:
        """The subgraphs that began after each (namespace, checkpoint id)."""
        calls: dict[tuple[str, str], list[Thread]] = {}
        for thread in self.family.values():
            callers = {}
            for checkpoint in thread.checkpoints.values() if thread.namespace else ():
                parents = checkpoint.metadata.get("parents")
                if isinstance(parents, dict) and parents:
                    nearest = max(parents, key=lambda name: len(str(name)))
                    callers[str(nearest), str(parents[nearest])] = thread
            for place in callers:
                calls.setdefault(place, []).append(thread)
        return calls

    def menu_entry(self, namespace: str) -> str:
        return " · ".join(
            [self.graph_name(namespace), *map(stop_word, self.stops(self.family[namespace]))]
        )

    def graph_name(self, namespace: str) -> str:
        name = self.names.get(namespace)
        return tr("subgraph {name}", name=name) if name else tr("main graph")

    def stops(self, thread: Thread, checkpoint: Checkpoint | None = None) -> list[str]:
        """Whether tasks "failed" or "paused" after a checkpoint, by default the head."""
        return sorted(set(thread.stopped(checkpoint or thread.head, self.family).values()))

    def _snapshot(self, source: Any, thread: Thread, checkpoint: Checkpoint) -> Snapshot:
        """Neighbouring steps share a checkpoint, so the last few are kept."""
        key = source is self.graph, thread.namespace, checkpoint.id
        if key not in self._recent:
            self._recent[key] = read_snapshot(source, thread, checkpoint)
        if len(self._recent) > 4:
            del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def step(self, reader: Reader, thread: Thread, checkpoint: Checkpoint) -> tuple[Step, str]:
        """The step to a checkpoint, and why its changes are unknown if they are.

        Raises `Unreadable` if the checkpoint itself cannot be read.
        """
        step, unknown, parent = None, "", thread.parent(checkpoint)
        sound = not (checkpoint.problem or (parent and parent.problem))
        if self.graph is not None and not thread.namespace and sound:
            # The graph knows its classes and reducers. Where it fails, the reader can say why.
            with suppress(Exception):
                step = read_step(self.graph, thread, checkpoint, self._snapshot)
        try:
            step = step or read_step(reader, thread, checkpoint, self._snapshot)
        except Unreadable as error:
            step, unknown = Step((), [], read_snapshot(reader, thread, checkpoint)), str(error)
        known = [value for _, value in secrets_in(checkpoint.metadata)]
        tasks = tuple(
            replace(task, error=without_secrets(describe_error(task.error)[:_ERROR_CHARS], known))
            if task.error is not None
            else task
            for task in step.snapshot.tasks
        )
        return replace(step, snapshot=replace(step.snapshot, tasks=tasks)), unknown


def stop_word(how: str) -> str:
    """One of `Visit.stops`, for the reader."""
    return tr("failed") if how == "failed" else tr("paused")


def severity_counts(findings: list[Finding]) -> dict[str, str]:
    """Such as {"error": "2 errors"}, with the errors first."""
    found = Counter(finding.severity for finding in findings)
    counts = {
        "error": count(found["error"], "error"),
        "warning": count(found["warning"], "warning"),
    }
    return {severity: counts[severity] for severity in sorted(found)}


def visit(reader: Reader, thread_id: str, graph: Any = None) -> Visit:
    """Outline a thread and its subgraphs, and ask the doctor about them."""
    family = reader.family(thread_id)
    return Visit(family, examine(reader, thread_id, family), graph)
