"""The dates that a question names."""

import calendar
import re
from datetime import date

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?(?!\d)"
_MONTH = rf"\b(?P<month>{'|'.join(_MONTHS)})\b"
_DATES = (
    rf"\d{{4}}-(?P<month>\d\d)-{_DAY}",
    rf"(?P<month>\d\d?)月(?:{_DAY})?",
    rf"{_DAY} (?:of )?{_MONTH}",
    rf"{_MONTH},? {_DAY}",
    # Without a day, "may" and "march" need some other sign that they are months.
    rf"(?:\b(?:in|of|during|last|early|late|mid|since|by|and)[ -]|"
    rf"(?=\w{{3,9}},? \d{{4}})){_MONTH}",
)


def periods(question: str, years: set[int]) -> list[tuple[int, int]]:
    """The day, month or year that a question names, as first and last ordinals."""
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", question)
    found = next(filter(None, (re.search(form, question.casefold()) for form in _DATES)), None)
    if not found:
        whole = [(date(int(year[0]), 1, 1), date(int(year[0]), 12, 31))] if year else []
        return [(first.toordinal(), last.toordinal()) for first, last in whole]
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.index(found["month"]) + 1
    day = int(found.groupdict().get("day") or 0)
    periods = []
    for each in ([int(year[0])] if year else years) if 1 <= month <= 12 else []:
        eve = date(each, month, 1).toordinal() - 1
        periods.append((eve + (day or 1), eve + (day or calendar.monthrange(each, month)[1])))
    return periods
