"""What `repair` gives back, and how that looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from memory_kit.doctor.findings import SHOWN, printable
from memory_kit.markup import render
from memory_kit.plural import count
from memory_kit.threads.changes import Change, changes, tally
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.translation import tr


@dataclass(frozen=True)
class Repair:
    """What `repair` did. True only if it changed the thread or, in a dry run, would have.

    `before` and `after` hold the message lists that differ, by a name such as "messages",
    "chat.turns" for a nested list, or "agent/messages" for a subgraph's.
    """

    reason: str
    before: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    after: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    written: bool = False

    @property
    def changed(self) -> bool:
        return bool(self.after)

    def __bool__(self) -> bool:
        return self.changed

    def __repr__(self) -> str:
        shown = self._shown()
        lines = [f"{shown['verdict']} {self.reason}"]
        lines += [" · ".join([tr("Changes"), shown["tally"]])] if shown["rows"] else []
        lines += [f"{mark} {label}  {text}" for mark, label, text in shown["rows"]]
        return "\n".join([*lines, *shown["left_out"]])

    def _repr_html_(self) -> str:
        return render("memory_kit.doctor", "repair.html", **vars(self), **self._shown())

    def _shown(self) -> dict[str, Any]:
        old, new = ({c.key: c for c in conversations(side)} for side in (self.before, self.after))
        found = changes(*({k: _told_apart(c) for k, c in side.items()} for side in (old, new)))
        more = len(found) - SHOWN
        return {
            "verdict": tr("Repaired.")
            if self.written
            else tr("Dry run.")
            if self
            else tr("Left alone."),
            "tally": tally(found),
            "rows": [_row(change, new if change.after else old) for change in found[:SHOWN]],
            "left_out": [tr("… {changes} left out: see .after.", changes=count(more, "change"))]
            if more > 0
            else [],
        }


def _told_apart(chat: Conversation) -> list[BaseMessage]:
    """A diff knows a message with no id by its words, and two calls' results can say the same."""
    return [
        m.model_copy(update={"id": repr((m.tool_call_id, m.content))})
        if isinstance(m, ToolMessage) and not m.id
        else m
        for m in chat.messages
    ]


def _row(change: Change, chats: Mapping[str, Conversation]) -> tuple[str, str, str]:
    key = printable(change.path[0], 80)
    if change.kind == "reordered":
        return change.mark, key, tr("a late result moves up to its call")
    entry = change.after or change.before
    places = chats[change.path[0]].positions
    label = f"#{places[entry.position - 1]} {entry.message.type}"
    if key != "messages":
        label = tr("{label} in {key}", label=label, key=key)
    if change.kind == "changed":
        return change.mark, label, tr("a call with no id gets one")
    text = entry.message.text
    if called := entry.called_at:
        text = tr(
            "for {tool}, called in #{position}: {text}",
            tool=entry.tool,
            position=places[called - 1],
            text=text,
        )
    return change.mark, label, printable(text, 300)
