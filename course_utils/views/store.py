"""A store's items, by namespace."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

from course_utils.views.panel import LABEL_CHARS, Line, Row, Section, panel
from course_utils.views.store_items import read_items
from course_utils.views.view import View
from course_utils.views.wording import describe, steady
from memory_kit.plural import count

_DIGITS = re.compile(r"[0-9]+")
_Entry = tuple[str, str]  # An item's key and value, as they are shown.


def show_store(store: Any, prefix: tuple[str, ...] = ()) -> View:
    """Show every item in a store, by namespace. Unlike `store.search`, it does not stop at ten.

    With a `prefix`, such as ("users", "maya"), it shows only the namespaces that start with those
    labels. Items are sorted by key. Random keys are masked, and their items sorted by value.
    A large store folds, and the view gives the true count. Looking refreshes no time to live.
    """
    items = read_items(store, prefix)
    title = f"Store under {tuple(prefix)!r}" if prefix else "Store"
    if not items:
        return panel(title, "no items under this prefix" if prefix else "empty: no items yet", [])
    entries: dict[tuple[str, ...], list[_Entry]] = defaultdict(list)
    for item in items:
        entries[tuple(item.namespace)].append((steady(str(item.key)), steady(describe(item.value))))
    for group in entries.values():
        group.sort(key=lambda entry: (_natural(entry[0]), entry))
    namespaces = sorted(entries, key=lambda labels: (list(map(_natural, labels)), entries[labels]))
    facts = f"{count(len(items), 'item')} in {count(len(namespaces), 'namespace')}"
    sections = [partial(_section, labels, entries[labels]) for labels in namespaces]
    return panel(title, facts, sections, noun="namespace")


def _natural(text: str) -> tuple[str, str]:
    """A sort key that puts "trip-2" before "trip-10", and that no random id sways."""
    text = steady(str(text))
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), text), text


def _section(namespace: tuple[str, ...], entries: list[_Entry]) -> Section:
    rows = [Row(key, [Line(value, code=True)]) for key, value in entries]
    if len(steady(repr(namespace))) > LABEL_CHARS:  # Cut as a whole, it would lose its last labels.
        labels = (steady(str(label)) for label in namespace)
        namespace = tuple(x if len(x) <= 20 else f"{x[:10]}…{x[-6:]}" for x in labels)
    return Section(repr(namespace), count(len(rows), "item"), rows, noun="item")
