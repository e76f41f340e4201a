"""Each of the doctor's limits, from both sides."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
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


def codes_at_sizes(graph, stored, live):
    """The codes of the graph's thread, had it and its head these sizes in bytes."""
    with open_source(graph) as reader:
        thread = reader.thread("1")
        checkpoints = {**thread.checkpoints, thread.head.id: replace(thread.head, size=live)}
        family = {"": replace(thread, checkpoints=checkpoints, stored=stored)}
        return codes(examine(reader, "1", family))


@pytest.mark.parametrize(
    ("stored", "live", "warned"),
    [
        (1_999_999, 1, False),
        (2_000_000, 1, True),
        (5_000_000, 100_000, False),
        (5_000_001, 100_000, True),
    ],
)
def test_growth_is_reported_from_2_mb_and_over_50_times_the_live_state(stored, live, warned):
    graph = line(InMemorySaver())
    say(graph, CONFIG, "Hello")
    assert codes_at_sizes(graph, stored, live) == ["storage-growth"] * warned


@patients.needs_deltas
@pytest.mark.parametrize(("length", "warned"), [(30_000, True), (40_000, False)])
def test_a_delta_channels_value_counts_as_live_state(length, warned):
    graph = line(InMemorySaver(), schema=patients.Delta)
    say(graph, CONFIG, "x" * length)
    assert codes_at_sizes(graph, 2_000_000, 1) == ["storage-growth"] * warned


@pytest.mark.parametrize(("seconds", "warned"), [(600, False), (600.001, True)])
def test_a_run_is_unfinished_only_after_ten_minutes(seconds, warned, monkeypatch):
    saver = InMemorySaver()
    patients.still_running(saver, CONFIG)
    saved = datetime.fromisoformat(saver.get(CONFIG)["ts"])

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return saved + timedelta(seconds=seconds)

    monkeypatch.setattr("memory_kit.doctor.rules.datetime", Clock)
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
