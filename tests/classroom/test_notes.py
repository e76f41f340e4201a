"""The note under a failed cell, in a real IPython shell and on a small lesson of its own."""

import json
import re
import sys
from importlib import import_module
from types import SimpleNamespace

import cloudpickle
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from openai import LengthFinishReasonError
from openai.types.chat import ChatCompletion
from traitlets.config import Config

from course_utils import notes, paths

CELLS = [
    "import sqlite3\nfrom course_utils import get_model\nmodel = get_model('fake')",
    "turns = []\nname = 'Maya'\nconnection = sqlite3.connect(':memory:')",
    "turns.append(name)\nassert len(turns) == 1",
    "assert any('Maya' in turn for turn in turns)",
    "connection.execute('SELECT 1')",
    "connection.close()",
    "def answer():\n    raise NotImplementedError",
    "turns.append('Tom')",
    "# The answer, as Python checks it.\nassert turns[1:] == ['Tom']",
    "words = 'Hello'\nassert len(turns) == 2",
]
TAGS = {6: ["exercise"], 8: ["answer"], 9: ["try-your-own"]}
CHINESE = CELLS[9].replace("Hello", "你好")
BEFORE = range(6)  # All that the experiment, cell 7, comes after.


def write_lesson(path, sources):
    cells = [
        {
            "cell_type": "code",
            "id": f"id{n}",
            "source": [code],
            "metadata": {"tags": TAGS.get(n, [])},
        }
        for n, code in sources.items()
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"cells": cells}))


@pytest.fixture
def run(request, tmp_path, monkeypatch):
    """Runs cells by number, or as (number, edited text), and gives the last one's note.

    Its parameter is the folder in which the kernel starts.
    """
    write_lesson(tmp_path / "02_small.ipynb", dict(enumerate(CELLS)))
    write_lesson(tmp_path / "zh/02_small.ipynb", dict(enumerate(CELLS)) | {9: CHINESE})
    monkeypatch.setattr(paths, "LESSONS", tmp_path)
    monkeypatch.setenv("JPY_SESSION_NAME", "zh/02_small.ipynb")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    import_module("ipykernel")
    shell.starting_dir = tmp_path / getattr(request, "param", "")
    for _ in range(2):
        notes.load_ipython_extension(shell)

    def run(*steps, ids=True):
        for step in steps:
            number, code = step if isinstance(step, tuple) else (step, CELLS[step])
            with capture_output() as shown:
                run.result = shell.run_cell(code, cell_id=f"id{number}" if ids else None)
        run.html = "".join(output.data["text/html"] for output in shown.outputs)
        return "".join(output.data["text/plain"] for output in shown.outputs)

    run.names = shell.user_ns
    yield run
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_a_second_run_is_named_with_what_was_expected_and_found(run):
    note = run(0, 1, 2, 2)
    assert isinstance(run.result.error_in_exec, AssertionError)
    assert note.count("Expected: `len(turns) == 1`\nFound: `len(turns)` is `2`") == 1
    assert "This cell ran twice" in note and "Restart Kernel" in note


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([3], ["NameError", "`import sqlite3` has not run"]),
        ([0, 1, 2, 3, 4, 5, 4], ["has been closed", "later ones, from the cell that begins `conn"]),
        ([0, 1, 2, 3, 2], ["out of order"]),
        (
            [0, (1, CELLS[1].replace("Maya", "美")), 2, 3],
            ["`turns` is `['美']`", "edited", "reset 02"],
        ),
        ([0, 1, (2, "turns.append(")], ["SyntaxError", "this cell was edited"]),
        ([0, 1, 2, ("mine", "turns.clear()"), 3], ["A cell of your own"]),
    ],
)
def test_the_cause_follows_from_what_ran(run, steps, words):
    note = run(*steps)
    assert [word for word in words if word not in note] == []


def test_a_run_from_the_top_clears_the_record_and_a_real_model_is_named(run, monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "ollama:small")
    run(0, 1, 2, 2, 3, 0, 1, 2)
    run.names["turns"].clear()
    assert "Likely cause: A real model is in use" in run(3)


def test_a_weak_model_is_blamed_before_an_earlier_failure(run, monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "ollama:small")
    run(0, 1)
    run.names["turns"].append("Tom")
    run(2)
    run.names["turns"].clear()
    note = run(3)
    assert "Likely cause: A real model" in note and "Also: An earlier cell failed" in note
    del run.names["connection"]
    assert "Likely cause: An earlier cell failed" in run(4)


def test_a_reply_that_was_cut_off_names_the_cap(run):
    def execute(_):
        raise LengthFinishReasonError(completion=ChatCompletion.construct())

    run(0, 1, 2, 3)
    run.names["connection"] = SimpleNamespace(execute=execute)
    assert "To go on: Raise MODEL_MAX_TOKENS" in run(4)


def test_a_client_that_sends_no_names_or_ids_gets_the_note_too(run, monkeypatch):
    monkeypatch.delenv("JPY_SESSION_NAME")
    assert "This cell ran twice" in run(0, 1, 2, 2, ids=False)
    assert run(("mine", "assert 1 + 1 == 3"), ids=False) == ""


def test_answers_and_added_cells_get_no_note(run):
    assert run(0, 1, (6, "assert False")) == run(("mine", "assert False")) == ""


@pytest.mark.parametrize(
    ("name", "first"), [("mine.ipynb", 0), ("", (0, "import course_utils, sqlite3"))]
)
def test_a_notebook_of_ones_own_gets_no_note_even_with_the_lessons_cells(
    run, monkeypatch, name, first
):
    monkeypatch.setenv("JPY_SESSION_NAME", name)
    assert run(first, 1, 2, 2, ids=bool(name)) == ""
    assert not run.result.success


def test_an_assert_is_evaluated_once_and_leaves_nothing_behind(run):
    note = run(0, 1, (2, "assert not turns.append(1) and len(turns) > 5 and 1 / 0"))
    assert "Expected: `len(turns) > 5`" in note
    assert run.names["turns"] == [1]
    assert all(name.isidentifier() for name in run.names)


def test_a_function_that_asserts_can_still_go_to_another_process(run):
    note = run(0, 1, (2, "def sure(n):\n    assert n < 3, 'too many'\n    return n\nsure(7)"))
    assert "`n` is `7`" in note
    assert cloudpickle.loads(cloudpickle.dumps(run.names["sure"]))(2) == 2


def test_found_text_stays_text_and_a_key_is_hidden(run):
    note = run(0, (1, f"turns = []\nname = '<img src=x> sk-{'a1' * 12}'"), 2, 3)
    assert "&lt;img" in run.html and "<img" not in run.html
    assert "a1a1" not in note + run.html


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([7, 7, 8], "The experiment in the cell above ran twice"),
        ([7, 8, 7, 8], "The experiment in the cell above ran twice"),
        ([8], "The experiment in the cell above has not run"),
        ([7, 8, *BEFORE, 8], "The experiment in the cell above has not run"),
        ([(7, "turns.append('Mei')"), 8], "The experiment in the cell above was edited"),
        ([7, 8, (7, "turns.append('Mei')"), 8], "The experiment in the cell above was edited"),
        ([7, (8, "assert not turns")], "The text of this cell was edited"),
        ([7, 8, 8, ("mine", "turns.clear()"), 8], "A cell of your own"),
    ],
)
def test_a_failed_answer_says_what_it_is_and_what_befell_its_experiment(run, steps, cause):
    note = run(*BEFORE, *steps)
    assert f"Likely cause: {cause}" in note
    assert "It checks the result of the experiment in the cell above" in note


@pytest.mark.parametrize("steps", [[7], [7, 8, 8]])
def test_an_answer_that_was_skipped_or_ran_twice_is_not_blamed(run, steps):
    assert "Likely cause: A cell of your own" in run(*BEFORE, *steps, ("mine", "turns = []"), 9)


def test_a_copy_with_the_asserts_in_the_experiment_is_not_called_edited(run):
    old = (7, "turns.append('Tom')\nassert turns[1:] == ['Tom']")
    note = run(*BEFORE, old, old)
    assert "Likely cause: This cell ran twice" in note and "edited" not in note


def test_a_cell_that_the_copy_lacks_is_not_called_skipped(run, tmp_path, monkeypatch):
    copy = tmp_path / "mine/02_small.ipynb"
    write_lesson(copy, {n: CELLS[n] for n in (0, 1, 3)})
    monkeypatch.setenv("JPY_SESSION_NAME", str(copy))
    note = run(0, 1, 3)
    assert "Likely cause: Your copy lacks the cell that begins `turns.append(name)`" in note
    assert "`memory-course reset 02`" in note


@pytest.mark.parametrize("run", ["zh"], indirect=True)
def test_a_chinese_notebook_has_its_own_text_menu_and_reset(run):
    note = run(*BEFORE, 7, 7, (9, CHINESE))
    assert "运行了两次" in note and "改动" not in note
    assert "内核 > 重启内核并运行到所选单元格" in note
    assert "`memory-course reset 02 --lang zh`" in run(*BEFORE, (7, "pass"), 8)


def test_an_english_notebook_under_the_chinese_setting_resets_the_english(run, monkeypatch):
    monkeypatch.setenv("COURSE_LANG", "zh")
    assert "`memory-course reset 02 --lang en`" in run(*BEFORE, (7, "pass"), 8)


@pytest.mark.parametrize("run", ["zh"], indirect=True)
@pytest.mark.parametrize(
    "steps",
    [
        [0, 1, 2, 2],
        [0, 1, 3],
        [0, 1, 2, 3, 2],
        [0, 1, 1, 2, 2, 3, 4, 5, 7, 9],
        [0, 1, (2, "raise ValueError('坏了')"), 3],
        [*BEFORE, 8],
        [*BEFORE, 7, 7, 8],
        [*BEFORE, (7, "raise OSError('closed')")],
    ],
)
def test_a_chinese_note_has_no_english_outside_its_code(run, monkeypatch, steps):
    monkeypatch.setenv("MODEL_NAME", "ollama:small")
    prose = re.sub(r"`[^`]*`|\w+Error: \w+|\.env", "", run(*steps))
    assert "如何继续" in prose and not re.findall("[a-z]+", prose), prose


@pytest.mark.parametrize("module", ["psycopg", "langgraph.checkpoint.mongodb", "redis"])
def test_a_missing_driver_is_put_down_to_the_extra(run, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    said = run((0, f"import {module}"))
    assert "Likely cause: The course was installed without its `backends` extra." in said
    assert "`pip install 'langgraph-memory-course[backends] @ git+URL'`" in said


def test_another_missing_module_is_not_put_down_to_the_extra(run):
    said = run((0, "import psycopg9"))
    assert "No module named 'psycopg9'" in said and "backends" not in said
