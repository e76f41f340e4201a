"""The line that a message is typed in."""

import json
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from course_utils.views.view import render


class Entry:
    """Hands each message to `deliver`, which returns whether it was used. If not, it comes back.

    The browser itself empties the line, and posts the message in a hidden one. A kernel that
    emptied it would do so late, and wipe whatever had been typed since.
    """

    def __init__(self, deliver: Callable[[str], bool]) -> None:
        self._deliver = deliver
        self.text = widgets.Text(layout={"flex": "1 1 240px"}).add_class("course-entry")
        self.text.on_msg(self._on_key)
        self._posted = widgets.Text().add_class("course-posted")
        self._posted.observe(self._on_post, "value")
        self._returned = widgets.HTML()
        parts = [self._posted, self._returned, widgets.HTML(render("chat_post.html"))]
        self.hidden = widgets.Box(parts, layout={"display": "none"})

    def send(self) -> None:
        """Send the line from the kernel's side: for code, and for a page that runs no scripts."""
        if (typed := self.text.value).strip():
            self.text.value = ""
            if not self._deliver(typed.strip()):
                self.text.value = typed

    def _on_key(self, _widget: Any, content: dict[str, Any], _buffers: Any) -> None:
        if content.get("event") == "submit":
            self.send()

    def _on_post(self, change: Any) -> None:
        # Posts pile up in the value, as a busy kernel is told only a widget's newest one.
        self._returned.value = ""
        unused = []
        for text in json.loads(f"[{change.new.removeprefix(change.old).rstrip(',')}]"):
            if not self._deliver(text):
                unused.append(text)
        if unused:
            self._returned.value = render("chat_return.html", text=" ".join(unused))
