"""The doctor's round of every thread: its progress, and what it found."""

from collections.abc import Iterable

import ipywidgets as widgets

from course_utils.views.explorer.controls import reveal
from course_utils.views.explorer.visit import severity_counts
from course_utils.views.view import render
from memory_kit.doctor.diagnosis import examine_all
from memory_kit.doctor.findings import Finding, printable
from memory_kit.plural import count
from memory_kit.threads.reader import Reader
from memory_kit.translation import tr

_LEADS = 5  # Faulty threads that the summary links to.
_UPDATES = 100  # Each update of the bar is a message to the browser.


class Checkup:
    """`.findings` has an entry for each thread that was checked, and `.leads` the linked ids."""

    def __init__(self) -> None:
        self.findings: dict[str, list[Finding]] = {}
        self.leads: list[str] = []
        self.progress = widgets.IntProgress(
            style={"description_width": "initial"}, layout={"width": "420px", "max_width": "98%"}
        )
        self.summary = widgets.HTML()
        reveal(self.progress, False)
        reveal(self.summary, False)

    def check_all(self, reader: Reader) -> None:
        ids = reader.thread_ids()
        self.findings = {}
        self._examine(reader, ids)
        self._summarise(ids, [])

    def check_again(self, reader: Reader, open_thread: str | None) -> None:
        """Bring the marks up to date, without the cost of a whole round."""
        if self.findings:
            ids = reader.thread_ids()
            self._examine(reader, [n for n in ids if self.findings.get(n) or n == open_thread])
            self._summarise(
                ids, [tr("Refresh checked only the marked threads and the open one again.")]
            )

    def worst_first(self, ids: Iterable[str]) -> list[str]:
        """Threads with errors, then those with warnings, each in the order given."""
        return sorted(ids, key=lambda name: {"error": 0, "warning": 1, "": 2}[self._worst(name)])

    def marks(self, thread_id: str) -> list[str]:
        return list(severity_counts(self.findings.get(thread_id, [])).values())

    def _worst(self, thread_id: str) -> str:
        return min((finding.severity for finding in self.findings.get(thread_id, [])), default="")

    def _examine(self, reader: Reader, ids: list[str]) -> None:
        self.progress.max = len(ids)
        self._advance(0)
        reveal(self.summary, False)
        reveal(self.progress, True)
        try:
            for number, (name, found) in enumerate(examine_all(reader, ids), 1):
                self.findings[name] = found
                if number % (len(ids) // _UPDATES + 1) == 0:
                    self._advance(number)
        except KeyboardInterrupt:
            pass  # The summary says how far it got.
        finally:
            reveal(self.progress, False)

    def _advance(self, done: int) -> None:
        total = self.progress.max
        with self.progress.hold_sync():
            self.progress.value = done
            self.progress.description = tr(
                "Checking: {done:,} of {total:,}", done=done, total=total
            )

    def _summarise(self, ids: list[str], remarks: list[str]) -> None:
        self.findings = {name: self.findings[name] for name in ids if name in self.findings}
        codes = {name: sorted({f.code for f in found}) for name, found in self.findings.items()}
        faulty = self.worst_first(name for name in codes if codes[name])
        errors = sum(self._worst(name) == "error" for name in faulty)
        done, threads, others = len(codes), count(len(ids), "thread"), len(faulty) - errors
        summary = (
            tr(
                "Checked {done:,} of {threads}: {errors:,} with errors, {others:,} with only"
                " warnings.",
                done=done,
                threads=threads,
                errors=errors,
                others=others,
            )
            if faulty
            else tr("Checked {done:,} of {threads}: no faults found.", done=done, threads=threads)
        )
        if len(faulty) > _LEADS:
            remarks.append(
                tr(
                    "The menu begins with all {number:,}, unless the filter hides some.",
                    number=len(faulty),
                )
            )
        if unread := sum("not-checked" in found for found in codes.values()):
            remarks.append(
                tr("{threads} could not be read in full.", threads=count(unread, "thread"))
            )
        if partial := len(codes) < len(ids):
            remarks.append(tr("Press Mark faults to check every thread."))
        self.leads = faulty[:_LEADS]
        self.summary.value = render(
            "explorer_checkup.html",
            tone="bad" if errors else "warn" if faulty or partial else "good",
            summary=summary,
            leads=[(printable(name, 100), ", ".join(codes[name])) for name in self.leads],
            remarks=remarks,
        )
        reveal(self.summary, True)
