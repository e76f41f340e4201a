"""A program that cannot outlive this process."""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from memory_kit.errors import CourseError
from memory_kit.translation import tr


class Process:
    """Runs `command` in `folder`, under a keeper. `account` is `Popen`'s user and groups."""

    def __init__(
        self, command: list[str], folder: Path, account: dict[str, Any], stop_signal: int
    ) -> None:
        self.log = folder / "server.log"
        # Its own session keeps a kernel's interrupt or restart from reaching the keeper.
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", str(Path(__file__).with_name("keeper.py"))],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._keeper.stdin and self._keeper.stdout
        self._reports = self._keeper.stdout
        order: dict[str, Any] = {"command": command, "folder": str(folder), "log": str(self.log)}
        order |= {"account": account, "stop_signal": stop_signal, "owner": os.getpid()}
        self._status: int | None = None
        try:
            self._keeper.stdin.write(json.dumps(order).encode() + b"\n")
            pid = self._reports.readline()
        except BaseException:  # an interrupt, before the caller has anything to stop
            self.stop()
            raise
        if not pid:
            reason = self._keeper.communicate()[1].decode(errors="replace").splitlines()[-1]
            raise CourseError(
                tr("Could not run {command}: {reason}", command=command[0], reason=reason)
            )
        self.pid = int(pid)

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the program is still running after this long."""
        if self._status is None and select.select([self._reports], [], [], seconds)[0]:
            self._status = int(self._reports.readline() or -1)
        return self._status

    def kill(self) -> None:
        """SIGKILL the program and its workers, as a crash would."""
        if self.wait(0) is not None:
            return
        leader = psutil.Process(self.pid)
        # Frozen, it can neither start a new worker nor notice that the others have gone.
        leader.suspend()
        family = [*leader.children(recursive=True), leader]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.wait(10)
        while any(map(is_alive, family)):
            time.sleep(0.01)

    def stop(self) -> None:
        """End the program and its keeper."""
        if self._keeper.returncode is None:
            self._keeper.terminate()
            self._keeper.communicate()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
