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
                f"{self._variable} must look like {backend.schemes[0]}://user:password@host:port, "
                "with any @ / ? # or space in the password percent-encoded."
            )
        reused = previous._name if isinstance(previous, BorrowedServer) else None
        self._name: str = reused or f"course_{secrets.token_hex(8)}"
        self.prefix = f"{self._name}-"
        self._secret_file = Path(tempfile.gettempdir(), f"{self._name}.password")
        with self._explaining("Could not connect to"):
            backend.connect(url)
        if reused:
            self._remove()  # The server may have been down when `previous` tried.
        with self._explaining("Could not create a scratch database on"):
            self.url = backend.conceal(backend.create_scratch(url, self._name), self._secret_file)

    def kill(self) -> NoReturn:
        raise CourseError(
            f"This is your own server, from {self._variable}, and the course never kills or "
            "starts it: for a crash, use server(kind, local=True)."
        )

    start = kill

    def _remove(self) -> None:
        self._secret_file.unlink(missing_ok=True)
        with self._explaining(f"Could not remove {self._name} from"):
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
                f"{failure} the server in {self._variable} ({cause}): "
                "check that it is running, and the URL's user and password."
            ) from None
