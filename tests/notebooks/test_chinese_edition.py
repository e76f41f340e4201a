import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_utils import hint
from course_utils.paths import lesson_paths
from tests.lessons import run_lesson
from tools import catalogues, translation


def test_editions_have_the_same_lessons():
    assert [p.name for p in lesson_paths("zh")] == [p.name for p in lesson_paths()]


@pytest.mark.parametrize("path", lesson_paths(), ids=lambda path: path.stem)
def test_lesson_has_the_english_code_and_a_current_translation(path):
    english, chinese = (nbformat.read(p, 4) for p in (path, translation.chinese_path(path)))
    assert translation.faults(english, chinese) == []


@pytest.mark.parametrize("page", translation.chinese_pages(), ids=lambda path: path.stem)
def test_page_of_the_docs_translates_the_present_english(page):
    assert translation.is_current(page)


@pytest.mark.parametrize("name", catalogues.sources())
def test_catalogue_has_each_message_of_the_source_and_no_other(name):
    assert catalogues.faults(catalogues.read(name), catalogues.messages(name)) == []


def test_missing_stale_and_misfitting_entries_are_each_found():
    known = {"Gone.": "没了。", "Hi, {name}.": "你好，{user}。", "Yes.": "Yes.", "No.": "不。"}
    found = catalogues.faults(known, ["Hi, {name}.", "New.", "Yes.", "No."])
    kinds = ["stale", "has other fields than the English", "missing", "not Chinese"]
    assert [fault.partition(":")[0] for fault in found] == kinds


def test_hints_follow_the_language_setting(monkeypatch):
    monkeypatch.setenv("COURSE_LANG", "zh")
    shown = hint("02.1").text
    assert any(text in shown for text in catalogues.read("lesson_02").values())
    assert shown.startswith("提示")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "word"), [("zh", "提示"), ("zh/backups", "提示"), ("lessons", "Hint")]
)
def test_a_notebook_under_zh_is_chinese_whatever_the_setting(tmp_path, folder, word):
    (tmp_path / folder).mkdir(parents=True)
    notebook = new_notebook(cells=[new_code_cell('from course_utils import hint\nhint("02.1")')])
    [cell] = run_lesson(notebook, tmp_path / folder, env={"COURSE_LANG": "en"}).cells
    assert cell.outputs[0].data["text/plain"].startswith(word)


def test_missing_and_stale_text_and_changed_code_are_each_found(tmp_path):
    path = tmp_path / "lesson.ipynb"
    english = new_notebook(cells=[new_markdown_cell("Hello"), new_code_cell("1 + 1")])
    nbformat.write(english, path)
    assert "not translated" in translation.sync(path, accept=True)[0]

    chinese = nbformat.read(twin := translation.chinese_path(path), 4)
    chinese.cells[0].source = "你好"
    nbformat.write(chinese, twin)
    assert translation.sync(path, accept=True) == []

    english.cells[0].source, english.cells[1].source = "Goodbye", "2 + 2"
    nbformat.write(english, path)
    assert "differ" in translation.faults(english, nbformat.read(twin, 4))[0]
    assert "stale" in translation.sync(path)[0]
    assert [cell.source for cell in nbformat.read(twin, 4).cells] == ["你好", "2 + 2"]
