"""Run the lessons in both editions and save their outputs, unless the saved ones still hold."""

import argparse
import copy
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbval.plugin import get_sanitize_patterns

from course_utils.paths import lesson_paths
from course_utils.views.live import WIDGET_VIEW
from tools import translation
from tools.isolation import fetch_embedding_model, isolate

METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_PATTERNS = get_sanitize_patterns(Path(__file__).with_name("sanitize.cfg").read_text("utf-8"))


def record(path: Path, force: bool = False) -> bool:
    """Run one notebook in a fresh kernel, and save it if it changed. Returns whether it did."""
    saved = nbformat.read(path, as_version=4)
    if any("get_embeddings" in cell.source for cell in saved.cells):
        fetch_embedding_model()
    fresh = NotebookClient(
        copy.deepcopy(saved),
        kernel_name="python3",
        timeout=120,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": str(path.parent)}},
    ).execute()
    fresh.metadata = nbformat.from_dict(METADATA)
    for cell in fresh.cells:
        if "outputs" in cell:
            # A saved widget has no kernel behind it. Its still picture is the next output.
            cell.outputs = [x for x in cell.outputs if WIDGET_VIEW not in x.get("data", {})]
    if not force and _essence(fresh) == _essence(saved):
        return False
    nbformat.write(fresh, path)
    return True


def _essence(notebook: Any) -> list[Any]:
    """What a second run must reproduce."""
    essence = [notebook.metadata]
    for cell in notebook.cells:
        essence.append(cell.get("execution_count"))
        if "nbval-ignore-output" not in cell.metadata.get("tags", []):
            for output in cell.get("outputs", []):
                forms = output.get("data") or {"text": output.get("text")}
                essence.append({kind: _sanitized(kind, value) for kind, value in forms.items()})
    return essence


def _sanitized(kind: str, value: Any) -> str:
    # A picture's bytes depend on the machine's fonts. Only its presence counts.
    text = "" if kind == "image/png" else str(value)
    for pattern, replacement in _PATTERNS:
        text = re.sub(pattern, replacement, text)
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="lesson numbers, such as 02 (default: all)")
    parser.add_argument("--force", action="store_true", help="save even an unchanged lesson")
    args = parser.parse_args()
    paths = {path.name[:2]: path for path in lesson_paths()}
    wanted = [number.zfill(2) for number in args.lessons] or list(paths)
    if unknown := [number for number in wanted if number not in paths]:
        parser.error(f"no lesson {unknown[0]}: choose from {', '.join(paths)}")

    isolate()
    status = 0
    for path in (paths[number] for number in wanted):
        try:
            for edition in (path, translation.chinese_path(path)):
                outcome = "recorded" if record(edition, args.force) else "unchanged"
                print(f"{edition.relative_to(path.parent)}: {outcome}")
                translation.sync(path)
        except CellExecutionError as error:
            print(f"{path.name}: failed, and left as it was\n{error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
