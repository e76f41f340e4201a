"""The explorer on other people's databases: sound, faulty and damaged."""

import re
import sqlite3
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph

from course_utils import explore, server
from memory_kit.errors import CourseError
from memory_kit.threads.decoding import MAX_BYTES
from tests.kit.doctor import patients
from tests.kit.doctor.patients import fill, line, say
from tests.kit.doctor.test_advice import bug
from tests.kit.opening import SAVERS

ADA = {"configurable": {"thread_id": "ada"}}
STUCK = "crashed_in_a_subgraph_after_approval"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "threads.db"


@pytest.fixture
def saver(path):
    with SAVERS["sqlite"](path) as opened:
        yield opened


@contextmanager
def editing(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        yield connection


def overwrite(path, number, data):
    with editing(path) as connection:
        ids = sorted(connection.execute("SELECT checkpoint_id FROM checkpoints"))
        sql = "UPDATE checkpoints SET checkpoint = ? WHERE checkpoint_id = ?"
        connection.execute(sql, (data, *ids[number - 1]))


def shown(widget):
    return widget.layout.display != "none"


def under(explorer, label):
    """The notes under a checkpoint of the tree."""
    lines = re.split(f"[●○] {label} · ", repr(explorer))[1].splitlines()[1:]
    end = next(i for i, text in enumerate(lines) if "│   " not in text)
    return "\n".join(lines[:end])


def assert_shows_the_stuck_thread(explorer):
    assert explorer.threads.value == STUCK
    assert "failed at c2 · 1 error" in repr(explorer)
    notes = under(explorer, "c2")
    assert "subgraph node0: 3 checkpoints · failed at its c3" in notes
    assert "failed in node0: RuntimeError('the booking service is down')" in notes
    assert "error failed-run" in notes
    assert "Lesson: 05_tools" in explorer.page.value
    assert shown(explorer.namespaces)
    assert explorer.namespaces.label == "main graph · failed"
    explorer.namespaces.label = "subgraph node0 · failed"
    assert explorer.slider.max == 3
    assert "→ book()" in explorer.page.value


def test_a_file_shows_a_stuck_thread_and_is_left_closed_and_unchanged(path):
    with SAVERS["sqlite"](path) as saver:
        fill(saver, [STUCK])
    before = path.read_bytes()
    explorer = explore(path)
    assert_shows_the_stuck_thread(explorer)
    assert path.read_bytes() == before
    assert str(path) not in [file.path for file in psutil.Process().open_files()]


@pytest.mark.parametrize("kind", ["postgres", "mysql", "mongodb", "redis"])
def test_each_server_shows_a_stuck_thread(kind, require_server):
    require_server(kind)
    with server(kind, local=True) as running, SAVERS[kind](running.url) as saver:
        fill(saver, ["approved", STUCK])
        for source in [saver, running.url] if kind == "postgres" else [saver]:
            explorer = explore(source)
            if kind == "redis":
                assert "cannot list its threads: type a thread id" in repr(explorer)
                explorer.filter.value = "nobody"
                assert "no thread has that id" in repr(explorer)
                explorer.filter.value = STUCK
            else:
                assert [name for _, name in explorer.threads.options] == [STUCK, "approved"]
            assert_shows_the_stuck_thread(explorer)
            assert running.url not in str(explorer._repr_mimebundle_())


def test_a_role_that_can_only_read_is_enough_and_its_password_never_shows(require_server):
    require_server("postgres")
    with server("postgres", local=True) as running, SAVERS["postgres"](running.url) as saver:
        fill(saver, [STUCK])
        saver.conn.execute(f"CREATE ROLE onlooker LOGIN PASSWORD '{patients.SECRET}'")
        saver.conn.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO onlooker")
        place = running.url.partition("://")[2].rpartition("@")[2]
        explorer = explore(f"postgresql://onlooker:{patients.SECRET}@{place}")
        assert_shows_the_stuck_thread(explorer)
        saver.conn.execute("DROP OWNED BY onlooker")
        saver.conn.execute("DROP ROLE onlooker")
        explorer.slider.value = 1
        assert "Cannot connect" in repr(explorer)
        assert patients.SECRET not in str(explorer._repr_mimebundle_())


def test_an_open_explorer_keeps_no_writer_waiting(saver, path):
    say(line(saver), ADA, "One")
    explorer = explore(path)
    saver.conn.execute("PRAGMA journal_mode = DELETE")  # Refused while anyone else is connected.
    say(line(saver), ADA, "Two")
    explorer.slider.value = 2
    assert "#1 human  One" in repr(explorer)


@pytest.mark.slow
def test_every_checkpoint_of_every_kind_of_thread_opens_with_its_findings(saver, path):
    names = [name for name in patients.WRITERS if name != "long_and_never_pruned"]
    fill(saver, names)
    explorer = explore(path)
    for name in names:
        explorer.threads.value = name
        assert all(code in explorer.page.value for code in patients.EXPECTED[name]), name
        for index in range(len(explorer.namespaces.options)):
            explorer.namespaces.index = index
            for number in range(1, explorer.slider.max + 1):
                explorer.slider.value = number
                assert f"Explorer · c{number} of" in repr(explorer)
                assert "damaged" not in repr(explorer), name


def test_a_finding_stands_at_its_own_checkpoint_and_a_lost_turn_is_quoted(saver):
    fill(saver, ["two_turns_from_one_checkpoint"])
    explorer = explore(saver)
    assert "├─○ c4 · input arrived · side branch from c3" in repr(explorer)
    assert "warning lost-turn" in under(explorer, "c4")
    assert "I am Mei." in explorer.page.value


def test_a_finding_far_back_stays_in_view(saver):
    graph = line(saver, patients.calls, patients.asks)
    say(graph, ADA, "Book it.")
    say(line(saver), ADA, *"abcdefghij")
    explorer = explore(saver)
    assert "warning abandoned-interrupt" in under(explorer, "c3")
    assert "│ … 23 checkpoints" in repr(explorer)


def test_a_failure_that_was_retried_is_in_the_past(saver):
    fill(saver, ["retried"])
    assert "no faults found" in repr(explore(saver))
    assert "failed earlier in node0" in under(explore(saver), "c2")


def test_pending_writes_are_shown_and_an_error_keeps_its_secret(saver, path):
    def leaks(state):
        raise RuntimeError(f"no way into postgresql://app:{patients.SECRET}@db/app")

    builder = StateGraph(MessagesState).add_node(leaks).add_node(patients.reply)
    graph = builder.add_edge(START, "leaks").add_edge(START, "reply").compile(saver)
    graph.invoke({"messages": "Hi"}, ADA, interrupt_before="*")
    saver.put_writes(graph.get_state(ADA).config, [("draft", "Noted.")], "other task")
    with suppress(RuntimeError):
        graph.invoke(None, ADA)
    for explorer in (explore(path), explore(graph)):
        assert "draft" in repr(explorer).partition("Pending writes after c2")[2]
        assert "no way into" in explorer.page.value
        assert patients.SECRET not in str(explorer._repr_mimebundle_())


def test_a_plain_thread_has_no_tree_filter_or_chooser(saver):
    say(line(saver), ADA, "Hi")
    explorer = explore(saver)
    assert repr(explorer).splitlines()[1].startswith("The step to c3")
    assert not shown(explorer.namespaces)
    assert not shown(explorer.children[0])


@pytest.mark.parametrize("with_graph", [False, True])
@pytest.mark.parametrize(("size", "reason"), [(3, "damaged"), (MAX_BYTES + 1, "larger than")])
def test_a_bad_checkpoint_says_so_and_spares_the_others(saver, path, size, reason, with_graph):
    say(graph := line(saver), ADA, "One", "Two")
    overwrite(path, 3, b"\xc1" * size)
    explorer = explore(graph if with_graph else path)
    assert "#3 human  Two" in repr(explorer)
    assert reason in under(explorer, "c3")
    explorer.slider.value = 3
    assert reason in repr(explorer).splitlines()[-1]
    explorer.slider.value = 4
    assert "unknown  Checkpoint c3 cannot be read" in repr(explorer)
    assert "#1 human  One" in repr(explorer)


def test_an_encrypted_thread_opens_only_with_its_key(saver, path):
    fill(saver, ["encrypted"])
    assert "cannot be read: it is encrypted" in explore(path).page.value
    saver.serde = EncryptedSerializer.from_pycryptodome_aes(key=patients.KEY)
    assert "Book it." in explore(saver).page.value


def test_stored_text_stays_text_in_the_menus_and_the_tree():
    text = "<img src=x>\x1b[31m"

    def fails(state):
        raise RuntimeError(text)

    builder = StateGraph(MessagesState).add_node(text, line(None, fails)).add_edge(START, text)
    graph = builder.compile(InMemorySaver())
    with suppress(RuntimeError):
        say(graph, {"configurable": {"thread_id": text}}, text)
    explorer = explore(graph)
    for index in (0, 1):
        explorer.namespaces.index = index
        labels = explorer.threads.label + explorer.namespaces.label
        assert "<img" not in explorer.page.value
        assert "\x1b" not in explorer.page.value + repr(explorer) + labels
    assert explorer.threads.value == text


def test_the_still_form_is_the_same_for_two_runs_in_two_folders(tmp_path):
    def still(name):
        with SAVERS["sqlite"](tmp_path / name) as saver:
            fill(saver, ["says_yes_five_times", STUCK])
        bundle = explore(tmp_path / name)._repr_mimebundle_()
        return bundle["text/html"], bundle["text/plain"]

    assert still("one.db") == still("two.db")


def test_a_relative_path_outlives_a_change_of_folder_and_a_lost_file_is_said(path, monkeypatch):
    with SAVERS["sqlite"](path) as saver:
        say(line(saver), ADA, "Hi")
    monkeypatch.chdir(path.parent)
    explorer = explore(path.name)
    monkeypatch.chdir(path.parent.parent)
    explorer.slider.value = 2
    assert "#1 human  Hi" in repr(explorer)
    path.unlink()
    explorer.slider.value = 1
    assert "The file does not exist" in repr(explorer)


def test_a_wrong_path_is_refused_and_creates_nothing(path):
    with pytest.raises(CourseError, match="does not exist"):
        explore(path)
    assert not path.exists()


@pytest.mark.parametrize("name", ["page.state_sections", "tree.step_rows"])
def test_an_internal_error_is_named_and_not_blamed_on_the_data(monkeypatch, name):
    patients.fill(saver := InMemorySaver(), ["crashed_tool"])
    monkeypatch.setattr(f"course_utils.views.explorer.{name}", bug)
    text = repr(explore(saver))
    assert "raised ZeroDivisionError (malformed sum, password=***)" in text
    assert "damaged" not in text


@pytest.mark.parametrize(("source", "advice"), [(None, "pass a SQLite path"), ("", "is empty")])
def test_a_wrong_source_is_told_what_to_pass(source, advice):
    with pytest.raises(CourseError, match=advice):
        explore(source)
