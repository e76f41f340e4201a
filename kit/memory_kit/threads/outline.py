"""The shape of the thread that a config names."""

from collections.abc import Mapping
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.threads.records import Thread
from memory_kit.threads.sources import open_source, saver_of
from memory_kit.translation import tr


def read_thread(source: Any, config: Any) -> Thread:
    """The whole thread that a config names, whichever checkpoint it points at."""
    reader = open_source(saver_of(source))
    place = config.get("configurable") if isinstance(config, Mapping) else None
    if not isinstance(place, Mapping) or place.get("thread_id") is None:
        raise CourseError(
            tr('The config has no thread_id: pass one like {"configurable": {"thread_id": "1"}}.')
        )
    return reader.thread(str(place["thread_id"]), place.get("checkpoint_ns") or "")
