"""What the model saw: the calls recorded by `watch`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import overload

from course_utils.models.watching import Call, recording
from course_utils.views.messages import message_row, transcript_section, without_waiting
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.view import Shown, View
from course_utils.views.wording import describe_error
from memory_kit.errors import CourseError
from memory_kit.plural import count
from memory_kit.threads.transcript import transcript
from memory_kit.translation import tr


class WatchedCall(Shown, Call):
    """One model call: `.messages`, `.reply`, `.tools`, `.model`, `.node` and `.error`."""

    def _view(self) -> View:
        section = _section("", self)
        return panel(tr("What the model saw"), section.facts, [replace(section, facts="")])


class Calls(Shown, Sequence[WatchedCall]):
    """The model calls made inside `with watch()`, in the order in which they began."""

    def __init__(self, calls: list[Call]) -> None:
        self._calls = calls

    def __len__(self) -> int:
        return len(self._calls)

    def __iter__(self) -> Iterator[WatchedCall]:
        return (WatchedCall(**vars(call)) for call in self._calls)

    @overload
    def __getitem__(self, index: int) -> WatchedCall: ...
    @overload
    def __getitem__(self, index: slice) -> "Calls": ...
    def __getitem__(self, index: int | slice) -> "WatchedCall | Calls":
        if isinstance(index, slice):
            return Calls(self._calls[index])
        if not self._calls:
            raise NoCallsError(
                tr("No model call was recorded: call the model inside `with watch()`.")
            )
        return WatchedCall(**vars(self._calls[index]))

    def _view(self) -> View:
        sections = [
            partial(_section, tr("call {number}", number=n), c)
            for n, c in enumerate(self._calls, 1)
        ]
        facts = count(len(self), "call") if self else tr("no model was called")
        return panel(tr("What the model saw"), facts, sections, noun="call")


class NoCallsError(CourseError, IndexError):
    """Also an IndexError, as from any empty sequence."""


@contextmanager
def watch() -> Iterator[Calls]:
    """Record every call to any chat model that begins inside the block.

        with watch() as calls:
            graph.invoke({"messages": "What is my name?"}, config)
        calls[-1]  # displays what the model saw

    `calls` is a sequence, and displays too. Each call has `.messages` (the exact prompt), `.reply`,
    `.tools` (the names on offer), `.model`, and `.node` (the graph node that made it).
    A call that failed has an `.error` and no reply. Calls from other threads and from async code
    are recorded as well, and watches can be nested.
    """
    with recording() as calls:
        yield Calls(calls)


def _section(title: str, call: Call) -> Section:
    prompt = transcript_section(title, call.messages)
    rows = list(prompt.rows)
    if call.tools:
        rows.insert(0, Row(tr("tools"), [Line(", ".join(call.tools), code=True)]))
    if call.error is not None:
        rows.append(
            Row(tr("failed"), [Line(describe_error(call.error), code=True)], "bad", ruled=True)
        )
    elif call.reply is not None:
        reply = without_waiting(message_row(transcript([call.reply])[0]))
        rows.append(replace(reply, label=tr("↳ reply"), tone="", ruled=True))
    facts = [
        prompt.facts,
        call.model,
        *([tr("in node {node}", node=call.node)] if call.node else []),
    ]
    return replace(prompt, facts=" · ".join(facts), rows=rows)
