"""The learner's own copy of the course. Nothing here overwrites their work without a backup."""

import hashlib
import itertools
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from course_utils import links
from course_utils.catalogue import CATALOGUES, speaking
from course_utils.files import write_whole
from course_utils.paths import DOCS, EDITIONS, ENV_EXAMPLE, VERSIONS, lesson_paths
from course_utils.predictions import hide_answers
from memory_kit.errors import CourseError
from memory_kit.translation import tr


def prepare(folder: Path, lang: str = "en") -> list[str]:
    """Copy in whatever is missing. Returns the lessons of which a newer version exists."""
    (folder / EDITIONS[lang]).mkdir(parents=True, exist_ok=True)
    if not os.access(folder / EDITIONS[lang], os.W_OK):
        raise CourseError(
            tr(
                "{folder} is read-only, so your work could not be saved: "
                "choose a writable folder with --dir.",
                folder=folder / EDITIONS[lang],
            )
        )
    outdated = []
    with _lock(folder):
        settings = (folder / ".env").resolve()
        if not settings.exists() or not settings.stat().st_size:
            example = CATALOGUES / "env.example" if lang == "zh" else ENV_EXAMPLE
            write_whole(settings, example.read_bytes(), mode=0o600)
        for original in lesson_paths(lang):
            copy, version = _places(original, folder, lang)
            if not copy.exists():
                _copy(original, folder, lang)
            elif version.exists() and version.read_bytes() != _digest(original.read_bytes()):
                outdated.append(original.stem)
    return outdated


def copy_docs(folder: Path) -> list[str]:
    """Bring the docs up to date. Returns the pages left behind, which hold the learner's text."""
    behind = []
    with _lock(folder):
        for original in sorted([*DOCS.glob("*.md"), *DOCS.glob("zh/*.md")]):
            name = "docs" / original.relative_to(DOCS)
            copy, version = folder / name, folder / VERSIONS / name
            text = links.anchored(original.read_text("utf-8"))
            fresh = links.relinked(text, original, copy, partial(links.place_in, folder)).encode()
            copied = version.read_bytes() if version.exists() else None
            present = _digest(copy.read_bytes()) if copy.exists() else None
            if present and copied == _digest(fresh):
                continue
            if present in (None, copied, _digest(fresh)):
                write_whole(copy, fresh)
                write_whole(version, _digest(fresh))
            else:
                behind.append(name.as_posix())
    return behind


def require_course(folder: Path) -> None:
    if not editions(folder):
        raise CourseError(
            tr(
                "There is no course in {folder}: give your course's folder with --dir.",
                folder=folder,
            )
        )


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
    require_course(folder)
    copy, _ = _places(original, folder, lang)
    if (
        Path(lesson).name != lesson
        and Path(lesson).is_file()
        and Path(lesson).resolve() != copy.resolve()
    ):
        raise CourseError(
            tr(
                "{lesson} is not {copy}: check --dir and --lang. Nothing was changed.",
                lesson=lesson,
                copy=copy,
            )
        )
    backup = None
    with _lock(folder):
        if copy.exists():
            names = (copy.parent / "backups" / f"{copy.stem}.{n}.ipynb" for n in itertools.count(1))
            backup = next(name for name in names if not name.exists())
            write_whole(backup, _one_folder_down(copy.read_bytes()), copy.stat().st_mode & 0o777)
        _copy(original, folder, lang)
    return copy, backup


def _one_folder_down(saved: bytes) -> bytes:
    """A notebook whose relative links still work from a subfolder. A damaged one stays as it is."""
    try:
        return _with_text(json.loads(saved), links.from_below)
    except (ValueError, LookupError, TypeError):
        return saved


def _with_text(notebook: dict[str, Any], change: Callable[[str], str]) -> bytes:
    """A notebook's file, with each text cell changed."""
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = change("".join(cell["source"])).splitlines(True)
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()


def _find(lesson: str, lang: str) -> Path:
    wanted = Path(lesson).name.removesuffix(".ipynb")
    wanted = wanted.zfill(2) if wanted.isdigit() else wanted
    for path in lesson_paths(lang):
        if wanted in (path.stem, *path.stem.split("_", 1)):
            return path
    known = ", ".join(path.stem for path in lesson_paths(lang))
    raise CourseError(
        tr("There is no lesson {lesson!r}: choose one of {known}.", lesson=lesson, known=known)
    )


def _places(original: Path, folder: Path, lang: str) -> tuple[Path, Path]:
    """Where the learner's copy of a lesson goes, and the record of its version."""
    edition = EDITIONS[lang]
    return folder / edition / original.name, folder / VERSIONS / edition / original.stem


def _lock(folder: Path) -> FileLock:
    (folder / VERSIONS).mkdir(exist_ok=True)
    return FileLock(folder / VERSIONS / "lock")


def _copy(original: Path, folder: Path, lang: str) -> None:
    """Give the learner a lesson, with its answers hidden and its links led to their own docs."""
    copy, version = _places(original, folder, lang)
    saved = original.read_bytes()
    notebook = json.loads(saved)
    with speaking(lang):
        hide_answers(notebook["cells"])

    def place(source: Path) -> Path | None:
        # The other lessons of its edition may not have been copied yet.
        beside = source.parent == original.parent
        return copy.with_name(source.name) if beside else links.place_in(folder, source)

    write_whole(
        copy, _with_text(notebook, lambda text: links.relinked(text, original, copy, place))
    )
    write_whole(version, _digest(saved))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
