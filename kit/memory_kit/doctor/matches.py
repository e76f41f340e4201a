"""The doctor's report on the threads that hold some text: `memory-kit doctor --find`."""

import json
import sys
from dataclasses import dataclass
from datetime import UTC

from tqdm import tqdm

from memory_kit.doctor import diagnosis
from memory_kit.doctor.ctrl_c import interruptible
from memory_kit.doctor.findings import Finding, Report, printable, quoted
from memory_kit.doctor.secrets import without_secrets
from memory_kit.plural import count
from memory_kit.threads.search import Preview, find_threads, previews
from memory_kit.threads.sources import open_source
from memory_kit.translation import tr


@dataclass(frozen=True)
class Matches:
    """The threads that hold `text`, the most recently used first, and the report on them."""

    text: str
    thread_id: str | None
    threads: list[Preview]
    report: Report

    @property
    def errors(self) -> list[Finding]:
        return self.report.errors

    def to_json(self) -> str:
        matches = [
            {
                "thread_id": thread.thread_id,
                "last_used": thread.last_used and thread.last_used.isoformat(),
                "first_words": without_secrets(thread.first_words),
            }
            for thread in self.threads
        ]
        return json.dumps(json.loads(self.report.to_json()) | {"matches": matches}, indent=2)

    def __str__(self) -> str:
        text = quoted(self.text.strip())
        if self.threads:
            heading = tr(
                "Found {text} in {threads}:", text=text, threads=count(len(self.threads), "thread")
            )
            return "\n".join([heading, *map(_line, self.threads), "", str(self.report)])
        where = (
            tr("any thread")
            if self.thread_id is None
            else tr("thread {name}", name=quoted(self.thread_id))
        )
        return tr(
            "No match for {text} in the id or messages of {where}, so nothing was checked. Try"
            " fewer words. Encrypted or damaged messages cannot be searched.",
            text=text,
            where=where,
        )


@interruptible()
def diagnose_matches(source: str, text: str, thread_id: str | None = None) -> Matches:
    """Check the threads that hold the text or, given an id, that thread if it holds the text."""
    with open_source(source) as reader:
        if thread_id is not None:
            report = diagnosis.diagnose(source, thread_id)  # It explains an unknown id.
            ids = find_threads(reader, text, among=[thread_id])
            return Matches(text, thread_id, previews(reader, ids), report if ids else Report(0, []))
        ids, threads, findings = find_threads(reader, text), [], []
        quiet = diagnosis.QUIET_SECONDS
        with tqdm(ids, unit=tr(" threads"), delay=quiet, leave=False, file=sys.stderr) as scan:
            for name, found in diagnosis.examine_all(reader, scan):
                threads += previews(reader, [name])
                findings += found
    return Matches(
        text, None, threads, Report(len(ids), sorted(findings, key=lambda f: f.severity))
    )


def _line(thread: Preview) -> str:
    at = thread.last_used
    used = f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if at else tr("time unknown")
    words = printable(without_secrets(thread.first_words), 60)
    return f"  {used:20}  {printable(thread.thread_id, 255)}  {words}".rstrip()
