"""How long to wait for a model, and what to say meanwhile."""

import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Timer
from typing import Any

from course_utils.settings import setting
from memory_kit.errors import CourseError
from memory_kit.libraries import is_instance
from memory_kit.translation import tr

HOSTED_SECONDS = 60
LOCAL_SECONDS = 120  # A local server may first have to load the model, and may have no GPU.
_QUIET_SECONDS, _BETWEEN_NOTICES = 10, 60

_timed_out: ContextVar[Exception | None] = ContextVar("timed_out", default=None)


def timeout(local: bool) -> float:
    """The seconds for which a server may be silent."""
    try:
        seconds = float(setting("MODEL_TIMEOUT") or (LOCAL_SECONDS if local else HOSTED_SECONDS))
    except CourseError:
        raise
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise CourseError(tr("MODEL_TIMEOUT must be a number of seconds up to a day, such as 120."))
    return seconds


def reply_tokens(default: int | None) -> int | None:
    """The tokens after which a reply is cut off."""
    if not (text := setting("MODEL_MAX_TOKENS")):
        return default
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise CourseError(tr("MODEL_MAX_TOKENS must be a whole number of tokens, such as 1024."))
    return int(text)


class Patience:
    """One client's waiting. It says so when a request is slow, and repeats none that timed out."""

    def __init__(self) -> None:
        self._told = -math.inf

    @contextmanager
    def waiting(self, request: Any) -> Iterator[None]:
        # The SDKs retry a timeout as they do a 503, and have no switch for one alone.
        if request.headers.get("x-stainless-retry-count", "0") != "0" and (old := _timed_out.get()):
            raise old
        _timed_out.set(None)
        seconds = request.extensions.get("timeout", {}).get("read") or math.inf
        notice = Timer(min(_QUIET_SECONDS, seconds / 2), self._tell, [seconds])
        notice.daemon = True
        notice.start()
        try:
            yield
        except Exception as error:
            if is_instance(error, "httpx2.TimeoutException"):
                _timed_out.set(error)
            raise
        finally:
            notice.cancel()

    def _tell(self, seconds: float) -> None:
        if time.monotonic() - self._told > _BETWEEN_NOTICES:
            self._told = time.monotonic()
            said = tr(
                "Still waiting for the model, for up to {seconds:g} seconds (MODEL_TIMEOUT).",
                seconds=seconds,
            )
            print(said, file=sys.stderr, flush=True)
