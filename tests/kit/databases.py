"""Databases for the tests, as a pytest plugin.

Nothing under tests/kit imports the classroom, so that those tests can also run on an installed kit.
"""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest


@pytest.fixture(scope="session")
def new_database(request):
    """Call it for the URL of an empty Postgres database."""
    home = os.environ.get("KIT_POSTGRES_URL") or request.getfixturevalue("postgres_server")

    def create():
        import psycopg

        name = f"test_{uuid4().hex}"
        with psycopg.connect(home, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return urlsplit(home)._replace(path=name).geturl()

    return create


@pytest.fixture(scope="module")
def postgres(new_database):
    """The URL of an empty database, which one module's tests share."""
    return new_database()


def write_patients(kind, url, *names):
    """Have a separate program fill a database."""
    command = [sys.executable, "-m", "tests.kit.doctor.patients", kind, str(url), *names]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)


@pytest.fixture(scope="session")
def sqlite_patients(tmp_path_factory):
    path = tmp_path_factory.mktemp("patients") / "我的 threads?#%20.db"
    write_patients("sqlite", path)
    return path


@pytest.fixture(scope="session")
def postgres_patients(new_database):
    write_patients("postgres", url := new_database())
    return url
