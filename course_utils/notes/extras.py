"""What to run when a lesson's library is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from course_utils.servers.backend import how_to_get_extra
from memory_kit.errors import MissingExtra
from memory_kit.translation import tr


@contextmanager
def needing_deepagents() -> Iterator[None]:
    """Around imports from `deepagents`. Without it, one line says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] != "deepagents":
            raise
        how = how_to_get_extra().replace("[backends]", "[deepagents]")
        raise MissingExtra(
            tr("Deep Agents is not installed: {how} Then restart the kernel.", how=how)
        ) from None
