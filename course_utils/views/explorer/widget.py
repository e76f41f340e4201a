"""A widget for sliding through the checkpoints of any thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from course_utils.views.explorer.checkup import Checkup
from course_utils.views.explorer.controls import Pager, button, reveal, row
from course_utils.views.explorer.menu import Menu
from course_utils.views.explorer.page import checkpoint_page, checkpoint_sheets
from course_utils.views.explorer.reading import Address, Reading
from course_utils.views.explorer.visit import Visit, visit
from course_utils.views.live import LiveView
from course_utils.views.panel import Line, Row, Section, panel
from course_utils.views.store import show_store
from course_utils.views.view import View, render
from memory_kit.doctor.findings import printable
from memory_kit.errors import CourseError
from memory_kit.threads.reader import Reader
from memory_kit.threads.sources import open_source
from memory_kit.threads.sqlite_reader import SqliteFile
from memory_kit.translation import tr

_LABEL_CHARS, _ID_CHARS = 100, 10_000


class Explorer(LiveView):
    """`.threads` is the menu, `.slider` counts checkpoints from 1, and `.page` shows one.

    `.filter` narrows the menu, `.tally` says how many threads it shows, and `.namespaces` chooses
    between the graph and its subgraphs. `.check` marks the threads that have findings, `.refresh`
    reads the source again, and `.in_full` leaves nothing out. Given a store, `.tabs` holds all
    that beside `.store_page`.
    """

    def __init__(self, source: Any, store: Any = None) -> None:
        self._store = getattr(source, "store", None) if store is None else store
        self._store_view: View | None = None
        self._graph = source if hasattr(source, "get_state") else None
        self._visit: Visit | None = None
        self._busy = False
        # The source is opened anew for each move, so nothing stays open or goes stale.
        with open_source(source) as reader:
            self._source = reader.path if isinstance(reader, SqliteFile) else source

        self.checkup = Checkup()
        self.menu = menu = Menu(self.checkup)
        self.filter, self.tally, self.threads = menu.filter, menu.tally, menu.threads
        self.check = button(tr("Mark faults"), tr("Run the doctor on every thread"))
        self.refresh = button(tr("Refresh"), tr("Read the database again"))
        self.namespaces = widgets.Dropdown(description=tr("Graph"))
        self.slider = widgets.IntSlider(
            value=1, min=1, max=1, description=tr("Checkpoint"), layout={"width": "480px"}
        )
        self.in_full = widgets.Checkbox(
            description=tr("Read in full"), indent=False, layout={"width": "auto"}
        )
        self.pager = Pager(tr("Previous page"), tr("Next page"))
        self.thread_id, self.page = widgets.HTML(), widgets.HTML()
        self._clicked = widgets.Text().add_class("course-clicked")
        listener = widgets.HTML(render("explorer_clicks.html"))
        children = [
            menu.search_row,
            self.threads,
            row(self.thread_id, self.refresh, self.check),
            self.checkup.progress,
            self.checkup.summary,
            row(self.namespaces, self.slider, self.in_full, self.pager),
            self.page,
            widgets.Box([self._clicked, listener], layout={"display": "none"}),
        ]
        if self._store is not None:
            self.store_page = widgets.HTML()
            self._open_store()
            pages = [widgets.VBox(children), self.store_page]
            self.tabs = widgets.Tab(pages, titles=[tr("Threads"), tr("Store")])
            self.tabs.observe(self._open_store, "selected_index")
            children = [self.tabs]
        super().__init__(children)

        self._move(self._search)
        for control, action in [
            (self.filter, self._search),
            (menu.pager.number, self._turn_menu),
            (self.threads, self._open_thread),
            (self.namespaces, self._open_namespace),
            (self.slider, self._open_checkpoint),
            (self.in_full, self._open_checkpoint),
            (self.pager.number, self._open_checkpoint),
            (self._clicked, self._follow_click),
        ]:
            control.observe(lambda _, action=action: self._move(action), "value")
        self.check.on_click(lambda _: self._move(self._mark_threads))
        self.refresh.on_click(lambda _: self._move(self._refresh))

    def _move(self, action: Callable[[Reader], View]) -> None:
        if self._busy:  # An action sets the controls below its own, and they must not answer.
            return
        self._busy = True
        try:
            with open_source(self._source) as reader:
                self._view = action(reader)
        except CourseError as error:
            # The page is saved with the notebook, so it names no folder.
            said = str(error)
            if isinstance(self._source, Path):
                said = said.replace(repr(str(self._source)), tr("The file"))
            self._view = panel(
                tr("Explorer"), "", [Section(rows=[Row(tr("unread"), [Line(said)], "bad")])]
            )
        except KeyboardInterrupt:
            if not hasattr(self, "_view"):  # It is the cell that was interrupted.
                raise
            self._view = panel(tr("Explorer"), tr("interrupted: press Refresh to go on"), [])
        finally:
            self._busy = False
        reveal(self.threads, bool(self.threads.options))
        reveal(self.check, self.menu.total > 1)
        reveal(self.namespaces, bool(self._visit and len(self._visit.family) > 1))
        for control in (self.thread_id, self.slider, self.in_full):
            reveal(control, bool(self._visit))
        if not (self._visit and self.in_full.value):
            self.pager.show(1, 1)
        self.page.value = self._view.html

    def _search(self, reader: Reader, wanted: str | None = None) -> View:
        self._visit = None
        self.menu.search(reader)
        self.menu.show(reader, wanted)
        return self._open_thread(reader)

    def _turn_menu(self, reader: Reader) -> View:
        self.menu.show(reader, page=self.menu.pager.number.value)
        return self._open_thread(reader)

    def _mark_threads(self, reader: Reader) -> View:
        opened, known = self.threads.value, self._visit and self._visit.findings
        self.checkup.check_all(reader)
        self.menu.search(reader)
        self.menu.show(reader, opened)
        # The page stays where it is, unless the doctor now says something else of its thread.
        if self.threads.value == opened and self.checkup.findings.get(opened, known) == known:
            return self._open_checkpoint(reader)
        return self._open_thread(reader)

    def _refresh(self, reader: Reader) -> View:
        self.checkup.check_again(reader, self.threads.value)
        if self._store is not None:
            self._open_store()
        return self._search(reader, self.threads.value)

    def _follow_click(self, reader: Reader) -> View:
        match self._clicked.value.split()[1:]:
            case ["thread", number] if int(number) < len(self.checkup.leads):
                wanted = self.checkup.leads[int(number)]
                if wanted not in self.menu.ids:
                    self.filter.value = ""
                    return self._search(reader, wanted)
                self.menu.show(reader, wanted)
                return self._open_thread(reader)
            case ["checkpoint", label]:
                self.slider.value = int(label.removeprefix("c"))
            case ["rest", *address]:
                self.in_full.value = True
                return self._open_checkpoint(reader, tuple(map(int, address)))
        return self._open_checkpoint(reader)

    def _open_thread(self, reader: Reader) -> View:
        self._visit, name = None, self.threads.value
        if name is None:
            return panel(
                tr("Explorer"), tr("pick a thread") if self.menu.ids else self.menu.nothing, []
            )
        self._visit = visit(reader, name, self._graph)
        self.thread_id.value = render("explorer_id.html", thread_id=printable(name, _ID_CHARS))
        self.namespaces.options = [
            (printable(self._visit.menu_entry(namespace), _LABEL_CHARS), namespace)
            for namespace in self._visit.family
        ]
        self.namespaces.index = 0
        return self._open_namespace(reader)

    def _open_namespace(self, reader: Reader) -> View:
        if self._visit:
            thread = self._visit.family[self.namespaces.value]
            self.slider.max = self.slider.value = len(thread.checkpoints)
            self.pager.show(1, 1)
        return self._open_checkpoint(reader)

    def _open_checkpoint(self, reader: Reader, sought: Address = ()) -> View:
        if not self._visit:
            return self._view
        thread = self._visit.family[self.namespaces.value]
        checkpoint = list(thread.checkpoints.values())[self.slider.value - 1]
        if not self.in_full.value:
            return checkpoint_page(reader, self._visit, thread, checkpoint, self.filter.value)
        reading = Reading(checkpoint_sheets(reader, self._visit, thread, checkpoint)[0])
        number = reading.page_of(sought) if sought else self.pager.number.value
        number = min(number, len(reading.pages))
        self.pager.show(number, len(reading.pages))
        return reading.view(number, sought)

    def _open_store(self, _change: Any = None) -> None:
        self._store_view = show_store(self._store)
        self.store_page.value = self._store_view.html

    def __repr__(self) -> str:
        if not hasattr(self, "_view"):
            return tr("Explorer")
        views = (view.text for view in (self._view, self._store_view) if view)
        return "\n".join(filter(None, [self._shown_tally(), *views]))

    def _shown_tally(self) -> str:
        return "" if self.menu.search_row.layout.display else str(self.tally.value)

    def _still(self) -> tuple[str, str]:
        title = tr("A still picture of the explorer.")
        if tally := self._shown_tally():
            title = tr("{title} {tally}.", title=title, tally=tally)
        page = "".join(view.html for view in (self._view, self._store_view) if view)
        return title, page


def explore(source: Any, store: Any = None) -> Explorer:
    """Pick a thread and slide through its checkpoints, in a running notebook.

    `source` is a SQLite path, a postgresql:// URL, a compiled graph or an open saver. For each
    checkpoint you see where it lies in the history, what its step changed, and the whole state.
    A thread with forks, subgraphs or trouble is drawn as a tree, with each error, interrupt and
    finding of `diagnose` at its checkpoint. Exploring changes nothing.

    It opens on the thread that was used last. The filter finds threads by words from a message,
    or by id. If the saver cannot list its threads, type a whole id. "Mark faults" runs the doctor
    on every thread, "Read in full" leaves nothing out, and "Refresh" reads the source again.

    A Store tab shows `store`, by default the graph's own. A store has no history, so the tab shows
    it as it is now, whichever checkpoint you chose.
    """
    return Explorer(source, store)
