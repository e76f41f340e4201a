"""The doctor on what the lessons really leave, after each of their cells."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from course_utils.paths import lesson_paths
from tests.kit.doctor.test_rules import RULES

# Every thread that a lesson breaks on purpose. All the others must have no finding at any point.
BROKEN = {
    "02": {"graph/resent": {"resent-history"}, "graph/piled": {"repeated-system-prompt"}},
    "04": {"graph/stale": {"lost-turn"}},
    "05": {"graph/maya-1": {"failed-run", "unanswered-tool-call"}, "/maya-1": {"failed-run"}},
    "06": {"agent/maya-1": {"abandoned-interrupt", "failed-run", "unanswered-tool-call"}},
    "08": {"careless/maya-1": {"orphan-tool-result"}},
    "09": {},
    "13": {},
    "15": {"/maya-1": {"failed-run", "summary-lost-history"}},
    "17": {"/maya-1": {"lost-turn"}},
}
HEALTHY = {
    "02": ["graph/only-new", "graph/fixed"],
    "04": ["graph/edit", "graph/travel", "graph/mended", "booker/kyoto"],  # Replays and forks.
    "06": ["graph/maya-1"],  # Paused and resumed.
    "08": ["careful/maya-1", "bounded/tom-1"],
    "09": ["graph/maya-1"],  # Summarised.
    "13": ["assistant/maya-1", "careful/maya-1"],  # The second waits for approval.
    "15": ["agent/maya-1"],
    "17": ["team/maya-1", "graph/maya-1"],
}


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("lesson_run.py"), *BROKEN]
    return json.loads(subprocess.check_output(command, cwd=tmp_path_factory.mktemp("lessons")))


@pytest.mark.parametrize("lesson", BROKEN)
def test_only_the_threads_that_a_lesson_breaks_have_findings(stories, lesson):
    codes = {name: set().union(*story) for name, story in stories[lesson].items()}
    assert {name: found for name, found in codes.items() if found} == BROKEN[lesson]
    assert all(codes[name] == set() for name in HEALTHY.get(lesson, []))


def test_a_thread_that_a_lesson_mends_is_healthy_again(stories):
    assert stories["08"]["careless/maya-1"] == [["orphan-tool-result"], []]
    assert stories["05"]["graph/maya-1"][-2:] == [["failed-run", "unanswered-tool-call"], []]


def test_each_rule_names_a_lesson_that_exists():
    lessons = {path.stem for path in lesson_paths()}
    assert {rule.lesson for rule in RULES} <= lessons
