"""A learner's copies of the released lessons are never overwritten, so they must go on running."""

import nbformat
import pytest
from nbclient import NotebookClient

from tools.isolation import fetch_embedding_model

NO_SERVER = [f"{number:02}" for number in range(29) if number not in (19, 20, 21)]


@pytest.mark.parametrize("number", NO_SERVER)
def test_released_lesson_runs_on_todays_package(release, number):
    (path,) = (release / "my-course").glob(f"{number}_*.ipynb")
    lesson = nbformat.read(path, 4)
    if any("get_embeddings" in cell.source for cell in lesson.cells):
        fetch_embedding_model()
    resources = {"metadata": {"path": str(path.parent)}}
    NotebookClient(lesson, kernel_name="python3", timeout=120, resources=resources).execute()
    for cell in lesson.cells:
        warned = any(output.get("name") == "stderr" for output in cell.get("outputs", []))
        assert warned == ("expected-warning" in cell.metadata.get("tags", [])), cell.source
