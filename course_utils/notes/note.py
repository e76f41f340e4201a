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

TITLE = "This cell did not go as the lesson expects."


def note(error: Exception, follower: Follower, keeper: OperandKeeper) -> View:
    """The note for the cell that has just raised `error`."""
    if failure := keeper.failure(error):
        expected, found = _compared(failure)
    elif isinstance(error, AssertionError) and str(error):
        expected, found = "something else", _clip(first_line(error))
    else:
        expected, found = "no error", _clip(f"{type(error).__name__}: {first_line(error)}")
    likeliest, *others = causes(error, follower)
    rows = [("Expected", expected), ("Found", found), ("Likely cause", likeliest.why)]
    rows += [("Also", other.why) for other in others[:2]]
    rows.append(("To go on", likeliest.remedy))
    text = "\n".join([TITLE, *(f"{label}: {words}" for label, words in rows)])
    return View(render("note.html", title=TITLE, rows=rows), text)


def _compared(failure: Failure) -> tuple[str, str]:
    condition, values = failure.condition, failure.values
    literals = {ast.unparse(part) for part in ast.walk(condition) if _is_literal(part)}
    found = [f"`{_clip(k, 80)}` is {_shown(v)}" for k, v in values.items() if k not in literals]
    return f"`{_clip(ast.unparse(condition))}`", "\n".join(found[:4]) or "that this is false"


def _is_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.expr) and not any(isinstance(n, ast.Name) for n in ast.walk(node))


def _shown(value: Any) -> str:
    return f"`{_clip(' '.join(describe(value)[:5000].split()), 400)}`"


def _clip(text: str, chars: int = 300) -> str:
    return printable(without_secrets(text[:5000]).replace("`", "'"), chars)
