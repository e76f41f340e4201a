"""A lesson's own slider and page, with a still picture for the saved notebook."""

import ipywidgets as widgets

from course_utils.views.live import LiveView
from memory_kit.translation import tr


class SliderView(LiveView):
    """A slider above the page that it controls."""

    def __repr__(self) -> str:
        slider = self.children[0]
        name = slider.description or tr("the slider")
        return tr("A still picture, in which {name} is {value}.", name=name, value=slider.value)

    def _still(self) -> tuple[str, str]:
        return repr(self), self.children[1].value


def show_slider(slider: widgets.IntSlider, page: widgets.HTML) -> SliderView:
    """Show a slider above the `widgets.HTML` that your `observe` callback fills.

    It is `widgets.VBox([slider, page])`, except that a notebook read with no kernel behind it
    shows the page as it was when the cell ran.
    """
    return SliderView([slider, page])
