import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from course_utils import spawn
from memory_kit.errors import CourseError


def test_function_runs_in_another_process_and_its_output_is_shown(capsys):
    worker = spawn(lambda word: print(word) or (os.getpid(), os.getppid()), "你好")
    # In a virtual environment on Windows, the process that we start is a launcher.
    assert worker.pid in worker.result() and worker.pid != os.getpid()
    assert capsys.readouterr().out == "你好\n"


def test_error_is_raised_here_even_while_waiting_for_output():
    with pytest.raises(ZeroDivisionError):
        spawn(lambda: 1 / 0).wait_for("never")


def test_killed_process_has_no_result():
    worker = spawn(lambda: print("ready") or time.sleep(100))
    worker.wait_for("ready")
    worker.kill()
    assert not psutil.pid_exists(worker.pid)
    with pytest.raises(CourseError, match="died"):
        worker.result()


def test_no_read_of_stdin_can_block():
    assert spawn(lambda: sys.stdin.read()).result(timeout=60) == ""


def test_live_object_is_refused_with_the_remedy():
    with pytest.raises(CourseError, match="inside it"):
        spawn(print, threading.Lock())


@pytest.mark.parametrize("wait", ["pass", "w.wait_for('ready')"], ids=["starting", "running"])
def test_process_dies_with_a_killed_kernel_and_leaves_no_files(tmp_path, monkeypatch, wait):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = (
        "import course_utils, time; "
        "w = course_utils.spawn(lambda: print('ready') or time.sleep(100)); "
        f"{wait}; print(w.pid); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], **pipes) as kernel:
        worker = psutil.Process(int(kernel.stdout.readline()))
        kernel.kill()
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(worker.pid)
            time.sleep(0.05)
    assert list(tmp_path.iterdir()) == []
