"""`memory-course servers`, against a channel of one tiny package."""

import hashlib
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from course_utils.cli import main
from course_utils.servers import cache, stall
from course_utils.servers.choice import BACKENDS

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")
REDIS = BACKENDS["redis"]
PLACEHOLDER = "/placeholder"


def publish(channel, script=f'echo "{PLACEHOLDER}"'):
    """A "Redis" that prints the folder it believes that it is installed in."""
    index = {"name": "redis-server", "version": "8.8.0", "build": "0", "build_number": 0}
    index |= {"depends": [], "subdir": "noarch", "noarch": "generic"}
    files = {
        "bin/redis-server": f"#!/bin/sh\n{script}\n",
        "info/index.json": json.dumps(index),
        "info/files": "bin/redis-server\n",
        "info/has_prefix": f"{PLACEHOLDER} text bin/redis-server\n",
    }
    package = channel / "noarch" / "redis-server-8.8.0-0.tar.bz2"
    package.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    data = package.read_bytes()
    index |= {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    package.with_name("repodata.json").write_text(json.dumps({"packages": {package.name: index}}))
    return package


@pytest.fixture
def channel(tmp_path):
    publish(tmp_path / "channel")
    return tmp_path / "channel"


@pytest.fixture
def slow_channel(channel):
    """Sets `asked` when the package is wanted, and sends it once `go` is set.

    A file whose name ends in `drips` takes two seconds, and one in `stalls` stops halfway.
    """

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith(".tar.bz2"):
                mirror.asked.set()
                mirror.go.wait()
            with suppress(ConnectionError):
                super().do_GET()

        def copyfile(self, source, output):
            data = source.read()
            for part in range(20):
                output.write(data[len(data) * part // 20 : len(data) * (part + 1) // 20])
                if self.path.endswith(mirror.drips):
                    time.sleep(0.1)
                if self.path.endswith(mirror.stalls) and part == 10:
                    closing.wait()

        def log_message(self, *args):
            pass

    closing = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=channel)) as mirror:
        mirror.asked, mirror.go = threading.Event(), threading.Event()
        mirror.drips = mirror.stalls = ()
        mirror.url = f"http://127.0.0.1:{mirror.server_port}/"
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        yield mirror
        mirror.go.set()
        closing.set()
        mirror.shutdown()


def servers(channel, *kinds):
    return main(["servers", *kinds, "--channel", str(channel)])


def launch(home, url):
    # A test run in the background would pass on an ignored SIGINT.
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import pathlib, sys; from course_utils import cli; from course_utils.servers import cache;"
        "cache.home = lambda: pathlib.Path(sys.argv[1]); sys.exit(cli.main(sys.argv[2:]))"
    )
    command = [sys.executable, "-c", code, home, "servers", "redis", "--channel", url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def contents(home):
    return {path.name for path in home.iterdir()} - {".lock"}


def test_server_is_found_at_once_and_knows_its_final_folder(home, channel, capsys):
    assert REDIS.find() is None
    assert servers(channel, "redis") == 0
    assert subprocess.check_output([REDIS.find()], text=True).strip() == str(REDIS.environment)
    assert contents(home) == {"redis-server-8.8"}
    assert "Downloading" in capsys.readouterr().err


def test_second_run_needs_no_channel_and_says_so(home, channel, capsys):
    servers(channel, "redis")
    assert servers(channel / "gone", "redis") == 0
    assert "Redis is already installed" in capsys.readouterr().out


def test_damaged_installation_is_replaced(home, channel):
    servers(channel, "redis")
    REDIS.find().unlink()
    assert servers(channel, "redis") == 0 and REDIS.find()


def test_strict_umask_leaves_the_program_open_to_the_user_nobody(home, channel):
    umask = os.umask(0o077)
    try:
        servers(channel, "redis")
    finally:
        assert os.umask(umask) == 0o077
    assert all(path.stat().st_mode & 0o001 for path in (home, REDIS.find(), *home.glob("*/**/")))


@pytest.mark.parametrize("fault", ["cut short", "missing", "no channel"])
def test_failed_download_leaves_nothing(home, channel, slow_channel, fault, capsys):
    package = publish(channel)
    package.write_bytes(package.read_bytes()[:100])
    if fault == "missing":
        package.unlink()
    slow_channel.go.set()
    assert servers(slow_channel.url + "gone" * (fault == "no channel"), "redis") == 2
    assert "Redis was not installed" in capsys.readouterr().err
    assert contents(home) == set()


@pytest.mark.parametrize("stalls", ["repodata.json", ".tar.bz2", ()], ids=str)
def test_stalled_download_is_given_up_on(home, slow_channel, stalls, monkeypatch, capsys):
    monkeypatch.setattr(stall, "PATIENCE", 0.5)
    if stalls:  # Otherwise not even the package's headers come.
        slow_channel.stalls = stalls
        slow_channel.go.set()
    assert servers(slow_channel.url, "redis") == 2
    assert "Redis was not installed (nothing arrived for 0.5 seconds)" in capsys.readouterr().err
    assert contents(home) == set()


@pytest.mark.slow
@pytest.mark.parametrize("drips", ["repodata.json", ".tar.bz2"])
def test_slow_download_may_outlast_the_time_limit(home, slow_channel, drips, monkeypatch):
    monkeypatch.setattr(stall, "PATIENCE", 1.5)
    slow_channel.drips = drips
    slow_channel.go.set()
    assert servers(slow_channel.url, "redis") == 0 and REDIS.find()


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_stopped_download_installs_nothing_and_the_next_run_mends_it(home, slow_channel, how):
    with launch(home, slow_channel.url) as command:
        assert slow_channel.asked.wait(60)
        command.send_signal(signal.Signals[how])
    assert contents(home) == ({".partial"} if how == "SIGKILL" else set())
    assert REDIS.find() is None
    slow_channel.go.set()
    assert servers(slow_channel.url, "redis") == 0
    assert contents(home) == {"redis-server-8.8"}


def test_second_command_waits_for_the_first(home, slow_channel):
    with launch(home, slow_channel.url) as first:
        assert slow_channel.asked.wait(60)
        with launch(home, slow_channel.url) as second:
            waiting = second.stdout.readline()
            slow_channel.go.set()
            assert "Waiting" in waiting and "already installed" in second.stdout.read()
        assert "now installed" in first.stdout.read()
    assert (first.returncode, second.returncode) == (0, 0)


def test_server_with_no_build_is_told_what_works_and_the_rest_install(home, channel, capsys):
    assert servers(channel, "mongodb", "redis") == 2
    said = capsys.readouterr().err
    assert "no build of MongoDB" in said and "COURSE_MONGODB_URL" in said
    assert contents(home) == {"redis-server-8.8"}


def test_build_that_does_not_run_is_not_installed(home, channel, capsys):
    publish(channel, "exit 132")
    assert servers(channel, "redis") == 2
    assert "does not run" in capsys.readouterr().err
    assert contents(home) == set()


def test_missing_installer_is_one_line(home, channel, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "rattler", None)
    assert servers(channel) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert all(word in line for word in ("py-rattler", "uv sync", "conda", "uvx"))


def test_unknown_kind_installs_nothing(home, channel, capsys):
    assert servers(channel, "redis", "oracle") == 2
    assert "postgres, redis, mysql, mongodb" in capsys.readouterr().err
    assert not home.exists()


def stand_in(folder, kind, suitable):
    """A system's PostgreSQL, with or without pgvector, or its MySQL or MariaDB."""
    (folder / "extension").mkdir(parents=True)
    if suitable:
        (folder / "extension" / "vector.control").touch()
    version = "mysqld  Ver " + ("8.4.3" if suitable else "10.11.6-MariaDB")
    for name, says in {"postgres": "", "pg_config": folder, "mysqld": version}.items():
        (folder / name).write_text(f'#!/bin/sh\necho "{says}"', encoding="utf-8")
        (folder / name).chmod(0o755)
    return folder / BACKENDS[kind].program


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_unsuitable_program_on_the_path_is_passed_over(kind, home, tmp_path, monkeypatch):
    backend = BACKENDS[kind]
    monkeypatch.setenv("PATH", f"{tmp_path}/system:{tmp_path}/conda")
    stand_in(tmp_path / "system", kind, suitable=False)
    assert backend.find() is None
    later = stand_in(tmp_path / "conda", kind, suitable=True)
    assert backend.find() == later
    installed = stand_in(backend.environment / "bin", kind, suitable=True)
    assert backend.find() == installed


@pytest.mark.parametrize(("user", "expected"), [(0, "site"), (1000, "user")])
def test_root_installs_where_the_user_nobody_can_enter(user, expected, tmp_path, monkeypatch):
    (tmp_path / "user").mkdir(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(cache, "user_cache_path", lambda *_, **__: tmp_path / "user")
    monkeypatch.setattr(cache, "site_cache_path", lambda *_, **__: tmp_path / "site")
    assert cache.home() == tmp_path / expected / "servers"


def test_conda_route_has_the_same_servers():
    words = (Path(__file__).parents[3] / "environment.yml").read_text().split()
    assert all(name in words for backend in BACKENDS.values() for name in backend.packages)
