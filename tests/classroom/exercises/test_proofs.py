"""For every exercise: the starter fails, the solution passes, and a likely mistake is named.

A mistake is a small edit to the solution, listed in `mistakes/NN.toml`. An entry with no `says` is
a right answer in another style, and one with no `change` gives the whole answer in `to`.
"""

import ast
import re
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import nbformat
import pytest

from course_utils import check, solution
from course_utils.exercises.checker import exercises_of, find, lesson_numbers
from course_utils.exercises.source import standalone_source
from course_utils.paths import lesson_paths

IDS = [id for number in lesson_numbers() for id in exercises_of(number)]
MISTAKES = [
    pytest.param(id, mistake, id=f"{id}-{mistake.get('says', 'right')}")
    for path in sorted(Path(__file__).with_name("mistakes").glob("*.toml"))
    for id, mistakes in tomllib.loads(path.read_text("utf-8")).items()
    for mistake in mistakes
]


@pytest.fixture
def run(monkeypatch):
    """Runs source in an empty module, as a fresh kernel would, and returns its names."""
    module = ModuleType("learner")
    monkeypatch.setitem(sys.modules, "learner", module)

    def run(source):
        exec(source, vars(module))
        return vars(module)

    return run


def code_cells(number):
    (path,) = (path for path in lesson_paths() if path.name.startswith(number))
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def starters(number):
    cells = [cell for cell in code_cells(number) if "exercise" in cell.metadata.get("tags", [])]
    return {re.search(r'check\("([\d.]+)"', cell.source)[1]: cell.source for cell in cells}


@pytest.mark.parametrize("number", [path.name[:2] for path in lesson_paths()])
def test_lesson_sets_exactly_its_modules_exercises(number):
    assert list(starters(number)) == list(exercises_of(number))


@pytest.mark.parametrize("id", IDS)
def test_starter_is_not_attempted(id, run):
    *starter, call = ast.parse(starters(id[:2])[id]).body
    run(code_cells(id[:2])[0].source)
    names = run(ast.unparse(starter))
    result = eval(ast.unparse(call), names)
    assert not result
    assert result.status == "not attempted"
    assert call.value.args[1].id == find(id).solution.__name__


@pytest.mark.parametrize("id", IDS)
def test_solution_passes_as_shown(id, run):
    _title, shown = str(solution(id)).split("\n\n", 1)
    result = check(id, run(shown)[find(id).solution.__name__])
    assert result, result


@pytest.mark.parametrize(("id", "mistake"), MISTAKES)
def test_likely_mistake_is_named_and_another_style_passes(id, mistake, run):
    source = standalone_source(find(id).solution)
    change = mistake.get("change", source)
    assert change in source
    result = check(id, run(source.replace(change, mistake["to"]))[find(id).solution.__name__])
    assert result.status == ("failed" if "says" in mistake else "passed"), result
    assert mistake.get("says", "") in str(result)


@pytest.mark.parametrize("id", IDS)
def test_exercise_has_hints_and_a_listed_mistake(id):
    assert len(find(id).hints) >= 2
    assert id in {case.values[0] for case in MISTAKES if "says" in case.values[1]}


@pytest.mark.parametrize("id", IDS)
def test_answer_that_does_nothing_fails(id):
    assert check(id, lambda *args, **kwargs: None).status == "failed"
