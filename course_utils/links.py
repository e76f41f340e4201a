"""Markdown links, adjusted for a file that lies elsewhere than its original."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import quote

from course_utils.paths import COURSE_ROOT, DOCS, EDITIONS, LESSONS

_CODE = r"(?P<code>(?P<ticks>`+).+?(?<!`)(?P=ticks)(?!`))"
_OPENING = re.compile(rf"{_CODE}|\]\((?![\w+.-]+:|[/#<)])", re.DOTALL)
_LINK = re.compile(
    rf"{_CODE}|!?\[(?P<label>(?:`[^`\n]*`|[^][`\n])*)\]\((?![\w+.-]+:|/)(?P<target>[^)\s]+)\)",
    re.DOTALL,
)
_HEADING = re.compile(rf"{_CODE}|^##+ (?P<title>[^\n]+)", re.DOTALL | re.MULTILINE)


def from_below(text: str) -> str:
    """The text, for a file that moves into a subfolder."""
    return _OPENING.sub(lambda found: found["code"] or "](../", text)


def relinked(text: str, original: Path, copy: Path, place: Callable[[Path], Path | None]) -> str:
    """The text of `original`, for its `copy`. `place` says where the learner has a file.

    A link to a file that they do not have becomes its path in the repository, as text.
    """

    @cache
    def lead(target: str) -> tuple[Path, str | None]:
        name, mark, anchor = target.partition("#")
        source = Path(os.path.normpath(original.parent / name)) if name else original
        if not (there := place(source)):
            return source, None
        path = Path(os.path.relpath(there, copy.parent)).as_posix() if name else ""
        return source, path + mark + anchor

    def adjust(found: re.Match[str]) -> str:
        if found["code"]:
            return found["code"]
        label, (source, target) = found["label"], lead(found["target"])
        if target:
            return f"[{label}]({target})"
        path = f"`{Path(os.path.relpath(source, COURSE_ROOT)).as_posix()}`"
        return path if label.strip("`") in path else f"{label} ({path})"

    return _LINK.sub(adjust, text)


def place_in(folder: Path, source: Path) -> Path | None:
    """Where a learner's folder has a page or a lesson: its own edition, or else the other."""
    if source.is_relative_to(DOCS) and source.suffix == ".md":
        return folder / "docs" / source.relative_to(DOCS)
    if source.is_relative_to(LESSONS):
        twins = (folder / edition / source.name for edition in EDITIONS.values())
        return next(filter(Path.is_file, [folder / source.relative_to(LESSONS), *twins]), None)
    return None


def anchored(page: str) -> str:
    """The page, with GitHub's anchor above each heading. JupyterLab names headings otherwise."""

    def plant(found: re.Match[str]) -> str:
        if found["code"]:
            return found["code"]
        anchor = re.sub(r"[^\w-]", "", found["title"].replace(" ", "-")).lower()
        # JupyterLab looks for a link's anchor without decoding it.
        return f'<div id="{quote(anchor)}"></div>\n\n{found[0]}'

    return _HEADING.sub(plant, page)
