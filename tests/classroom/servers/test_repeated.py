"""A cell that calls `server()` is run again."""

import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pymysql
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from course_utils import server
from course_utils.servers.choice import BACKENDS
from memory_kit.errors import CourseError
from tests.backends.conversation import build, say
from tests.kit.opening import SAVERS


def lasting_saver(kind, url, stack):
    """A saver that is held across cells, as in the lessons."""
    if kind != "postgres":
        return stack.enter_context(SAVERS[kind](url))
    options = {"autocommit": True, "row_factory": dict_row, "prepare_threshold": 0}
    check = ConnectionPool.check_connection
    pool = ConnectionPool(url, kwargs=options, min_size=1, check=check, open=False)
    saver = PostgresSaver(stack.enter_context(pool))
    saver.setup()
    return saver


@pytest.mark.parametrize("borrowed", [False, True])
def test_same_call_again_empties_the_server_and_says_so(
    kind, borrowed, running, monkeypatch, capsys
):
    if borrowed:
        monkeypatch.setenv(f"COURSE_{kind.upper()}_URL", running.url)
    with ExitStack() as servers, ExitStack() as stack:
        first = servers.enter_context(server(kind))
        assert capsys.readouterr().out == ""
        config = {"configurable": {"thread_id": f"{first.prefix}bob"}}
        old_saver = lasting_saver(kind, first.url, stack)
        say(build(old_saver), config, "hello")

        second = servers.enter_context(server(kind))
        (line,) = capsys.readouterr().out.splitlines()
        assert "ran again" in line and "gone" in line
        assert (second.url, second.prefix) == (first.url, first.prefix)
        first.stop()  # It has no hold on its successor.
        with SAVERS[kind](second.url) as saver:
            assert saver.get_tuple(config) is None

        began = time.monotonic()
        if kind == "mysql":  # one connection, which does not reconnect
            with pytest.raises(pymysql.Error):
                old_saver.get_tuple(config)
        else:
            assert say(build(old_saver), config, "again") == "again"
        assert time.monotonic() - began < 10


def test_call_after_a_stop_is_silent_and_keeps_the_url(require_server, capsys):
    require_server("redis")
    with server("redis") as first:
        process = psutil.Process(first._process.pid)
    assert not process.is_running() and not first._site.folder.exists()
    with pytest.raises(CourseError, match="was stopped"):
        first.start()
    with server("redis") as second:
        assert second.url == first.url
    assert capsys.readouterr().out == ""


def test_port_that_was_taken_meanwhile_is_given_up(require_server):
    require_server("redis")
    with server("redis") as first:
        address = ("127.0.0.1", urlsplit(first.url).port)
    with socket.create_server(address), server("redis") as second:
        assert second.url != first.url
        BACKENDS["redis"].connect(second.url)
