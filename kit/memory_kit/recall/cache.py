"""The indexes that a process keeps, and how each catches up with the store."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from langchain_core.messages.utils import count_tokens_approximately

from memory_kit.errors import CourseError
from memory_kit.recall.index import Index
from memory_kit.recall.records import Record, Turn, turn_of
from memory_kit.recall.shelf import Shelf
from memory_kit.translation import tr


class Mirror:
    """One user's index, and how far it has read the journal. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.clear()

    def clear(self) -> None:
        self.index = Index()
        self._known: set[str] = set()
        self._seen: list[str] | None = None

    def catch_up(self, shelf: Shelf, model: str) -> Index:
        # Read first: whatever happens later is then in an entry that we have yet to see.
        journal = shelf.journal()
        try:
            if self._is_behind(journal):
                self.clear()
                records = shelf.all()
            else:
                # Old entries too, since their turns may not have been written when we last looked.
                announced = {key for adds in journal.values() for key in adds or ()}
                records = shelf.get(sorted(announced - self._known))
            if others := {record["model"] for record in records.values()} - {model}:
                raise CourseError(
                    tr(
                        "This user's turns were embedded by {others}, not {model}: use that model,"
                        " or call reembed(user_id) once.",
                        others=min(others),
                        model=model,
                    )
                )
            for key, turn in readable(shelf, records).items():
                self.index.add(key, records[key], turn, count_tokens_approximately([turn.message]))
        except BaseException:
            self.clear()
            raise
        self._known.update(records)
        self._seen = list(journal)
        return self.index

    def _is_behind(self, journal: dict[str, list[str] | None]) -> bool:
        """Whether anything but additions has happened, or the journal no longer says what has."""
        if not self._seen:
            return self._seen is None or bool(journal) or not self.index
        news = journal.keys() - set(self._seen)
        return self._seen[-1] not in journal or any(journal[key] is None for key in news)


class Cache:
    """Drops the users who have been idle longest, once their indexes take over `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._lock = max_bytes, Lock()
        self._mirrors: OrderedDict[str, Mirror] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self.nbytes = 0

    @contextmanager
    def mirror(self, user_id: str) -> Iterator[Mirror]:
        """A user's mirror, for one thread at a time."""
        with self._lock:
            mirror = self._mirrors.setdefault(user_id, Mirror())
            self._mirrors.move_to_end(user_id)
        with mirror.lock:
            try:
                yield mirror
            finally:
                self._weigh(user_id, mirror)

    def _weigh(self, user_id: str, mirror: Mirror) -> None:
        with self._lock:
            if self._mirrors.get(user_id) is mirror:
                size = mirror.index.nbytes + 2_000
                self.nbytes += size - self._sizes.get(user_id, 0)
                self._sizes[user_id] = size
            while self.nbytes > self._max_bytes and len(self._mirrors) > 1:
                self.nbytes -= self._sizes.pop(self._mirrors.popitem(last=False)[0], 0)

    def __reduce__(self) -> tuple[type["Cache"], tuple[int]]:
        return Cache, (self._max_bytes,)  # A copy starts empty, since a lock cannot be copied.


def readable(shelf: Shelf, records: dict[str, Record]) -> dict[str, Turn]:
    """The records' turns, less any RemoveMessage and any whose forgetting was cut short."""
    turns = {key: turn_of(record) for key, record in records.items()}
    gone = shelf.forgotten(turn.message.id for turn in turns.values())
    return {
        k: t for k, t in turns.items() if t.message.type != "remove" and t.message.id not in gone
    }
