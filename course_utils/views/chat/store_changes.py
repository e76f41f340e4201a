"""What each turn really did to the store, whatever its reply claims."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage

from course_utils.views.messages import transcript_section
from course_utils.views.panel import Line, Row, Section
from course_utils.views.store_items import read_items
from course_utils.views.wording import describe, without_ids
from memory_kit.threads.messages import messages_in
from memory_kit.threads.snapshots import values_of
from memory_kit.translation import tr

_Contents = dict[str, str]  # Each item's namespace and key, and its value.


class StoreChanges:
    """The changes of one thread's turns, each filed under the message that its turn ended on."""

    def __init__(self) -> None:
        self._under: dict[str | int, list[Line]] = {}

    @contextmanager
    def watching(self, graph: Any, config: Any) -> Iterator[None]:
        """Compare the store before and after the block. A run that fails may have written too."""
        if graph.store is None:
            yield
            return
        before = _contents(graph.store)
        try:
            yield
        finally:
            if messages := messages_in(values_of(graph.get_state(config)).get("messages")):
                lines = self._under.setdefault(messages[-1].id or len(messages), [])
                lines += _differences(before, _contents(graph.store))

    def transcript(self, key: str, messages: list[BaseMessage]) -> Section:
        """A list of messages, with a `store` row under the last of each watched turn."""
        section = transcript_section(key, messages)
        if not self._under:
            return section
        rows = []
        for position, (message, row) in enumerate(zip(messages, section.rows, strict=True), 1):
            rows.append(row)
            if (lines := self._under.get(message.id or position)) is not None:
                rows.append(
                    Row(tr("store"), lines or [Line(tr("changed nothing"))], "warn" * bool(lines))
                )
        return replace(section, rows=rows, noun="row")


def _contents(store: Any) -> _Contents:
    # Values become text at once, since InMemoryStore hands out objects that a node may alter.
    return {f"{tuple(x.namespace)!r} {x.key!r}": describe(x.value) for x in read_items(store)}


def _differences(before: _Contents, after: _Contents) -> list[Line]:
    texts = []
    for place in before | after:
        if place not in before:
            texts.append(tr("added {item}: {value}", item=place, value=after[place]))
        elif place not in after:
            texts.append(tr("removed {item}: {value}", item=place, value=before[place]))
        elif before[place] != after[place]:
            old, new = before[place], after[place]
            texts.append(tr("changed {item}: {old} → {new}", item=place, old=old, new=new))
    return [Line(text) for text in sorted(texts, key=without_ids)]
