"""A widget for sliding through the checkpoints of any thread."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from course_utils.views.explorer.page import checkpoint_page
from course_utils.views.explorer.visit import Visit, visit
from course_utils.views.live import LiveView
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.store import show_store
from course_utils.views.view import View
from memory_kit.doctor.diagnosis import examine
from memory_kit.doctor.findings import printable
from memory_kit.errors import CourseError
from memory_kit.plural import count
from memory_kit.threads.reader import CannotList, Reader, Unreadable
from memory_kit.threads.sources import open_source
from memory_kit.threads.sqlite_reader import SqliteFile

MENU_THREADS = 200
_FEW_THREADS = 5  # So few need no filter.
_LABEL_CHARS = 100


class Explorer(LiveView):
    """`.threads` is the menu, `.slider` counts checkpoints from 1, and `.page` shows one.

    `.filter` narrows the menu, `.tally` says how many threads it shows, and `.namespaces` chooses
    between the graph and its subgraphs. `.check` marks the menu's threads that have findings.
    Given a store, `.tabs` holds all that beside `.store_page`.
    """

    def __init__(self, source: Any, store: Any = None) -> None:
        self._store = getattr(source, "store", None) if store is None else store
        self._store_view: View | None = None
        self._graph = source if hasattr(source, "get_state") else None
        self._visit: Visit | None = None
        self._ids: list[str] = []
        self._busy = False
        # A path or URL is opened anew for each move, so nothing stays open between moves.
        self._address: Any = None
        self._reader = None
        if not isinstance(source, str | os.PathLike):
            self._reader = open_source(source)
        else:
            with open_source(source) as reader:
                self._address = reader.path if isinstance(reader, SqliteFile) else source

        self.filter = widgets.Text(
            description="Filter", placeholder="part of an id, then Enter", continuous_update=False
        )
        self.tally = widgets.Label()
        self.threads = widgets.Dropdown(description="Thread")
        self.check = widgets.Button(
            description="Mark faults", tooltip="Run the doctor on each thread in the menu"
        )
        self.namespaces = widgets.Dropdown(description="Graph")
        self.slider = widgets.IntSlider(
            value=1, min=1, max=1, description="Checkpoint", layout={"width": "480px"}
        )
        self.page = widgets.HTML()
        self._search = _row(self.filter, self.tally)
        _reveal(self._search, False)
        controls = _row(self.threads, self.check, self.namespaces, self.slider)
        children = [self._search, controls, self.page]
        if self._store is not None:
            self.store_page = widgets.HTML()
            self._open_store()
            pages = [widgets.VBox(children), self.store_page]
            self.tabs = widgets.Tab(pages, titles=["Threads", "Store"])
            self.tabs.observe(self._open_store, "selected_index")
            children = [self.tabs]
        super().__init__(children)

        self._move(self._list_threads)
        self.filter.observe(lambda _: self._move(self._list_threads), "value")
        self.threads.observe(lambda _: self._move(self._open_thread), "value")
        self.check.on_click(lambda _: self._move(self._mark_threads))
        self.namespaces.observe(lambda _: self._move(self._open_namespace), "value")
        self.slider.observe(lambda _: self._move(self._open_checkpoint), "value")

    def _move(self, action: Callable[[Reader], View]) -> None:
        if self._busy:  # An action sets the controls below its own, and they must not answer.
            return
        self._busy = True
        try:
            with self._reading() as reader:
                self._view = action(reader)
        except CourseError as error:
            # The page is saved with the notebook, so it names no folder.
            said = str(error)
            if isinstance(self._address, Path):
                said = said.replace(repr(str(self._address)), "The file")
            self._view = panel("Explorer", "", [Section(rows=[Row("unread", [Line(said)], "bad")])])
        finally:
            self._busy = False
        _reveal(self.threads, bool(self.threads.options))
        _reveal(self.check, len(self.threads.options) > 1)
        _reveal(self.namespaces, bool(self._visit and len(self._visit.family) > 1))
        _reveal(self.slider, bool(self._visit))
        self.page.value = self._view.html

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        if self._reader:
            yield self._reader
            return
        with open_source(self._address) as reader:
            yield reader

    def _list_threads(self, reader: Reader) -> View:
        text, self._visit = self.filter.value, None
        self.threads.options = self._ids = []
        # A whole id comes first, however many newer ids contain it.
        ids = [text] if text and reader.namespaces(text) else []
        try:
            ids = list(dict.fromkeys(ids + reader.thread_ids(text, limit=MENU_THREADS)))
            total = reader.count()
        except (CannotList, Unreadable) as error:
            self.filter.description, self.filter.placeholder = "Thread id", "a whole id, then Enter"
            _reveal(self._search, True)
            why = "this saver cannot list its threads"
            why = error.reason if isinstance(error, Unreadable) else why
            nothing = "no thread has that id" if text else f"{why}: type a thread id"
        else:
            del ids[MENU_THREADS:]
            self.tally.value = _tally(len(ids), reader.count(text) if text else None, total)
            _reveal(self._search, total > _FEW_THREADS or bool(text))
            nothing = "no threads yet: run the graph, then explore again"
            nothing = "no thread's id contains that text" if total else nothing
        if not ids:
            return panel("Explorer", nothing, [])
        self._ids, labels = ids, list(map(_label, ids))
        self.threads.options = ids if labels == ids else list(zip(labels, ids, strict=True))
        self.threads.index = 0
        return self._open_thread(reader)

    def _mark_threads(self, reader: Reader) -> View:
        # This reads every thread in the menu, which is too slow to do on opening.
        options, chosen = [], self.threads.index
        for number, name in enumerate(self._ids, 1):
            self.check.description = f"Checking {number} of {len(self._ids)}"
            found = Counter(finding.severity for finding in examine(reader, name))
            marks = (count(found[severity], severity) for severity in sorted(found))
            options.append((" · ".join([*marks, _label(name)]), name))
        self.check.description = "Mark faults"
        self.threads.options = options
        self.threads.index = chosen
        return self._view

    def _open_thread(self, reader: Reader) -> View:
        self._visit = None
        if self.threads.value is None:
            return panel("Explorer", "pick a thread", [])
        self._visit = visit(reader, self.threads.value, self._graph)
        self.namespaces.options = [
            (_label(self._visit.menu_entry(name)), name) for name in self._visit.family
        ]
        self.namespaces.index = 0
        return self._open_namespace(reader)

    def _open_namespace(self, reader: Reader) -> View:
        if self._visit:
            thread = self._visit.family[self.namespaces.value]
            self.slider.max = self.slider.value = len(thread.checkpoints)
        return self._open_checkpoint(reader)

    def _open_checkpoint(self, reader: Reader) -> View:
        if not self._visit:
            return self._view
        thread = self._visit.family[self.namespaces.value]
        checkpoint = list(thread.checkpoints.values())[self.slider.value - 1]
        return checkpoint_page(reader, self._visit, thread, checkpoint)

    def _open_store(self, _change: Any = None) -> None:
        self._store_view = show_store(self._store)
        self.store_page.value = self._store_view.html

    def __repr__(self) -> str:
        if not hasattr(self, "_view"):
            return "Explorer"
        views = (view.text for view in (self._view, self._store_view) if view)
        return "\n".join(filter(None, [self._shown_tally(), *views]))

    def _shown_tally(self) -> str:
        return "" if self._search.layout.display else str(self.tally.value)

    def _still(self) -> tuple[str, str]:
        tally = f" {tally}." if (tally := self._shown_tally()) else ""
        page = "".join(view.html for view in (self._view, self._store_view) if view)
        return f"A still picture of the explorer.{tally}", page


def explore(source: Any, store: Any = None) -> Explorer:
    """Pick a thread and slide through its checkpoints, in a running notebook.

    `source` is a SQLite path, a postgresql:// URL, a compiled graph or an open saver. For each
    checkpoint you see where it lies in the history, what its step changed, and the whole state.
    A thread with forks, subgraphs or trouble is drawn as a tree, with each error, interrupt and
    finding of `diagnose` at its checkpoint. Exploring changes nothing.

    It opens on the thread that was used last. The menu holds the 200 newest, and the filter finds
    the others. "Mark faults" runs the doctor on the menu's threads. If the saver cannot list its
    threads, type an id. Run the cell again to see newer threads and checkpoints.

    A Store tab shows `store`, by default the graph's own. A store has no history, so the tab shows
    it as it is now, whichever checkpoint you chose.
    """
    return Explorer(source, store)


def _row(*controls: Any) -> Any:
    return widgets.HBox(controls, layout={"flex_flow": "row wrap"})


def _reveal(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"


def _label(text: str) -> str:
    """Text for a menu. Random ids stay, since they are what tells threads apart."""
    return printable(text, _LABEL_CHARS)


def _tally(shown: int, matching: int | None, total: int) -> str:
    found = count(total, "thread")
    if matching is not None:
        found = f"{count(matching, 'result')} in {found}"
    cut = shown < (total if matching is None else matching)
    return f"Showing the newest {shown} of {found}" if cut else found
