"""Choosing a thread: the filter, and a menu of what it finds, a page at a time."""

from datetime import UTC
from math import ceil

import ipywidgets as widgets

from course_utils.views.explorer.checkup import Checkup
from course_utils.views.explorer.controls import Pager, reveal, row
from memory_kit.doctor.findings import printable
from memory_kit.plural import count
from memory_kit.threads.reader import CannotList, Reader, Unreadable
from memory_kit.threads.search import Preview, find_threads, previews
from memory_kit.translation import tr

MENU_THREADS = 200
_FEW_THREADS = 5  # So few need no filter.
_WORDS_CHARS, _ID_CHARS = 50, 100


class Menu:
    """`.ids` is all that the filter found, of `.total`. `.nothing` says why, if that is none."""

    def __init__(self, checkup: Checkup) -> None:
        self._checkup = checkup
        self._filtered = False
        self._exact: list[str] = []
        self.ids: list[str] = []
        self.total = 0
        self.nothing = ""
        self.filter = widgets.Text(
            description=tr("Filter"),
            placeholder=tr("words from a message, or an id, then Enter"),
            continuous_update=False,
            layout={"width": "390px"},
        )
        self.tally = widgets.Label()
        self.pager = Pager(tr("Previous threads"), tr("Next threads"))
        self.search_row = row(self.filter, self.tally, self.pager)
        self.threads = widgets.Dropdown(
            description=tr("Thread"), layout={"width": "auto", "max_width": "860px"}
        )
        reveal(self.search_row, False)

    def search(self, reader: Reader) -> None:
        """Ask the source which threads match the filter."""
        typed = self.filter.value
        self._filtered, self.ids, self.threads.options = bool(typed.strip()), [], []
        self.pager.show(1, 1)
        self.tally.value = tr("Searching…")
        try:
            self._exact = [
                name for name in (typed, typed.strip()) if name and reader.namespaces(name)
            ]
            self.ids = self._exact[:1]
            self._list(reader, typed)
        finally:
            self.tally.value = ""

    def _list(self, reader: Reader, typed: str) -> None:
        try:
            self.ids = list(dict.fromkeys(self.ids + find_threads(reader, typed)))
            self.total = reader.count() if self._filtered else len(self.ids)
        except (CannotList, Unreadable) as error:
            self.total = 0
            self.filter.description, self.filter.placeholder = (
                tr("Thread id"),
                tr("a whole id, then Enter"),
            )
            reveal(self.search_row, True)
            why = tr("this saver cannot list its threads")
            why = error.reason if isinstance(error, Unreadable) else why
            self.nothing = (
                tr("no thread has that id") if typed else tr("{why}: type a thread id", why=why)
            )
            return
        self.filter.description = tr("Filter")
        reveal(self.search_row, self.total > _FEW_THREADS or bool(typed))
        self.nothing = tr("no threads yet: run the graph, then press Refresh")
        if self.total:
            self.nothing = tr("no thread has that text in its id or its messages: try fewer words")

    def show(self, reader: Reader, wanted: str | None = None, page: int = 1) -> None:
        """Fill the menu with the page that holds `wanted`, or else with `page`."""
        # A whole id comes first, however many other threads contain it.
        ids = sorted(self._checkup.worst_first(self.ids), key=lambda name: name not in self._exact)
        place = ids.index(wanted) if wanted in ids else (page - 1) * MENU_THREADS
        start = place - place % MENU_THREADS
        shown = previews(reader, ids[start : start + MENU_THREADS])
        self.threads.options = [(self._entry(preview), preview.thread_id) for preview in shown]
        self.threads.index = place - start if shown else None
        self.pager.show(start // MENU_THREADS + 1, ceil(len(ids) / MENU_THREADS))
        self.tally.value = self._tally(start + 1, start + len(shown)) if self.total else ""

    def _entry(self, preview: Preview) -> str:
        used = preview.last_used
        parts = [
            *self._checkup.marks(preview.thread_id),
            f"{used.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if used else "",
            printable(preview.first_words, _WORDS_CHARS),
            printable(preview.thread_id, _ID_CHARS),
        ]
        return " · ".join(filter(None, parts))

    def _tally(self, first: int, last: int) -> str:
        threads, results = count(self.total, "thread"), count(len(self.ids), "result")
        if len(self.ids) <= MENU_THREADS:
            return (
                tr("{results} in {threads}", results=results, threads=threads)
                if self._filtered
                else threads
            )
        if self._filtered:
            return tr(
                "Showing {first:,} to {last:,} of {results} in {threads}",
                first=first,
                last=last,
                results=results,
                threads=threads,
            )
        return tr(
            "Showing {first:,} to {last:,} of {threads}", first=first, last=last, threads=threads
        )
