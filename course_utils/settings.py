"""Settings, from the environment and then from the nearest `.env` file."""

import os
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from course_utils.paths import env_file
from memory_kit.errors import CourseError
from memory_kit.translation import tr

LANGUAGES = ("en", "zh")


def setting(name: str) -> str | None:
    """The value of one setting, or None if it is unset or blank.

    The file is read on every call, so an edit takes effect without a kernel restart.
    """
    value = os.environ.get(name, "").strip()
    if not value and (path := env_file()):
        value = (_read(path).get(name) or "").strip()
    return value or None


def language() -> str:
    """The edition that the settings ask for."""
    chosen = (setting("COURSE_LANG") or "en").lower()
    if chosen not in LANGUAGES:
        raise CourseError(
            tr("COURSE_LANG must be one of {languages}.", languages=", ".join(LANGUAGES))
        )
    return chosen


def _read(path: Path) -> dict[str, str | None]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CourseError(
            tr(
                "Cannot read {path} ({strerror}): make it readable, or work in another folder.",
                path=path,
                strerror=error.strerror,
            )
        ) from None
    except UnicodeDecodeError:
        raise CourseError(
            tr("{path} is not UTF-8 text: save it again as UTF-8.", path=path)
        ) from None
    # dotenv skips a line that it cannot parse, which could leave a learner on the fake unawares.
    for line in parse_stream(StringIO(text)):
        if line.error or (line.key and line.value is None):
            blank_lines = line.original.string.removesuffix(line.original.string.lstrip())
            number = line.original.line + blank_lines.count("\n")
            raise CourseError(
                tr(
                    "Line {number} of {path} is not a setting: write it as NAME=value.",
                    number=number,
                    path=path,
                )
            )
    return dotenv_values(stream=StringIO(text))
