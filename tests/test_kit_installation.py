"""The kit in somebody's own project, far from the checkout: on LangGraph 1.0 and on the newest."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest

from course_utils.paths import COURSE_ROOT, LESSONS

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="installs every dependency afresh: set CI=true to run it"
)
PROJECTS = {
    "oldest": [
        *(
            "langchain==1.0.*",
            "langchain-core==1.0.*",
            "langgraph==1.0.*",
            "langgraph-checkpoint<4",
        ),
        "langgraph-prebuilt<1.0.9",  # Later ones resolve, but import names that 1.0 lacks.
    ],
    "newest": ["langchain"],
}
FOR_THE_TESTS = [
    *("pytest", "pytest-timeout", "hypothesis", "pycryptodome", "langmem", "orjson"),
    *("langchain-tavily", "langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres"),
]


@dataclass
class Project:
    folder: Path

    def run(self, *command, check=True, **env):
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "PYTHON"))} | env
        env["VIRTUAL_ENV"] = str(self.folder / ".venv")
        env["PATH"] = os.pathsep.join([str(self.folder / ".venv" / "bin"), env["PATH"]])
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
        return done

    def install(self, *requirements):
        self.run("uv", "pip", "install", "--compile-bytecode", *requirements)
        listed = json.loads(self.run("uv", "pip", "list", "--format=json").stdout)
        return {package["name"]: package["version"] for package in listed}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The kit as a git URL for the oldest project, and as a wheel for the newest."""
    repository = Project(tmp_path_factory.mktemp("repository"))
    shutil.copytree(COURSE_ROOT / "kit", repository.folder / "kit")
    shutil.copy(COURSE_ROOT / ".gitignore", repository.folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "kit"]):
        repository.run(*git, *command)
    repository.run("uv", "build", "kit")
    (wheel,) = repository.folder.glob("kit/dist/*.whl")
    return {
        "oldest": f"git+{repository.folder.as_uri()}#subdirectory=kit",
        "newest": wheel.as_uri(),
    }


def write_lesson_26_tests(folder):
    """The file that the lesson writes: its `imports`, then the functions of its cells."""
    cells = nbformat.read(LESSONS / "26_debugging.ipynb", 4).cells
    wanted = r"^def (say|build|test_\w+)\(|^imports = "
    code = [c.source for c in cells if c.cell_type == "code" and re.search(wanted, c.source, re.M)]
    imports = re.search(r'"""(.*?)"""', code[-1], re.DOTALL)[1]
    definitions = [re.sub(r"(?s)@wrap_model_call.*?\n\n\n", "", source) for source in code[:-1]]
    (folder / "test_memory.py").write_text("\n\n".join([imports, *definitions]), encoding="utf-8")


@pytest.mark.parametrize("age", PROJECTS)
def test_kit_joins_a_project_changes_nothing_there_and_passes_its_tests(
    age, sources, tmp_path, postgres_server
):
    project = Project(tmp_path)
    project.run("uv", "venv")
    before = project.install(*PROJECTS[age], "pytest")
    after = project.install(f"langgraph-memory-kit @ {sources[age]}")
    assert before.items() <= after.items()
    assert len(after) - len(before) <= 4
    assert list(tmp_path.glob(".venv/lib/*/site-packages/memory_kit/py.typed"))

    write_lesson_26_tests(tmp_path)
    assert "3 passed" in project.run("pytest", "test_memory.py").stdout

    no_driver = project.run("memory-kit", "doctor", "postgresql://127.0.0.1/app", check=False)
    assert (no_driver.returncode, no_driver.stderr.count("\n")) == (2, 1)
    assert "langgraph-memory-kit[postgres]" in no_driver.stderr
    no_numpy = project.run("python", "-c", "from memory_kit import ConversationMemory", check=False)
    assert "langgraph-memory-kit[recall]" in no_numpy.stderr.splitlines()[-1]
    assert "ModuleNotFoundError" not in no_numpy.stderr

    with_extras = project.install(f"langgraph-memory-kit[recall,postgres] @ {sources[age]}")
    assert after.items() <= with_extras.items()
    readme = (COURSE_ROOT / "kit" / "README.md").read_text("utf-8")
    examples = "".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL))
    assert "allergic to peanuts" in project.run("python", "-c", examples).stdout

    project.install(*FOR_THE_TESTS, *PROJECTS[age])
    shutil.copytree(COURSE_ROOT / "tests" / "kit", tmp_path / "tests" / "kit")
    shutil.copytree(COURSE_ROOT / "docs", tmp_path / "docs")  # the tests run its examples
    options = ["--import-mode=importlib", "-p", "tests.kit.databases", "--timeout=300", "-q"]
    project.run("python", "-m", "pytest", "tests", *options, KIT_POSTGRES_URL=postgres_server)
