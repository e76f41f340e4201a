"""What the course needs to know about one kind of database."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from course_utils.servers import cache
from memory_kit.translation import tr
from memory_kit.urls import HiddenUrl, SecretUrl

# Seconds for one attempt. A host name can have two addresses, and the promise is ten seconds.
TIMEOUT = 3


def how_to_get_extra() -> str:
    """The end of a sentence that says that a package of the `backends` extra is missing."""
    return tr(
        "in the checkout, run `uv sync`, or under conda `pip install -e '.[backends]'`; with"
        " pip, run `pip install 'langgraph-memory-course[backends] @ git+URL'`; with"
        " uvx, start the course with `--from 'langgraph-memory-course[backends] @ git+URL'`."
        " URL is the address that you installed from."
    )


@dataclass(frozen=True, repr=False)
class Site:
    """Where one local server lives."""

    program: Path
    folder: Path
    port: int
    password: str


class Backend(ABC):
    kind: str
    title: str
    packages: tuple[str, ...]  # on conda-forge, as in environment.yml
    program: str
    schemes: tuple[str, ...]
    driver: str  # the module that the `backends` extra provides
    stop_signal = "SIGKILL"  # stop() deletes the data, so nothing is worth a slow shutdown
    refuses_root = False

    @property
    def variable(self) -> str:
        """The setting that names the learner's own server."""
        return f"COURSE_{self.kind.upper()}_URL"

    @property
    def environment(self) -> Path:
        """Where `memory-course servers` installs it. A new version gets a new folder."""
        return cache.home() / self.packages[0].replace("=", "-")

    @property
    def advice(self) -> str:
        """How to get the program, from a notebook or from a shell."""
        return tr(
            "Install the course's build with `memory-course servers {kind}`: put `!` before"
            " that in a notebook cell, or `uv run` in a terminal in the checkout.",
            kind=self.kind,
        )

    def installed(self) -> Path | None:
        """The server's program, if `memory-course servers` has installed it."""
        return self._program_in(str(self.environment / "bin"))

    def find(self) -> Path | None:
        """The installed program, or else the first on the PATH that can run the lessons."""
        on_path = filter(None, map(self._program_in, os.get_exec_path()))
        return self.installed() or next(on_path, None)

    def _program_in(self, folder: str) -> Path | None:
        found = shutil.which(self.program, path=folder)
        return program if found and self.suits(program := Path(found).resolve()) else None

    def suits(self, program: Path) -> bool:
        """Whether this build has all that the lessons need."""
        return True

    def initialise(self, site: Site) -> list[str] | None:
        """Write the server's own files. Returns a command that must run once, if there is one."""
        return None

    @abstractmethod
    def command(self, site: Site) -> list[str]:
        """The server's command line. Other users can read it, so it holds no password."""

    @abstractmethod
    def url(self, site: Site) -> str:
        """The local server's URL."""

    def greet(self, site: Site) -> None:
        """Raise until the local server is ready."""
        self.connect(self.url(site))

    @abstractmethod
    def connect(self, url: str) -> None:
        """Raise unless the server at `url` lets us in and can run the lessons."""

    @abstractmethod
    def create_scratch(self, url: str, name: str) -> str:
        """Make room for the lessons on the learner's server. Returns its URL."""

    def conceal(self, url: str, secret_file: Path) -> SecretUrl:
        """The learner's URL, fit to print. Its password may move to `secret_file`."""
        return HiddenUrl(url)

    @abstractmethod
    def drop_scratch(self, url: str, name: str) -> None:
        """Remove what the lessons put under `name`, and nothing else."""


def with_database(url: str, name: str) -> str:
    """The same server and options, with another database."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{name}" + (f"?{parts.query}" if parts.query else "")


def output_of(program: Path, *arguments: str) -> str:
    """What a program prints, or nothing if it fails."""
    try:
        return subprocess.check_output(
            [program, *arguments], stderr=subprocess.DEVNULL, text=True, timeout=60
        ).strip()
    except (OSError, subprocess.SubprocessError):
        return ""
