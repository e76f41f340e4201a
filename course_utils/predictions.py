"""Hiding the answer to each "Predict" in the learner's copy of a lesson."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from memory_kit.translation import tr

Cell = dict[str, Any]
_OPENINGS = ("**Predict:**", "**先猜一猜：**")
_FOLD = (
    '<details style="margin-bottom:1em"><summary style="cursor:pointer"><i>{summary}</i></summary>'
    "\n\n{verdict}\n\n</details>"
)


def predictions(cells: list[Cell]) -> Iterator[tuple[list[Cell], Cell]]:
    """For each Predict, the code cells below it, and the text cell that then explains."""
    for place, cell in enumerate(cells):
        last = "".join(cell["source"]).strip().rpartition("\n\n")[2]
        if cell["cell_type"] == "markdown" and last.startswith(_OPENINGS):
            code = list(takewhile(lambda one: one["cell_type"] == "code", cells[place + 1 :]))
            yield code, cells[place + 1 + len(code)]


def is_answer(cell: Cell) -> bool:
    return "answer" in cell["metadata"].get("tags", ())


def hide_answers(cells: list[Cell]) -> None:
    """Clear each experiment's output, collapse its asserts and fold the verdict."""
    summary = tr("Predict, run the cell above, then click here for the answer")
    for code, explanation in list(predictions(cells)):
        for cell in code:
            cell.update(outputs=[], execution_count=None)
            if is_answer(cell):
                cell["metadata"]["jupyter"] = {"source_hidden": True}
                cell["source"][0] = f"# {tr('The answer, as Python checks it.')}\n"
        # The first paragraph, with any table that goes with it.
        verdict, *rest = re.split(r"\n\n(?!\|)", "".join(explanation["source"]), maxsplit=1)
        folded = "\n\n".join([_FOLD.format(summary=summary, verdict=verdict), *rest])
        explanation["source"] = folded.splitlines(True)
