"""A server that the course starts, crashes and removes."""

import os
import secrets
import shutil
import signal
import socket
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_utils.servers.backend import Backend, Site
from course_utils.servers.base import Server
from course_utils.servers.cache import closed_folder
from course_utils.servers.process import Process
from memory_kit.errors import CourseError
from memory_kit.translation import tr
from memory_kit.urls import SecretUrl, without_password

_PATIENCE = 90  # seconds for a server to come up, on a slow or busy machine


class LocalServer(Server):
    local = True
    prefix = "course-"

    def __init__(self, backend: Backend, program: Path, previous: Server | None = None) -> None:
        """Takes over the URL of `previous`, which has been stopped, if its port is still free."""
        super().__init__(backend)
        if os.name != "posix":
            raise CourseError(
                tr("The course starts servers on Linux and macOS: on Windows, use WSL.")
            )
        self._process: Process | None = None
        as_nobody = backend.refuses_root and os.geteuid() == 0
        self._account = _nobody(backend, program) if as_nobody else {}
        folder = Path(tempfile.mkdtemp(prefix="course-server-"))
        if isinstance(previous, LocalServer) and _is_free(previous._site.port):
            self._site: Site = replace(previous._site, program=program, folder=folder)
        else:
            self._site = Site(program, folder, _free_port(), secrets.token_hex(12))
        self.url = SecretUrl(backend.url(self._site))
        try:
            first_command = backend.initialise(self._site)
            if self._account:
                for path in (folder, *folder.iterdir()):
                    os.chown(path, self._account["user"], self._account["group"])
            if first_command and (process := self._run(first_command)).wait(_PATIENCE) != 0:
                raise self._failure(process)
            self.start()
        except BaseException:
            self.stop()
            raise

    def kill(self) -> None:
        if self._process and not self._stopped:
            self._process.kill()

    def start(self) -> None:
        if self._stopped:
            raise CourseError(
                tr("This server was stopped and its data removed: call server() again.")
            )
        # After an interrupted start, the program is running but may not be ready.
        process = self._process
        if not process or process.wait(0) is not None:
            process = self._run(self._backend.command(self._site))
        deadline = time.monotonic() + _PATIENCE
        while process.wait(0.05) is None and time.monotonic() < deadline:
            try:
                # A driver that finds the port closed would wait before it tried again.
                socket.create_connection(("127.0.0.1", self._site.port)).close()
                return self._backend.greet(self._site)
            except CourseError:
                raise
            except Exception:
                continue  # not ready yet, which each driver says in its own way
        raise self._failure(process)

    def _run(self, command: list[str]) -> Process:
        if self._process:
            self._process.stop()
        stop_signal = getattr(signal, self._backend.stop_signal)
        self._process = Process(command, self._site.folder, self._account, stop_signal)
        return self._process

    def _failure(self, process: Process) -> CourseError:
        last_words = " ".join(process.log.read_text(errors="replace").splitlines()[-4:])[-600:]
        advice = self._backend.advice
        if self._backend.installed():
            advice = tr(
                "To install it afresh, delete {environment}. {advice}",
                environment=self._backend.environment,
                advice=advice,
            )
        return CourseError(
            tr(
                "{program} did not start. {advice} Its log ends: {last_words}",
                program=self._site.program,
                advice=advice,
                last_words=without_password(last_words, self.url),
            )
        )

    def _remove(self) -> None:
        if self._process:
            self._process.stop()
        shutil.rmtree(self._site.folder, ignore_errors=True)


def _nobody(backend: Backend, program: Path) -> dict[str, Any]:
    """The account for a server that refuses to run as root."""
    import pwd

    if folder := closed_folder(program):
        raise CourseError(
            tr(
                "{name} refuses to run as root, and the user 'nobody' cannot enter {folder}."
                " {advice}",
                name=program.name,
                folder=folder,
                advice=backend.advice,
            )
        )
    if folder := closed_folder(Path(tempfile.gettempdir()).resolve()):
        raise CourseError(
            tr(
                "{name} refuses to run as root, and the user 'nobody' cannot enter {folder}:"
                " set TMPDIR to a folder outside it.",
                name=program.name,
                folder=folder,
            )
        )
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port() -> int:
    # Below the range that the system gives to clients, so that it stays free during a crash.
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        if _is_free(port):
            return port


def _is_free(port: int) -> bool:
    try:
        # Like the servers, this takes no notice of the last one's half-closed connections.
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
