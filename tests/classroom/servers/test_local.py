import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from course_utils import server
from course_utils.servers.choice import BACKENDS
from course_utils.servers.mysql import require_supported
from memory_kit.errors import CourseError


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_listens_on_loopback_only_and_shows_no_password(running):
    address = urlsplit(running.url)
    family = psutil.Process().children(recursive=True)
    listening = {
        connection.laddr.ip
        for connection in psutil.Process(running._process.pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {"127.0.0.1"}
    shown = repr([running, running.url, [process.cmdline() for process in alive(family)]])
    assert address.password not in shown


def test_comes_back_from_a_kill_at_the_same_url(kind, running):
    url, first = running.url, psutil.Process(running._process.pid)
    running.kill()
    running.kill()
    assert not first.is_running()
    running.start()
    running.start()
    assert running.url == url
    BACKENDS[kind].connect(url)


def test_dies_with_a_killed_kernel_and_leaves_no_files(kind):
    code = f"from course_utils import server; print(server({kind!r})._site.folder); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-uc", code], text=True, **pipes) as kernel:
        folder = Path(kernel.stdout.readline().strip())
        family = psutil.Process(kernel.pid).children(recursive=True)
        assert len(family) >= 2
        os.killpg(kernel.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while alive(family) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert alive(family) == []
    assert not folder.exists()


@pytest.mark.parametrize(("local", "said"), [(False, "COURSE_MYSQL_URL"), (True, "A crash needs")])
def test_missing_program_gives_the_install_command(home, local, said):
    with pytest.raises(CourseError, match="`memory-course servers mysql`") as raised:
        server("mysql", local=local)
    assert said in str(raised.value)


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, BACKENDS["mongodb"].driver, None)
    with pytest.raises(CourseError, match=r"\[backends\]"):
        server("mongodb")


def test_unknown_kind_lists_the_known_ones():
    with pytest.raises(CourseError, match="postgres, redis, mysql, mongodb"):
        server("oracle")


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_program_that_fails_is_quoted(home, tmp_path, monkeypatch):
    (tmp_path / "redis-server").write_text("#!/bin/sh\necho out of memory; exit 1")
    (tmp_path / "redis-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CourseError, match="did not start.*out of memory"):
        server("redis")


@pytest.mark.parametrize("version", ["9.6.0", "5.7.44-log", "8.0.18", "11.4.2-MariaDB"])
def test_unsupported_mysql_is_named(version):
    require_supported("8.4.3-0ubuntu1")
    with pytest.raises(CourseError, match=f"version is {version}"):
        require_supported(version)


def test_interrupt_before_the_program_reports_leaves_no_process(require_server, monkeypatch):
    require_server("redis")
    popen, keepers = subprocess.Popen, []

    def interrupt():
        raise KeyboardInterrupt

    def interrupted_keeper(*args, **kwargs):
        keepers.append(popen(*args, **kwargs))
        keepers[0].stdout.readline = interrupt
        return keepers[0]

    monkeypatch.setattr(subprocess, "Popen", interrupted_keeper)
    with pytest.raises(KeyboardInterrupt):
        server("redis")
    assert keepers[0].poll() is not None


def test_start_after_an_interrupted_start_waits_until_the_server_is_ready(
    require_server, monkeypatch
):
    require_server("redis")

    def interrupt(site):
        raise KeyboardInterrupt

    greetings = []
    with server("redis", local=True) as started:
        started.kill()
        monkeypatch.setattr(BACKENDS["redis"], "greet", interrupt)
        with pytest.raises(KeyboardInterrupt):
            started.start()
        monkeypatch.setattr(BACKENDS["redis"], "greet", greetings.append)
        started.start()
    assert len(greetings) == 1
