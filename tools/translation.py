"""Keep the Chinese edition in step with the English one, and list what needs translating."""

import argparse
import copy
import hashlib
import re
import sys
from pathlib import Path
from typing import Any

import nbformat

from course_utils.paths import COURSE_ROOT, lesson_paths

# The entry of a Chinese cell's metadata that says which English text it translates.
SOURCE = "translated_from"


def chinese_path(english: Path) -> Path:
    return english.parent / "zh" / english.name


def is_translated(cell: Any) -> bool:
    """Whether the Chinese edition has its own text for the cell."""
    return bool(cell.cell_type == "markdown" or "try-your-own" in cell.metadata.get("tags", []))


def merged(english: Any, chinese: Any) -> Any:
    """The English notebook, with the Chinese text and outputs of each cell that has the same id."""
    twins = {(cell.id, cell.cell_type): cell for cell in chinese.cells}
    notebook = copy.deepcopy(english)
    for cell in notebook.cells:
        if twin := twins.get((cell.id, cell.cell_type)):
            cell.update({key: twin[key] for key in ("outputs", "attachments") if key in twin})
            if is_translated(cell):
                cell.source = twin.source
                cell.metadata.update(
                    {SOURCE: twin.metadata[SOURCE]} if SOURCE in twin.metadata else {}
                )
    return notebook


def faults(english: Any, chinese: Any) -> list[str]:
    """What is wrong with a Chinese notebook."""
    if merged(english, chinese) != chinese:
        return ["its code or cells differ from the English: run tools.translation"]
    found = []
    for source, cell in zip(english.cells, chinese.cells, strict=True):
        if not is_translated(cell):
            continue
        if SOURCE not in cell.metadata or not re.search("[一-鿿]", cell.source):
            found.append(f"cell {cell.id} is not translated")
        elif cell.metadata[SOURCE] != _digest(source.source):
            found.append(f"cell {cell.id} is stale")
        elif _links(cell) != _links(source):
            found.append(f"cell {cell.id} has other links than the English")
    return found


def sync(path: Path, accept: bool = False) -> list[str]:
    """Copy one lesson's code to its Chinese twin. Returns the twin's faults."""
    english, twin = nbformat.read(path, 4), chinese_path(path)
    before = nbformat.read(twin, 4) if twin.exists() else nbformat.v4.new_notebook()
    chinese = merged(english, copy.deepcopy(before))
    for source, cell in zip(english.cells, chinese.cells, strict=True):
        if accept and cell.source != source.source:
            cell.metadata[SOURCE] = _digest(source.source)
    if chinese != before:
        twin.parent.mkdir(exist_ok=True)
        nbformat.write(chinese, twin)
    return faults(english, chinese)


def chinese_pages() -> list[Path]:
    return sorted(COURSE_ROOT.glob("docs/zh/*.md"))


def is_current(page: Path, accept: bool = False) -> bool:
    """Whether the last line of a Chinese page names the present text of its English twin."""
    stamp = f"<!-- {SOURCE}: {_digest((page.parents[1] / page.name).read_text('utf-8'))} -->\n"
    if accept:
        text = page.read_text("utf-8").partition(f"<!-- {SOURCE}:")[0].rstrip()
        page.write_text(f"{text}\n\n{stamp}", encoding="utf-8", newline="\n")
    return page.read_text("utf-8").endswith(stamp)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _links(cell: Any) -> set[str]:
    """The targets, less the step from a page of the docs to its Chinese twin."""
    links = re.findall(r"\]\(([^)#]+)", cell.source)
    return {re.sub(r"^(\.\./)+docs/(zh/)?", "docs/", link) for link in links}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--accept", nargs="+", default=[], metavar="NN", help="mark these translations as current"
    )
    accepted = [number.zfill(2) for number in parser.parse_args().accept]
    status = 0
    for path in lesson_paths():
        if accepted and path.name[:2] not in accepted:
            continue
        for fault in sync(path, accept=bool(accepted)):
            print(f"zh/{path.name}: {fault}")
            status = 1
    for page in chinese_pages():
        if not is_current(page, accept=page.stem in accepted):
            print(f"docs/zh/{page.name} is stale: translate the change, then --accept {page.stem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
