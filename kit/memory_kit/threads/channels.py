"""Telling a checkpoint's state from the channels that say which nodes run next."""

from collections.abc import Mapping
from typing import Any

from memory_kit.threads.records import SENDS

_FORMAT = 4  # Since LangGraph 0.5.


def is_early(saved: Mapping[str, Any]) -> bool:
    """Whether a checkpoint is from before `Send`s had a channel of their own."""
    return isinstance(saved.get("v"), int) and saved["v"] < _FORMAT


def split(
    saved: Mapping[str, Any], channels: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The state among a checkpoint's channels, and the nodes that the others trigger."""
    values, upcoming = {}, []
    for channel, value in {SENDS: saved.get("pending_sends") or [], **channels}.items():
        if channel == "__start__":
            upcoming.append(channel)
        elif channel == SENDS:  # In LangGraph.js a Send is a plain object.
            upcoming += [send["node"] if isinstance(send, dict) else send.node for send in value]
        elif channel.startswith(("branch:", "start:")):  # Now always "branch:to:node".
            if not channel.endswith("::then"):  # That one is always there, and names no node.
                upcoming.append(channel.rpartition(":")[2])
        elif channel.startswith("join:"):
            _, awaited, node = channel.split(":")
            if _arrived(value) == set(awaited.split("+")):
                upcoming.append(node)
        elif isinstance(value, str) and value == channel and is_early(saved):
            upcoming += _followers(saved, channel)
        else:
            values[channel] = value
    return values, upcoming


def _arrived(barrier: Any) -> set[str]:
    """The nodes that have reached a join. A deferred one keeps a flag beside them."""
    if isinstance(barrier, list | tuple) and barrier and isinstance(barrier[-1], bool):
        barrier = barrier[0]
    return set(barrier) if isinstance(barrier, set | list) else set()


def _followers(saved: Mapping[str, Any], node: str) -> list[str]:
    # In LangGraph 0.2 a plain edge listens to a channel named after its source. The edge itself is
    # not stored, so it shows only once it has been taken.
    seen = saved["versions_seen"]
    return [name for name in seen if node in seen[name] and not name.startswith("__")]
