"""Marking what people read, so that it can be put in their language."""

from collections.abc import Callable

# The kit speaks English. A program that has a catalogue, as the course does, puts its lookup here.
lookup: Callable[[str], str] = str


def tr(message: str, /, **values: object) -> str:
    """The message in the reader's language, with any values filled in as by `str.format`."""
    text = lookup(message)
    return text.format(**values) if values else text
