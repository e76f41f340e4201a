"""The course installs from a wheel and from a git URL, and needs no checkout to run."""

import os
import shutil
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from course_utils.paths import COURSE_ROOT, DATA, DOCS, lesson_paths
from tests import lab

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="installs every dependency afresh: set CI=true to run it"
)
PRIVATE = [
    ".env",
    "notebooks/.env",
    "course_utils/.env",
    "my-course/02_threads.ipynb",
    "notebooks/my-course/02_threads.ipynb",
    "notebooks/.ipynb_checkpoints/02_threads-checkpoint.ipynb",
    "course_utils/__pycache__/cli.cpython-311.pyc",
]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the project as it stands, littered as a learner's would be."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("course_utils", "kit", "notebooks", "docs", "data", "examples"):
        shutil.copytree(COURSE_ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".env.example", ".gitignore"):
        shutil.copy(COURSE_ROOT / name, folder)
    for name in PRIVATE:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("the learner's own")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "course"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout):
    subprocess.run(["uv", "build", "--wheel", "--quiet"], cwd=checkout, check=True)
    (built,) = checkout.glob("dist/*.whl")
    return built


def uvx(source):
    return ["uv", "tool", "run", "--from", str(source), "memory-course"]


def test_wheel_holds_the_course_and_nothing_of_the_learners(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert [name for name in names if archive.read(name) == b"the learner's own"] == []
    shipped = [*lesson_paths(), *lesson_paths("zh"), *DATA.iterdir(), *DOCS.rglob("*.md")]
    expected = {f"course_utils/course/{p.relative_to(COURSE_ROOT).as_posix()}" for p in shipped}
    assert expected <= set(names)
    assert [name for name in names if "cache/" in name or name.endswith((".env", ".pyc"))] == []


def test_wheel_opens_the_course_and_runs_a_lesson_that_reads_data(wheel, tmp_path):
    with lab.open_course(tmp_path, launcher=uvx(wheel)) as page:
        assert lab.current_file(page) == "00_start_here.ipynb"
        lab.open_lesson(page, "07_trimming.ipynb")
        assert lab.run_all(page)


@pytest.mark.parametrize(("lang", "folder", "menu"), [("en", "", "File"), ("zh", "zh/", "文件")])
def test_git_url_opens_each_edition_and_runs_a_lesson(checkout, tmp_path, lang, folder, menu):
    with lab.open_course(
        tmp_path, "--lang", lang, launcher=uvx(f"git+{checkout.as_uri()}")
    ) as page:
        assert lab.current_file(page) == f"{folder}00_start_here.ipynb"
        expect(page.locator(".lm-MenuBar-itemLabel").first).to_have_text(menu)
        lesson = lab.open_lesson(page, f"{folder}05_tools.ipynb")
        assert lab.run_all(page)
        expect(lesson.locator(".jp-RenderedMermaid img").first).to_be_attached()
