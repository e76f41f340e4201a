"""Telling an agent that is stuck on one call from one that polls, pages or rolls dice."""

import json
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from memory_kit.doctor.stock_texts import failure_remedy
from memory_kit.threads.conversations import Conversation
from memory_kit.threads.transcript import ToolCall

REPEATS = 5


class Loop(NamedTuple):
    tool: str
    times: int


def loop_in(chat: Conversation, paused: bool) -> Loop | None:
    """The call that the last turn repeated most, unless the repeats got it somewhere.

    They did if their results differ, and the turn then replied or `paused` for the user.
    """
    entries = [entry for _, entry in chat.entries]
    turn = list(takewhile(lambda entry: entry.message.type != "human", reversed(entries)))
    alike: dict[tuple[str, str], list[ToolCall]] = defaultdict(list)
    for entry in turn:
        for call in entry.calls:
            alike[call.name, _arguments(call)].append(call)
    for calls in sorted(alike.values(), key=len, reverse=True):
        if len(calls) < REPEATS:
            break
        last = turn[0].message
        replied = last.type == "ai" and not turn[0].calls and not failure_remedy(last.text)
        results = [entries[call.result_at - 1].message for call in calls if call.result_at]
        news = {str(r.content) for r in results if getattr(r, "status", "") != "error"}
        if not ((replied or paused) and len(news) > 1):
            return Loop(calls[0].name, len(calls))
    return None


def _arguments(call: ToolCall) -> str:
    try:
        return json.dumps(call.args, sort_keys=True, default=repr)
    except TypeError:  # Keys that JSON cannot sort or write.
        return repr(call.args)
