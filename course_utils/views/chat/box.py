"""A widget for talking to a graph while watching its memory."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import ipywidgets as widgets
from langgraph.types import Interrupt, StateSnapshot

from course_utils.views.chat import turns
from course_utils.views.chat.store_changes import StoreChanges
from course_utils.views.history import show_history
from course_utils.views.notice import error_notice, notice
from course_utils.views.panel import panel
from course_utils.views.state import names, state_view
from course_utils.views.store import show_store
from course_utils.views.view import View, render
from course_utils.views.wording import describe, steady
from memory_kit.errors import CourseError
from memory_kit.threads.outline import read_thread

_SETTLE_SECONDS = 0.2
_DECISIONS = (("Approve", "approve", "success"), ("Decline", "reject", "danger"))


class ChatBox(widgets.VBox):  # type: ignore[misc]
    """`.text` is the box, `.buttons` has each button by its label, and `.config` is the thread."""

    def __init__(self, graph: Any, config: Any, context: Any) -> None:
        self._first_id = read_thread(graph, config).id
        if "messages" not in getattr(graph, "channels", ()):
            raise CourseError(
                'chat_box needs a compiled graph whose state has a "messages" key:'
                " build it on MessagesState."
            )
        self._graph, self._context = graph, context
        self._changes = StoreChanges()
        # With a checkpoint_id, every message would fork from the same old checkpoint.
        place = {k: v for k, v in config["configurable"].items() if k != "checkpoint_id"}
        self.config = {**config, "configurable": place}
        self.text = widgets.Text(continuous_update=False, layout={"flex": "1 1 240px"})
        self.text.on_msg(self._on_enter)
        self.buttons = {
            "Send": _button("Send", self._send, "primary"),
            "New thread": _button("New thread", self._new_thread),
        }
        self.status, self.page = widgets.HTML(), widgets.HTML()
        self._controls = widgets.HBox(layout={"flex_flow": "row wrap"})
        super().__init__([self._controls, self.status, self.page])
        self._refresh()

    def _on_enter(self, _widget: Any, content: dict[str, Any], _buffers: Any) -> None:
        # "submit" comes from a keypress, which the Enter that ends an IME composition is not.
        # Watching the value instead would send a half-written message whenever focus left the box.
        if content.get("event") == "submit":
            # The browser sends the text just after this event, so let it arrive.
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._send)

    def _send(self) -> None:
        if text := self.text.value.strip():
            self._run(lambda state: turns.input_for(state, text), uses_text=True)

    def _decide(self, asked: Interrupt, decision: str) -> None:
        reason = self.text.value.strip() if decision == "reject" else ""

        def answer(state: StateSnapshot) -> Any:
            if turns.question(state) != asked:
                raise CourseError("That question has been answered already.")
            return turns.decide(asked, decision, reason)

        self._run(answer, uses_text=bool(reason))

    def _run(self, make_input: Callable[[StateSnapshot], Any], uses_text: bool = False) -> None:
        typed = self.text.value
        if uses_text:
            self.text.value = ""
        self.status.value = notice("plain", "Running…", "").html
        try:
            graph_input = make_input(self._graph.get_state(self.config))
            with self._changes.watching(self._graph, self.config):
                self._graph.invoke(graph_input, self.config, context=self._context)
        except Exception as error:  # Raised from a callback, it would reach only Jupyter's log.
            self.text.value = typed
            self._refresh_or_report(error_notice(error))
        else:
            self._refresh_or_report()

    def _new_thread(self) -> None:
        for number in count(2):
            place = self.config["configurable"] | {"thread_id": f"{self._first_id}-{number}"}
            config = self.config | {"configurable": place}
            if config != self.config and not self._graph.checkpointer.get_tuple(config):
                self.config, self._changes = config, StoreChanges()
                return self._refresh_or_report()

    def _refresh_or_report(self, *notices: View) -> None:
        try:
            self._refresh(*notices)
        except Exception as error:  # Such as a database that has gone away.
            self.status.value = (notices[0] if notices else error_notice(error)).html

    def _offer(self, state: StateSnapshot, asked: Interrupt | None) -> None:
        # Each question gets its own buttons, so a double click cannot approve the next one unseen.
        extra = {}
        for label, decision, style in _DECISIONS:
            if asked and turns.allows(asked, decision):
                extra[label] = _button(label, partial(self._decide, asked, decision), style)
        if turns.at_breakpoint(state):
            extra["Continue"] = _button("Continue", lambda: self._run(lambda _: None), "success")
        send, new_thread = self.buttons["Send"], self.buttons["New thread"]
        self.buttons = {"Send": send, **extra, "New thread": new_thread}
        self._controls.children = [self.text, *self.buttons.values()]

    def _refresh(self, *notices: View) -> None:
        graph, config = self._graph, self.config
        state = graph.get_state(config)
        asked = turns.question(state)
        self._offer(state, asked)
        self.text.placeholder = "Type a message, then press Enter"
        if asked:
            calls = [f"{x['name']}({describe(x['args'])})" for x in turns.reviewed_calls(asked)]
            words = asked.value if isinstance(asked.value, str) else describe(asked.value)
            title = "Paused. Run this?" if calls else "Paused. The graph asks:"
            notices += (notice("plain", title, steady("\n".join(calls) or words)),)
            self.text.placeholder = "A reason to decline, if any" if calls else "Type your answer"
        elif turns.at_breakpoint(state):
            notices += (notice("plain", "Paused", f"before {names(state.next)}."),)

        thread = state_view(graph, config, self._changes.transcript)
        history = show_history(graph, config) if state.created_at else panel("History", "empty", [])
        store = panel("Store", "none: this graph was compiled without one", [])
        if graph.store is not None:
            store = show_store(graph.store)
        self.status.value = "".join(view.html for view in notices)
        self.page.value = render("chat_box.html", thread=thread, store=store, history=history)
        self._plain = "\n".join(["Chat box", *map(repr, [*notices, thread, store, history])])

    def __repr__(self) -> str:
        return getattr(self, "_plain", "Chat box")

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        caption = notice("plain", "A still picture of the chat box.", "Run the cell to type in it.")
        still = caption.html + self.status.value + self.page.value
        return {**super()._repr_mimebundle_(**kwargs), "text/plain": repr(self), "text/html": still}


def chat_box(graph: Any, config: Any, context: Any = None) -> ChatBox:
    """Talk to a graph in a running notebook, with its thread, history and store in view.

    The graph needs a checkpointer and a "messages" key. Each message is one `invoke` with this
    `config` and `context`. "New thread" changes the thread_id and nothing else.

    If the graph has a store, a `store` row under each reply lists the items that the turn added,
    changed or removed, or says "changed nothing". It compares the store before and after the turn.

    After an error your text stays in the box, and sending it again resumes the failed run.
    When the graph pauses at an `interrupt`, what you type is the resume value. A request from
    HumanInTheLoopMiddleware gets Approve and Decline buttons instead.
    """
    return ChatBox(graph, config, context)


def _button(label: str, action: Callable[[], None], style: str = "") -> widgets.Button:
    button = widgets.Button(description=label, button_style=style, layout={"width": "100px"})
    button.on_click(lambda _button: action())
    return button
