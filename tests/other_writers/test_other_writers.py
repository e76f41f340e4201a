"""The doctor and the explorer, on databases that other packages and releases wrote."""

from collections import defaultdict

from course_utils import explore
from memory_kit import diagnose
from memory_kit.threads.messages import messages_in
from memory_kit.threads.snapshots import UNKNOWN_NODE, read_snapshot, read_step
from memory_kit.threads.sources import open_source

# Every other thread is healthy.
FAULTS = {
    "failed": {"failed-run"},
    "sends_failed": {"failed-run"},
    "subgraph_failed": {"failed-run"},
    "ended_on_call": {"unanswered-tool-call"},
    "unanswered": {"unanswered-tool-call"},
    "streamed_unanswered": {"unanswered-tool-call"},
    "deltas_unanswered": {"unanswered-tool-call"},
    "talked_over_pause": {"unanswered-tool-call", "abandoned-interrupt"},
    "patched_pause": {"abandoned-interrupt"},  # Deep Agents answers the call itself.
    "orphan": {"orphan-tool-result"},
    "call_removed": {"orphan-tool-result"},
}
# These stop on a plain edge that they never took before, of which LangGraph 0.2 stores nothing.
NEXT_UNKNOWN = {("0.2.76", "paused"), ("0.2.76", "failed")}


def heads(database):
    with open_source(database.place) as reader:
        for name, account in database.threads.items():
            yield name, read_snapshot(reader, reader.thread(name)), account


def test_each_fault_is_found_and_nothing_else(database):
    report, found = diagnose(database.place), defaultdict(set)
    for finding in report.findings:
        found[finding.thread_id].add(finding.code)
    assert report.threads == len(database.threads) > len(found) >= 4
    assert found == {name: FAULTS[name] for name in database.threads if name in FAULTS}


def test_a_failed_run_quotes_its_error(database):
    [finding] = diagnose(database.place, "failed").findings
    js = database.writer == "js"
    said = "RangeError: the line is down" if js else "ValueError('the line is down')"
    assert f": {said}. " in finding.message


def test_messages_are_those_that_the_writer_reads_back(database):
    for name, state, account in heads(database):
        read = [
            [m.type, m.content, m.name, [call["args"] for call in getattr(m, "tool_calls", [])]]
            for m in messages_in(state.values["messages"])
        ]
        assert read == account["messages"], name


def test_keys_next_nodes_and_interrupts_are_those_that_the_writer_reads_back(database):
    for name, state, account in heads(database):
        assert not state.unread, name
        assert set(state.values) <= set(account["keys"]), name
        assert set(account["keys"]) - set(state.values) <= {"files"}, name  # If never written.
        assert [asked for task in state.tasks for asked in task.interrupts] == account["interrupts"]
        unknown = (database.writer, name) in NEXT_UNKNOWN
        assert list(state.next) == ([UNKNOWN_NODE] if unknown else account["next"]), name


def test_each_step_names_the_nodes_that_ran(database):
    with open_source(database.place) as reader:
        thread = reader.thread("tool_round")
        ran = [read_step(reader, thread, c).ran for c in thread.checkpoints.values()]
    nodes = [node for step in ran for node in step if "." not in node and node != "__start__"]
    deep = ["model", "tools", "tools", "model", "model"]
    assert nodes == (deep if database.writer == "deepagents" else ["call", "answer", "reply"] * 2)


def test_the_explorer_shows_words_and_no_stored_form(written):
    database = written["sqlite"]
    explorer = explore(database.place)
    for name, account in database.threads.items():
        explorer.threads.value = name
        page = repr(explorer)
        *_, said = (words for role, words, *_ in account["messages"] if role == "human")
        assert said in page, name
        for leak in ("'lc'", '"lc"', "undefined", "kwargs", "cannot be read"):
            assert leak not in page, name
