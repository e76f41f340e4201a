"""A time limit for a download that has stopped, which spares one that is merely slow.

rattler's own `timeout` is for a whole request, however well it is going.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from memory_kit.translation import tr

PATIENCE = 60  # seconds


@asynccontextmanager
async def unless_stalled(folder: Path, received: Callable[[], object]) -> AsyncIterator[None]:
    """Raise `TimeoutError` once neither `received()` nor the size of `folder` changes any more.

    The folder speaks for the steps that report no progress: fetching the index, and linking.
    """

    async def watch() -> None:
        before = None
        while True:
            if (now := (received(), _size(folder))) != before and not limit.expired():
                before = now
                limit.reschedule(asyncio.get_running_loop().time() + PATIENCE)
            await asyncio.sleep(PATIENCE / 10)

    try:
        async with asyncio.timeout(PATIENCE) as limit:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        raise TimeoutError(
            tr("nothing arrived for {patience} seconds", patience=PATIENCE)
        ) from None


def _size(folder: Path) -> int:
    size = 0
    with suppress(FileNotFoundError):  # Something was just moved, which is progress too.
        for path in folder.rglob("*"):
            size += path.lstat().st_size
    return size
