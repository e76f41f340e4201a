"""Runs a notebook in a kernel of its own, without paying for the same imports each time."""

import atexit
import json
import os
import subprocess
import sys
import time
from copy import deepcopy
from functools import cache
from pathlib import Path
from uuid import uuid4

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbclient import NotebookClient

from tools.isolation import fetch_embedding_model

# Windows has no fork, and macOS's system libraries do not survive one.
CAN_FORK = sys.platform == "linux"
# Python, or LangGraph's import, reads these once. Other values need another warm process.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TMPDIR")


def run_lesson(notebook, cwd, env=None, allow_errors=False):
    """Return an executed copy of `notebook`, a path or a node. `env` adds to the environment."""
    lesson = deepcopy(notebook) if isinstance(notebook, dict) else nbformat.read(notebook, 4)
    if "get_embeddings" in code_of(lesson):
        fetch_embedding_model()
    client = NotebookClient(
        lesson,
        kernel_name="python3",
        kernel_manager_class=_ForkingManager if CAN_FORK else AsyncKernelManager,
        timeout=120,
        allow_errors=allow_errors,
    )
    return client.execute(cwd=str(Path(cwd).resolve()), env=os.environ | (env or {}))


def own_sockets():
    """A manager's options. A TCP port that it picks can be taken before the kernel has bound it."""
    return {"transport": "ipc", "ip": f"@kernel-{uuid4().hex}"} if sys.platform == "linux" else {}


def code_of(lesson):
    return "\n".join(cell.source for cell in lesson.cells if cell.cell_type == "code")


@cache
def _warm_process(*env):
    command = [sys.executable, "-P", Path(__file__).with_name("warm_kernel.py")]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=dict(env), text=True
    )
    atexit.register(process.communicate)
    return process


class _Fork:
    """As much of a Popen as a provisioner uses."""

    stdin = stdout = stderr = None

    def __init__(self, arguments, cwd, env):
        warm = _warm_process(*sorted(i for i in env.items() if i[0].startswith(READ_AT_START)))
        try:
            request = json.dumps({"arguments": arguments, "cwd": cwd, "env": env})
            print(request, file=warm.stdin, flush=True)
            self.pid = int(warm.stdout.readline())
        except BaseException:
            # After a timeout, the next run would take this one's answer for its own.
            warm.kill()
            _warm_process.cache_clear()
            raise

    def poll(self):
        return None if Path(f"/proc/{self.pid}").exists() else 0

    def wait(self):
        while self.poll() is None:
            time.sleep(0.01)
        return 0

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


class _ForkingProvisioner(LocalProvisioner):
    async def launch_kernel(self, cmd, *, cwd, env, **_):
        self.process = _Fork(cmd[cmd.index("-f") :], cwd, env)
        self.pid = self.pgid = self.process.pid
        return self.connection_info


class _ForkingManager(AsyncKernelManager):
    def __init__(self, **options):
        super().__init__(**options, **own_sockets())
        self.provisioner = _ForkingProvisioner(kernel_spec=self.kernel_spec, parent=self)
