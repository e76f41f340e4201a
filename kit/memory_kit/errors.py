"""The error that the kit and the course raise for a mistake that the caller can put right."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_kit.translation import tr


class CourseError(ValueError):
    """Bad input or a bad setting. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, which would only bury the sentence.
        return [f"{type(self).__name__}: {self}"]


class MissingExtra(CourseError, ImportError):
    """An optional part of the kit is not installed."""


@contextmanager
def needing(extra: str, packages: str) -> Iterator[None]:
    """Around the imports of an extra's libraries."""
    try:
        yield
    except ImportError:
        raise MissingExtra(
            tr(
                "This needs the extra langgraph-memory-kit[{extra}]: install the kit again with"
                " it, or run pip install {packages}.",
                extra=extra,
                packages=packages,
            )
        ) from None
