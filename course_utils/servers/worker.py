"""Running a notebook's function in a second Python process."""

import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import cloudpickle
import psutil

from course_utils.servers.process import is_alive
from memory_kit.errors import CourseError
from memory_kit.translation import tr


class Worker:
    """A process that is running one function."""

    def __init__(self, job: bytes) -> None:
        self._log, self._outcome = self._nameless_file(), self._nameless_file()
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-X", "utf8", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=self._outcome,
            stderr=self._log,
        )
        self.pid = self._process.pid
        assert self._process.stdin
        # By pipe, since the arguments may hold a password.
        with self._process.stdin as pipe:
            pipe.write(job)

    def _nameless_file(self) -> IO[bytes]:
        # The system removes it, even if the kernel is killed.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    @property
    def output(self) -> str:
        """What the function has printed so far."""
        return _contents(self._log).decode(errors="replace").replace("\r\n", "\n")

    def wait_for(self, text: str, timeout: float = 100) -> None:
        """Return once the function has printed `text`."""
        deadline = time.monotonic() + timeout
        while self._process.poll() is None and text not in self.output:
            if time.monotonic() > deadline:
                self.kill()
            time.sleep(0.01)
        if text not in self.output:
            if _contents(self._outcome):
                self.result()
            raise CourseError(tr("The process never printed {text!r}: see its .output.", text=text))

    def result(self, timeout: float = 100) -> Any:
        """Wait for the function, show what it printed, and return or raise as it did."""
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise CourseError(
                tr("The process took over {timeout} s: pass a longer timeout.", timeout=timeout)
            ) from None
        finally:
            self.kill()
        print(self.output, end="")
        if not (outcome := _contents(self._outcome)):
            raise CourseError(tr("The process died before its function returned: see its .output."))
        error, value = pickle.loads(outcome)
        if error:
            raise error
        return value

    def kill(self) -> None:
        """End the process at once, with no chance to clean up, as `kill -9` does."""
        self._process.kill()
        self._process.wait()


def spawn(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Worker:
    """Call `function(*args, **kwargs)` in a new Python process, without waiting for it.

    The process gets copies of the arguments, and of the notebook's functions and values that the
    function names. It shares no memory, so open connections and models inside the function.
    Use `.result()`, `.wait_for(text)` and `.kill()`. The process never outlives the kernel.
    """
    try:
        job = cloudpickle.dumps((function, args, kwargs))
    except (TypeError, pickle.PicklingError) as error:
        raise CourseError(
            tr(
                "The function uses something that cannot be copied to another process ({error}):"
                " create connections, graphs and models inside it.",
                error=error,
            )
        ) from None
    return Worker(job)


def _contents(file: IO[bytes]) -> bytes:
    # Reading would move the position at which the other process writes.
    if not (size := os.fstat(file.fileno()).st_size):
        return b""
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
        return mapped.read()


def _die_with(kernel_pid: int) -> None:
    # On Windows a thread that waits on stdin stalls imports and subprocesses, and the parent's id
    # never changes. So we poll the kernel itself.
    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(kernel_pid)
        while is_alive(kernel):
            time.sleep(0.05)
    os._exit(1)


def _serve(kernel_pid: int) -> None:
    threading.Thread(target=_die_with, args=[kernel_pid], daemon=True).start()
    # The outcome takes over stdout's file, and whatever is printed joins stderr in the log.
    outcome = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        answer = cloudpickle.dumps((None, function(*args, **kwargs)))
    except Exception as error:
        answer = cloudpickle.dumps((error, None))
    with outcome:
        outcome.seek(0)
        outcome.write(answer)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
