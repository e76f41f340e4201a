"""What nbval cannot see in a saved notebook."""

import re
from itertools import pairwise

import nbformat
import pytest

from course_utils.paths import COURSE_ROOT, EDITIONS, lesson_paths
from course_utils.predictions import is_answer, predictions
from tools.record import WIDGET_VIEW

LESSONS = {path: nbformat.read(path, 4) for path in lesson_paths()}
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in LESSONS[path].cells if cell.cell_type == kind]


def local_links(markdown):
    prose = re.sub(r"```.*?```|`[^`]*`", "", markdown, flags=re.DOTALL)
    targets = re.findall(r"\]\(([^)#\s]+)", prose)
    return [target for target in targets if not re.match(r"https?:|attachment:", target)]


def lesson_links(path):
    return [link for cell in cells(path, "markdown") for link in local_links(cell.source)]


@each_lesson
def test_every_cell_was_run_in_order(path):
    counts = [cell.execution_count for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1))


@each_lesson
def test_no_error_or_unexpected_warning_is_saved(path):
    for cell in cells(path, "code"):
        assert all(output.output_type != "error" for output in cell.outputs)
        warned = any(output.get("name") == "stderr" for output in cell.outputs)
        assert warned == ("expected-warning" in cell.metadata.get("tags", [])), cell.source


@each_lesson
def test_cell_that_ignores_its_output_says_why_and_still_asserts(path):
    for cell, after in pairwise(LESSONS[path].cells):
        tags = set(cell.metadata.get("tags", []))
        assert tags <= {
            "exercise",
            "own-words",
            "try-your-own",
            "answer",
            "expected-warning",
            "nbval-ignore-output",
        }
        assert "NBVAL_" not in cell.source
        if "nbval-ignore-output" in tags:
            assert cell.metadata.get("reason"), cell.source
            assert "assert " in cell.source or (is_answer(after) and "assert " in after.source)


@pytest.mark.parametrize("lang", ["en", "zh"])
@each_lesson
def test_no_prediction_gives_its_answer_away(path, lang):
    lesson = nbformat.read(path.parent / EDITIONS[lang] / path.name, 4).cells
    found = list(predictions(lesson))
    assert len(found) == sum(cell.source.count("**Predict:") for cell in cells(path, "markdown"))
    for code, explanation in found:
        experiment = [cell for cell in code if not is_answer(cell)]
        assert any(cell.outputs for cell in experiment), explanation.source
        for cell in experiment:
            assert not re.search(r"^\s*assert\b", cell.source, re.MULTILINE), cell.source
        # What is folded must be the verdict, whole: no heading, code block or further question.
        assert not explanation.source.startswith(("#", "```", "**Predict", "**先猜一猜"))
    answers = [cell for cell in lesson if is_answer(cell)]
    assert answers == [cell for code, _ in found for cell in code if is_answer(cell)]
    for cell in answers:  # A collapsed cell still shows its first line.
        assert cell.source.startswith("# The answer, as Python checks it.\n")


@each_lesson
def test_diagrams_and_widgets_are_saved_with_a_static_form(path):
    for cell in cells(path, "code"):
        for forms in (output.get("data", {}) for output in cell.outputs):
            assert WIDGET_VIEW not in forms
            assert "text/vnd.mermaid" not in forms or "image/png" in forms


@each_lesson
def test_no_path_of_the_recording_machine_is_saved(path):
    assert not re.findall(r"site-packages|(?<![\w.])/(?:tmp|home|Users)/", path.read_text("utf-8"))


@each_lesson
def test_links_lead_to_lessons_and_docs(path):
    # The learner's folder holds the lessons and the docs, and nothing else of the project.
    docs = {f"../docs/{page.name}" for page in COURSE_ROOT.glob("docs/*.md")}
    assert set(lesson_links(path)) <= {lesson.name for lesson in LESSONS} | docs


def test_each_lesson_links_to_the_next():
    assert [a.name for a, b in pairwise(LESSONS) if b.name not in lesson_links(a)] == []


def test_readme_lists_every_lesson():
    links = local_links((COURSE_ROOT / "README.md").read_text("utf-8"))
    assert [path.name for path in LESSONS if f"notebooks/{path.name}" not in links] == []


@pytest.mark.parametrize(
    "page",
    sorted([*COURSE_ROOT.glob("*.md"), *COURSE_ROOT.glob("docs/**/*.md")]),
    ids=lambda p: p.relative_to(COURSE_ROOT).as_posix(),
)
def test_links_in_the_docs_lead_somewhere(page):
    links = local_links(page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
