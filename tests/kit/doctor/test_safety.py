import hashlib
import json
import os
import pickle
import socket
import sqlite3
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import ormsgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_kit import diagnose
from memory_kit.cli import main
from memory_kit.errors import CourseError
from memory_kit.threads.decoding import MAX_BYTES
from tests.kit.doctor import patients
from tests.kit.opening import SAVERS

HEAD = "checkpoint_id = (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = 'approved')"
FIRST = HEAD.replace("max", "min")
FAULT = ("ended_on_a_call", "unanswered-tool-call")
UNREAD = ("approved", "not-checked")


def make(path):
    with SAVERS["sqlite"](path) as saver:
        patients.fill(saver, ["approved", "ended_on_a_call"])
    return path


@pytest.fixture
def file(tmp_path):
    return make(tmp_path / "threads.db")


def change(file, sql, *parameters):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def found(source):
    return [(finding.thread_id, finding.code) for finding in diagnose(source)]


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_an_older_file_is_read_and_not_changed(file, journal):
    with SAVERS["sqlite"](file) as saver:
        patients.fill(saver, {"delta", "crashed_tool"} & set(patients.WRITERS))
    if change(file, "SELECT 1 FROM pragma_table_info('writes') WHERE name = 'task_path'"):
        change(file, "ALTER TABLE writes DROP COLUMN task_path")
    change(file, f"PRAGMA journal_mode = {journal}")
    before = hashlib.sha256(file.read_bytes()).digest()
    assert found(file) == [("crashed_tool", "failed-run"), FAULT]
    with SAVERS["sqlite"](":memory:") as saver, closing(sqlite3.connect(file)) as connection:
        assert found(type(saver)(connection)) == found(file)
    assert hashlib.sha256(file.read_bytes()).digest() == before


@pytest.mark.skipif(sys.platform == "win32", reason="A folder's mode does not stop writes there.")
def test_a_file_in_a_read_only_folder_is_read(file):
    found(file)  # Loads every module while the checkout can still be read.
    with tempfile.TemporaryDirectory() as folder:
        path = make(Path(folder, "threads.db"))
        path.chmod(0o444)
        path.parent.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # Root may write anywhere.
        try:
            assert found(path) == [FAULT]
        finally:
            os.seteuid(user)
        assert list(path.parent.iterdir()) == [path]


def test_a_role_that_can_only_select_is_enough(postgres_patients):
    import psycopg

    parts = urlsplit(postgres_patients)
    role = f"reader_{os.getpid()}"
    with psycopg.connect(postgres_patients, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'pw'")
        try:
            url = parts._replace(netloc=f"{role}:pw@{parts.hostname}:{parts.port}").geturl()
            with pytest.raises(CourseError, match="permission denied"):
                diagnose(url)
            owner.execute(f"GRANT SELECT ON checkpoints TO {role}")
            with pytest.raises(CourseError, match="permission denied"):
                diagnose(url)
            owner.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
            assert diagnose(url) == diagnose(postgres_patients)
        finally:
            owner.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_postgres_without_the_tables_is_refused_and_gets_none(postgres_patients):
    import psycopg

    with psycopg.connect(postgres_patients, autocommit=True) as owner:
        owner.execute("CREATE SCHEMA bare")
        joint = "&" if "?" in postgres_patients else "?"
        with pytest.raises(CourseError, match="no checkpoint tables"):
            diagnose(f"{postgres_patients}{joint}options=-csearch_path%3Dbare")
        assert not owner.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'bare'").fetchall()


def test_a_damaged_row_on_postgres_hides_no_other_thread(postgres_patients):
    with SAVERS["postgres"](postgres_patients) as saver:
        before = found(saver)
        try:
            for name in ("x-blob", "x-json"):
                patients.approved(saver, {"configurable": {"thread_id": name}})
            saver.conn.execute(
                "UPDATE checkpoint_blobs SET blob = '\\xc1' WHERE thread_id = 'x-blob'"
            )
            saver.conn.execute("UPDATE checkpoints SET checkpoint = '7' WHERE thread_id = 'x-json'")
            after = found(postgres_patients)
        finally:
            for name in ("x-blob", "x-json"):
                saver.delete_thread(name)
    assert after == [*before, ("x-blob", "not-checked"), ("x-json", "not-checked")]


WRITER = """
import itertools, sys
from tests.kit.opening import SAVERS
from tests.kit.doctor.patients import calls, line, result, say
with SAVERS[sys.argv[1]](sys.argv[2]) as saver:
    graph = line(saver, calls, lambda state: {"messages": [result()]})
    for turn in itertools.count():
        say(graph, {"configurable": {"thread_id": "busy"}}, str(turn))
        print(flush=True)
"""


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_a_thread_that_another_process_is_writing_has_no_faults(backend, request):
    source = request.getfixturevalue("file" if backend == "sqlite" else "postgres_patients")
    command = [sys.executable, "-c", WRITER, backend, str(source)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE) as writer:
        try:
            for _ in range(15):
                assert writer.stdout.readline()
                assert {f.code for f in diagnose(source, "busy")} <= {"storage-growth"}
            assert writer.poll() is None
        finally:
            writer.kill()
            writer.wait()
            with SAVERS[backend](source) as saver:
                saver.delete_thread("busy")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "does not exist"),
        (lambda file: file.write_text("Dear diary, " * 100), "is not a SQLite database"),
        (lambda file: os.truncate(file, 8192), "is truncated"),
        (lambda file: os.truncate(file, file.stat().st_size - 100), "is truncated"),
        (lambda file: os.truncate(file, 0), "has no checkpoint tables"),
        (lambda file: change(file, "DROP TABLE writes"), "has no checkpoint tables"),
        (lambda file: (file.unlink(), file.mkdir()), "is not a file"),
    ],
)
def test_a_bad_file_exits_with_2_and_names_the_cause(file, capsys, spoil, cause):
    spoil(file)
    existed = file.exists()
    assert main(["doctor", str(file), "--json"]) == 2
    output = capsys.readouterr()
    assert cause in output.err
    assert not output.out
    assert file.exists() == existed


@pytest.mark.parametrize(
    "source",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2%zz@127.0.0.1:{port}/db",
        "postgresql://127.0.0.1:{port}/db?password=hunter2",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_a_refused_url_never_shows_its_password(source, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert main(["doctor", source.format(port=closed.getsockname()[1])]) == 2
    assert "hunter2" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage",
    [
        f"checkpoint = x'c1c1' WHERE {HEAD}",
        f"checkpoint = x'c1c1' WHERE {FIRST}",
        f"checkpoint = x'ddffffffff' WHERE {HEAD}",
        f"checkpoint = x'07' WHERE {HEAD}",
        f"checkpoint = NULL, type = NULL WHERE {HEAD}",
        f"checkpoint = substr(checkpoint, 1, 500) WHERE {HEAD}",
        f"metadata = '[' WHERE {HEAD}",
    ],
)
def test_a_damaged_row_is_reported_and_hides_no_other_thread(file, damage):
    change(file, f"UPDATE checkpoints SET {damage}")
    assert found(file) == [FAULT, UNREAD]


def test_no_changed_byte_stops_the_scan(file):
    [(sound,)] = change(file, f"SELECT checkpoint FROM checkpoints WHERE {HEAD}")

    @settings(max_examples=100)
    @given(st.integers(0, len(sound) - 1), st.binary(min_size=1, max_size=1))
    def scan(at, byte):
        spoiled = sound[:at] + byte + sound[at + 1 :]
        change(file, f"UPDATE checkpoints SET checkpoint = ? WHERE {HEAD}", spoiled)
        assert FAULT in found(file)

    scan()


def test_a_checkpoint_over_the_limit_is_refused_without_being_loaded(file):
    change(file, f"UPDATE checkpoints SET checkpoint = zeroblob({MAX_BYTES + 1}) WHERE {HEAD}")
    tracemalloc.start()
    report = diagnose(file, "approved")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ["larger than the limit of 32 MB" in finding.message for finding in report] == [True]
    assert peak < MAX_BYTES / 4


def test_nothing_that_the_data_names_is_imported_called_or_unpickled(file, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    (tmp_path / "planted.py").write_text(f"open({str(marker)!r}, 'w').close()\nclass Trip: ...")
    monkeypatch.syspath_prepend(tmp_path)

    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    def holding(value):
        return {"channel_values": {"trip": value}, "channel_versions": {}, "versions_seen": {}}

    named = [
        ("planted", "Trip", {}, "go"),
        ("os", "mkdir", str(marker)),
        ("os", "mkdir", [str(marker)]),
    ]
    objects = [ormsgpack.Ext(code, ormsgpack.packb(body)) for code in range(6) for body in named]
    constructors = [
        {"lc": lc, "type": "constructor", "id": list(body[:2]), "args": [str(marker)]}
        for lc in (1, 2)
        for body in named
    ]
    for kind, data, expected in [
        ("msgpack", ormsgpack.packb(holding(objects)), [FAULT]),
        ("json", json.dumps(holding(constructors)).encode(), [FAULT]),
        ("pickle", pickle.dumps(holding(Planted())), [FAULT, UNREAD]),
    ]:
        change(file, f"UPDATE checkpoints SET type = ?, checkpoint = ? WHERE {HEAD}", kind, data)
        assert found(file) == expected
    assert not marker.exists()
    assert "planted" not in sys.modules
