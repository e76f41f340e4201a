"""The learner's own copy of the course. Nothing here overwrites their work without a backup."""

import hashlib
import itertools
import json
import os
import re
from pathlib import Path

from filelock import FileLock

from course_utils.paths import EDITIONS, ENV_EXAMPLE, lesson_paths
from memory_kit.errors import CourseError

# One file per lesson, holding the SHA-256 of the original that the learner's copy came from.
# That is how a newer lesson is told apart from one that the learner has merely edited.
VERSIONS = ".lesson-versions"
_LINK = re.compile(r"(?P<code>```.*?```|`[^`]*`)|\]\((?![\w+.-]+:|[/#<)])", re.DOTALL)


def prepare(folder: Path, lang: str = "en") -> list[str]:
    """Copy in whatever is missing. Returns the lessons of which a newer version exists."""
    (folder / EDITIONS[lang]).mkdir(parents=True, exist_ok=True)
    if not os.access(folder / EDITIONS[lang], os.W_OK):
        raise CourseError(
            f"{folder / EDITIONS[lang]} is read-only, so your work could not be saved: "
            "choose a writable folder with --dir."
        )
    outdated = []
    with _lock(folder):
        settings = (folder / ".env").resolve()
        if not settings.exists() or not settings.stat().st_size:
            _write(settings, ENV_EXAMPLE.read_bytes(), mode=0o600)
        for original in lesson_paths(lang):
            copy, version = _places(original, folder, lang)
            if not copy.exists():
                _copy(original, copy, version)
            elif version.exists() and version.read_bytes() != _digest(original):
                outdated.append(original.stem)
    return outdated


def course_around(place: Path) -> Path | None:
    """The learner's copy that a folder is, or lies in."""
    place = place.resolve()
    return next((path for path in (place, *place.parents) if (path / VERSIONS).is_dir()), None)


def editions(folder: Path) -> list[str]:
    """The languages in which a folder holds any lesson."""
    return [
        lang
        for lang in EDITIONS
        if any(path.exists() for each in lesson_paths(lang) for path in _places(each, folder, lang))
    ]


def reset(lesson: str, folder: Path, lang: str = "en") -> tuple[Path, Path | None]:
    """Restore one lesson. Returns its path, and the backup's if there was a copy to keep."""
    original = _find(lesson, lang)
    if not editions(folder):
        raise CourseError(f"There is no course in {folder}: give your course's folder with --dir.")
    copy, version = _places(original, folder, lang)
    if (
        Path(lesson).name != lesson
        and Path(lesson).is_file()
        and Path(lesson).resolve() != copy.resolve()
    ):
        raise CourseError(f"{lesson} is not {copy}: check --dir and --lang. Nothing was changed.")
    backup = None
    with _lock(folder):
        if copy.exists():
            names = (copy.parent / "backups" / f"{copy.stem}.{n}.ipynb" for n in itertools.count(1))
            backup = next(name for name in names if not name.exists())
            _write(backup, _one_folder_down(copy.read_bytes()), copy.stat().st_mode & 0o777)
        _copy(original, copy, version)
    return copy, backup


def _one_folder_down(saved: bytes) -> bytes:
    """A notebook whose relative links still work from a subfolder. A damaged one stays as it is."""
    try:
        notebook = json.loads(saved)
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                cell["source"] = _LINK.sub(_from_below, "".join(cell["source"])).splitlines(True)
        return json.dumps(notebook, indent=1, ensure_ascii=False).encode()
    except (ValueError, LookupError, TypeError):
        return saved


def _from_below(found: re.Match[str]) -> str:
    return found["code"] or "](../"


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


def _lock(folder: Path) -> FileLock:
    (folder / VERSIONS).mkdir(exist_ok=True)
    return FileLock(folder / VERSIONS / "lock")


def _copy(original: Path, copy: Path, version: Path) -> None:
    _write(copy, original.read_bytes())
    _write(version, _digest(original))


def _write(path: Path, content: bytes, mode: int = 0o666) -> None:
    # Write, then rename: after a kill, half a file would pass for the learner's own.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode)
    partial.write_bytes(content)
    partial.replace(path)


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()
