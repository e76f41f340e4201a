"""A checkpoint with nothing left out, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from course_utils.views.explorer.page import Sheet
from course_utils.views.panel import Line, Row, Section, whole_panel
from course_utils.views.view import View, render
from course_utils.views.wording import harmless
from memory_kit.translation import tr

PAGE_CHARS = 50_000
_LINE_CHARS = 400  # What a line costs besides its text, so that short ones fill a page too.

Address = tuple[int, ...]  # The numbers of a sheet, its section and that section's row.


@dataclass(frozen=True)
class _Piece:
    """A line, or as much of one as a page holds. An empty section has a piece with no row."""

    address: Address
    section: Section
    row: Row | None = None
    line: Line = Line()
    continued: bool = False


class Reading:
    """The sheets of one checkpoint, cut into `.pages`."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self._sheets = sheets
        self.pages: list[list[_Piece]] = []
        room = 0
        for piece in _pieces(sheets):
            cost = len(piece.line.text) + _LINE_CHARS
            if cost > room:
                self.pages.append([])
                room = PAGE_CHARS + _LINE_CHARS
            self.pages[-1].append(piece)
            room -= cost

    def page_of(self, address: Address) -> int:
        """The number of the page on which a row begins."""
        holds = (any(piece.address == address for piece in page) for page in self.pages)
        return next((number for number, found in enumerate(holds, 1) if found), 1)

    def view(self, number: int, sought: Address = ()) -> View:
        panels = []
        for index, pieces in groupby(self.pages[number - 1], lambda piece: piece.address[0]):
            parts = groupby(pieces, lambda piece: piece.address[1])
            sections = [_section(list(part), sought) for _, part in parts]
            sheet = self._sheets[index]
            panels.append(whole_panel(harmless(sheet.title), harmless(sheet.facts), sections))
        html = render("explorer_reading.html", panels=[view.html for view in panels])
        return View(html, "\n".join(view.text for view in panels))


def _pieces(sheets: list[Sheet]) -> Iterator[_Piece]:
    for s, sheet in reversed(list(enumerate(sheets))):  # The state, which is last, reads first.
        for p, part in enumerate(sheet.sections):
            section = part if isinstance(part, Section) else part()
            if not section.rows:
                yield _Piece((s, p), section)
            for r, row in enumerate(section.rows):
                lines = (cut for line in row.lines for cut in _cut(line))
                for number, line in enumerate(lines):
                    yield _Piece((s, p, r), section, row, line, continued=number > 0)


def _cut(line: Line) -> Iterator[Line]:
    text = harmless(line.text)
    for start in range(0, len(text) or 1, PAGE_CHARS):
        end = start + PAGE_CHARS
        remark = harmless(line.remark) if end >= len(text) else ""
        yield replace(line, text=text[start:end], remark=remark, was=harmless(line.was))


def _section(pieces: list[_Piece], sought: Address) -> Section:
    rows = []
    for address, group in groupby(pieces, lambda piece: piece.address):
        first, *others = group
        if first.row:
            lines = [Line(remark=tr("continued from the page before"))] * first.continued
            lines += [piece.line for piece in (first, *others)]
            label = harmless(first.row.label)
            rows.append(replace(first.row, label=label, lines=lines, sought=address == sought))
    section = pieces[0].section
    return replace(section, title=harmless(section.title), lead=harmless(section.lead), rows=rows)
