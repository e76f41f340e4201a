"""Each lesson as learners run it. A cell must give its result, or explain itself in the note."""

import re
from copy import deepcopy

import nbformat
import pytest

from course_utils.catalogue import speaking, translated
from course_utils.notes.note import TITLE
from course_utils.paths import EDITIONS, lesson_paths
from tests.lessons import code_of, run_lesson

# The new city is another character's, so that an assert on a leak cannot go by the word.
OTHER_WORDS = {"Maya": "Priya", "Lisbon": "Leeds", "peanuts": "shellfish", "里斯本": "利兹"}
NO_CAUSE = (
    "The cells ran in order and as written, so the fault lies with the course or with this machine."
)


@pytest.fixture(params=lesson_paths(), ids=lambda path: path.stem)
def edition(request, require_server):
    """Gives a lesson's code cells, from the folder of one edition."""

    def read(lang):
        notebook = nbformat.read(request.param.parent / EDITIONS[lang] / request.param.name, 4)
        notebook.cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for kind in set(re.findall(r'\bserver\("(\w+)"', code_of(notebook))):
            require_server(kind)
        return notebook

    return read


def tagged(cell, *tags):
    return not set(tags).isdisjoint(cell.metadata.get("tags", []))


def again(cell):
    return nbformat.v4.new_code_cell(cell.source, metadata=deepcopy(cell.metadata))


def reword(cell):
    for old, new in OTHER_WORDS.items():
        cell.source = cell.source.replace(old, new)
    return cell


def notes(lesson, folder, lang):
    """Run it, and give each cell that failed, with the note that it must have."""
    with speaking(lang):
        title, no_cause = translated(TITLE), translated(NO_CAUSE)
    (folder := folder / EDITIONS[lang]).mkdir(exist_ok=True)
    for cell in run_lesson(lesson, folder, allow_errors=True).cells:
        if errors := [output for output in cell.outputs if output.output_type == "error"]:
            note = cell.outputs[-1].get("data", {}).get("text/plain", "")
            assert note.startswith(title), f"{cell.source}\n{errors[0].ename}: {errors[0].evalue}"
            assert no_cause not in note, f"{cell.source}\n{note}"
            yield cell, f"{cell.source}\n\n{note}"


def test_each_cell_twice_and_then_the_try_your_own_cells_in_other_words(edition, tmp_path):
    lesson = edition("en")
    own = [reword(again(cell)) for cell in lesson.cells if tagged(cell, "try-your-own")]
    lesson.cells = [run for cell in lesson.cells for run in (cell, again(cell))] + own
    for cell, note in notes(lesson, tmp_path, "en"):
        assert not tagged(cell, "try-your-own"), note
        assert "ran twice" in note, note


def test_the_chinese_edition_in_other_words_and_its_try_your_own_cells_again(edition, tmp_path):
    lesson = edition("zh")
    invited = [cell for cell in lesson.cells if tagged(cell, "own-words", "try-your-own")]
    said = [cell for cell in lesson.cells if "Maya" in cell.source and not tagged(cell, "exercise")]
    uninvited = [cell for cell in said[:1] if cell not in invited]
    for cell in invited + uninvited:
        reword(cell)
    lesson.cells += [again(cell) for cell in invited * 2 if tagged(cell, "try-your-own")]
    for cell, note in notes(lesson, tmp_path, "zh"):
        assert uninvited and not tagged(cell, "try-your-own"), note
        assert "被改动过" in note, note
