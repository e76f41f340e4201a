import json
import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit import diagnose
from memory_kit.cli import main
from memory_kit.doctor import diagnosis
from tests.kit.doctor import patients
from tests.kit.opening import SAVERS


@pytest.mark.parametrize(
    ("thread", "status", "words"),
    [
        ("approved", 0, "1 thread: no faults found"),
        ("prompt_on_each_turn", 0, "0 errors, 1 warning"),
        ("encrypted", 0, "not everything could be checked"),
        ("crashed_tool", 1, "error failed-run · thread 'crashed_tool' · c3"),
        ("nobody", 2, "There is no thread 'nobody'"),
    ],
)
def test_the_status_tells_errors_from_warnings(sqlite_patients, capsys, thread, status, words):
    assert main(["doctor", str(sqlite_patients), "--thread", thread]) == status
    output = capsys.readouterr()
    assert words in (output.err if status == 2 else output.out)


def test_progress_shows_only_on_a_long_scan_and_never_in_json(sqlite_patients, capsys, monkeypatch):
    for seconds, shown in ((3600, False), (0, True)):
        monkeypatch.setattr(diagnosis, "QUIET_SECONDS", seconds)
        assert main(["doctor", str(sqlite_patients), "--json"]) == 1
        output = capsys.readouterr()
        assert ("threads" in output.err) == shown
        report = json.loads(output.out)
        assert report["threads"] == len(patients.EXPECTED)
        assert {tuple(finding) for finding in report["findings"]} == {
            ("code", "severity", "thread_id", "checkpoint_id", "message", "lesson")
        }


@pytest.fixture
def find(tmp_path, capsys):
    """Runs the command on four threads, two of them broken. Gives its status and output."""
    threads = {
        "broken": (patients.calls, "I am Émile\x1b[2J"),
        "other": (patients.calls, "I am Tom"),
        "healthy": (patients.reply, "émile here, password=hunter2-x9"),
        "quiet": (patients.reply, "Hello"),
    }
    with SAVERS["sqlite"](tmp_path / "a.db") as saver:
        for name, (node, text) in threads.items():
            patients.say(patients.line(saver, node), {"configurable": {"thread_id": name}}, text)

    def run(*words):
        status = main(["doctor", str(tmp_path / "a.db"), "--find", *words])
        return status, "".join(capsys.readouterr())

    return run


def test_find_lists_the_matching_threads_and_checks_only_those(find):
    status, output = find(" ÉMILE ")
    assert status == 1
    assert re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "WHEN", output).splitlines()[:5] == [
        "Found 'ÉMILE' in 2 threads:",
        "  WHEN  healthy  émile here, password=***",
        "  WHEN  broken  I am Émile\\x1b[2J",
        "",
        "2 threads: 1 error, 0 warnings",
    ]


def test_find_adds_its_matches_to_the_json(find):
    report = json.loads(find("émile", "--json")[1])
    assert [match["thread_id"] for match in report["matches"]] == ["healthy", "broken"]
    assert report["matches"][0]["first_words"] == "émile here, password=***"
    assert report["matches"][0]["last_used"].endswith("+00:00")
    assert (report["threads"], [f["thread_id"] for f in report["findings"]]) == (2, ["broken"])
    assert json.loads(find("Zoë", "--json")[1]) == {"threads": 0, "findings": [], "matches": []}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["Zoë"], 0, "No match for 'Zoë' in the id or messages of any thread"),
        (["émile", "--thread", "broken"], 1, "Found 'émile' in 1 thread:"),
        (["émile", "--thread", "other"], 0, "messages of thread 'other', so nothing was checked"),
        (["émile", "--thread", "nobody"], 2, "There is no thread 'nobody'"),
        ([""], 1, "in 4 threads:"),
    ],
)
def test_find_says_what_it_found_alone_or_with_a_thread(find, words, status, said):
    got, output = find(*words)
    assert (got, said in output) == (status, True), output


def test_stored_text_stays_text():
    hostile = "<img src=x>\x1b[2J\x9b\u202e\nerror fake"
    saver = InMemorySaver()
    request = {"role": "assistant", "tool_calls": [{"id": "1", "name": hostile}]}
    config = {"configurable": {"thread_id": hostile, f"{hostile}_password": "x1"}}
    patients.keep(saver, config, [("user", "Hello"), request])
    report = diagnose(saver)
    assert [finding.thread_id for finding in report] == [hostile] * 2
    assert "<img" not in report._repr_html_()
    for text in (str(report), repr(report), report._repr_html_(), report.to_json()):
        assert text.replace("\n", "").isprintable()
        assert "\nerror fake" not in text


def test_a_report_looks_the_same_on_every_run():
    def shown():
        saver = InMemorySaver()
        patients.fill(saver, ["subgraph_with_its_own_key", "two_turns_from_one_checkpoint"])
        report = diagnose(saver)
        assert len(report) == 2
        return repr(report), report._repr_html_()

    assert shown() == shown()
