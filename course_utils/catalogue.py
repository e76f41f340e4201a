"""The language in which the course speaks, and its gettext catalogues."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from course_utils.paths import EDITIONS, env_file

CATALOGUES = Path(__file__).with_name("locale") / "zh"


def translated(message: str) -> str:
    """The message in Chinese for a Chinese reader, and otherwise as it is."""
    return _chinese().get(message, message) if _reads_chinese() else message


def _reads_chinese() -> bool:
    if _in_a_chinese_notebook():
        return True
    # Not through `setting`, whose own errors come here to be translated.
    chosen = os.environ.get("COURSE_LANG", "").strip()
    if not chosen:
        with suppress(OSError, UnicodeError):
            if path := env_file():
                chosen = _language_in(path, path.stat().st_mtime_ns)
    return chosen.lower() == "zh"


@cache
def _language_in(path: Path, version: int) -> str:
    from dotenv import dotenv_values

    return (dotenv_values(path, encoding="utf-8-sig").get("COURSE_LANG") or "").strip()


@cache
def _in_a_chinese_notebook() -> bool:
    # A kernel starts in its notebook's folder. `reset` keeps backups one folder further down.
    if "ipykernel" not in sys.modules or not (shell := sys.modules["IPython"].get_ipython()):
        return False
    start = Path(shell.starting_dir)
    return (start.parent if start.name == "backups" else start).name == EDITIONS["zh"].name


@cache
def _chinese() -> dict[str, str]:
    from babel.messages.pofile import read_po

    entries: dict[str, str] = {}
    for path in sorted(CATALOGUES.glob("*.po")):
        with path.open("rb") as file:
            entries |= {str(m.id): str(m.string) for m in read_po(file) if m.id and m.string}
    return entries
