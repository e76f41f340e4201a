"""Which lesson a kernel is running, and which of its cells have run."""

import ast
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from course_utils.catalogue import holds_chinese
from course_utils.paths import lesson_paths, notebook_folder

_ALIKE = 0.7  # With no id to go by, a text must be this near a cell's to be that cell, edited.


@dataclass(frozen=True)
class Cell:
    """A lesson's code cell as the course ships it. `place` counts code cells from 0."""

    place: int
    id: str
    source: str
    tags: tuple[str, ...]
    experiment: bool = False  # An `answer` cell follows it.

    @property
    def exercise(self) -> bool:
        return "exercise" in self.tags

    @property
    def answer(self) -> bool:
        """Whether it holds the asserts on the experiment in the cell before it."""
        return "answer" in self.tags

    @property
    def aside(self) -> bool:
        """Whether it is the learner's to play in, or only checks, so that no cell depends on it."""
        return self.exercise or self.answer or "try-your-own" in self.tags


@dataclass
class Run:
    """One execution, with the text that ran."""

    cell: Cell
    source: str
    failed: bool = False

    @property
    def edited(self) -> bool:
        if self.cell.answer:  # Its first line is a comment in the language of the copy.
            return not self.source.rstrip().endswith(self.cell.source.partition("\n")[2])
        if self.cell.experiment:  # An older copy has the answer's asserts in this cell.
            with suppress(SyntaxError):
                return _work(self.source) != _work(self.cell.source)
        return self.source.split() != self.cell.source.split()


class Follower:
    """`runs` has each execution of one of the lesson's `cells`. `strays` counts the others."""

    def __init__(self) -> None:
        folder = notebook_folder()
        self.edition = "zh" if folder and holds_chinese(folder) else "en"
        self.lesson: Path | None = None
        self.cells: list[Cell] = []
        self.runs: list[Run] = []
        self.strays = 0
        self._current: Run | None = None
        self._begun = self._sought = self._has_ids = False

    def begin(self, source: str, cell_id: str | None) -> Run | None:
        """Note that a cell starts. Gives None unless it is one of a lesson's."""
        if not self._sought:
            self._sought = True
            self._find_lesson(source)
        cell = self._find_cell(source, cell_id)
        self._begun, self._current = True, Run(cell, source) if cell else None
        if self._current:
            self.runs.append(self._current)
        else:
            self.strays += 1
        return self._current

    def end(self, source: str, cell_id: str | None, failed: bool) -> Run | None:
        """Note how the cell ended."""
        if not self._begun:  # The cell that imported the course began before we could see it.
            self.begin(source, cell_id)
        if run := self._current:
            run.failed = failed
        self._current = None
        return run

    def absent(self) -> list[Cell]:
        """The cells that have not run and that the learner's copy, as last saved, does not have."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            held = {cell.id for cell in _cells(Path(os.environ["JPY_SESSION_NAME"]))}
            held |= {run.cell.id for run in self.runs}
            return [cell for cell in self.cells if self._has_ids and cell.id not in held]
        return []

    def _find_lesson(self, source: str) -> None:
        lessons = lesson_paths(self.edition)
        # A Jupyter server names the notebook. Any other client has only the first cell to show.
        if notebook := os.environ.get("JPY_SESSION_NAME"):
            found = [path for path in lessons if Path(notebook).name.startswith(path.stem)]
        else:
            firsts = {path: _nearness(_cells(path)[0], source) for path in lessons}
            found = [path for path, near in firsts.items() if near == max(0.9, *firsts.values())]
        if found:
            self.lesson, self.cells = found[0], _cells(found[0])

    def _find_cell(self, source: str, cell_id: str | None) -> Cell | None:
        named = next((cell for cell in self.cells if cell.id == cell_id), None)
        self._has_ids |= named is not None
        if self._has_ids:
            return named
        last = self.runs[-1].cell.place if self.runs else -1
        # Of cells with the same text, the next in order is the likeliest.
        cells = sorted(self.cells, key=lambda cell: abs(cell.place - last - 0.9))
        if same := next((cell for cell in cells if cell.source == source.strip()), None):
            return same
        nearest = max(cells, key=lambda cell: _nearness(cell, source), default=None)
        return nearest if nearest and _nearness(nearest, source) >= _ALIKE else None


def _work(source: str) -> list[str]:
    """A cell's statements, apart from its asserts."""
    return [ast.dump(part) for part in ast.parse(source).body if not isinstance(part, ast.Assert)]


def _nearness(cell: Cell, source: str) -> float:
    return SequenceMatcher(None, cell.source.split(), source.split(), autojunk=False).ratio()


def _cells(lesson: Path) -> list[Cell]:
    code = [
        cell for cell in json.loads(lesson.read_bytes())["cells"] if cell["cell_type"] == "code"
    ]
    tags = [*(tuple(cell["metadata"].get("tags", ())) for cell in code), ()]
    return [
        Cell(place, c["id"], "".join(c["source"]).strip(), tags[place], "answer" in tags[place + 1])
        for place, c in enumerate(code)
    ]
