"""Why a lesson's cell failed, going by what has run and by the settings."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from course_utils.errors import CourseError
from course_utils.notes.following import Cell, Follower, Run
from course_utils.settings import setting

_RESTART = "Click this cell, and choose Kernel > Restart Kernel and Run up to Selected Cell."
_READ_THAT_NOTE = "Follow that cell's note first."
_CLOSED = re.compile(
    r"closed|connection (refused|failed|is lost)|can't connect|gone away|after close", re.IGNORECASE
)


class Cause(NamedTuple):
    why: str
    remedy: str = _RESTART


def causes(error: Exception, follower: Follower) -> list[Cause]:
    """What may explain the failure of the last run, the likeliest first."""
    assert follower.lesson
    reset = f"`memory-course reset {follower.lesson.name[:2]}` in a terminal"
    models = list(_settings(follower.runs))
    found = [
        *_provider(error),
        *_cut_off(error),
        *_closed(error),
        *_disorder(follower),
        *_edits(follower.runs, reset),
        *models,
    ]
    if models and not isinstance(error, NameError):
        # A weak model fails one cell after another, whether or not they depend on each other.
        found.sort(key=lambda cause: cause.remedy == _READ_THAT_NOTE)
    if not found and follower.strays:
        found.append(Cause("A cell of your own may have changed something that this one uses."))
    return found or [
        Cause(
            "The cells ran in order and as written, so the fault lies with the course or with"
            " this machine.",
            "Follow any advice in the error. Otherwise restart the kernel and try once more, and"
            " please report it if it comes back.",
        )
    ]


def _provider(error: Exception) -> Iterator[Cause]:
    # A 400 may be about the prompt, which the other causes explain.
    if hasattr(error, "advice") and getattr(error, "status_code", None) != 400:
        yield Cause(
            "The call to your real model failed.",
            "Do as the error says. After a change to .env, run the lesson again from the top.",
        )


def _cut_off(error: Exception) -> Iterator[Cause]:
    if type(error).__name__ == "LengthFinishReasonError":
        yield Cause(
            "Your real model's reply reached its cap on tokens before it was complete.",
            "Raise MODEL_MAX_TOKENS in .env, and run the lesson from the top. A weak model may"
            " never finish: then carry on with the next cell.",
        )


def _closed(error: Exception) -> Iterator[Cause]:
    said = f"{type(error).__name__} {error}"
    if not isinstance(error, AssertionError) and _CLOSED.search(said):
        yield Cause("The server or connection that this cell uses has been closed.")


def _disorder(follower: Follower) -> Iterator[Cause]:
    *before, now = follower.runs
    here = now.cell
    latest = {run.cell: run for run in before}
    for cell in follower.cells[: here.place]:
        if not cell.aside and cell not in latest:
            yield Cause(f"Cells ran out of order: {_named(cell)} has not run in this kernel.")
            return
    # Running the lesson again from the top builds everything anew.
    places = [run.cell.place for run in before]
    start = max((n for n in range(len(places)) if places[n : n + 2] == [0, 1]), default=0)
    times = Counter(run.cell for run in before[start:] if not run.cell.aside)
    earlier = [cell for cell in times if cell.place < here.place]
    if later := [cell for cell in times if cell.place > here.place]:
        yield Cause(
            f"Cells ran out of order: later ones, from {_named(later[0])} on, have changed what"
            " this one uses."
        )
    elif times[here] and not latest[here].failed:
        yield Cause("This cell ran twice, and its second run found what the first had left.")
    elif twice := [cell for cell in earlier if times[cell] > 1]:
        which = _named(twice[-1]) + f" and {len(twice) - 1} before it" * (len(twice) > 1)
        yield Cause(f"An earlier cell ran twice, and so did its work twice: {which}.")
    elif failed := [cell for cell in earlier if latest[cell].failed]:
        yield Cause(f"An earlier cell failed part way: {_named(failed[0])}.", _READ_THAT_NOTE)


def _edits(runs: list[Run], reset: str) -> Iterator[Cause]:
    here = runs[-1].cell
    latest = {run.cell: run for run in runs if run.cell.place <= here.place}
    edited = [
        cell for cell, run in latest.items() if run.edited and (cell is here or not cell.aside)
    ]
    if edited:
        which = "this cell" if here in edited else _named(edited[-1])
        yield Cause(
            f"The text of {which} was edited, or comes from an older version of the lesson.",
            "If you meant the change, adjust this cell to match, or carry on with the next. If not,"
            f" undo it, or save and run {reset}.",
        )


def _settings(runs: list[Run]) -> Iterator[Cause]:
    code = "".join(run.source for run in runs)
    with suppress(CourseError):  # A bad .env has its own error.
        if "get_model(" in code and (setting("MODEL_NAME") or "fake").lower() != "fake":
            yield Cause(
                "A real model is in use, and it may answer or choose tools in its own way.",
                "Read what it did, and carry on with the next cell. To see the lesson as written,"
                " comment out MODEL_NAME and BASE_URL in .env, and run it from the top.",
            )
        if "get_embeddings(" in code and (setting("EMBEDDING_MODEL") or "local").lower() != "local":
            yield Cause(
                "Another embedding model is in use, and it may rank texts in its own way.",
                "Carry on with the next cell, or comment out EMBEDDING_MODEL in .env, and run the"
                " lesson from the top.",
            )


def _named(cell: Cell) -> str:
    line = cell.source.partition("\n")[0]
    return f"the cell that begins `{line[:50]}{'…' * (len(line) > 50)}`"
