"""The course's parts, its lessons and their exercises, read without importing any check."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from course_utils.catalogue import spoken
from course_utils.paths import lesson_paths
from memory_kit.translation import tr

SHORT_PATH = (*range(8), 10, 12, 13, 15, 19, 22, 28)
_CHECK = re.compile(r'^check\(\s*"([\d.]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Lesson:
    """`title` is its heading, such as "02 · Threads". `exercises` holds their ids."""

    number: int
    title: str
    exercises: tuple[str, ...]

    @property
    def short(self) -> bool:
        return self.number in SHORT_PATH


def parts() -> dict[str, list[Lesson]]:
    """Each part's lessons, under its title. Titles are in the reader's language."""
    firsts = {
        0: tr("Introduction"),
        1: tr("1. Threads and checkpoints"),
        7: tr("2. The context window"),
        10: tr("3. Long-term memory"),
        13: tr("4. Agents"),
        18: tr("5. Persistent backends"),
        22: tr("6. Production"),
        26: tr("7. Putting it to work"),
        29: tr("8. Beyond the capstone"),
    }
    found: dict[str, list[Lesson]] = {}
    for lesson in map(_read, lesson_paths(spoken())):
        first = max(number for number in firsts if number <= lesson.number)
        found.setdefault(firsts[first], []).append(lesson)
    return found


def _read(path: Path) -> Lesson:
    cells = json.loads(path.read_bytes())["cells"]
    heading = "".join(cells[0]["source"]).partition("\n")[0]
    tasks = (cell for cell in cells if "exercise" in cell["metadata"].get("tags", ()))
    ids = (id for cell in tasks for id in _CHECK.findall("".join(cell["source"])))
    return Lesson(int(path.name[:2]), heading.removeprefix("# "), tuple(ids))
