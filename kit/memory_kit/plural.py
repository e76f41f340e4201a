"""A number with its noun."""


def count(number: int, noun: str) -> str:
    """Such as "1 message" or "5,000 messages"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
