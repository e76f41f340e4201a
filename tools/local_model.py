"""Runs the lessons on a real and very weak model, in an Ollama of its own.

python -m tools.local_model [NN ...]

Every cell must hold, or end in the note. See docs/providers.md.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zlib import crc32

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from platformdirs import user_cache_path

from course_utils.notes.note import TITLE
from course_utils.paths import lesson_paths
from tools.isolation import fetch_embedding_model, isolate

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELFILE = Path(__file__).with_name("smollm2.Modelfile")
REPLY_TOKENS = 48
CELL_SECONDS = 300
MISSING = "Ollama is not on PATH: docs/providers.md says how to install it."


@contextmanager
def serving() -> Iterator[dict[str, str]]:
    """Serve the model on a free loopback port, and give the settings that choose it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    host = f"127.0.0.1:{address[1]}"
    recipe = f"{MODELFILE.read_text('utf-8')}PARAMETER num_predict {REPLY_TOKENS}\n"
    recipe += "PARAMETER seed 1\n"
    name = f"smollm2:{crc32(recipe.encode()):08x}"
    with TemporaryDirectory() as home, Path(home, "log").open("wb") as log:
        env = {k: v for k, v in os.environ.items() if not k.startswith("OLLAMA_")} | {
            "HOME": home,  # Ollama writes a key there.
            "OLLAMA_HOST": host,
            "OLLAMA_MODELS": str(user_cache_path("memory-course", appauthor=False) / "ollama"),
            "OLLAMA_NO_CLOUD": "1",
        }
        server = subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log)
        try:
            _wait_until_listening(server, address, Path(log.name))
            if subprocess.run(["ollama", "show", name], env=env, capture_output=True).returncode:
                _create(name, recipe, Path(home), env)
            yield {
                "BASE_URL": f"http://{host}/v1",
                "MODEL_NAME": f"ollama:{name}",
                "MODEL_MAX_TOKENS": str(REPLY_TOKENS),  # A request's cap overrides num_predict.
            }
        finally:
            server.terminate()  # It stops the process that runs the model.
            server.wait()


def _wait_until_listening(server: subprocess.Popen[bytes], address: Any, log: Path) -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(address, timeout=1):
            return
        time.sleep(0.05)
    raise RuntimeError(f"Ollama did not start:\n{log.read_text('utf-8')}")


def _create(name: str, recipe: str, folder: Path, env: dict[str, str]) -> None:
    # -E leaves out the guard on PYTHONPATH that keeps a test's children off the network.
    download = [sys.executable, "-E", "-m", "huggingface_hub.cli.hf", "download", SOURCE]
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    (folder / "Modelfile").write_text(recipe, "utf-8")
    for command, variables in (
        ([*download, *files, "--local-dir", "."], None),
        (["ollama", "create", name, "-q", "q8_0"], env),
    ):
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"Could not import {SOURCE}:\n{done.stderr.decode()[-2000:]}")


def verdict(cell: Any) -> str:
    """How an executed cell ended: "held", "note", or what is wrong with it."""
    errors = [output for output in cell.outputs if output.output_type == "error"]
    if not errors:
        return "held"
    note = cell.outputs[-1].get("data", {}).get("text/plain", "")
    if errors[0].ename == "GraphRecursionError":
        return "a loop that only the recursion limit ended"
    if not note.startswith(TITLE):
        return f"no note for {errors[0].ename}: {errors[0].evalue[:300]}"
    return "note" if "real model" in note else f"a note that does not name the model:\n{note}"


def run(path: Path, settings: dict[str, str], keep: Path | None) -> list[str]:
    """Run a lesson to its end, or to a cell that hangs, and give each cell's verdict."""
    lesson = nbformat.read(path, 4)
    verdicts: list[str] = []
    client = NotebookClient(
        lesson,
        timeout=CELL_SECONDS,
        allow_errors=True,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
        on_cell_executed=lambda cell, **_: verdicts.append(verdict(cell)),
    )
    with TemporaryDirectory() as folder:
        try:
            client.execute(cwd=folder, env=os.environ | settings)
        except (CellTimeoutError, DeadKernelError) as error:
            verdicts.append(f"a hang, an endless loop or a crash: {error}")
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        nbformat.write(lesson, keep / path.name)
    return verdicts


def main() -> int:
    lessons = {path.name[:2]: path for path in lesson_paths()}
    parser = argparse.ArgumentParser(description="Run the lessons on a small local model.")
    parser.add_argument("numbers", nargs="*", metavar="NN", help="lessons (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save the executed lessons here")
    options = parser.parse_args()
    if unknown := set(options.numbers) - set(lessons):
        parser.error(f"There is no lesson {min(unknown)}.")
    if not shutil.which("ollama"):
        parser.error(MISSING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that Ollama is stopped too.
    isolate()
    fetch_embedding_model()
    failed = False
    with serving() as settings:
        print(f"{'lesson':26} held  note  seconds", flush=True)
        for path in map(lessons.__getitem__, options.numbers or lessons):
            start = time.monotonic()
            verdicts = run(path, settings, options.keep)
            held, noted = verdicts.count("held"), verdicts.count("note")
            print(f"{path.stem:26} {held:4} {noted:5} {time.monotonic() - start:8.0f}", flush=True)
            for place, said in enumerate(verdicts, 1):
                if said not in ("held", "note"):
                    failed = True
                    print(f"  FAILED in code cell {place}: {said}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
