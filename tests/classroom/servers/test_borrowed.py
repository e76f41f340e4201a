"""The learner's own server, played by one that the course started."""

import socket
import tempfile
from urllib.parse import quote, urlsplit

import psycopg
import pymongo
import pytest
import redis
from psycopg.conninfo import make_conninfo
from psycopg_pool import ConnectionPool

from course_utils import server, spawn
from course_utils.servers import mysql
from memory_kit.errors import CourseError
from tests.backends.conversation import build, say
from tests.kit.opening import SAVERS, STORES


def contents(kind, url):
    """The names of the server's databases or, on Redis, its keys."""
    if kind == "postgres":
        with psycopg.connect(url) as connection:
            return {name for (name,) in connection.execute("SELECT datname FROM pg_database")}
    if kind == "mysql":
        names = "SELECT GROUP_CONCAT(schema_name) FROM information_schema.schemata"
        return set(mysql._execute(url, names)[0].split(","))
    if kind == "mongodb":
        with pymongo.MongoClient(url) as client:
            return set(client.list_database_names())
    with redis.from_url(url) as client:
        return set(client.keys())


def write(kind, place):
    if kind == "mongodb":
        with pymongo.MongoClient(place.url) as client:
            client.get_default_database().notes.insert_one({})
    elif kind == "redis":
        with redis.from_url(place.url) as client:
            client.set(f"checkpoint:{place.prefix}maya", 1)


def test_only_the_scratch_space_is_removed_and_the_server_is_never_killed(
    kind, running, monkeypatch
):
    write(kind, running)
    before = contents(kind, running.url)
    monkeypatch.setenv(f"COURSE_{kind.upper()}_URL", running.url)
    monkeypatch.setenv("PATH", "")
    with server(kind) as scratch:
        write(kind, scratch)
        with SAVERS[kind](scratch.url) as saver:
            config = {"configurable": {"thread_id": f"{scratch.prefix}bob"}}
            assert say(build(saver), config, "hello") == "hello"
        added = contents(kind, scratch.url) - before
        assert added and all(scratch.prefix[:-1] in str(name) for name in added)
        assert kind == "redis" or urlsplit(scratch.url).path.startswith("/course_")
        for forbidden in (scratch.kill, scratch.start):
            with pytest.raises(CourseError, match="local=True"):
                forbidden()
    assert contents(kind, running.url) == before


def test_password_is_never_shown_and_every_driver_still_connects(kind, running, monkeypatch):
    def remember(url, thread):
        if kind in STORES:
            with STORES[kind](url) as store:
                store.put(("users",), "bob", {})
        with SAVERS[kind](url) as saver:
            return say(build(saver), {"configurable": {"thread_id": thread}}, "hi"), str(url)

    monkeypatch.setenv(f"COURSE_{kind.upper()}_URL", running.url)
    with server(kind) as db:
        here = remember(db.url, db.prefix)
        there = spawn(remember, db.url, db.prefix).result()
        assert (here[0], there[0]) == ("hi", "hi + hi")
        shown = f"{db} {db.url!s} {db.url!r} {here} {there}" + " %s" % db.url  # noqa: UP031
        assert urlsplit(running.url).password not in shown


@pytest.mark.parametrize("form", ["odd:{password}@{address}/postgres", "{address}?{options}"])
def test_postgres_password_moves_to_a_private_file(form, postgres_server, tmp_path, monkeypatch):
    password = "hunter:2\\@ é"
    with psycopg.connect(postgres_server, autocommit=True) as connection:
        connection.execute("DROP ROLE IF EXISTS odd")
        connection.execute(f"CREATE ROLE odd LOGIN CREATEDB PASSWORD '{password}'")
    url = form.format(
        password=quote(password),
        address=f"127.0.0.1:{urlsplit(postgres_server).port}",
        options=f"user=odd&password={quote(password)}&dbname=postgres",
    )
    monkeypatch.setenv("COURSE_POSTGRES_URL", f"postgresql://{url}")
    monkeypatch.setenv("PGPASSWORD", "for another server")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with server("postgres") as db:
        assert "hunter" not in db.url
        assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600]
        with ConnectionPool(make_conninfo(f"{db.url}"), min_size=1, open=False) as pool:
            pool.wait(10)
    assert list(tmp_path.iterdir()) == []


def test_wrong_password_is_named_but_not_shown(kind, running, monkeypatch):
    url = running.url.replace(urlsplit(running.url).password, "hunter%402")
    monkeypatch.setenv(f"COURSE_{kind.upper()}_URL", url)
    with pytest.raises(CourseError, match="(?i)auth|access denied|username-password") as raised:
        server(kind)
    assert "hunter" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["postgres", "redis", "mysql", "mongodb"])
def test_server_that_is_down_is_named(scheme, monkeypatch):
    monkeypatch.setattr(f"course_utils.servers.{scheme}.TIMEOUT", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv(f"COURSE_{scheme.upper()}_URL", url)
        with pytest.raises(CourseError, match=f"COURSE_{scheme.upper()}_URL.*refused"):
            server(scheme)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:5432",
        "mysql://me:hunter2@localhost",
        "postgresql://me:a@hunter2@localhost",
        "postgresql://me:hunter2/app",
    ],
)
def test_malformed_url_is_named_but_not_shown(url, monkeypatch):
    monkeypatch.setenv("COURSE_POSTGRES_URL", url)
    with pytest.raises(CourseError, match="must look like postgresql://") as raised:
        server("postgres")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["postgres", "redis", "mysql", "mongodb"])
def test_server_that_never_answers_is_given_up_on(scheme, monkeypatch):
    monkeypatch.setattr(f"course_utils.servers.{scheme}.TIMEOUT", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://me:hunter2@127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv(f"COURSE_{scheme.upper()}_URL", url)
        with pytest.raises(CourseError, match="(?i)timeout|timed out") as raised:
            server(scheme)
    assert "hunter2" not in str(raised.value)


def test_encoded_password_reaches_the_mysql_saver_or_is_refused(require_server, monkeypatch):
    require_server("mysql")
    with server("mysql", local=True) as own:
        for user, password in [("at", "hunter@2"), ("slash", "hunter/2")]:
            mysql._execute(own.url, f"CREATE USER {user} IDENTIFIED BY '{password}'")
            mysql._execute(own.url, f"GRANT ALL ON *.* TO {user}")
        address = f"127.0.0.1:{urlsplit(own.url).port}"
        monkeypatch.setenv("COURSE_MYSQL_URL", f"mysql://at:hunter%402@{address}")
        with server("mysql") as scratch, SAVERS["mysql"](scratch.url) as saver:
            assert list(saver.list(None)) == []
            assert "hunter" not in repr([scratch, scratch.url])
        monkeypatch.setenv("COURSE_MYSQL_URL", f"mysql://slash:hunter%2F2@{address}")
        with pytest.raises(CourseError, match="another password"):
            server("mysql")
