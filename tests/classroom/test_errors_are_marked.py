"""An error's words can be translated only if they go through `tr`."""

import ast
import re
from pathlib import Path

import course_utils
import memory_kit

ERRORS = {"CourseError", "MissingExtra", "CannotList", "ModelLooping", "Unreadable", "Unread"}


def unmarked(node):
    """The literals with words in an expression, apart from the arguments of a call."""
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str) and re.search("[A-Za-z]{2}", node.value):
            yield node
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield from unmarked(node.func.value)  # As in "…".format().
    elif not isinstance(node, ast.Call | ast.Subscript | ast.Compare):
        for child in ast.iter_child_nodes(node):
            yield from unmarked(child)


def lines_at_fault(source):
    return [
        literal.lineno
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ERRORS
        for argument in call.args
        for literal in unmarked(argument)
    ]


def test_every_literal_given_to_an_error_goes_through_tr():
    roots = [Path(package.__file__).parent for package in (course_utils, memory_kit)]
    paths = [path for root in roots for path in root.rglob("*.py")]

    assert [f"{path}:{n}" for path in paths for n in lines_at_fault(path.read_bytes())] == []


def test_each_way_of_writing_a_literal_is_seen():
    source = """CourseError("Plain.")
CourseError(f"With {value}.")
CourseError(tr("Marked.") if short else "Not marked.")
CourseError("Filled {}.".format(value))
CourseError(tr("Marked {value}.", value=row["key"]))"""

    assert lines_at_fault(source) == [1, 2, 3, 4]
