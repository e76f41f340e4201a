"""What findings and errors say, and whether following it works."""

import sqlite3
from contextlib import closing, suppress

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from memory_kit import diagnose, repair
from memory_kit.doctor import diagnosis
from memory_kit.doctor.rules import content
from memory_kit.errors import CourseError
from memory_kit.threads import snapshots
from tests.kit.doctor import patients
from tests.kit.doctor.patients import SECRET, calls, fails, line, result, say

CONFIG = {"configurable": {"thread_id": "1"}}


def after(patient):
    saver = InMemorySaver()
    patient(saver, CONFIG)
    return saver


def said(source):
    return {finding.code: finding.message for finding in diagnose(source)}


def bug(*args):
    raise ZeroDivisionError(f"malformed sum, password={SECRET}")


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (content, "Resends"),
        (diagnosis, "_cases"),
        (snapshots, "_from_channels"),
    ],
)
def test_an_internal_error_is_named_and_not_blamed_on_the_data(monkeypatch, module, name):
    saver = after(patients.crashed_tool)
    monkeypatch.setattr(module, name, bug)
    text = said(saver)["not-checked"]
    assert "raised ZeroDivisionError (malformed sum, password=***)" in text
    assert "damaged" not in text
    assert "backup" not in text


@pytest.mark.parametrize("deliberate", [False, True])
def test_a_resend_is_a_lost_turn_unless_it_is_forked_as_the_finding_says(deliberate):
    graph = line(InMemorySaver())
    say(graph, CONFIG, "Hello")
    old = graph.get_state(CONFIG).config
    say(graph, CONFIG, "I live in Olso.")
    say(graph, graph.update_state(old, {"messages": []}) if deliberate else old, "I live in Oslo.")
    assert list(said(graph)) == ([] if deliberate else ["lost-turn"])
    assert deliberate or "edit-and-resend looks the same" in said(graph)["lost-turn"]


@pytest.mark.parametrize(
    "patient",
    ["two_turns_from_one_checkpoint", "talked_over_a_pause_saved_at_exit", "key_in_the_config"],
)
def test_a_finding_that_outlives_its_mend_says_so(patient):
    [message] = said(after(patients.WRITERS[patient])).values()
    assert "describes the thread's history" in message


def test_a_failed_run_is_retried_only_if_its_history_is_sound():
    saver = after(patients.crashed_tool)
    assert "retry with graph.invoke(None" in said(saver)["failed-run"]
    with suppress(RuntimeError):
        say(line(saver, fails), CONFIG, "Hello?")
    assert "first with repair(graph, config)" in said(saver)["failed-run"]
    assert "invoke(None" not in f"{diagnose(saver)}{repair(line(saver, fails), CONFIG)}"


def test_repair_names_a_retry_that_works_even_afterwards():
    graph = line(after(patients.crashed_tool), calls, lambda state: {"messages": [result()]})
    failed = graph.get_state(CONFIG).config
    assert "skip the repair and call graph.invoke(None" in repair(graph, CONFIG, True).reason
    assert "with the checkpoint_id of c3" in repair(graph, CONFIG).reason
    assert graph.invoke(None, failed)["messages"][-1].text == "Booked."
    assert not diagnose(graph)


def test_repair_is_advised_only_for_a_list_that_it_can_write():
    graph = line(InMemorySaver(), lambda state: {}, schema=patients.Appending)
    request = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "book"}]}
    graph.invoke({"messages": [{"role": "user", "content": "Book it."}, request]}, CONFIG)
    assert "or run repair" in said(graph)["unanswered-tool-call"]
    assert repair(graph, CONFIG, dry_run=True)
    graph.invoke({"messages": [42]}, CONFIG)
    assert "repair" not in said(graph)["unanswered-tool-call"]
    assert not repair(graph, CONFIG)


def test_quoted_text_gains_no_backslashes():
    def down(state):
        raise OSError("The railway's server is down.")

    graph = line(InMemorySaver(), down)
    with suppress(OSError):
        say(graph, {"configurable": {"thread_id": 'Tom\'s "trip"'}}, "Hello")
    assert """c2: OSError("The railway's server is down.")""" in str(diagnose(graph))
    assert "\\" not in str(diagnose(graph))


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_resent_history_names_the_first_resend_and_counts_every_copy(durability):
    graph = line(InMemorySaver())
    patients.resend(graph, CONFIG, durability=durability)
    [finding] = diagnose(graph)
    assert finding.label == {"sync": "c5", "exit": "c2"}[durability]
    assert "6 of its 12 messages" in finding.message


def test_a_long_wait_at_a_breakpoint_is_a_warning_that_allows_for_it():
    [finding] = diagnose(after(patients.stopped_an_hour_ago))
    assert finding.severity == "warning"
    assert "only paused and nothing is wrong" in finding.message


def test_a_wrong_source_is_told_what_to_pass():
    with closing(sqlite3.connect(":memory:")) as connection:
        for source, advice in [
            (None, "from None: pass a SQLite path"),
            ("", "source is empty"),
            (connection, r"pass SqliteSaver\(connection\)"),
            (SqliteSaver.from_conn_string(":memory:"), "not open yet"),
            ("sqlite://threads.db", "plain path"),
        ]:
            with pytest.raises(CourseError, match=advice):
                diagnose(source)


def test_sqlalchemy_urls_are_read(tmp_path, postgres_patients):
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        patients.crashed_tool(saver, CONFIG)
    for scheme in ("sqlite", "sqlite+aiosqlite"):
        assert list(said(f"{scheme}:///{tmp_path / 'threads.db'}")) == ["failed-run"]
    url = postgres_patients.replace("://", "+psycopg://")
    assert diagnose(url, "crashed_tool").errors


def test_an_unknown_thread_is_answered_with_ids_that_exist():
    saver = InMemorySaver()
    with pytest.raises(CourseError, match="nor any other"):
        diagnose(saver, "maya")
    patients.fill(saver, ["approved", "retried"])
    with pytest.raises(CourseError, match=r"\(similar: 'approved'\)"):
        diagnose(saver, "Appro")
    with pytest.raises(CourseError, match=r"\(newest: 'retried', 'approved'\)"):
        diagnose(saver, "maya")
