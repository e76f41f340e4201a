"""`check`, `hint` and `solution`."""

import pkgutil
from collections import Counter
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from course_utils import exercises, progress
from course_utils.exercises.crashes import is_starter, whereabouts
from course_utils.exercises.exercise import Exercise, Mistake
from course_utils.exercises.source import standalone_source
from course_utils.views.notice import first_line, notice
from course_utils.views.view import View
from memory_kit.errors import CourseError
from memory_kit.translation import tr

Status = Literal["passed", "failed", "not attempted"]
_hints_given: Counter[str] = Counter()


@dataclass(frozen=True, repr=False)
class Result(View):
    """The verdict on an answer. It is true only on a pass."""

    status: Status

    def __bool__(self) -> bool:
        return self.status == "passed"


def check(id: str, answer: Any) -> Result:
    """Try your answer to exercise `id`, such as "07.1", on inputs that you have not seen.

    Shows "passed", "not attempted", or what went wrong. A faulty answer never raises.
    In your copy of the course, a pass is remembered: see `show_progress`.
    """
    exercise = find(id)
    try:
        exercise.verify(answer)
    except Mistake as mistake:
        return _result(id, "failed", str(mistake))
    except Exception as error:
        if is_starter(error):
            return _result(id, "not attempted", tr('For a nudge, run hint("{id}").', id=id))
        raised = ": ".join(filter(None, [type(error).__name__, first_line(error).rstrip(".")]))
        said = tr(
            'Running your answer raised {raised}. For a nudge, run hint("{id}").',
            raised=raised,
            id=id,
        )
        return _result(id, "failed", said, whereabouts(error, answer))
    said = tr('To compare notes, run solution("{id}").', id=id)
    try:
        if folder := progress.own_course():
            progress.remember(folder, id)
    except CourseError as error:
        said += "\n" + tr("This pass was not recorded. {reason}", reason=error)
    return _result(id, "passed", said)


def hint(id: str) -> View:
    """The next hint for exercise `id`. Run it again for another."""
    hints = find(id).hints
    index = _hints_given[id] % len(hints)
    _hints_given[id] += 1
    title = tr("Hint {number} of {total}.", number=index + 1, total=len(hints))
    return notice("plain", title, tr(hints[index]))


def solution(id: str) -> View:
    """A worked answer to exercise `id`, ready to paste into a cell."""
    return notice(
        "plain", tr("A solution to {id}.", id=id), "", standalone_source(find(id).solution)
    )


def lesson_numbers() -> list[str]:
    """The lessons that have exercises."""
    names = (module.name for module in pkgutil.iter_modules(exercises.__path__))
    return sorted(name.removeprefix("lesson_") for name in names if name.startswith("lesson_"))


def exercises_of(lesson: str) -> dict[str, Exercise]:
    """One lesson's exercises, by id."""
    found: dict[str, Exercise] = import_module(f"{exercises.__name__}.lesson_{lesson}").EXERCISES
    return found


def find(id: str) -> Exercise:
    """The exercise with this id."""
    lesson, numbers = str(id).partition(".")[0].zfill(2), lesson_numbers()
    if lesson not in numbers:
        remedy = tr(
            'use an id such as "02.1", from lessons {first} to {last}',
            first=numbers[0],
            last=numbers[-1],
        )
    elif isinstance(id, str) and id in exercises_of(lesson):
        return exercises_of(lesson)[id]
    else:
        remedy = tr(
            "use {ids}", ids=tr(" or ").join(f'"{known}"' for known in exercises_of(lesson))
        )
    raise CourseError(tr("There is no exercise {id!r}: {remedy}.", id=id, remedy=remedy))


def _result(id: str, status: Status, message: str, code: str = "") -> Result:
    match status:
        case "passed":
            card = notice("good", tr("Exercise {id}: passed.", id=id), message)
        case "failed":
            card = notice("bad", tr("Exercise {id}: not yet.", id=id), message, code)
        case "not attempted":
            card = notice("plain", tr("Exercise {id}: not attempted.", id=id), message)
    return Result(card.html, card.text, status)
