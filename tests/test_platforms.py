"""What `uv run memory-course` installs has a wheel on every laptop. Nothing is run there."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from course_utils.paths import COURSE_ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="asks the package index: set CI=true to run it"
)
# Each has uv's name for it, and the version of macOS.
PLATFORMS = {
    "linux-x86-64": ("x86_64-manylinux_2_28", ""),
    "linux-arm": ("aarch64-manylinux_2_28", ""),
    "macos-13-arm": ("aarch64-apple-darwin", "13.0"),
    "macos-14-arm": ("aarch64-apple-darwin", "14.0"),
    "macos-13-intel": ("x86_64-apple-darwin", "13.0"),
    "windows-x64": ("x86_64-pc-windows-msvc", ""),
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """The releases that a fresh clone locks, the dev group included.

    uv locks once for all platforms, without asking whether each has a wheel. Resolving
    pyproject.toml for one platform would instead fall back to older releases, and pass.
    """
    folder = tmp_path_factory.mktemp("clone")
    shutil.copy(COURSE_ROOT / "pyproject.toml", folder)
    export = "uv export --quiet --no-emit-project --no-hashes --output-file locked.txt"
    subprocess.run(export.split(), cwd=folder, check=True)
    return folder / "locked.txt"


def missing_wheel(requirements, python, platform, macos="", options="--no-deps"):
    """uv's complaint, or nothing."""
    command = (
        f"uv pip compile {requirements.name} {options} --quiet --only-binary :all: "
        f"--python-version {python} --python-platform {platform}"
    )
    env = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    # Naming an interpreter spares uv a search for one of that version.
    words = [*command.split(), "--python", sys.executable]
    done = subprocess.run(words, cwd=requirements.parent, env=env, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_first_command_needs_no_compiler(locked, platform, python):
    assert missing_wheel(locked, python, *PLATFORMS[platform]) == ""


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_windows_on_arm_still_needs_the_readmes_remedy(locked, python):
    assert "wheel" in missing_wheel(locked, python, "aarch64-pc-windows-msvc")


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_remedy_for_windows_on_arm_resolves(locked, readme):
    text = (COURSE_ROOT / readme).read_text(encoding="utf-8")
    ((python, processor),) = re.findall(r"uv run --python cpython-([\d.]+)-windows-(\w+)", text)
    assert missing_wheel(locked, python, f"{processor}-pc-windows-msvc") == ""


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_remedy_for_conda_on_windows_resolves(locked, readme):
    text = (COURSE_ROOT / readme).read_text(encoding="utf-8")
    ((python, names),) = re.findall(r'python=([\d.]+) pip\n.*\npip install -e "\.\[(.+)]"', text)
    extras = " ".join(f"--extra {name}" for name in names.split(","))
    project = locked.with_name("pyproject.toml")
    assert missing_wheel(project, python, *PLATFORMS["windows-x64"], extras) == ""


def test_bounds_for_macs_hold_no_other_platform_back(locked):
    for name in ("onnxruntime", "argon2-cffi-bindings", "nbconvert", "cryptography"):
        assert len(re.findall(f"^{name}==", locked.read_text(), re.MULTILINE)) > 1
