"""The layout that the views share, folded to fit, as HTML and as plain text.

A panel has sections, a section has rows, and a row has a label beside some lines.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from course_utils.views.view import View, render
from course_utils.views.wording import harmless
from memory_kit.plural import count
from memory_kit.translation import tr


@dataclass(frozen=True)
class Line:
    """Prose or code, then a remark. `tone` colours the remark: "", "warn" or "bad"."""

    text: str = ""
    remark: str = ""
    tone: str = ""
    code: bool = False
    struck: bool = False
    was: str = ""  # A short old value, shown on the same line.
    more: str = ""  # Set by folding: the part that opens on a click.
    left_out: str = ""
    rest_at: str = ""  # Where the explorer has what was left out.


@dataclass(frozen=True)
class Row:
    """`tone` colours the label; `mark` is "+", "~" or "-" in a diff."""

    label: str
    lines: Sequence[Line]
    tone: str = ""
    mark: str = ""
    aside: str = ""
    ruled: bool = False  # A line above sets it apart.
    sought: bool = False  # The page scrolls to it.


@dataclass(frozen=True)
class Section:
    """Rows under a heading: a bold title, a plain `lead`, then faint facts.

    With a `depth` it is a checkpoint on that level of the tree, and `forks` opens a side branch.
    """

    title: str = ""
    facts: str = ""
    rows: Sequence[Row] = ()
    noun: str = "row"
    lead: str = ""
    badge: str = ""
    depth: int | None = None
    forks: bool = False


@dataclass(frozen=True)
class _Room:
    items: int
    chars: int


# Each is tried in turn until the view fits. The last is small enough for any input.
_ROOMS = (_Room(60, 4000), _Room(40, 400), _Room(16, 160), _Room(8, 80), _Room(4, 40))
_MAX_BYTES = 200_000  # The explorer shows two panels at once.
_OPEN_CHARS, _OPEN_LINES, LABEL_CHARS, _FACTS_CHARS = 500, 10, 60, 200


def panel(
    title: str,
    facts: str,
    sections: Sequence[Section | Callable[[], Section]],
    noun: str = "key",
    address: str = "",
) -> View:
    """Lay out a view. A section given as a function is read only if there is room to show it.

    With an `address`, each cut is marked with that and the numbers of its section and row.
    """

    @cache
    def section(index: int) -> Section:
        item = sections[index]
        return item if isinstance(item, Section) else item()

    title, facts = _clip(title, _FACTS_CHARS), _clip(facts, _FACTS_CHARS)
    for room in _ROOMS:
        shown = [
            Section(facts=_gap(item, noun))
            if isinstance(item, range)
            else _fit(section(item), room, address and f"{address} {item}")
            for item in _pick(len(sections), room.items)
        ]
        view = whole_panel(title, facts, shown)
        if len(view.html.encode()) + len(view.text.encode()) < _MAX_BYTES:
            break
    return view


def whole_panel(title: str, facts: str, sections: list[Section]) -> View:
    """Lay out sections as they are. The caller has made their text printable and bounded."""
    widest = max((len(_label(row)) for part in sections for row in part.rows), default=0)
    html = render("panel.html", title=title, facts=facts, sections=sections, widest=widest)
    return View(html, "\n".join([_joined(title, facts), *_as_text(sections)]))


def _pick(total: int, room: int, wanted: Sequence[int] = ()) -> Iterator[int | range]:
    """The indexes of the first, the last and some wanted items, and a range for each gap."""
    kept: Sequence[int] = range(total)
    if total > room + 1:
        few = room // 4
        kept = sorted({*range(few), *wanted[:few], *range(total - room + few, total)})
    last = -1
    for index in kept:
        if index > last + 1:
            yield range(last + 1, index)
        yield (last := index)


def _gap(gap: range, noun: str) -> str:
    number = len(gap)
    counts = {  # Each noun is written out, since that is how it gets into the catalogue.
        "call": count(number, "call"),
        "change": count(number, "change"),
        "checkpoint": count(number, "checkpoint"),
        "item": count(number, "item"),
        "key": count(number, "key"),
        "line": count(number, "line"),
        "message": count(number, "message"),
        "namespace": count(number, "namespace"),
        "row": count(number, "row"),
        "task": count(number, "task"),
        "write": count(number, "write"),
    }
    return "… " + _left_out(counts[noun])


def _left_out(things: str) -> str:
    return tr("{things} left out", things=things)


def _fit(section: Section, room: _Room, address: str) -> Section:
    faulty = [i for i, row in enumerate(section.rows) if any(x.tone == "bad" for x in row.lines)]
    rows = [
        Row("", [Line(remark=_gap(item, section.noun), rest_at=address and f"{address} {item[0]}")])
        if isinstance(item, range)
        else _fit_row(section.rows[item], room, address and f"{address} {item}")
        for item in _pick(len(section.rows), room.items, faulty)
    ]
    title, facts = _clip(section.title, LABEL_CHARS), _clip(section.facts, _FACTS_CHARS)
    lead = _clip(section.lead, _FACTS_CHARS)
    return replace(section, title=title, lead=lead, facts=facts, rows=rows)


def _fit_row(row: Row, room: _Room, address: str) -> Row:
    lines = [
        Line(remark=_gap(item, "line"), rest_at=address)
        if isinstance(item, range)
        else _fold(row.lines[item], room, address)
        for item in _pick(len(row.lines), room.items)
    ]
    return replace(row, label=_clip(row.label, LABEL_CHARS), lines=lines)


def _fold(line: Line, room: _Room, address: str) -> Line:
    text, total = _head(line.text, room.chars)
    start = "\n".join(text[:_OPEN_CHARS].split("\n")[:_OPEN_LINES])
    return replace(
        line,
        text=start,
        was=harmless(line.was),
        remark=_clip(line.remark, min(room.chars, _FACTS_CHARS)),
        more=text[len(start) :],
        left_out=_left_out(count(total - len(text), "character")) if total > len(text) else "",
        rest_at=address if total > len(text) else line.rest_at,
    )


def _head(text: str, chars: int) -> tuple[str, int]:
    """The harmless start of a text, and the length of the whole."""
    start = harmless(text[:chars])
    return start[:chars], len(start) + max(0, len(text) - chars)


def _clip(text: str, chars: int) -> str:
    start, total = _head(text, chars)
    return start.replace("\n", "\\n") + ("…" if total > len(start) else "")


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def _label(row: Row) -> str:
    return f"{row.mark} {row.label}".strip()


def _as_text(sections: list[Section]) -> Iterator[str]:
    for section in sections:
        heading = _joined(section.title, section.lead, section.facts)
        heading += f"  [{section.badge}]" if section.badge else ""
        indent = "  " if heading else ""
        if section.depth is not None:
            rails = "│ " * section.depth
            dot = "○ " if section.depth else "● "
            heading = (rails[:-2] + "├─" if section.forks else rails) + dot + heading
            indent = rails + "│   "
        if heading:
            yield heading
        labels = list(map(_label, section.rows))
        width = min(max(map(len, labels), default=0), 24)
        for label, row in zip(labels, section.rows, strict=True):
            body = "\n".join(map(_line_as_text, row.lines))
            body += f"  ({row.aside})" if row.aside else ""
            for number, text in enumerate(body.split("\n")):
                yield f"{indent}{'' if number else label:<{width}}  {text}".rstrip()


def _line_as_text(line: Line) -> str:
    text = tr("was: {text}", text=line.text) if line.struck else line.text
    if line.was:
        text = f"{line.was} → {text}"
    if line.more or line.left_out:
        folded = tr("{characters} folded", characters=count(len(line.more), "character"))
        text += f"… [{_joined(folded if line.more else '', line.left_out)}]"
    if not line.remark:
        return text
    return f"{text}  [{'! ' if line.tone == 'bad' else ''}{line.remark}]".lstrip(" ")
