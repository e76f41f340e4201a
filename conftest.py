"""Rules for the whole test run, the notebooks included."""

import gc
import logging
import os
import re
import sqlite3
from datetime import datetime

import nbval.kernel
import pytest
from hypothesis import settings
from jupyter_client import KernelManager
from nbval.plugin import IPyNbCell
from xdist.scheduler import LoadScopeScheduling

from course_utils.servers.choice import BACKENDS, advice
from tests.lessons import own_sockets
from tools.isolation import fetch_embedding_model, isolate

pytest_plugins = ["tests.kit.databases"]
# Its code is the English edition's. tests/notebooks/test_straying.py runs it.
collect_ignore = ["notebooks/zh"]

INSTALLATION = ("tests/test_installation.py", "tests/test_kit_installation.py")
BROWSER = "tests/notebooks/test_in_the_browser.py"
# These run first and in this order, so that no worker is left with a long file at the end.
SLOW = (
    *INSTALLATION,
    BROWSER,
    "tests/classroom/servers/",
    "tests/other_writers/",
    "tests/backends/",
    "notebooks/",
    "tests/notebooks/test_strictness.py",
    "tests/notebooks/test_on_the_wire.py",
    "tests/notebooks/test_runner.py",
    "tests/notebooks/test_like_windows.py",
    "tests/test_platforms.py",
    "tests/release/test_lessons.py",
    "tests/release/test_stored.py",
    "tests/tools/",
    "tests/kit/doctor/test_command.py",
    "tests/kit/doctor/test_repair.py::test_any_damage",
    "tests/kit/fake/test_properties.py",
)
FIRST = (*INSTALLATION, "tests/examples/", *(path for path in SLOW if "::" not in path))
# Short tests that are too many for a run of a minute.
NUMEROUS = (
    "tests/claims/",
    "tests/classroom/exercises/",
    "tests/classroom/models/",
    "tests/classroom/bench/",
    "tests/release/",
)
SLOW_FIXTURES = {"require_server", "new_database", "minilm"}
SLOW_NAMES = re.compile(r"[\[-]postgres[\]-]|another_(process|program)")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    isolate()
    nbval.kernel.KernelManager = lambda **options: KernelManager(**options, **own_sockets())
    # nbval's options are relative to the working directory, and this one must not be.
    config.option.nbval_sanitize_with = config.rootpath / "tools" / "sanitize.cfg"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Spare the garbage collector from walking the imported libraries again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = SLOW_FIXTURES.intersection(getattr(item, "fixturenames", ()))
        if fixtures or item.nodeid.startswith(SLOW + NUMEROUS) or SLOW_NAMES.search(item.name):
            item.add_marker("slow")
        if item.nodeid.startswith(INSTALLATION):
            item.add_marker(pytest.mark.timeout(1800))
    result = yield
    items.sort(key=lambda item: [*map(item.nodeid.startswith, FIRST), True].index(True))
    return result


class Scheduling(LoadScopeScheduling):
    """Keeps a file on one worker, as nbval needs, except where each test runs its own lesson."""

    def _split_scope(self, nodeid):
        path = nodeid.partition("::")[0]
        spread = path.startswith(("tests/notebooks/", "tests/release/")) and path != BROWSER
        return nodeid if spread else path


def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log)


@pytest.fixture(autouse=True)
def sqlite_dates():
    """Importing nbformat's signing puts a "T" in SQLite's dates, and then no TTL runs out."""
    sqlite3.register_adapter(datetime, lambda at: at.isoformat(" "))


@pytest.fixture(autouse=True)
def driver_warnings():
    """The examples silence psycopg for their whole process, and so for the tests that follow."""
    logging.getLogger("psycopg").setLevel(logging.WARNING)


@pytest.fixture
def minilm():
    """Has the embedding model in the cache."""
    fetch_embedding_model()


def skip_unless_installed(kind):
    if not BACKENDS[kind].find():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice(kind))


@pytest.fixture(scope="session")
def require_server():
    """Call it with a kind. Without that server the test is skipped, except in CI."""
    return skip_unless_installed


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if isinstance(item, IPyNbCell):
        code = "".join(cell.source for cell in item.parent.nb.cells if cell.cell_type == "code")
        for kind in set(re.findall(r'\bserver\("(\w+)"', code)):
            skip_unless_installed(kind)
        if "get_embeddings" in item.cell.source:
            fetch_embedding_model()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail a cell that warns, even if its output is ignored or the run is lax."""
    result = yield
    if isinstance(item, IPyNbCell) and "expected-warning" not in item.cell.metadata.get("tags", []):
        for output in item.test_outputs:
            if output.get("name") == "stderr":
                item.raise_cell_error("Unexpected warning", output.text)
    return result
