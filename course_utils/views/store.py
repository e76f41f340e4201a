"""A store's items, by namespace."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

from course_utils.views.panel import LABEL_CHARS, Line, Row, Section, panel
from course_utils.views.store_items import read_items
from course_utils.views.view import View
from course_utils.views.wording import describe, without_ids
from memory_kit.plural import count
from memory_kit.translation import tr

_DIGITS = re.compile(r"[0-9]+")
_Entry = tuple[str, str]  # An item's key and value, as they are shown.


def show_store(store: Any, prefix: tuple[str, ...] = ()) -> View:
    """Show every item in a store, by namespace. Unlike `store.search`, it does not stop at ten.

    With a `prefix`, such as ("users", "maya"), it shows only the namespaces that start with those
    labels. Items are sorted by key, and those whose keys are UUIDs by value.
    A large store folds, and the view gives the true count. Looking refreshes no time to live.
    """
    items = read_items(store, prefix)
    title = tr("Store under {prefix!r}", prefix=tuple(prefix)) if prefix else tr("Store")
    if not items:
        return panel(
            title, tr("no items under this prefix") if prefix else tr("empty: no items yet"), []
        )
    entries: dict[tuple[str, ...], list[_Entry]] = defaultdict(list)
    for item in items:
        entries[tuple(item.namespace)].append((str(item.key), describe(item.value)))
    for group in entries.values():
        group.sort(key=_order)
    namespaces = sorted(entries, key=lambda at: ([*map(_natural, at)], [*map(_order, entries[at])]))
    facts = tr(
        "{items} in {namespaces}",
        items=count(len(items), "item"),
        namespaces=count(len(namespaces), "namespace"),
    )
    sections = [partial(_section, labels, entries[labels]) for labels in namespaces]
    return panel(title, facts, sections, noun="namespace")


def _order(entry: _Entry) -> tuple[tuple[str, str], str]:
    return _natural(entry[0]), without_ids(entry[1])


def _natural(text: str) -> tuple[str, str]:
    """A sort key that puts "trip-2" before "trip-10", and that no random id sways."""
    text = without_ids(str(text))
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), text), text


def _section(namespace: tuple[str, ...], entries: list[_Entry]) -> Section:
    rows = [_row(*entry) for entry in entries]
    facts = count(len(rows), "item")
    if len(repr(namespace)) <= LABEL_CHARS:
        return Section(repr(namespace), facts, rows, noun="item")
    # A title is cut sooner than a lead, and a name that is cut as a whole loses its last labels.
    labels = tuple(x if len(x) <= 64 else f"{x[:40]}…{x[-6:]}" for x in map(str, namespace))
    return Section("", facts, rows, noun="item", lead=repr(labels))


def _row(key: str, value: str) -> Row:
    whole = [Line(key, tr("the whole key"), code=True)] if len(key) > LABEL_CHARS else []
    return Row(key, [*whole, Line(value, code=True)])
