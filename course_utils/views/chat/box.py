"""A widget for talking to a graph while watching its memory."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import ipywidgets as widgets
from langgraph.types import Interrupt, StateSnapshot

from course_utils.views.chat import turns
from course_utils.views.chat.entry import Entry
from course_utils.views.chat.page import chat_page
from course_utils.views.chat.store_changes import StoreChanges
from course_utils.views.live import LiveView
from course_utils.views.notice import error_notice, notice
from course_utils.views.state import names
from course_utils.views.view import View
from course_utils.views.wording import describe, harmless
from memory_kit.errors import CourseError
from memory_kit.threads.outline import read_thread
from memory_kit.translation import tr


class ChatBox(LiveView):
    """`.text` is the box, `.buttons` has each by its English label, and `.config` is the thread."""

    def __init__(self, graph: Any, config: Any, context: Any) -> None:
        self._first_id = read_thread(graph, config).id
        if "messages" not in getattr(graph, "channels", ()):
            raise CourseError(
                tr(
                    'chat_box needs a compiled graph whose state has a "messages" key: build it on'
                    " MessagesState."
                )
            )
        self._graph, self._context = graph, context
        self._changes = StoreChanges()
        # A run that the user stopped leaves a thread that looks like one at a breakpoint.
        self._stopped = False
        # With a checkpoint_id, every message would fork from the same old checkpoint.
        place = {k: v for k, v in config["configurable"].items() if k != "checkpoint_id"}
        self.config = {**config, "configurable": place}
        entry = Entry(self._say)
        self.text = entry.text
        self.buttons = {
            "Send": _button(tr("Send"), entry.send, "primary").add_class("course-send"),
            "New thread": _button(tr("New thread"), self._new_thread),
        }
        self.status, self.page = widgets.HTML(), widgets.HTML()
        self._controls = widgets.HBox(layout={"flex_flow": "row wrap"})
        super().__init__([self._controls, self.status, self.page, entry.hidden])
        self._refresh()

    def _say(self, text: str) -> bool:
        return self._run(lambda state: turns.input_for(state, text, self._stopped))

    def _decide(self, asked: Interrupt, decision: str) -> None:
        reason = self.text.value.strip() if decision == "reject" else ""

        def answer(state: StateSnapshot) -> Any:
            if turns.question(state) != asked:
                raise CourseError(tr("That question has been answered already."))
            return turns.decide(asked, decision, reason)

        if reason:
            self.text.value = ""
        if not self._run(answer) and reason:
            self.text.value = reason

    def _run(self, make_input: Callable[[StateSnapshot], Any]) -> bool:
        """Take one turn and show the outcome. Returns whether it ran to its end or to a pause."""
        trouble = []
        try:
            self.status.value = notice("plain", tr("Running…"), "").html
            graph_input = make_input(self._graph.get_state(self.config))
            self._stopped = False
            with self._changes.watching(self._graph, self.config):
                self._graph.invoke(graph_input, self.config, context=self._context)
        except KeyboardInterrupt:
            self._stopped = True
            trouble = [
                notice("plain", tr("Interrupted."), tr("Send it again, or say something else."))
            ]
        except Exception as error:  # Raised from a callback, it would reach only Jupyter's log.
            trouble = [error_notice(error)]
        self._refresh_or_report(*trouble)
        return not trouble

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
        for key, label, decision, style in (
            ("Approve", tr("Approve"), "approve", "success"),
            ("Decline", tr("Decline"), "reject", "danger"),
        ):
            if asked and turns.allows(asked, decision):
                extra[key] = _button(label, partial(self._decide, asked, decision), style)
        if turns.at_breakpoint(state):
            extra["Continue"] = _button(
                tr("Continue"), lambda: self._run(lambda _: None), "success"
            )
        send, new_thread = self.buttons["Send"], self.buttons["New thread"]
        self.buttons = {"Send": send, **extra, "New thread": new_thread}
        self._controls.children = [self.text, *self.buttons.values()]

    def _refresh(self, *notices: View) -> None:
        graph, config = self._graph, self.config
        state = graph.get_state(config)
        asked = turns.question(state)
        self._offer(state, asked)
        self.text.placeholder = tr("Type a message, then press Enter")
        if asked:
            calls = [f"{x['name']}({describe(x['args'])})" for x in turns.reviewed_calls(asked)]
            words = asked.value if isinstance(asked.value, str) else describe(asked.value)
            title = tr("Paused. Run this?") if calls else tr("Paused. The graph asks:")
            notices += (notice("plain", title, harmless("\n".join(calls) or words)),)
            self.text.placeholder = (
                tr("A reason to decline, if any") if calls else tr("Type your answer")
            )
        elif turns.at_breakpoint(state) and not self._stopped:
            notices += (
                notice("plain", tr("Paused"), tr("before {nodes}.", nodes=names(state.next))),
            )

        page = chat_page(graph, config, self._changes)
        self.status.value = "".join(view.html for view in notices)
        self.page.value = page.html
        self._plain = "\n".join([tr("Chat box"), *map(repr, [*notices, page])])

    def __repr__(self) -> str:
        return getattr(self, "_plain", tr("Chat box"))

    def _still(self) -> tuple[str, str]:
        return tr("A still picture of the chat box."), self.status.value + self.page.value


def chat_box(graph: Any, config: Any, context: Any = None) -> ChatBox:
    """Talk to a graph in a running notebook, with its thread, history and store in view.

    The graph needs a checkpointer and a "messages" key. Each message is one `invoke` with this
    `config` and `context`. "New thread" changes the thread_id and nothing else.

    If the graph has a store, a `store` row under each reply lists the items that the turn added,
    changed or removed, or says "changed nothing". It compares the store before and after the turn.

    After an error or a kernel interrupt your text comes back, and sending it again resumes the run.
    When the graph pauses at an `interrupt`, what you type is the resume value. A request from
    HumanInTheLoopMiddleware gets Approve and Decline buttons instead.
    """
    return ChatBox(graph, config, context)


def _button(label: str, action: Callable[[], object], style: str = "") -> widgets.Button:
    button = widgets.Button(description=label, button_style=style, layout={"width": "100px"})
    button.on_click(lambda _button: action())
    return button
