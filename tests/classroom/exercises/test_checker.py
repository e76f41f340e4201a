import pytest
from langchain_core.language_models import FakeListChatModel

from course_utils import check, hint, solution
from course_utils.exercises.checker import find
from course_utils.exercises.exercise import Mistake, require_equal
from memory_kit.errors import CourseError


@pytest.mark.parametrize("ask", [lambda id: check(id, None), hint, solution])
@pytest.mark.parametrize(
    ("id", "remedy"),
    [("02.9", '"02.1" or'), (2.1, '"02.1" or'), ("2.1", '"02.1" or'), ("99.1", "from lessons")],
)
def test_unknown_id_names_valid_ones(ask, id, remedy):
    with pytest.raises(CourseError, match=remedy):
        ask(id)


def test_crashing_answer_is_reported_as_text():
    def answer(model):
        raise KeyError("<script>")

    result = check("02.1", answer)
    assert not result
    assert "KeyError: '<script>'" in result.text
    assert "<script>" not in result.html


def test_not_implemented_inside_a_library_counts_as_an_attempt():
    result = check("02.1", lambda model: FakeListChatModel(responses=[]).bind_tools([]))
    assert result.status == "failed"


def test_hints_come_one_at_a_time_and_start_over():
    hints = find("02.1").hints
    shown = [hint("02.1").text for _ in range(len(hints) + 1)]
    assert [sum(text in card for text in hints) for card in shown] == [1] * len(shown)
    assert len(set(shown)) == len(hints)
    assert shown[0] == shown[-1]


def test_solution_leaves_out_the_checks():
    assert "def handle" in solution("02.2").text
    assert "verify" not in solution("02.2").text
    assert "course_utils" not in solution("02.2").text


def test_a_crash_shows_the_learners_own_line_and_the_input_and_points_to_the_hint():
    def removals_for(messages, message_id):
        return [messages[99]]

    text = check("08.2", removals_for).text
    assert 'IndexError: list index out of range. For a nudge, run hint("08.2").' in text
    assert "    return [messages[99]]\nremovals_for was working on:\n    messages = [" in text
    assert "    message_id = '" in text


def test_an_unknown_cause_shows_expected_and_got():
    with pytest.raises(Mistake, match="^The turns.\nExpected: 3\nGot: 'two'$"):
        require_equal("two", 3, "The turns.")
