"""A number with its noun."""

from memory_kit.translation import tr


def plural_message(noun: str) -> str:
    """The entry that a catalogue has for counting this noun."""
    return f"{{number:,}} {noun}s"


def count(number: int, noun: str) -> str:
    """Such as "1 message" or "5,000 messages"."""
    text = tr(plural_message(noun), number=number)
    return text.removesuffix("s") if number == 1 else text
