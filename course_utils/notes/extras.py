"""What to run when a lesson's library is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from course_utils.servers.backend import GET_EXTRA
from memory_kit.errors import MissingExtra


@contextmanager
def needing_deepagents() -> Iterator[None]:
    """Around imports from `deepagents`. Without it, one line says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] != "deepagents":
            raise
        how = GET_EXTRA.replace("[backends]", "[deepagents]")
        raise MissingExtra(
            f"Deep Agents is not installed: {how} Then restart the kernel."
        ) from None
