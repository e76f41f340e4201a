"""The exercises that a learner has passed, kept in one file in their copy of the course."""

import json
from pathlib import Path

from course_utils.files import write_whole
from course_utils.paths import LESSONS, VERSIONS, course_around, notebook_folder
from memory_kit.errors import CourseError
from memory_kit.translation import tr

FILE = ".course-progress.json"
FORMAT = 1
_LOCK_SECONDS = 5


def own_course() -> Path | None:
    """The learner's copy in which this notebook or program runs, if it runs in one."""
    try:
        place = (notebook_folder() or Path.cwd()).resolve()
        # The originals are nobody's copy, even where a learner's folder lies around them.
        return None if place.is_relative_to(LESSONS) else course_around(place)
    except OSError:  # The working directory is gone, or closed to us.
        return None


def passes(folder: Path) -> list[str]:
    """The ids, in the order in which they were first passed."""
    path = folder / FILE
    try:
        saved = json.loads(path.read_bytes())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise CourseError(
            tr("Cannot read {path} ({why}): make it readable.", path=path, why=error.strerror)
        ) from None
    except (ValueError, RecursionError):
        saved = None
    match saved:
        case {"format": int(version)} if version > FORMAT:
            raise CourseError(
                tr(
                    "{path} was written by a newer version of the course, and is left as it is: "
                    "upgrade the course to go on recording your progress.",
                    path=path,
                )
            )
        case {"format": 1, "passed": list(ids)} if all(isinstance(id, str) for id in ids):
            return ids
    raise CourseError(
        tr(
            "{path} is damaged, and is left as it is: mend it, or rename it to record your "
            "progress afresh.",
            path=path,
        )
    )


def remember(folder: Path, id: str) -> None:
    """Add one pass. A file that cannot be understood is never replaced."""
    from filelock import FileLock, Timeout

    if id in passes(folder):
        return
    try:
        with FileLock(folder / VERSIONS / "progress.lock", timeout=_LOCK_SECONDS):
            # Read again, since another kernel may have written while this one waited.
            saved = {"format": FORMAT, "passed": list(dict.fromkeys([*passes(folder), id]))}
            write_whole(folder / FILE, f"{json.dumps(saved, indent=1)}\n".encode(), durable=True)
    except Timeout:
        raise CourseError(
            tr("Another process is holding {path}: run the cell again.", path=folder / FILE)
        ) from None
    except OSError as error:
        raise CourseError(
            tr("Cannot write {path} ({why}).", path=folder / FILE, why=error.strerror)
        ) from None
