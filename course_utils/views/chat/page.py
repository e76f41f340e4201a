"""What the chat box shows below its line: the thread, the store and the history."""

from dataclasses import replace
from typing import Any

from course_utils.views.chat.store_changes import StoreChanges
from course_utils.views.history import show_history
from course_utils.views.panel import panel
from course_utils.views.state import state_sections, unknown_thread, whereabouts
from course_utils.views.store import show_store
from course_utils.views.view import View, render
from memory_kit.threads.outline import read_thread
from memory_kit.threads.snapshots import chosen_checkpoint, read_snapshot
from memory_kit.translation import tr


def chat_page(graph: Any, config: Any, changes: StoreChanges) -> View:
    store = panel(tr("Store"), tr("none: this graph was compiled without one"), [])
    if graph.store is not None:
        store = show_store(graph.store)
    thread = read_thread(graph, config)
    talk, history, others = unknown_thread(thread), panel(tr("History"), tr("empty"), []), []
    if thread.checkpoints:
        snapshot = read_snapshot(graph, thread, chosen_checkpoint(thread, config))
        # Other keys get a panel of their own, or they would crowd out the newest messages.
        rest = dict(snapshot.values)
        said = replace(snapshot, values={"messages": rest.pop("messages", [])})
        title, facts = tr("State of thread {id!r}", id=thread.id), whereabouts(thread, thread.head)
        talk = panel(title, facts, state_sections(said, changes.transcript))
        history = show_history(graph, config)
        if rest:
            *values, _next = state_sections(replace(snapshot, values=rest))
            others = [panel(tr("The rest of the state"), "", values)]
    html = render("chat_box.html", thread=talk, store=store, history=history, others=others)
    return View(html, "\n".join(view.text for view in [talk, store, history, *others]))
