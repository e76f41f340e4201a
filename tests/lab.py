"""Drives `memory-course` and its JupyterLab from Chromium, as a learner would."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PANEL = "jupyterapp.shell.currentWidget"


@contextmanager
def open_course(
    scratch: Path, *course_args, launcher=None, theme="JupyterLab Light", size=(1280, 1000)
):
    """Start the course in a folder under `scratch`, and yield the page that it opens on."""
    if not CHROMIUM:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is not on the PATH. On Debian: sudo apt-get install chromium")
    _write_settings(scratch, "notebook-extension/tracker", windowingMode="none")
    _write_settings(scratch, "apputils-extension/themes", theme=theme)
    # Tabs restored from an earlier visit would race with the test for the focus.
    shutil.rmtree(scratch / "config/lab/workspaces", ignore_errors=True)
    token = secrets.token_hex()
    env = {
        **os.environ,
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(scratch / "config"),
        "JUPYTER_DATA_DIR": str(scratch / "data"),
        "JUPYTER_RUNTIME_DIR": str(scratch / "runtime"),
    }
    command = [
        *(launcher or [shutil.which("memory-course", path=Path(sys.executable).parent)]),
        *course_args,
        *("--", "--no-browser", "--expose-app-in-browser", "--ip=127.0.0.1"),
        "--port=0",  # Two servers that start together would both choose 8888.
    ]
    (scratch / "my 记忆 folder").mkdir(exist_ok=True)
    with (scratch / "lab.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=scratch / "my 记忆 folder", env=env, stdout=log, stderr=log
        )
    try:
        url = _wait_for_url(server, scratch)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(viewport={"width": size[0], "height": size[1]})
            page.set_default_timeout(120_000)
            page.goto(f"{url}?token={token}")
            page.wait_for_function(f"window.jupyterapp && {PANEL}?.context?.isReady")
            yield page
    finally:
        server.terminate()
        server.wait()


def current_file(page):
    return page.evaluate(f"{PANEL}.context.path")


def open_lesson(page, name):
    page.evaluate(
        "async path => { await jupyterapp.commands.execute('docmanager:open', {path}) }", name
    )
    page.wait_for_function(f"path => {PANEL}.context?.path === path", arg=name)
    page.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.status === 'idle'")
    return page.locator(f"[id='{page.evaluate(f'{PANEL}.id')}']")


def create_notebook(page, name, *sources):
    """Put a notebook of these code cells in the course's folder, and open it."""
    spec = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    content = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec})
    page.evaluate(
        "([path, model]) => jupyterapp.serviceManager.contents.save(path, model)",
        [name, {"type": "notebook", "format": "json", "content": content}],
    )
    return open_lesson(page, name)


def kernel(page, call):
    """Make a call on the open notebook's kernel, such as "interrupt()", or read its "status"."""
    return page.evaluate(f"{PANEL}.sessionContext.session.kernel.{call}")


def save(page):
    page.evaluate(f"{PANEL}.context.save()")


def run_all(page):
    """Clear the saved outputs and use Run All. Returns whether every cell ran without an error."""
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    return page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")


def _write_settings(scratch, plugin, **values):
    path = scratch / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def _wait_for_url(server, scratch):
    deadline = time.monotonic() + 600  # a launcher may have to install the course first
    while server.poll() is None and time.monotonic() < deadline:
        if "is running at" in (scratch / "lab.log").read_text("utf-8"):
            for info in (scratch / "runtime").glob("jpserver-*.json"):
                with suppress(json.JSONDecodeError):  # It may be half written.
                    return json.loads(info.read_bytes())["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start: see {scratch / 'lab.log'}")
