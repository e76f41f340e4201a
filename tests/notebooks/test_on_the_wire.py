"""The lessons hold through the real clients, talking to a loopback server in three formats.

The runs on chat completions also show the doctor what the lessons leave, after each of their cells.
"""

import json
import os
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from course_utils.paths import lesson_paths
from tests import loopback
from tests.lessons import code_of, run_lesson

CODE = {path: code_of(nbformat.read(path, 4)) for path in lesson_paths()}
LESSONS = [
    path
    for path, code in CODE.items()
    if "get_model(" in code and not re.search(r"\bserver\(", code)
]
MODELS = {
    "claude": ("anthropic:claude-sonnet-5-5", "/v1/messages"),
    "responses": ("openai:gpt-5.6-sol", "/v1/responses"),  # LangChain calls it in no other way.
    "haiku": ("anthropic:claude-haiku-4-5", "/v1/messages"),
}
# Haiku is stricter only about system messages. ALL_FORMATS=1 runs it on every lesson.
OTHER_RUNS = [
    (path, model)
    for path in LESSONS
    for model in MODELS
    if model != "haiku" or path.name.startswith("02") or os.environ.get("ALL_FORMATS")
]
WATCHER = str(Path(__file__).with_name("lesson_run.py"))

# Every thread that a lesson breaks on purpose. All the others must have no finding at any point.
BROKEN = {
    "02": {
        "graph/resent": {"resent-history"},
        "graph/piled": {"misplaced-system-message", "repeated-system-prompt"},
    },
    "04": {"graph/dinner": {"lost-turn"}},
    "05": {"graph/maya-1": {"failed-run", "unanswered-tool-call"}, "/maya-1": {"failed-run"}},
    "06": {"agent/maya-1": {"abandoned-interrupt", "failed-run", "unanswered-tool-call"}},
    "08": {"careless/maya-1": {"orphan-tool-result"}},
    "09": {},
    "13": {},
    "14": {
        "/maya-1": {"misplaced-system-message", "repeated-system-prompt"},
        "limited/maya-1": {"error-stored-as-reply"},
    },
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
# How the story ends for a thread that a lesson mends.
MENDED = {
    "05": {"graph/maya-1": [["failed-run", "unanswered-tool-call"], []]},
    "08": {"careless/maya-1": [["orphan-tool-result"], []]},
}


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson_holds_through_the_real_client(path):
    number, lesson = path.name[:2], nbformat.read(path, 4)
    if number in BROKEN:
        load = f"_watcher = __import__('runpy').run_path({WATCHER!r})"
        report = "_watcher['print_stories']()"
        lesson.cells = [new_code_cell(load), *lesson.cells, new_code_cell(report)]
    with loopback.serving() as server:
        env = {
            "BASE_URL": server.url,
            "API_KEY": loopback.KEY,
            "MODEL_NAME": "loopback:small",
            "STRONG_MODEL_NAME": "loopback:large",
        }
        lesson = run_lesson(lesson, path.parent, env)

    assert_quiet(lesson)
    assert "/v1/chat/completions" in server.paths
    if number in BROKEN:
        printed = "".join(output.text for output in lesson.cells[-1].outputs)
        assert_only_the_broken_threads_have_findings(number, json.loads(printed))


@pytest.mark.parametrize(
    ("path", "model"), OTHER_RUNS, ids=[f"{path.stem}-{model}" for path, model in OTHER_RUNS]
)
def test_lesson_holds_in_another_format(path, model):
    name, route = MODELS[model]
    with loopback.serving() as server:
        assert_quiet(run_lesson(path, path.parent, loopback.settings(server, name)))
    assert set(server.paths) == {route}


def assert_quiet(lesson):
    warnings = [
        (cell.source, output.text)
        for cell in lesson.cells
        for output in cell.get("outputs", [])
        if output.get("name") == "stderr"
        and "expected-warning" not in cell.metadata.get("tags", [])
    ]
    assert not warnings
    assert loopback.KEY not in nbformat.writes(lesson)


def assert_only_the_broken_threads_have_findings(number, stories):
    codes = {name: set().union(*story) for name, story in stories.items()}
    assert {name: found for name, found in codes.items() if found} == BROKEN[number]
    assert all(codes[name] == set() for name in HEALTHY.get(number, []))
    for name, ending in MENDED.get(number, {}).items():
        assert stories[name][-2:] == ending
    if number == "08":
        assert len(stories["careless/maya-1"]) == 2


def test_every_lesson_with_expected_findings_is_run():
    assert set(BROKEN) <= {path.name[:2] for path in LESSONS}
