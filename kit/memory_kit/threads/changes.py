"""What was added, changed and removed between two states."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from memory_kit.threads.messages import messages_in
from memory_kit.threads.transcript import Entry, transcript
from memory_kit.translation import tr

_ABSENT = object()
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Change:
    """One difference, at a path of keys. For a message, `before` and `after` are `Entry`s.

    "extended" is a list that only grew, and `after` holds just its new items.
    """

    kind: Literal["added", "changed", "removed", "extended", "reordered"]
    path: tuple[Any, ...]
    before: Any = None
    after: Any = None

    @property
    def mark(self) -> str:
        """As in a diff: "+", "~" or "-"."""
        return {"added": "+", "extended": "+", "removed": "-"}.get(self.kind, "~")


def changes(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> list[Change]:
    """The differences key by key, and within a list of messages, message by message."""
    return list(_in_mapping((), before, after))


def tally(found: list[Change]) -> str:
    """Such as "2 added · 1 removed"."""
    marks = Counter(change.mark for change in found)
    words = {
        "+": tr("{number:,} added", number=marks["+"]),
        "~": tr("{number:,} changed", number=marks["~"]),
        "-": tr("{number:,} removed", number=marks["-"]),
    }
    return " · ".join(text for mark, text in words.items() if marks[mark])


def _in_mapping(
    path: tuple[Any, ...], before: Mapping[Any, Any], after: Mapping[Any, Any]
) -> Iterator[Change]:
    for key in {**before, **after}:
        yield from _in_value((*path, key), before.get(key, _ABSENT), after.get(key, _ABSENT))


def _in_value(path: tuple[Any, ...], old: Any, new: Any) -> Iterator[Change]:
    if _same(old, new):
        return
    old_messages, new_messages = messages_in(old), messages_in(new)
    if (old_messages and (new_messages or _empty(new))) or (new_messages and _empty(old)):
        yield from _in_messages(path, old_messages or [], new_messages or [])
    elif old is _ABSENT:
        yield Change("added", path, after=new)
    elif new is _ABSENT:
        yield Change("removed", path, before=old)
    elif isinstance(old, Mapping) and isinstance(new, Mapping) and len(path) < _MAX_DEPTH:
        yield from _in_mapping(path, old, new)
    elif isinstance(old, list) and isinstance(new, list) and _same(old, new[: len(old)]):
        yield Change("extended", path, after=new[len(old) :])
    else:
        yield Change("changed", path, old, new)


def _empty(value: Any) -> bool:
    return value is _ABSENT or (isinstance(value, list | tuple) and not value)


def _same(old: Any, new: Any) -> bool:
    try:
        return old is new or (type(old) is type(new) and bool(old == new))
    except (ValueError, RecursionError):  # Arrays and cycles have no plain answer to ==.
        return repr(old) == repr(new)


def _in_messages(
    path: tuple[Any, ...], before: list[BaseMessage], after: list[BaseMessage]
) -> Iterator[Change]:
    old, new = transcript(before), transcript(after)
    earlier: dict[int, Entry] = {}
    gone = {entry.position: entry for entry in old}

    def match(
        old_key: Callable[[BaseMessage], Hashable], new_key: Callable[[BaseMessage], Hashable]
    ) -> None:
        free: dict[Hashable, deque[Entry]] = defaultdict(deque)
        for entry in gone.values():
            free[old_key(entry.message)].append(entry)
        for entry in new:
            if entry.position not in earlier and (key := new_key(entry.message)) and free[key]:
                earlier[entry.position] = gone.pop(free[key].popleft().position)

    # Where either side has no id, a message is known by what it says.
    match(_by_id, _by_id)
    match(lambda m: not m.id and _by_words(m), _by_words)
    match(_by_words, lambda m: not m.id and _by_words(m))

    yield from (Change("removed", path, before=entry) for entry in gone.values())
    order = []
    for entry in new:
        if (was := earlier.get(entry.position)) is None:
            yield Change("added", path, after=entry)
            continue
        order.append(was.position)
        if not _same(vars(was.message) | {"id": None}, vars(entry.message) | {"id": None}):
            yield Change("changed", path, was, entry)
    if order != sorted(order):
        yield Change("reordered", path, after=order)


def _by_id(message: BaseMessage) -> Hashable:
    # A stored RemoveMessage bears the id of its target, but is not that message.
    return message.id and (message.id, message.type == "remove")


def _by_words(message: BaseMessage) -> Hashable:
    return message.type, str(message.content)
