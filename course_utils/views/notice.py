"""One-line cards: a verdict, a hint, or an error that a lesson provokes on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from course_utils.views.view import View, render
from course_utils.views.wording import harmless
from memory_kit.translation import tr

_COLOURS = {"good": "#2e9e5b", "bad": "#e5534b", "plain": "#888888"}
_LONGEST = 2_000


def notice(tone: Literal["good", "bad", "plain"], title: str, body: str, code: str = "") -> View:
    """A card with a bold title, a sentence or two, and perhaps some code."""
    if len(body) > _LONGEST:
        body = body[:_LONGEST] + tr("… ({number:,} more characters)", number=len(body) - _LONGEST)
    html = render("notice.html", colour=_COLOURS[tone], title=title, body=body, code=code)
    return View(html, f"{title} {body}\n\n{code}".strip())


def first_line(error: BaseException) -> str:
    """An error's message, without the links and advice that libraries add below it.

    A failed call to a provider has `.advice` of ours, which says more than its message.
    """
    return str(getattr(error, "advice", error)).strip().partition("\n")[0]


def error_notice(error: BaseException) -> View:
    """An error's type, and its message if it has one."""
    said = harmless(first_line(error))
    return notice("bad", type(error).__name__ + ":" * bool(said), said)


@contextmanager
def expect_error(kind: type[BaseException], match: str = "") -> Iterator[None]:
    """Run code that should fail, and show its error in one line instead of a traceback.

        with expect_error(ValueError, match="thread_id"):
            graph.invoke(question)

    The cell fails if the block succeeds, raises another kind of error, or raises one whose
    message lacks the text `match`.
    """
    from IPython.display import display

    try:
        yield
    except kind as error:
        if match not in str(error):
            raise
        display(error_notice(error))
    else:
        raise AssertionError(
            tr("Expected {name}, but the code ran without an error.", name=kind.__name__)
        )
