"""A note under a lesson's cell that fails: what was found, the likely cause, and how to go on.

This is an IPython extension. It does nothing outside the lessons' own cells.
"""

from typing import Any

from course_utils.notes.asserts import OperandKeeper, forget_operands
from course_utils.notes.following import Follower
from memory_kit.errors import MissingExtra


def load_ipython_extension(shell: Any) -> None:
    """Follow the cells that a kernel runs. A second call changes nothing."""
    if any(isinstance(step, OperandKeeper) for step in shell.ast_transformers):
        return
    follower, keeper = Follower(), OperandKeeper()

    def before(info: Any) -> None:
        keeper.active = follower.begin(info.raw_cell, info.cell_id) is not None

    def after(result: Any) -> None:
        keeper.active = False
        if result is None:  # The cell was interrupted as it waited.
            return
        error = result.error_before_exec or result.error_in_exec
        run = follower.end(result.info.raw_cell, result.info.cell_id, failed=error is not None)
        if isinstance(error, MissingExtra):  # Its one line is the cause and the remedy.
            error = None
        if run and isinstance(error, Exception) and not run.cell.exercise:
            from IPython.display import display

            from course_utils.notes.note import note

            display(note(error, follower, keeper))
        forget_operands(shell.user_ns)

    shell.ast_transformers.append(keeper)
    shell.events.register("pre_run_cell", before)
    shell.events.register("post_run_cell", after)
