"""What the doctor reports, and how that looks."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from memory_kit.doctor.secrets import without_secrets
from memory_kit.markup import render
from memory_kit.plural import count
from memory_kit.threads.reader import Unreadable
from memory_kit.translation import tr

_JSON_FIELDS = ("code", "severity", "thread_id", "checkpoint_id", "message", "lesson")
SHOWN = 100  # Findings or changes in a notebook's output.
MANY = 10  # From this many findings on, a report begins with a count for each code.
_UUID = re.compile(r":[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Severity = Literal["error", "warning"]


def printable(text: object, limit: int) -> str:
    """Stored text on one line, cut short, with its control characters spelled out."""
    text = str(text)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:limit])
    return shown + "…" * (len(text) > limit)


def quoted(text: object) -> str:
    """A stored name, made printable and put in quotes."""
    shown = printable(text, 80)
    return f'"{shown}"' if "'" in shown else f"'{shown}'"


def some(items: Sequence[object]) -> str:
    """The first three, and how many more there are."""
    first = ", ".join(map(str, items[:3]))
    return (
        tr("{items} and {more:,} more", items=first, more=len(items) - 3)
        if len(items) > 3
        else first
    )


def stays_in_history() -> str:
    """The sentence that ends a finding which no mend takes away."""
    return tr("This describes the thread's history, so it stays after the mend.")


def own_error() -> str:
    """How a reason begins when the fault is the doctor's."""
    return tr("the doctor's own code raised")


def severity_word(severity: Severity) -> str:
    """A severity as a person reads it."""
    return tr("error") if severity == "error" else tr("warning")


def why_unread(error: Exception) -> str:
    """The clause that says what stopped a read. Only a reader may put it down to the data."""
    if isinstance(error, Unreadable):
        return error.reason
    # Later lines of an error tend to quote the value.
    said = printable(without_secrets(str(error)[:10_000]).partition("\n")[0], 120)
    return f"{own_error()} {type(error).__name__}{f' ({said})' if said else ''}"


def subgraph_name(namespace: str) -> str:
    """A namespace without the ids that differ from run to run."""
    return _UUID.sub("", namespace)


@dataclass(frozen=True)
class Finding:
    """One fault. `message` says what happened, where, and how to mend it.

    `lesson` names the notebook that explains it. `namespace` is "" outside subgraphs, and `label`
    is the checkpoint's label in the views, such as "c4". A finding about a whole source has no
    `thread_id`, and one about a whole thread no `checkpoint_id`.
    """

    code: str
    severity: Severity
    thread_id: str | None
    checkpoint_id: str | None
    message: str
    lesson: str
    namespace: str = ""
    label: str = ""

    @property
    def place(self) -> str:
        """Such as "thread 'mei' · c4"."""
        parts = (
            tr("thread {name}", name=quoted(self.thread_id))
            if self.thread_id is not None
            else tr("all threads"),
            tr("subgraph {name}", name=quoted(subgraph_name(self.namespace)))
            if self.namespace
            else "",
            self.label,
        )
        return " · ".join(filter(None, parts))

    def __repr__(self) -> str:
        heading = f"{severity_word(self.severity)} {self.code} · {self.place}"
        return "\n  ".join([heading, self.message, tr("Lesson: {lesson}", lesson=self.lesson)])


@dataclass(frozen=True)
class Report:
    """The `findings` in a number of `threads`. Iterate over it, index it, or take its `len`.

    Like a list of findings, it is false when it has none: `assert not report` means healthy.
    """

    threads: int
    findings: list[Finding]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __getitem__(self, index: int) -> Finding:
        return self.findings[index]

    @property
    def errors(self) -> list[Finding]:
        """The findings whose severity is "error"."""
        return [finding for finding in self if finding.severity == "error"]

    @property
    def summary(self) -> str:
        """Such as "3 threads: 1 error, 2 warnings"."""
        threads = count(self.threads, "thread")
        if not self:
            return tr("{threads}: no faults found", threads=threads)
        found = tr(
            "{threads}: {errors}, {warnings}",
            threads=threads,
            errors=count(len(self.errors), "error"),
            warnings=count(len(self) - len(self.errors), "warning"),
        )
        if any(finding.code == "not-checked" for finding in self):
            return tr("{found}; not everything could be checked", found=found)
        return found

    def to_json(self) -> str:
        """What `memory-kit doctor --json` prints."""
        findings = [{name: getattr(finding, name) for name in _JSON_FIELDS} for finding in self]
        return json.dumps({"threads": self.threads, "findings": findings}, indent=2)

    def __str__(self) -> str:
        return "\n\n".join([self._heading(), *map(repr, self)])

    def __repr__(self) -> str:
        return "\n\n".join([self._heading(), *map(repr, self.findings[:SHOWN]), *self._left_out()])

    def _repr_html_(self) -> str:
        return render(
            "memory_kit.doctor",
            "report.html",
            summary=self.summary,
            tally=self._tally(),
            findings=self.findings[:SHOWN],
            left_out=self._left_out(),
            severity_word=severity_word,
        )

    def _tally(self) -> list[tuple[str, Severity, str]]:
        """(count, severity, code) for many findings: errors first, then the commonest."""
        counts = Counter((f.severity, f.code) for f in self if len(self) >= MANY)
        ranked = sorted(counts, key=lambda kind: (kind[0], -counts[kind], kind[1]))
        return [(f"{counts[kind]:,}", *kind) for kind in ranked]

    def _heading(self) -> str:
        rows = [
            f"{number:>7}  {severity_word(severity):7}  {code}"
            for number, severity, code in self._tally()
        ]
        return "\n".join([self.summary, *rows])

    def _left_out(self) -> list[str]:
        more = len(self) - SHOWN
        return (
            [tr("… {findings} left out: print() shows all.", findings=count(more, "finding"))]
            if more > 0
            else []
        )
