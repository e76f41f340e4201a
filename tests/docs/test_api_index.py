import pytest

from course_utils.paths import lesson_paths
from tools import api_index


@pytest.fixture(scope="module")
def entries():
    return api_index.entries(lesson_paths())


def test_saved_index_is_current():
    stale = [
        p for p, text in api_index.pages().items() if not p.read_text("utf-8").startswith(text)
    ]
    assert not stale, "Run python -m tools.api_index"


@pytest.mark.parametrize(
    ("name", "kind", "lesson"),
    [
        ("RemoveMessage", "library", "08"),
        ("ToolMessage", "library", "05"),
        ("create_agent", "library", "13"),
        ("get_state", "member", "02"),
        ("update_state", "member", "04"),
        ("put", "member", "10"),
        ("thread_id", "argument", "02"),
        ("durability", "argument", "18"),
        ("show_store", "own", "10"),
    ],
)
def test_name_leads_to_the_lesson_that_teaches_it(entries, name, kind, lesson):
    assert entries[name, kind].taught() == lesson


def test_python_and_the_lessons_own_names_are_left_out(entries):
    assert not {"append", "sleep", "to_thread", "say", "Hotel"} & {name for name, _ in entries}
