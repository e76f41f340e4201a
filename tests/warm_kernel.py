"""Imports the heavy libraries once, then forks a kernel for each request on stdin.

A request is a line of JSON, and its answer is the kernel's pid. The end of stdin ends this process,
and any kernel with it. Nothing of the course is imported here, so each kernel loads its own.
"""

import gc
import json
import os
import signal
import sys
from importlib import import_module

LIBRARIES = [
    "anthropic.resources",
    "ipykernel.debugger",
    "ipykernel.kernelapp",
    "ipywidgets",
    "jinja2",
    "langchain.agents.middleware",
    "langchain_anthropic",
    "langchain_openai",
    "langgraph.checkpoint.sqlite",
    "langgraph.graph",
    "langgraph.prebuilt",
    "openai.resources",
]


def serve(answers):
    """Returns the request in each fork, and never in this process."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    for line in sys.stdin:
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return json.loads(line)
        print(pid, file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    parent = os.getpid()
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        for name in LIBRARIES:
            import_module(name)
        gc.freeze()  # Or each kernel would walk, and so copy, all of these objects as it exits.
        request = serve(answers)

    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[1:] = request["arguments"]
    import_module("ipykernel.kernelapp").launch_new_instance(parent_handle=parent)
