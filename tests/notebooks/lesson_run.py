"""Run lessons' code, diagnose every saver after every cell, and print the codes as JSON.

A thread is named "variable/thread id", and has each set of codes that it went through, in order.
The variable is the first that held its graph, or empty if none did.
"""

import json
import sys
from collections import defaultdict
from contextlib import redirect_stdout

import nbformat
from IPython.core.interactiveshell import InteractiveShell
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import diagnose
from course_utils.paths import lesson_paths
from memory_kit.threads.sources import open_source

names = {}
create = InMemorySaver.__init__


def collect(saver, *args, **kwargs):
    create(saver, *args, **kwargs)
    names[saver] = None


def stories(lesson):
    shell = InteractiveShell.instance()
    shell.reset()
    names.clear()
    found = defaultdict(list)
    for cell in nbformat.read(lesson, as_version=4).cells:
        if cell.cell_type != "code" or 'check("' in cell.source:
            continue
        shell.run_cell(cell.source).raise_error()
        for name, value in list(shell.user_ns.items()):
            saver = getattr(value, "checkpointer", None)
            if isinstance(saver, InMemorySaver) and not name.startswith("_"):
                names[saver] = names.get(saver) or name
        for saver, name in names.items():
            for thread_id in open_source(saver).thread_ids():
                codes = sorted({finding.code for finding in diagnose(saver, thread_id)})
                if found[saver, name, thread_id][-1:] != [codes]:
                    found[saver, name, thread_id].append(codes)
    told = defaultdict(list)
    for (_, name, thread_id), story in found.items():
        told[f"{name or ''}/{thread_id}"] += story
    return told


if __name__ == "__main__":
    InMemorySaver.__init__ = collect
    with redirect_stdout(sys.stderr):
        lessons = [path for path in lesson_paths() if path.name[:2] in sys.argv[1:]]
        codes_by_lesson = {lesson.name[:2]: stories(lesson) for lesson in lessons}
    print(json.dumps(codes_by_lesson))
