import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit import diagnose
from memory_kit.cli import main
from memory_kit.doctor import diagnosis
from tests.kit.doctor import patients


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
