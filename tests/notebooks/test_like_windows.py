"""The lessons that read the clock or use async psycopg hold in a kernel like Windows's."""

from pathlib import Path

import nbformat
import pytest

from course_utils.paths import lesson_paths
from tests.lessons import run_lesson

HABITS = str(Path(__file__).with_name("like_windows.py"))


def run_like_windows(number, folder, until=None):
    (path,) = [path for path in lesson_paths() if path.name.startswith(number)]
    lesson = nbformat.read(path, 4)
    if until:
        del lesson.cells[[until in cell.source for cell in lesson.cells].index(True) :]
    load = f"habits = __import__('runpy').run_path({HABITS!r})"
    lesson.cells.insert(0, nbformat.v4.new_code_cell(load))
    run_lesson(lesson, folder)


@pytest.mark.parametrize("number", ["10", "22", "23"])
def test_lesson_holds_when_two_readings_of_the_clock_are_equal(number, tmp_path):
    run_like_windows(number, tmp_path)


def test_async_saver_holds_when_psycopg_refuses_the_kernels_loop(require_server, tmp_path):
    require_server("postgres")
    run_like_windows("19", tmp_path, until="PostgresStore(")
