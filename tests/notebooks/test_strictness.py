"""The test run itself fails when a lesson goes wrong."""

import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_utils.paths import COURSE_ROOT, LESSONS


@pytest.fixture
def run_nbval(tmp_path):
    """Runs one notebook under the project's own pytest settings, and returns the report."""
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(COURSE_ROOT / name, tmp_path)
    for name in ("tools", "tests/kit"):
        shutil.copytree(COURSE_ROOT / name, tmp_path / name)

    def run(notebook, *options):
        nbformat.write(notebook, tmp_path / "lesson.ipynb")
        command = [sys.executable, "-m", "pytest", "lesson.ipynb", "-n0", "--color=no", *options]
        command.append("--assert=plain")  # Rewriting the plugins' asserts takes seconds.
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout

    return run


def test_lesson_02_forgets_and_fails_without_its_checkpointer(run_nbval):
    lesson = nbformat.read(LESSONS / "02_threads.ipynb", 4)
    for cell in lesson.cells:
        cell.source = cell.source.replace("compile(checkpointer=InMemorySaver())", "compile()")
    report = run_nbval(lesson, "-x", "-vv")
    assert "1 failed" in report
    assert "I don't know your name" in report


def test_warning_and_non_local_connection_fail_even_where_output_is_ignored(run_nbval):
    # sys.audit raises the event that a socket would, and opens nothing.
    sources = [
        "import sys, warnings; sys.audit('socket.connect', None, ('127.0.0.1', 9))",
        "warnings.warn('old API', DeprecationWarning)",
        "try: sys.audit('socket.connect', None, ('192.0.2.1', 9))\nexcept BaseException: pass",
        "sys.audit('socket.getaddrinfo', 'drawing.example', 443, 0, 0, 0)",
    ]
    ignored = {"tags": ["nbval-ignore-output"]}
    report = run_nbval(new_notebook(cells=[new_code_cell(s, metadata=ignored) for s in sources]))
    assert "3 failed, 1 passed" in report
    assert "DeprecationWarning: old API" in report
    assert "A lesson tried to reach 192.0.2.1" in report
