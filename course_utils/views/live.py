"""A widget that gives way to a still picture whenever there is no kernel behind it."""

import atexit
from typing import Any

import ipywidgets as widgets
from IPython.display import display

from course_utils.views.notice import notice
from course_utils.views.view import render
from memory_kit.translation import tr

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class LiveView(widgets.VBox):  # type: ignore[misc]
    """Displays as two outputs, the widget and its picture. The picture's style shows just one.

    In a single output JupyterLab would always choose the widget, even one that it cannot find.
    """

    def __init__(self, children: list[Any]) -> None:
        super().__init__(children)
        self.add_class("course-live")
        # JupyterLab marks a widget when its kernel restarts, but not when it shuts down.
        atexit.register(self.close)

    def _still(self) -> tuple[str, str]:
        """The picture's title, and its HTML."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        title, page = self._still()
        caption = notice(
            "plain", title, tr("To use it, run the notebook from the top to this cell.")
        )
        still = render("still.html", caption=caption, page=page)
        return {**super()._repr_mimebundle_(**kwargs), "text/plain": repr(self), "text/html": still}

    def _ipython_display_(self) -> None:
        forms = self._repr_mimebundle_()
        display({WIDGET_VIEW: forms.pop(WIDGET_VIEW)}, raw=True)
        display(forms, raw=True)
