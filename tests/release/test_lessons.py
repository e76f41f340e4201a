"""A learner's copies of the released lessons are never overwritten, so they must go on running."""

import pytest

from tests.lessons import run_lesson

NO_SERVER = [f"{number:02}" for number in range(29) if number not in (19, 20, 21)]


@pytest.mark.parametrize("number", NO_SERVER)
def test_released_lesson_runs_on_todays_package(release, number):
    (path,) = (release / "my-course").glob(f"{number}_*.ipynb")
    for cell in run_lesson(path, path.parent).cells:
        warned = any(output.get("name") == "stderr" for output in cell.get("outputs", []))
        assert warned == ("expected-warning" in cell.metadata.get("tags", [])), cell.source
