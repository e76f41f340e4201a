"""The note's words and look."""

import ast
from typing import Any

from course_utils.notes.asserts import Failure, OperandKeeper
from course_utils.notes.causes import causes
from course_utils.notes.following import Follower
from course_utils.views.notice import first_line
from course_utils.views.view import View, render
from course_utils.views.wording import describe
from memory_kit.doctor.findings import printable
from memory_kit.doctor.secrets import without_secrets
from memory_kit.translation import tr

TITLE = "This cell did not go as the lesson expects."  # For tools that look for an English note.


def note(error: Exception, follower: Follower, keeper: OperandKeeper) -> View:
    """The note for the cell that has just raised `error`."""
    if failure := keeper.failure(error):
        expected, found = _compared(failure)
    elif isinstance(error, AssertionError) and str(error):
        expected, found = tr("something else"), _clip(first_line(error))
    else:
        expected, found = (tr("no error"), _clip(f"{type(error).__name__}: {first_line(error)}"))
    likeliest, *others = causes(error, follower)
    rows = [(tr("Expected"), expected), (tr("Found"), found), (tr("Likely cause"), likeliest.why)]
    if follower.runs[-1].cell.answer:  # The learner's copy has it collapsed.
        rows.insert(
            0, (tr("Its job"), tr("It checks the result of the experiment in the cell above."))
        )
    rows += [(tr("Also"), other.why) for other in others[:2]]
    restart = tr("Click this cell, and choose Kernel > Restart Kernel and Run up to Selected Cell.")
    rows.append((tr("To go on"), likeliest.remedy or restart))
    title = tr("This cell did not go as the lesson expects.")
    text = "\n".join(
        [title, *(tr("{label}: {words}", label=label, words=words) for label, words in rows)]
    )
    return View(render("note.html", title=title, rows=rows), text)


def _compared(failure: Failure) -> tuple[str, str]:
    condition, values = failure.condition, failure.values
    literals = {ast.unparse(part) for part in ast.walk(condition) if _is_literal(part)}
    found = [
        tr("`{code}` is {value}", code=_clip(k, 80), value=_shown(v))
        for k, v in values.items()
        if k not in literals
    ]
    return f"`{_clip(ast.unparse(condition))}`", "\n".join(found[:4]) or tr("that this is false")


def _is_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.expr) and not any(isinstance(n, ast.Name) for n in ast.walk(node))


def _shown(value: Any) -> str:
    return f"`{_clip(' '.join(describe(value)[:5000].split()), 400)}`"


def _clip(text: str, chars: int = 300) -> str:
    return printable(without_secrets(text[:5000]).replace("`", "'"), chars)
