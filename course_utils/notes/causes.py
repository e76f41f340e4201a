"""Why a lesson's cell failed, going by what has run and by the settings."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from course_utils.catalogue import spoken
from course_utils.errors import CourseError
from course_utils.notes.following import Cell, Follower, Run
from course_utils.servers.backend import how_to_get_extra
from course_utils.settings import setting
from memory_kit.translation import tr

_CLOSED = re.compile(
    r"closed|connection (refused|failed|is lost)|can't connect|gone away|after close", re.IGNORECASE
)
_BACKENDS_MODULE = re.compile(
    r"psycopg(_pool)?|redis(vl)?|valkey|pymongo|pymysql|langgraph_checkpoint_aws"
    r"|langgraph\.(checkpoint|store)\.(postgres|redis|mongodb|mysql)"
)


class Cause(NamedTuple):
    """With no `remedy` of its own, the way on is to restart the kernel."""

    why: str
    remedy: str = ""


def causes(error: Exception, follower: Follower) -> list[Cause]:
    """What may explain the failure of the last run, the likeliest first."""
    history = [*_disorder(follower), *_edits(follower)]
    if (tried := _experiment(follower)) and tried.edited and not tried.failed:
        history.reverse()  # To change an experiment is also to run it twice.
    models = list(_settings(follower.runs))
    found = [
        *_missing_extra(error),
        *_provider(error),
        *_cut_off(error),
        *_closed(error),
        *history,
        *models,
        *_gaps(follower),
    ]
    if models and not isinstance(error, NameError):
        # A weak model fails one cell after another, whether or not they depend on each other.
        found.sort(key=lambda cause: cause.remedy == _read_that_note())
    if not found and follower.strays:
        found.append(Cause(tr("A cell of your own may have changed something that this one uses.")))
    return found or [
        Cause(
            tr(
                "The cells ran in order and as written, so the fault lies with the course or with"
                " this machine."
            ),
            tr(
                "Follow any advice in the error. Otherwise restart the kernel and try once more,"
                " and please report it if it comes back."
            ),
        )
    ]


def _read_that_note() -> str:
    return tr("Follow that cell's note first.")


def _experiment(follower: Follower) -> Run | None:
    """If the failed cell is an answer, the latest run of the cell that it checks."""
    here = follower.runs[-1].cell
    runs = [run for run in follower.runs if here.answer and run.cell.place == here.place - 1]
    return runs[-1] if runs else None


def _missing_extra(error: Exception) -> Iterator[Cause]:
    if isinstance(error, ModuleNotFoundError) and _BACKENDS_MODULE.fullmatch(error.name or ""):
        yield Cause(
            tr("The course was installed without its `backends` extra."),
            tr("Add it: {how} Then restart the kernel.", how=how_to_get_extra()),
        )


def _provider(error: Exception) -> Iterator[Cause]:
    # A 400 may be about the prompt, which the other causes explain.
    if hasattr(error, "advice") and getattr(error, "status_code", None) != 400:
        yield Cause(
            tr("The call to your real model failed."),
            tr("Do as the error says. After a change to .env, run the lesson again from the top."),
        )


def _cut_off(error: Exception) -> Iterator[Cause]:
    if type(error).__name__ == "LengthFinishReasonError":
        yield Cause(
            tr("Your real model's reply reached its cap on tokens before it was complete."),
            tr(
                "Raise MODEL_MAX_TOKENS in .env, and run the lesson from the top. A weak model may"
                " never finish: then carry on with the next cell."
            ),
        )


def _closed(error: Exception) -> Iterator[Cause]:
    said = f"{type(error).__name__} {error}"
    if not isinstance(error, AssertionError) and _CLOSED.search(said):
        yield Cause(tr("The server or connection that this cell uses has been closed."))


def _disorder(follower: Follower) -> Iterator[Cause]:
    *before, now = follower.runs
    here = now.cell
    latest = {run.cell: run for run in before}
    experiment, absent = follower.cells[here.place - 1] if here.answer else None, follower.absent()
    for cell in follower.cells[: here.place]:
        if not cell.aside and cell not in (*latest, *absent, experiment):
            yield Cause(
                tr("Cells ran out of order: {cell} has not run in this kernel.", cell=_named(cell))
            )
            return
    # Running the lesson again from the top builds everything anew.
    places = [run.cell.place for run in before]
    start = max((n for n in range(len(places)) if places[n : n + 2] == [0, 1]), default=0)
    times = Counter(
        run.cell for run in before[start:] if not run.cell.aside or run.cell is experiment
    )
    earlier = [cell for cell in times if cell.place < here.place]
    if experiment and not times[experiment]:
        yield Cause(
            tr("The experiment in the cell above has not run."),
            tr("Run the cell above, then this one."),
        )
    elif later := [cell for cell in times if cell.place > here.place]:
        yield Cause(
            tr(
                "Cells ran out of order: later ones, from {cell} on, have changed what this one"
                " uses.",
                cell=_named(later[0]),
            )
        )
    elif times[here] and not latest[here].failed:
        yield Cause(tr("This cell ran twice, and its second run found what the first had left."))
    elif experiment and times[experiment] > 1:
        yield Cause(
            tr(
                "The experiment in the cell above ran twice, and its second run found what the"
                " first had left."
            )
        )
    elif twice := [cell for cell in earlier if times[cell] > 1]:
        which = _named(twice[-1])
        if len(twice) > 1:
            which = tr("{cell} and {number} before it", cell=which, number=len(twice) - 1)
        yield Cause(
            tr("An earlier cell ran twice, and so did its work twice: {which}.", which=which)
        )
    elif failed := [cell for cell in earlier if latest[cell].failed]:
        yield Cause(
            tr("An earlier cell failed part way: {cell}.", cell=_named(failed[0])),
            _read_that_note(),
        )


def _edits(follower: Follower) -> Iterator[Cause]:
    here, reset = follower.runs[-1].cell, _reset(follower)
    latest = {run.cell: run for run in follower.runs if run.cell.place <= here.place}
    edited = [
        cell for cell, run in latest.items() if run.edited and (cell is here or not cell.aside)
    ]
    if here not in edited and (tried := _experiment(follower)) and tried.edited:
        yield Cause(
            tr(
                "The experiment in the cell above was edited, and this cell checks the lesson's"
                " own."
            ),
            tr(
                "If you meant the change, carry on with the next cell. If not, undo it, or save"
                " and run `{reset}` in a terminal.",
                reset=reset,
            ),
        )
    elif edited:
        which = tr("this cell") if here in edited else _named(edited[-1])
        yield Cause(
            tr(
                "The text of {which} was edited, or comes from an older version of the lesson.",
                which=which,
            ),
            tr(
                "If you meant the change, adjust this cell to match, or carry on with the next. If"
                " not, undo it, or save and run `{reset}` in a terminal.",
                reset=reset,
            ),
        )


def _gaps(follower: Follower) -> Iterator[Cause]:
    here = follower.runs[-1].cell
    if gaps := [cell for cell in follower.absent() if cell.place < here.place and not cell.aside]:
        yield Cause(
            tr(
                "Your copy lacks {cell}: it was deleted, or the copy is of an older version of the"
                " lesson.",
                cell=_named(gaps[0]),
            ),
            tr("Save, and run `{reset}` in a terminal.", reset=_reset(follower)),
        )


def _reset(follower: Follower) -> str:
    """The command that restores this edition, whichever one the settings ask for."""
    assert follower.lesson
    command = f"memory-course reset {follower.lesson.name[:2]}"
    return command if spoken() == "en" else f"{command} --lang {follower.edition}"


def _settings(runs: list[Run]) -> Iterator[Cause]:
    code = "".join(run.source for run in runs)
    with suppress(CourseError):  # A bad .env has its own error.
        if "get_model(" in code and (setting("MODEL_NAME") or "fake").lower() != "fake":
            yield Cause(
                tr("A real model is in use, and it may answer or choose tools in its own way."),
                tr(
                    "Read what it did, and carry on with the next cell. To see the lesson as"
                    " written, comment out MODEL_NAME and BASE_URL in .env, and run it from the"
                    " top."
                ),
            )
        if "get_embeddings(" in code and (setting("EMBEDDING_MODEL") or "local").lower() != "local":
            yield Cause(
                tr("Another embedding model is in use, and it may rank texts in its own way."),
                tr(
                    "Carry on with the next cell, or comment out EMBEDDING_MODEL in .env, and run"
                    " the lesson from the top."
                ),
            )


def _named(cell: Cell) -> str:
    line = cell.source.partition("\n")[0]
    return tr("the cell that begins `{line}`", line=line[:50] + "…" * (len(line) > 50))
