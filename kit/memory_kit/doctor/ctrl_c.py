"""Making sure that Ctrl-C ends a scan."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interruptible() -> Iterator[None]:
    """End the block with KeyboardInterrupt after Ctrl-C, even if something in it caught that.

    ormsgpack turns one that lands in its hook into a ValueError, which passes for damaged data.
    """
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        try:
            usual(number, frame)
        except KeyboardInterrupt:
            pressed = True
            raise

    def worth_logging(record: logging.LogRecord) -> bool:
        return not pressed  # The driver would warn that it cannot roll back the query cut short.

    driver = logging.getLogger("psycopg")
    try:
        driver.addFilter(worth_logging)
        signal.signal(signal.SIGINT, note)
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        driver.removeFilter(worth_logging)
        if pressed:
            raise KeyboardInterrupt from None
