"""What every view returns, and the templates that make its HTML."""

from dataclasses import dataclass
from typing import Any

from memory_kit import markup


@dataclass(frozen=True, repr=False)
class View:
    """Something to look at: HTML in a notebook, plain text under `print`."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


class Shown:
    """Mixed into a record, so that it displays as its `_view()`."""

    def _view(self) -> View:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self._view().html

    def __repr__(self) -> str:
        return self._view().text


def render(template: str, **values: Any) -> str:
    """Fill a template from `templates/`. Every value is escaped as text."""
    return markup.render("course_utils.views", template, **values)
