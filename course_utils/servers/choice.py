"""Choosing between a server of the course's own and the learner's."""

import atexit
from importlib import import_module

from course_utils.servers.base import Server
from course_utils.servers.borrowed import BorrowedServer
from course_utils.servers.local import LocalServer
from course_utils.servers.mongodb import MongoDB
from course_utils.servers.mysql import MySQL
from course_utils.servers.postgres import Postgres
from course_utils.servers.redis import Redis
from course_utils.settings import setting
from memory_kit.errors import CourseError

BACKENDS = {"postgres": Postgres(), "redis": Redis(), "mysql": MySQL(), "mongodb": MongoDB()}
INSTALL = "conda env create -f environment.yml && conda activate memory-course"
_running: dict[tuple[str, bool], Server] = {}


def server(kind: str, local: bool = False) -> Server:
    """A running, empty "postgres", "redis", "mysql" or "mongodb". Connect to its `.url`.

    The course starts the real program from your PATH, in a temporary folder. It ends, and its
    data goes, on `.stop()`, with the kernel, or when you make the same call again.

    If COURSE_POSTGRES_URL (and so on) is set, you get a scratch database on that server instead.
    Your own server is never crashed: for `.kill()` and `.start()`, pass `local=True`.
    """
    if kind not in BACKENDS:
        raise CourseError(f"There is no server {kind!r}: choose one of {', '.join(BACKENDS)}.")
    backend, variable = BACKENDS[kind], f"COURSE_{kind.upper()}_URL"
    try:
        import_module(backend.driver)
    except ImportError as error:
        raise CourseError(
            f"The Python packages for {kind} are missing: in the checkout, run `uv sync` or "
            "`pip install -e '.[backends]'`."
        ) from error
    if previous := _running.pop((kind, local), None):
        previous.stop()
    if not local and (url := setting(variable)):
        started: Server = BorrowedServer(backend, url, variable)
    elif program := backend.find():
        started = LocalServer(backend, program)
    elif local:
        raise CourseError(f"A crash needs a server of the course's own. {advice(kind)}")
    else:
        raise CourseError(f"{advice(kind)} Or set {variable} in .env to use your own server.")
    _running[kind, local] = started
    atexit.register(started.stop)
    return started


def advice(kind: str) -> str:
    """What to do about a missing server program."""
    return f"{BACKENDS[kind].title} is not on the PATH. In the checkout, run `{INSTALL}`."
