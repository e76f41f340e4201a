"""The doctor's links to the lessons. test_on_the_wire.py has it diagnose their threads."""

from course_utils.paths import lesson_paths
from tests.kit.doctor.test_rules import RULES


def test_each_rule_names_a_lesson_that_exists():
    lessons = {path.stem for path in lesson_paths()}
    assert {rule.lesson for rule in RULES} <= lessons
