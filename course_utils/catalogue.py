"""The language in which the course speaks, and its gettext catalogues."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from course_utils.paths import EDITIONS, course_around, env_file, notebook_folder

CATALOGUES = Path(__file__).with_name("locale") / "zh"
_imposed: list[str] = []


def translated(message: str) -> str:
    """The message in Chinese for a Chinese reader, and otherwise as it is."""
    return _chinese().get(message, message) if spoken() == "zh" else message


def spoken() -> str:
    """The reader's language: a command's own, Chinese under `zh/`, or else the setting's."""
    if _imposed:
        return _imposed[-1]
    if (folder := notebook_folder()) and holds_chinese(folder):
        return "zh"
    return asked_for() or "en"


@contextmanager
def speaking(lang: str) -> Iterator[None]:
    """Speak one language in this block, whatever the setting."""
    _imposed.append(lang)
    try:
        yield
    finally:
        _imposed.pop()


def asked_for() -> str | None:
    """The language that COURSE_LANG names, if it names one."""
    # Not through `setting`, whose own errors come here to be translated.
    chosen = os.environ.get("COURSE_LANG", "").strip()
    if not chosen:
        with suppress(OSError, UnicodeError):
            if path := env_file():
                chosen = _language_in(path, path.stat().st_mtime_ns)
    return chosen.lower() if chosen.lower() in EDITIONS else None


@cache
def holds_chinese(folder: Path) -> bool:
    """Whether a folder of notebooks belongs to the Chinese edition."""
    with suppress(OSError):
        if course := course_around(folder):  # The course's own folder may be called "zh".
            if folder.resolve().is_relative_to(course / EDITIONS["zh"]):
                return True
            folder = folder.resolve().relative_to(course)
    # `reset` keeps backups one folder further down.
    return (folder.parent if folder.name == "backups" else folder).name == EDITIONS["zh"].name


@cache
def _language_in(path: Path, version: int) -> str:
    from dotenv import dotenv_values

    return (dotenv_values(path, encoding="utf-8-sig").get("COURSE_LANG") or "").strip()


@cache
def _chinese() -> dict[str, str]:
    from babel.messages.pofile import read_po

    entries: dict[str, str] = {}
    for path in sorted(CATALOGUES.glob("*.po")):
        with path.open("rb") as file:
            entries |= {str(m.id): str(m.string) for m in read_po(file) if m.id and m.string}
    return entries
