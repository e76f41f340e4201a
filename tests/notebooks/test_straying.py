"""Each lesson as learners run it. A cell must give its result, or explain itself in the note."""

import re
from copy import deepcopy

import nbformat
import pytest

from course_utils.notes.note import TITLE
from course_utils.paths import lesson_paths
from tests.lessons import code_of, run_lesson

# The new city is another character's, so that an assert on a leak cannot go by the word.
OTHER_WORDS = {"Maya": "Priya", "Lisbon": "Leeds", "peanuts": "shellfish"}


@pytest.fixture(params=lesson_paths(), ids=lambda path: path.stem)
def lesson(request, require_server):
    notebook = nbformat.read(request.param, 4)
    notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for kind in set(re.findall(r'\bserver\("(\w+)"', code_of(notebook))):
        require_server(kind)
    return notebook


def tagged(cell, *tags):
    return not set(tags).isdisjoint(cell.metadata.get("tags", []))


def again(cell):
    return nbformat.v4.new_code_cell(cell.source, metadata=deepcopy(cell.metadata))


def notes(lesson, folder):
    """Run it, and give each cell that failed, with the note that it must have."""
    for cell in run_lesson(lesson, folder, allow_errors=True).cells:
        if errors := [output for output in cell.outputs if output.output_type == "error"]:
            note = cell.outputs[-1].get("data", {}).get("text/plain", "")
            assert note.startswith(TITLE), f"{cell.source}\n{errors[0].ename}: {errors[0].evalue}"
            assert "the fault lies with the course" not in note, f"{cell.source}\n{note}"
            yield cell, f"{cell.source}\n\n{note}"


def test_each_cell_twice(lesson, tmp_path):
    lesson.cells = [run for cell in lesson.cells for run in (cell, again(cell))]
    for cell, note in notes(lesson, tmp_path):
        assert not tagged(cell, "try-your-own"), note
        assert "ran twice" in note, note


def test_other_words_and_then_the_try_your_own_cells_again(lesson, tmp_path):
    invited = [cell for cell in lesson.cells if tagged(cell, "own-words", "try-your-own")]
    said = [cell for cell in lesson.cells if "Maya" in cell.source and not tagged(cell, "exercise")]
    uninvited = [cell for cell in said[:1] if cell not in invited]
    for cell in invited + uninvited:
        for old, new in OTHER_WORDS.items():
            cell.source = cell.source.replace(old, new)
    lesson.cells += [again(cell) for cell in invited * 2 if tagged(cell, "try-your-own")]
    for cell, note in notes(lesson, tmp_path):
        assert uninvited and not tagged(cell, "try-your-own"), note
        assert "was edited" in note, note
