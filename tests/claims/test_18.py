import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore
from langgraph.types import interrupt

from tests.claims.small_graphs import THREAD, chain, definitions, reply, said


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "threads.db")


@pytest.fixture
def saver(path):
    with SqliteSaver.from_conn_string(path) as saver:
        yield saver


def test_list_holds_the_lock_that_get_state_needs_until_its_loop_ends(saver):
    graph = chain(reply, saver=saver)
    graph.invoke(said(), THREAD)
    assert [saver.lock.locked() for _ in saver.list(None)] == [True] * 3
    assert [graph.get_state(saved.config) for saved in list(saver.list(None))]


def test_a_copy_of_an_open_file_misses_what_backup_keeps(saver, path):
    chain(reply, saver=saver).invoke(said(), THREAD)
    with SqliteSaver.from_conn_string(shutil.copy(path, f"{path}.copy")) as copy:
        assert copy.get(THREAD) is None
    with closing(sqlite3.connect(f"{path}.backup")) as backup:
        saver.conn.backup(backup)
        assert SqliteSaver(backup).get(THREAD) == saver.get(THREAD)


def test_the_stores_setup_is_safe_to_call_again(path):
    for key in "ab":
        with SqliteStore.from_conn_string(path) as store:
            store.setup()
            store.put(("users",), key, {})
            found = store.search(("users",))
    assert len(found) == 2


@pytest.mark.parametrize("stop", [lambda state: interrupt("Book?"), lambda state: 1 / 0])
def test_exit_saves_when_the_run_pauses_or_raises(saver, stop):
    graph = chain(reply, stop, saver=saver)
    with suppress(ZeroDivisionError):
        graph.invoke(said(), THREAD, durability="exit")
    (snapshot,) = graph.get_state_history(THREAD)
    assert snapshot.next == ("n1",) and len(snapshot.values["messages"]) == 2


def test_under_exit_a_later_turn_that_is_under_way_looks_like_a_finished_thread(saver):
    seen = []
    graph = chain(reply, lambda state: seen.append(graph.get_state(THREAD)), saver=saver)
    for text in ["First", "Second"]:
        graph.invoke(said(text), THREAD, durability="exit")
    assert not seen[-1].tasks and "Second" not in repr(seen[-1].values)


def test_a_second_finish_finds_nothing_to_do(path, capsys):
    lesson = definitions("18", "maya", "STEPS")
    assert lesson.finish(path) == lesson.finish(path) == lesson.STEPS
    assert capsys.readouterr().out.count("booking flight") == 1
