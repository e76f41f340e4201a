"""Controls that more than one part of the explorer needs."""

from typing import Any

import ipywidgets as widgets

from memory_kit.translation import tr


class Pager(widgets.HBox):  # type: ignore[misc]
    """Back, forward, or straight to `.number`, which counts from 1. One page needs no pager."""

    def __init__(self, back: str, forward: str) -> None:
        self.back, self.forward = button(back), button(forward)
        self.number = widgets.BoundedIntText(
            1, min=1, max=1, style={"description_width": "initial"}, layout={"width": "170px"}
        )
        super().__init__([self.back, self.number, self.forward])
        self.back.on_click(lambda _: self.number.set_trait("value", self.number.value - 1))
        self.forward.on_click(lambda _: self.number.set_trait("value", self.number.value + 1))
        self.show(1, 1)

    def show(self, number: int, pages: int) -> None:
        self.number.max = max(pages, 1)
        self.number.value = number
        self.number.description = tr("Page (1 to {pages:,})", pages=pages)
        self.back.disabled, self.forward.disabled = number <= 1, number >= pages
        reveal(self, pages > 1)


def button(description: str, tooltip: str = "") -> Any:
    return widgets.Button(description=description, tooltip=tooltip, layout={"width": "auto"})


def row(*controls: Any) -> Any:
    return widgets.HBox(controls, layout={"flex_flow": "row wrap", "max_width": "864px"})


def reveal(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"
