"""Where reading a thread stops, from both sides."""

import sqlite3
from contextlib import suppress
from dataclasses import replace

import ormsgpack
import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit import CourseError, diagnose
from memory_kit.threads.changes import changes
from memory_kit.threads.conversations import conversations
from memory_kit.threads.decoding import Unread, decode
from memory_kit.threads.reader import Unreadable
from memory_kit.threads.snapshots import read_snapshot
from memory_kit.threads.sources import open_source
from tests.kit.doctor.patients import Delta, line, needs_deltas, say
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}
TOO_LARGE = "it is larger than the limit of 32 MB"


def reading(*texts, **options):
    graph = line(InMemorySaver(), **options)
    say(graph, CONFIG, *texts)
    reader = open_source(graph)
    return reader, reader.thread("1")


def with_writes_of(size, checkpoint):
    return replace(checkpoint, writes=tuple(replace(w, size=size) for w in checkpoint.writes))


def nested(value, depth):
    return nested({"k": value}, depth - 1) if depth else value


def test_a_checkpoint_is_loaded_up_to_32_mb():
    reader, thread = reading("Hi")
    assert reader.load(thread, replace(thread.head, size=32_000_000))["id"] == thread.head.id
    with pytest.raises(Unreadable, match=TOO_LARGE):
        reader.load(thread, replace(thread.head, size=32_000_001))


@pytest.mark.parametrize(("size", "refused"), [(32_000_000, False), (32_000_001, True)])
def test_writes_are_loaded_up_to_32_mb(size, refused):
    reader, thread = reading("Hi")
    [(_, _, value)] = reader.writes(
        thread, with_writes_of(size, thread.parent(thread.head)), "messages"
    )
    assert (value == Unread(TOO_LARGE)) == refused


@needs_deltas
@pytest.mark.parametrize(
    ("size", "unread"), [(16_000_000, {}), (16_000_001, {"messages": TOO_LARGE})]
)
def test_a_delta_channel_is_rebuilt_from_up_to_32_mb_of_writes_in_all(size, unread):
    reader, thread = reading("Hi", schema=Delta)
    checkpoints = {at: with_writes_of(size, c) for at, c in thread.checkpoints.items()}
    assert read_snapshot(reader, replace(thread, checkpoints=checkpoints)).unread == unread


@pytest.mark.parametrize(("size", "refused"), [(1_000_000, False), (1_000_001, True)])
def test_metadata_is_read_up_to_1_mb(size, refused):
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), CONFIG, "Hi")
        saver.conn.execute("UPDATE checkpoints SET metadata = ?", [b"{}".ljust(size)])
        assert bool(open_source(saver).thread("1").head.problem) == refused


def test_a_checkpoints_size_is_its_own_state_and_not_a_running_total():
    _, thread = reading("Hi", "x" * 50_000)
    assert thread.head.size > 50_000 > next(iter(thread.checkpoints.values())).size


@pytest.mark.parametrize(
    ("depth", "value"), [(25, "core"), (26, Unread("its objects are nested too deeply"))]
)
def test_objects_are_decoded_25_deep(depth, value):
    packed = "core"
    for _ in range(depth):
        packed = ormsgpack.Ext(0, ormsgpack.packb(["their_module", "Box", packed]))
    assert decode("msgpack", ormsgpack.packb(packed)) == value


@pytest.mark.parametrize(("depth", "keys"), [(3, ["k.k.k"]), (4, [])])
def test_messages_are_looked_for_three_keys_deep(depth, keys):
    assert [chat.key for chat in conversations(nested([HumanMessage("Hi")], depth))] == keys


def test_a_change_is_traced_four_keys_deep():
    [change] = changes(nested("old", 5), nested("new", 5))
    assert (change.path, change.after) == (("k",) * 4, {"k": "new"})


def test_a_dict_without_a_checkpoints_parts_is_damaged():
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), CONFIG, "Hi")
        saver.conn.execute("UPDATE checkpoints SET checkpoint = ?", [ormsgpack.packb({"v": 4})])
        [finding] = diagnose(saver)
    assert finding.message.startswith(
        "Checkpoint c3, like 2 earlier ones, was not checked: its bytes are damaged."
    )


@pytest.mark.parametrize("listing", [BaseCheckpointSaver.list, lambda self, config: iter(())])
def test_a_saver_that_cannot_list_its_threads_is_not_called_healthy(listing):
    [finding] = diagnose(type("Theirs", (BaseCheckpointSaver,), {"list": listing})())
    assert finding.code == "not-checked"
    assert "Theirs cannot list its threads" in finding.message


@pytest.mark.parametrize("content", ["threads", "no tables", "no database"])
def test_a_file_is_closed_whether_it_is_read_or_refused(content, tmp_path, monkeypatch):
    path, opened, connect = tmp_path / "threads.db", [], sqlite3.connect
    path.write_text("Not a database. " * 10 if content == "no database" else "")
    if content == "threads":
        with SAVERS["sqlite"](str(path)) as saver:
            saver.setup()

    def noting(*args, **kwargs):
        opened.append(connect(*args, **kwargs))
        return opened[-1]

    monkeypatch.setattr(sqlite3, "connect", noting)
    with suppress(CourseError):
        diagnose(path)
    [connection] = opened
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")


@pytest.mark.parametrize(("size", "problem"), [(32_000_000, ""), (32_000_001, TOO_LARGE)])
def test_an_outline_marks_a_checkpoint_of_over_32_mb(size, problem):
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), CONFIG, "Hi", durability="exit")
        saver.conn.execute("UPDATE checkpoints SET checkpoint = zeroblob(?)", [size])
        assert open_source(saver).thread("1").head.problem == problem
