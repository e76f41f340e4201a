"""A scratch database on the learner's own server, which is otherwise left alone."""

import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from course_utils.servers.backend import Backend
from course_utils.servers.base import Server
from memory_kit.errors import CourseError
from memory_kit.translation import tr
from memory_kit.urls import without_password

# A stray "@" or "/" in a password makes drivers read part of it as a host, and then print that.
# With no "@host" after it, they print it as a bad port.
_HOST = r"(\[[^]@\s]*\]|[^[@/?#:,\s]*)(:\d+)?"
_WELL_FORMED = re.compile(rf"(?P<scheme>[\w+]+)://([^@/?#\s]*@)?{_HOST}(,{_HOST})*([/?][^@\s]*)?")


class BorrowedServer(Server):
    local = False

    def __init__(self, backend: Backend, url: str, previous: Server | None = None) -> None:
        """Takes over the URL and prefix of `previous`, which has been stopped."""
        super().__init__(backend)
        self._home, self._variable = url, backend.variable
        form = _WELL_FORMED.fullmatch(url)
        if not form or form["scheme"] not in backend.schemes:
            raise CourseError(
                tr(
                    "{variable} must look like {scheme}://user:password@host:port, with any @ / ?"
                    " # or space in the password percent-encoded.",
                    variable=self._variable,
                    scheme=backend.schemes[0],
                )
            )
        reused = previous._name if isinstance(previous, BorrowedServer) else None
        self._name: str = reused or f"course_{secrets.token_hex(8)}"
        self.prefix = f"{self._name}-"
        self._secret_file = Path(tempfile.gettempdir(), f"{self._name}.password")
        with self._explaining(
            tr("Could not connect to the server in {variable}", variable=self._variable)
        ):
            backend.connect(url)
        if reused:
            self._remove()  # The server may have been down when `previous` tried.
        with self._explaining(
            tr(
                "Could not create a scratch database on the server in {variable}",
                variable=self._variable,
            )
        ):
            self.url = backend.conceal(backend.create_scratch(url, self._name), self._secret_file)

    def kill(self) -> NoReturn:
        raise CourseError(
            tr(
                "This is your own server, from {variable}, and the course never kills or starts"
                " it: for a crash, use server(kind, local=True).",
                variable=self._variable,
            )
        )

    start = kill

    def _remove(self) -> None:
        self._secret_file.unlink(missing_ok=True)
        with self._explaining(
            tr(
                "Could not remove {name} from the server in {variable}",
                name=self._name,
                variable=self._variable,
            )
        ):
            self._backend.drop_scratch(self._home, self._name)

    @contextmanager
    def _explaining(self, failure: str) -> Iterator[None]:
        try:
            yield
        except CourseError:
            raise
        except Exception as error:
            # MongoDB's driver adds a page of details after the cause.
            cause = re.split(r"\n|, (?:full error|Timeout):", str(error))[0]
            cause = without_password(cause, self._home)
            raise CourseError(
                tr(
                    "{failure} ({cause}): check that it is running, and the URL's user and"
                    " password.",
                    failure=failure,
                    cause=cause,
                )
            ) from None
