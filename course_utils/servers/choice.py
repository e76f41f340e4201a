"""Choosing between a server of the course's own and the learner's."""

import atexit
import os
from importlib import import_module

from course_utils.servers.backend import Backend, how_to_get_extra
from course_utils.servers.base import Server
from course_utils.servers.borrowed import BorrowedServer
from course_utils.servers.local import LocalServer
from course_utils.servers.mongodb import MongoDB
from course_utils.servers.mysql import MySQL
from course_utils.servers.postgres import Postgres
from course_utils.servers.redis import Redis
from course_utils.settings import setting
from memory_kit.errors import CourseError
from memory_kit.translation import tr

BACKENDS = {"postgres": Postgres(), "redis": Redis(), "mysql": MySQL(), "mongodb": MongoDB()}
# By process too: a forked child must leave its parent's servers alone.
_latest: dict[tuple[str, bool, int], Server] = {}


def server(kind: str, local: bool = False) -> Server:
    """A running, empty "postgres", "redis", "mysql" or "mongodb". Connect to its `.url`.

    The course starts the real program, from `memory-course servers` or your PATH, in a temporary
    folder. It ends, and its data goes, on `.stop()` or with the kernel. The same call again
    empties it, and keeps its URL.

    If COURSE_POSTGRES_URL (and so on) is set, you get a scratch database on that server instead.
    Your own server is never crashed: for `.kill()` and `.start()`, pass `local=True`.
    """
    backend = backend_of(kind)
    try:
        import_module(backend.driver)
    except ImportError as error:
        raise CourseError(
            tr(
                "The Python packages for {kind} are missing: {how_to_get_extra}",
                kind=kind,
                how_to_get_extra=how_to_get_extra(),
            )
        ) from error
    # The URL is kept because a pool, given a dead one, waits for half a minute before it fails.
    previous = _latest.get(call := (kind, local, os.getpid()))
    if previous and not previous.stopped:
        previous.stop()
        print(
            tr(
                'server("{kind}") ran again, so what the lesson stored there is gone. Run the'
                " cells below again, to set up and connect afresh.",
                kind=kind,
            )
        )
    if not local and (url := setting(backend.variable)):
        started: Server = BorrowedServer(backend, url, previous)
    elif program := backend.find():
        started = LocalServer(backend, program, previous)
    elif local:
        raise CourseError(
            tr("A crash needs a server of the course's own. {advice}", advice=advice(kind))
        )
    else:
        raise CourseError(
            tr(
                "{advice} Or set {variable} in .env to use your own.",
                advice=advice(kind),
                variable=backend.variable,
            )
        )
    _latest[call] = started
    atexit.register(started.stop)
    return started


def backend_of(kind: str) -> Backend:
    if kind not in BACKENDS:
        raise CourseError(
            tr(
                "There is no server {kind!r}: choose one of {backends}.",
                kind=kind,
                backends=", ".join(BACKENDS),
            )
        )
    return BACKENDS[kind]


def advice(kind: str) -> str:
    """What to do about a missing server program."""
    return tr(
        "Found no {title} that the lessons can use. {advice}",
        title=BACKENDS[kind].title,
        advice=BACKENDS[kind].advice,
    )
