"""What every server offers a lesson."""

import os
from abc import ABC, abstractmethod
from typing import Self

from course_utils.servers.backend import Backend
from memory_kit.urls import masked


class Server(ABC):
    """A running database. Connect to `.url`. On Redis, begin each thread id with `.prefix`."""

    url: str
    prefix: str
    local: bool

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._owner = os.getpid()
        self._stopped = False

    @property
    def stopped(self) -> bool:
        """Whether `stop()` has been called, or a later `server()` has taken this one's place."""
        return self._stopped

    def stop(self) -> None:
        """Remove everything that the lesson stored, and end the server if the course started it."""
        # A forked child inherits this object and the exit hook, but not the server.
        if not self._stopped and os.getpid() == self._owner:
            self._stopped = True
            self._remove()

    @abstractmethod
    def kill(self) -> None:
        """Crash the server with SIGKILL. Its files stay as they were at that moment."""

    @abstractmethod
    def start(self) -> None:
        """Bring a killed server back, with the same files and the same URL."""

    @abstractmethod
    def _remove(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<{self._backend.title} at {masked(self.url)}>"
