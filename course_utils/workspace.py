"""The learner's own copy of the course. Nothing here overwrites their work without a backup."""

import hashlib
import itertools
import os
import shutil
from pathlib import Path

from course_utils.paths import EDITIONS, ENV_EXAMPLE, lesson_paths
from memory_kit.errors import CourseError

# One file per lesson, holding the SHA-256 of the original that the learner's copy came from.
# That is how a newer lesson is told apart from one that the learner has merely edited.
VERSIONS = ".lesson-versions"


def prepare(folder: Path, lang: str = "en") -> list[str]:
    """Copy in whatever is missing. Returns the lessons of which a newer version exists."""
    (folder / EDITIONS[lang]).mkdir(parents=True, exist_ok=True)
    if not os.access(folder / EDITIONS[lang], os.W_OK):
        raise CourseError(
            f"{folder / EDITIONS[lang]} is read-only, so your work could not be saved: "
            "choose a writable folder with --dir."
        )
    if not (folder / ".env").exists():
        (folder / ".env").touch(mode=0o600)
        shutil.copyfile(ENV_EXAMPLE, folder / ".env")
    outdated = []
    for original in lesson_paths(lang):
        copy, version = _places(original, folder, lang)
        if not copy.exists():
            _copy(original, copy, version)
        elif version.exists() and version.read_bytes() != _digest(original):
            outdated.append(original.stem)
    return outdated


def reset(lesson: str, folder: Path, lang: str = "en") -> tuple[Path, Path | None]:
    """Restore one lesson. Returns its path, and the backup's if there was a copy to keep."""
    original = _find(lesson, lang)
    copies = (_places(each, folder, key)[0] for key in EDITIONS for each in lesson_paths(key))
    if not (folder / VERSIONS).is_dir() and not any(map(Path.exists, copies)):
        raise CourseError(f"There is no course in {folder}: give your course's folder with --dir.")
    copy, version = _places(original, folder, lang)
    backup = None
    if copy.exists():
        shelf = copy.parent / "backups"
        names = (shelf / f"{original.stem}.{n}.ipynb" for n in itertools.count(1))
        backup = next(name for name in names if not name.exists())
        shelf.mkdir(exist_ok=True)
        shutil.copy2(copy, backup)
    _copy(original, copy, version)
    return copy, backup


def _find(lesson: str, lang: str) -> Path:
    wanted = Path(lesson).name.removesuffix(".ipynb")
    wanted = wanted.zfill(2) if wanted.isdigit() else wanted
    for path in lesson_paths(lang):
        if wanted in (path.stem, *path.stem.split("_", 1)):
            return path
    known = ", ".join(path.stem for path in lesson_paths(lang))
    raise CourseError(f"There is no lesson {lesson!r}: choose one of {known}.")


def _places(original: Path, folder: Path, lang: str) -> tuple[Path, Path]:
    """Where the learner's copy of a lesson goes, and the record of its version."""
    edition = EDITIONS[lang]
    return folder / edition / original.name, folder / VERSIONS / edition / original.stem


def _copy(original: Path, copy: Path, version: Path) -> None:
    for path in (copy, version):
        path.parent.mkdir(parents=True, exist_ok=True)
    # Copy, then rename: half a notebook would pass for the learner's own on the next start.
    partial = copy.with_name(f".{copy.name}.partial")
    shutil.copyfile(original, partial)
    partial.replace(copy)
    version.write_bytes(_digest(original))


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()
