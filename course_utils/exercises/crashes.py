"""Where in a learner's answer an error came from, and on what input."""

import inspect
import linecache
import traceback
from typing import Any

from course_utils.exercises.exercise import shown
from memory_kit.translation import tr


def is_starter(error: Exception) -> bool:
    """Whether the answer is still the exercise's `raise NotImplementedError`."""
    # LangChain raises NotImplementedError too, and then the answer is a real attempt.
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    from_library = frame.f_globals.get("__name__", "").startswith("lang")
    return isinstance(error, NotImplementedError) and not from_library


def whereabouts(error: Exception, answer: Any) -> str:
    """The learner's last line and their function's arguments, or "" if no such line was running."""
    home = getattr(answer, "__globals__", None)
    own = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is home or frame.f_globals.get("__name__") == "__main__"
    ]
    if not own:
        return ""
    (called, _), (last, line) = own[0], own[-1]
    names = inspect.getargs(called.f_code)
    given = [
        f"    {name} = {shown(called.f_locals[name])}"
        for name in [*names.args, names.varargs, names.varkw]
        if name in called.f_locals
    ]
    source = linecache.getline(last.f_code.co_filename, line, last.f_globals).strip()
    if source:
        lines = [tr("Your line {line}:", line=line), f"    {source}"]
    else:
        lines = [tr("Your line {line}.", line=line)]
    if given:
        lines += [tr("{function} was working on:", function=called.f_code.co_name), *given]
    return "\n".join(lines)
