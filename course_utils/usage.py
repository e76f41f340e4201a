"""argparse's own words, in the reader's language."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from memory_kit.translation import tr


@contextmanager
def translated_argparse() -> Iterator[None]:
    """Have argparse look its words up in our catalogue. Python ships none for it."""
    names = vars(argparse)
    gettext, names["_"] = names["_"], tr
    try:
        yield
    finally:
        names["_"] = gettext


def words() -> list[str]:
    """Those that `memory-course` can show. Naming them here puts them in the catalogue."""
    return [
        tr("usage: "),
        tr("positional arguments"),
        tr("options"),
        tr("show this help message and exit"),
        tr("%(prog)s: error: %(message)s\n"),
        tr("argument %(argument_name)s: %(message)s"),
        tr("the following arguments are required: %s"),
        tr("expected one argument"),
        tr("invalid choice: %(value)r (choose from %(choices)s)"),
        tr("invalid %(type)s value: %(value)r"),
        tr("ambiguous option: %(option)s could match %(matches)s"),
        tr("ignored explicit argument %r"),
    ]
