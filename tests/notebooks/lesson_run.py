"""Loaded into a lesson's kernel, this diagnoses every saver after every cell.

A thread is named "variable/thread id", and has each set of codes that it went through, in order.
The variable is the first that held its graph, or empty if none did.
"""

import json
from collections import defaultdict

from IPython import get_ipython
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import diagnose
from memory_kit.threads.sources import open_source

shell = get_ipython()
created = []
errors = []
names = {}
found = defaultdict(list)
create = InMemorySaver.__init__


def collect(saver, *args, **kwargs):
    create(saver, *args, **kwargs)
    created.append(saver)


def after_cell(result):
    if 'check("' not in result.info.raw_cell:  # A check's savers are not the lesson's.
        names.update(dict.fromkeys(created))
    created.clear()
    for name, value in list(shell.user_ns.items()):
        saver = getattr(value, "checkpointer", None)
        if isinstance(saver, InMemorySaver) and not name.startswith("_"):
            names[saver] = names.get(saver) or name
    for saver, name in names.items():
        for thread_id in open_source(saver).thread_ids():
            codes = sorted({finding.code for finding in diagnose(saver, thread_id)})
            if found[saver, name, thread_id][-1:] != [codes]:
                found[saver, name, thread_id].append(codes)


def guarded(result):
    try:
        after_cell(result)
    except Exception as error:  # IPython would only print it.
        errors.append(error)


def print_stories():
    assert not errors, errors
    told = defaultdict(list)
    for (_, name, thread_id), story in found.items():
        told[f"{name or ''}/{thread_id}"] += story
    print(json.dumps(told))


InMemorySaver.__init__ = collect
shell.events.register("post_run_cell", guarded)
