"""Has LangGraph.js, early LangGraph and Deep Agents each fill a SQLite and a Postgres database."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Each release, and a day on which it was the newest of its line. That settles its dependencies.
EARLY = {"0.2.76": "2025-02-27", "0.3.34": "2025-04-28", "0.4.10": "2025-06-25"}


@dataclass
class Database:
    """`threads` has, by id, what the writer's own get_state says."""

    writer: str
    place: str
    threads: dict


def tool(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed.")
    return path


def run(command, folder, **env):
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def javascript(folder):
    node, npm, *_ = map(tool, ("node", "npm", "make", "c++"))
    for name in ("package.json", "write_langgraph.js"):
        shutil.copy(HERE / name, folder)
    # better-sqlite3 is compiled, unoptimised for speed, against the headers beside node.
    run(
        [npm, "install", "--no-package-lock", "--no-audit", "--no-fund"],
        folder,
        npm_config_build_from_source="true",
        npm_config_nodedir=str(Path(node).resolve().parents[1]),
        CFLAGS="-O0",
        CXXFLAGS="-O0",
    )
    return [node, "write_langgraph.js"]


def early(release):
    savers = "langgraph-checkpoint-sqlite,langgraph-checkpoint-postgres,psycopg-binary"
    options = f"--no-project --isolated --exclude-newer {EARLY[release]}"
    words = f"run {options} --with langgraph=={release},{savers} --python".split()
    return [tool("uv"), *words, sys.executable, HERE / "write_langgraph.py"]


@pytest.fixture(scope="module", params=["js", *EARLY, "deepagents"])
def written(request, tmp_path_factory, new_database):
    folder, writer = tmp_path_factory.mktemp("writer"), request.param
    if writer == "deepagents":
        command = [sys.executable, HERE / "write_deep_agents.py"]
    else:
        command = javascript(folder) if writer == "js" else early(writer)
    places = {"sqlite": str(folder / "threads.db"), "postgres": new_database()}
    accounts = json.loads(run([*command, *places.values()], folder))
    return {kind: Database(writer, place, accounts[place]) for kind, place in places.items()}


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, written):
    return written[request.param]
