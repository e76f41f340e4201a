import ipywidgets as widgets

from course_utils import show_messages, show_slider
from tools.record import WIDGET_VIEW


def test_running_notebook_gets_the_lessons_own_widgets():
    slider, page = widgets.IntSlider(), widgets.HTML()
    view = show_slider(slider, page)
    assert view.children == (slider, page)
    assert WIDGET_VIEW in view._repr_mimebundle_()


def test_saved_notebook_gets_the_page_and_the_sliders_position():
    page = widgets.HTML(show_messages([("user", "Hello")]).html)
    forms = show_slider(widgets.IntSlider(7, description="<size>"), page)._repr_mimebundle_()
    assert page.value in forms["text/html"]
    assert "&lt;size&gt; is 7" in forms["text/html"]
    assert "<size> is 7" in forms["text/plain"]
