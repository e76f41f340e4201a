import pytest

from course_utils import expect_error


def test_expected_error_shows_its_first_line(capsys):
    with expect_error(ValueError, match="thread"):
        raise ValueError("No thread.\nFor troubleshooting, visit the docs.")
    assert capsys.readouterr().out == "ValueError: No thread.\n"


def test_block_that_succeeds_fails_the_cell():
    with pytest.raises(AssertionError, match="without an error"), expect_error(ValueError):
        pass


@pytest.mark.parametrize("error", [KeyError("thread"), ValueError("something else")])
def test_any_other_error_gets_through(error):
    with pytest.raises(type(error)), expect_error(ValueError, match="thread"):
        raise error


def test_error_with_no_message_shows_its_type_alone(capsys):
    with expect_error(NotImplementedError):
        raise NotImplementedError
    assert capsys.readouterr().out == "NotImplementedError\n"
