"""What `repair` gives back, and how that looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memory_kit.doctor.findings import SHOWN, printable
from memory_kit.markup import render
from memory_kit.plural import count
from memory_kit.threads.changes import Change, changes, tally


@dataclass(frozen=True)
class Repair:
    """What `repair` did. True only if it changed the thread or, in a dry run, would have.

    `before` and `after` hold the message lists that differ, by state key.
    """

    reason: str
    before: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    after: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    written: bool = False

    @property
    def changed(self) -> bool:
        return bool(self.after)

    def __bool__(self) -> bool:
        return self.changed

    def __repr__(self) -> str:
        shown = self._shown()
        lines = [f"{shown['verdict']} {self.reason}"]
        lines += [f"Changes · {shown['tally']}"] if shown["rows"] else []
        lines += [f"{mark} {label}  {text}" for mark, label, text in shown["rows"]]
        return "\n".join([*lines, *shown["left_out"]])

    def _repr_html_(self) -> str:
        return render("memory_kit.doctor", "repair.html", **vars(self), **self._shown())

    def _shown(self) -> dict[str, Any]:
        found = changes(self.before, self.after)
        more = len(found) - SHOWN
        return {
            "verdict": "Repaired." if self.written else "Dry run." if self else "Left alone.",
            "tally": tally(found),
            "rows": [_row(change) for change in found[:SHOWN]],
            "left_out": [f"… {count(more, 'change')} left out: see .after."] if more > 0 else [],
        }


def _row(change: Change) -> tuple[str, str, str]:
    key = printable(change.path[0], 80)
    if change.kind == "reordered":
        return change.mark, key, "a late result moves up to its call"
    entry = change.after or change.before
    label = f"#{entry.position} {entry.message.type}" + f" in {key}" * (key != "messages")
    if change.kind == "changed":
        return change.mark, label, "a call with no id gets one"
    answers = f"for {entry.tool}, called in #{entry.called_at}: " if entry.called_at else ""
    return change.mark, label, printable(answers + entry.message.text, 300)
