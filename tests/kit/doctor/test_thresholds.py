"""Each of the doctor's limits, from both sides."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit import CourseError, diagnose
from memory_kit.doctor.diagnosis import examine
from memory_kit.doctor.secrets import secrets_in
from memory_kit.threads.sources import open_source
from tests.kit.doctor import patients
from tests.kit.doctor.patients import line, say
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}


def codes(findings):
    return [finding.code for finding in findings]


def codes_at_sizes(sizes, stored):
    """The codes of a thread, had its checkpoints these sizes in bytes, and `stored` in all."""
    graph = line(InMemorySaver())
    say(graph, CONFIG, "Hello")
    with open_source(graph) as reader:
        thread = reader.thread("1")
        ids = [*(f"0{n:04}" for n in range(len(sizes) - 1)), thread.head.id]
        checkpoints = {
            id_: replace(thread.head, id=id_, parent_id=parent, size=size, metadata={})
            for id_, parent, size in zip(ids, [None, *ids], sizes, strict=False)
        }
        family = {"": replace(thread, checkpoints=checkpoints, stored=stored)}
        return codes(examine(reader, "1", family))


@pytest.mark.parametrize(
    ("stored", "live", "warned"),
    [
        (1_999_999, 1000, False),
        (2_000_000, 1000, True),
        (5_000_000, 100_000, False),
        (5_000_001, 100_000, True),
    ],
)
def test_growth_is_reported_from_2_mb_and_over_50_times_the_live_state(stored, live, warned):
    sizes = [live * n // 100 for n in range(1, 101)]
    assert codes_at_sizes(sizes, stored) == ["storage-growth"] * warned


SHAPES = {
    "never trimmed": (lambda n: n, True),
    "never trimmed, beside a large document": (lambda n: 2000 + n, True),
    "trimmed once, early on": (lambda n: n if n < 200 else n - 200, True),
    "never trimmed, after one huge result": (lambda n: 9000 if n in range(50, 60) else n, True),
    "a window": (lambda n: min(n, 40), False),
    "a window that filled late": (lambda n: min(n, 750), False),
    "a window whose messages got longer": (lambda n: 40 if n < 800 else 200, False),
    "a window and a counter": (lambda n: 100 + n / 200, False),
    "a window with one large last message": (lambda n: 40 if n < 997 else 900, False),
    "just mended": (lambda n: n if n < 997 else 40, False),
    "summarised once, and not back there yet": (lambda n: n % 510, False),
    **{f"summarised every {k}": (lambda n, k=k: n % k, False) for k in (7, 99, 101, 126, 334)},
}


@pytest.mark.parametrize(("size", "warned"), SHAPES.values(), ids=SHAPES)
def test_growth_is_reported_only_while_the_state_keeps_growing(size, warned):
    sizes = [1000 + int(400 * size(n)) for n in range(1000)]
    assert codes_at_sizes(sizes, sum(sizes)) == ["storage-growth"] * warned


def test_a_bounded_thread_gets_no_warning_however_much_it_stores():
    def forgets(state):
        return {"messages": [RemoveMessage(id=old.id) for old in state["messages"][:-5]]}

    graph, lengths = line(InMemorySaver(), forgets), Random(0)
    say(graph, CONFIG, *(f"{turn} " + "x" * lengths.randrange(8000) for turn in range(80)))
    with open_source(graph) as reader:
        thread = reader.thread("1")
    assert thread.stored > max(2_000_000, 50 * thread.head.size)
    assert not diagnose(graph)


def test_growth_is_seen_in_a_subgraphs_own_memory():
    inner = line(True)
    graph = line(InMemorySaver(), lambda state: inner.invoke({"messages": "x" * 2000}) and {})
    for _ in range(60):
        graph.invoke({"messages": []}, CONFIG)
    assert codes(diagnose(graph)) == ["storage-growth"]


@pytest.mark.parametrize(("seconds", "warned"), [(600, False), (600.001, True)])
def test_a_run_is_unfinished_only_after_ten_minutes(seconds, warned, monkeypatch):
    saver = InMemorySaver()
    patients.still_running(saver, CONFIG)
    saved = datetime.fromisoformat(saver.get(CONFIG)["ts"])

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return saved + timedelta(seconds=seconds)

    monkeypatch.setattr("memory_kit.doctor.rules.runs.datetime", Clock)
    assert codes(diagnose(saver)) == ["unfinished-run"] * warned


@pytest.mark.parametrize(
    ("prompts", "turns", "warned"), [(2, 2, False), (3, 2, True), (3, 3, True), (3, 4, False)]
)
def test_like_prompts_are_repeats_from_three_on_and_one_for_each_turn(prompts, turns, warned):
    graph = line(InMemorySaver())
    messages = [("system", f"It is {hour}:00.") for hour in range(prompts)]
    messages += [("user", f"Question {turn}") for turn in range(turns)]
    graph.invoke({"messages": messages}, CONFIG)
    assert codes(diagnose(graph)) == ["repeated-system-prompt"] * warned


@pytest.mark.parametrize(("calls", "rest"), [(3, ""), (4, " and 1 more")])
def test_a_finding_names_three_calls_and_counts_the_rest(calls, rest):
    graph = line(InMemorySaver())
    requests = [{"name": name, "args": {}, "id": name} for name in "abcd"[:calls]]
    graph.invoke({"messages": [{"role": "ai", "content": "", "tool_calls": requests}]}, CONFIG)
    assert f"calls 'a', 'b', 'c'{rest}, and no result" in diagnose(graph)[0].message


@pytest.mark.parametrize(("length", "end"), [(200, "x')."), (201, "x'….")])
def test_a_runs_error_is_cut_at_200_characters(length, end):
    def fails(state):
        raise OSError("x" * (length - len("OSError('')")))

    with SAVERS["sqlite"](":memory:") as saver:
        with suppress(OSError):
            say(line(saver, fails), CONFIG, "Hello")
        assert f"{end} Mend the cause" in diagnose(saver)[0].message


@pytest.mark.parametrize(("depth", "found"), [(4, [("password", "abc")]), (5, [])])
def test_secrets_are_looked_for_in_four_levels_of_dicts(depth, found):
    metadata = {"password": "abc"}
    for _ in range(depth):
        metadata = {"inner": metadata}
    assert list(secrets_in(metadata)) == found


@pytest.mark.parametrize(("asked", "hint"), [("mei", "similar"), ("bob", "newest")])
def test_an_unknown_thread_is_answered_with_three_ids(asked, hint):
    graph = line(InMemorySaver())
    for number in range(4):
        say(graph, {"configurable": {"thread_id": f"mei{number}"}}, "Hello")
    with pytest.raises(CourseError, match=rf"\({hint}: 'mei3', 'mei2', 'mei1'\)"):
        diagnose(graph, asked)


@pytest.mark.parametrize(("threads", "counted"), [(8, False), (9, True)])
def test_a_report_of_ten_findings_begins_with_a_count_for_each_code(threads, counted):
    saver = InMemorySaver()
    patients.fill(saver, ["ended_on_a_call"])
    for number in range(threads):
        say(line(saver), {"configurable": {"thread_id": str(number)}}, "")
    report = diagnose(saver)
    counts = ["      1  error    unanswered-tool-call", "      9  warning  empty-message"]
    for text in (str(report), repr(report)):
        assert text.split("\n\n")[0].splitlines() == [report.summary, *counts * counted]
    words = re.sub("<.*?>", " ", report._repr_html_()).split()
    assert ("1 error unanswered-tool-call 9 warning empty-message" in " ".join(words)) == counted
