"""The texts that LangChain's middleware stores in place of a summary or a reply that failed.

Each is matched from the start of a message, so that talk about one is not taken for it.
"""

import re
from collections.abc import Callable

from memory_kit.translation import tr

_TOO_LONG = "Previous conversation was too long to summarize."
# SummarizationMiddleware's wrapping, or that of Deep Agents.
_SUMMARY = re.compile(
    r"Here is a summary of the conversation to date:(.*)"
    r"|You are in the middle of a conversation that has been summarized\..*?<summary>(.*)",
    re.DOTALL,
)
_FAILURES: dict[re.Pattern[str], Callable[[], str]] = {
    re.compile(r"Model call failed after \d+ attempts?(?: with [\w.]+)?(?::|\W*$)"): lambda: tr(
        'give ModelRetryMiddleware on_failure="error"'
    ),
    re.compile(r"Model call limits exceeded: (?:thread|run) l"): lambda: tr(
        'give ModelCallLimitMiddleware a higher limit or exit_behavior="error"'
    ),
    re.compile(r"(?:'[^']+' tool|Tool) call limit reached: (?:thread|run) limit"): lambda: tr(
        'give ToolCallLimitMiddleware a higher limit or exit_behavior="continue"'
    ),
    re.compile(r"Sorry, need more steps to process this request\.$"): lambda: tr(
        "find out why create_react_agent used up its recursion_limit"
    ),
}


def lost_summary(text: str) -> tuple[str, str] | None:
    """For a summary that is none, two clauses: what it holds, and how to prevent that."""
    wrapped = _SUMMARY.match(text)
    summary = (wrapped[1] or wrapped[2] or "").removesuffix("</summary>") if wrapped else text
    if summary.strip().rpartition("\n\n")[2] == _TOO_LONG:
        return (
            tr("says only that they were too long to summarize"),
            tr("give SummarizationMiddleware trim_tokens_to_summarize=None"),
        )
    if wrapped and summary.lstrip().startswith("Error generating summary:"):
        return (
            tr("holds only the error of the call that was to summarize them"),
            tr("upgrade LangChain, whose later releases raise that error and keep the messages"),
        )
    if wrapped and not summary.strip():
        return tr("holds no summary"), tr(
            "leave the summarizing model enough output tokens to write one"
        )
    return None


def failure_remedy(text: str) -> str:
    """For a notice of failure, the clause that says how to keep it out of a thread. Else ""."""
    return next((remedy() for notice, remedy in _FAILURES.items() if notice.match(text)), "")
