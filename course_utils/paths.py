"""Where the lessons, their data and the settings are, in a checkout or an installed package."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from memory_kit.errors import CourseError
from memory_kit.translation import tr

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the course inside the package. A checkout keeps it beside the package.
COURSE_ROOT = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parent
LESSONS = COURSE_ROOT / "notebooks"
DOCS = COURSE_ROOT / "docs"
DATA = COURSE_ROOT / "data"
ENV_EXAMPLE = COURSE_ROOT / ".env.example"
# Each language's folder, under `notebooks/` and in the learner's copy alike.
EDITIONS = {"en": Path(), "zh": Path("zh")}
# This folder marks a learner's copy. It has the SHA-256 of each lesson's original, and of each
# page as it was copied. That is how a newer one is told apart from one that the learner edited.
VERSIONS = ".lesson-versions"


def expanded(typed: str) -> Path:
    """A path as a shell reads it: "~" is a home folder, unless it names no user."""
    with suppress(RuntimeError):
        return Path(typed).expanduser()
    return Path(typed)


def env_file() -> Path | None:
    """The nearest `.env` at or above the working directory, if there is one."""
    if os.environ.get("PYTHON_DOTENV_DISABLED") == "1":
        return None
    here = Path.cwd()
    candidates = (folder / ".env" for folder in (here, *here.parents))
    return next((path for path in candidates if path.is_file()), None)


def course_around(place: Path) -> Path | None:
    """The learner's copy that a folder is, or lies in."""
    place = place.resolve()
    return next((path for path in (place, *place.parents) if (path / VERSIONS).is_dir()), None)


def notebook_folder() -> Path | None:
    """The folder of the running notebook, where its kernel started. None outside a kernel."""
    loaded = "ipykernel" in sys.modules and "IPython" in sys.modules
    if loaded and (shell := sys.modules["IPython"].get_ipython()):
        return Path(shell.starting_dir)
    return None


def lesson_paths(lang: str = "en") -> list[Path]:
    """The notebooks of one edition, in order."""
    return sorted((LESSONS / EDITIONS[lang]).glob("[0-9][0-9]_*.ipynb"))


def data_path(name: str) -> Path:
    """The path of a file in the course's `data/` folder, wherever the notebook runs."""
    path = DATA / name
    if not path.exists():
        known = ", ".join(sorted(entry.name for entry in DATA.iterdir()))
        raise CourseError(
            tr(
                "The course has no data file {name!r}: choose one of {known}.",
                name=name,
                known=known,
            )
        )
    return path
