"""A forked kernel is as separate, and as offline, as a fresh one."""

import psutil
import pytest
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from tests import lessons


def run(cwd, *sources, **options):
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    return [cell.outputs for cell in lessons.run_lesson(notebook, cwd, **options).cells]


@pytest.mark.parametrize("fork", sorted({False, lessons.CAN_FORK}))
def test_each_run_has_its_own_folder_settings_and_modules(fork, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "CAN_FORK", fork)
    code = """
import json, os, sys
assert not {"course_utils", "memory_kit"} & set(sys.modules) and not hasattr(json, "used")
json.used = True
open("seen", "w").write(os.environ.get("MODEL_NAME", "none"))
print(os.getpid())
"""
    for name, env in [("first", {"MODEL_NAME": "first"}), ("none", None)]:
        (tmp_path / name).mkdir()
        ((pid,),) = run(tmp_path / name, code, env=env)
        assert (tmp_path / name / "seen").read_text() == name
        assert not psutil.pid_exists(int(pid.text))


def test_the_guard_applies_and_errors_can_be_kept(tmp_path):
    # sys.audit raises the event that a socket would, and opens nothing.
    reach = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 9))"
    refused, after = run(tmp_path, reach, "1 + 1", allow_errors=True)
    assert refused[-1].ename == "NonLocalConnection"
    assert after[0].data["text/plain"] == "2"


def test_an_error_or_a_dead_kernel_fails_the_run(tmp_path):
    with pytest.raises(CellExecutionError, match="ZeroDivisionError"):
        run(tmp_path, "1 / 0")
    with pytest.raises(DeadKernelError):
        run(tmp_path, "import os; os._exit(1)")
