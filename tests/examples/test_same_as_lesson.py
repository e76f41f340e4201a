import ast
import inspect

import nbformat

from course_utils.exercises import lesson_28
from course_utils.paths import LESSONS
from examples import travel_assistant

NOT_IN_THE_LESSON = {"open_postgres", "open_database", "explain", "chat", "main"}
NOT_IN_THE_LESSON |= {"system_prompt", "list_threads"}  # Only other programs call these.


def definitions(source):
    """The last definition of each top-level name."""
    found = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = ast.unparse(node)
        elif isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = ast.unparse(node)
    return found


EXAMPLE = definitions(inspect.getsource(travel_assistant))


def test_lesson_builds_the_example_definition_for_definition():
    cells = nbformat.read(LESSONS / "28_capstone.ipynb", 4).cells
    lesson = definitions("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    assert {name for name in EXAMPLE if lesson.get(name) != EXAMPLE[name]} == NOT_IN_THE_LESSON


def test_solutions_are_the_examples_functions():
    solutions = definitions(inspect.getsource(lesson_28))
    for exercise in lesson_28.EXERCISES.values():
        assert solutions[exercise.solution.__name__] == EXAMPLE[exercise.solution.__name__]
