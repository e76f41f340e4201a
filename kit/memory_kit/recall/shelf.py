"""One user's items in a store, which has no transactions. docs/recall.md gives the layout."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from uuid import uuid4

from langgraph.store.base import BaseStore, GetOp, Item, PutOp
from langgraph.store.memory import InMemoryStore

from memory_kit.errors import CourseError
from memory_kit.recall.records import FORMAT, LARGE_FORMAT, Record, digest
from memory_kit.translation import tr

BATCH = 200  # Turns to a statement, far within any database's limit on parameters.
_JOURNAL = 16  # Entries that are kept. A process that falls further behind reads everything.
_LARGE = (
    16_000  # Characters. MySQL sorts what a search lists, and a large row overflows its buffer.
)
_BULK = ("message", "vectors", "asks")


class Shelf:
    """Reads and writes a user's turns, the journal of changes, and the marks of forgotten ids."""

    def __init__(self, store: BaseStore, user_id: str) -> None:
        if not isinstance(user_id, str) or not user_id:
            raise CourseError(
                tr("user_id must be a non-empty string, not {user_id!r}.", user_id=user_id)
            )
        # A hash suits every store: no dots or wildcards, and no user's label begins with another's.
        self._store, self._user = store, digest(user_id)
        self._ttl = store.ttl_config or {}

    def keys(self) -> list[str]:
        return [item.key for item in self._list("turns")]

    def all(self) -> dict[str, Record]:
        return self._whole({item.key: item.value for item in self._list("turns")}, use=False)

    def get(self, keys: Iterable[str], use: bool = False) -> dict[str, Record]:
        """Those of the turns that exist. With `use`, the read may renew their time to live."""
        return self._whole(self._get("turns", keys, use), use)

    def put(self, records: Mapping[str, Record], new: bool) -> None:
        turns, bodies = {}, {}
        for key, record in records.items():
            turns[key] = record | {"format": FORMAT}
            if len(record["message"]) + len(record["vectors"]) > _LARGE:
                turns[key]["format"] = LARGE_FORMAT
                bodies[key] = {field: turns[key].pop(field) for field in _BULK}
        # A body cannot be listed, so some turn must lead to it from the start. But a turn that
        # holds its own text must go on doing so until the body is there.
        self._put("turns", {key: turns[key] for key in bodies if new})
        self._put("bodies", bodies)
        self._put("turns", turns)

    def delete(self, keys: Sequence[str]) -> None:
        for part in ("bodies", "turns"):
            self._put(part, dict.fromkeys(keys))

    def journal(self) -> dict[str, list[str] | None]:
        """The latest changes in order: the keys that each adds, or None for any other change."""
        entries = sorted((i.key, i.value) for i in self._list("meta") if i.key[:1].isdigit())
        return {key: value["adds"] for key, value in entries}

    def announce(self, adds: list[str] | None = None) -> str:
        """Put a change in the journal. Announce new turns before writing them, in case we die."""
        numbers = {key: int(key.partition("-")[0]) for key in self.journal()}
        number = max(numbers.values(), default=0) + 1
        # Two writers may take one number, so the key has a random part too.
        name = f"{number:012}-{uuid4().hex}"
        entry = {name: {"adds": adds}}
        self._put(
            "meta", entry | {key: None for key, n in numbers.items() if n <= number - _JOURNAL}
        )
        return name

    def has_entry(self, name: str) -> bool:
        return bool(self._get("meta", [name]))

    def mark_forgotten(self, ids: Iterable[str]) -> None:
        self._put("forgotten", {digest(id_): {"forgotten": True} for id_ in ids}, lasting=True)

    def forgotten(self, ids: Iterable[str | None]) -> set[str]:
        """Those of the message ids that were forgotten."""
        by_key = {digest(id_): id_ for id_ in ids if id_}
        keys = self._get("forgotten", by_key) if len(by_key) <= BATCH else self._keys("forgotten")
        return {by_key[key] for key in keys if key in by_key}

    @contextmanager
    def lease(self) -> Iterator[Callable[[], bool]]:
        """Gives a function that says whether the user has been cleared since the block began."""
        key = f"lease-{uuid4().hex}"
        self._put("meta", {key: {"lease": True}}, lasting=True)
        try:
            yield lambda: not self.has_entry(key)
        finally:
            self._put("meta", {key: None})

    def clear(self) -> None:
        # Twice, since a writer may have put its turns just before it could see its lease gone.
        for _ in range(2):
            self._put("meta", dict.fromkeys(self._keys("meta")))
            self.delete(self.keys())
        self._put("forgotten", dict.fromkeys(self._keys("forgotten")))

    def _whole(self, turns: dict[str, Record], use: bool) -> dict[str, Record]:
        for record in turns.values():
            if record.get("format") not in (FORMAT, LARGE_FORMAT):
                raise CourseError(
                    tr(
                        "This user's turns are in format {found}, and this code reads up to format"
                        " {large_format}: upgrade to the release that wrote them.",
                        found=record.get("format"),
                        large_format=LARGE_FORMAT,
                    )
                )
        large = [key for key, record in turns.items() if record["format"] == LARGE_FORMAT]
        bodies = self._get("bodies", large, use)
        whole = {key: record | bodies.get(key, {}) for key, record in turns.items()}
        return {key: record for key, record in whole.items() if "message" in record}

    def _space(self, part: str) -> tuple[str, ...]:
        return ("recall", self._user, part)

    def _list(self, part: str) -> Sequence[Item]:
        # One query, not pages: stores page by time, and a batch's items all have the same one.
        search = partial(self._store.search, self._space(part), limit=2**31 - 1, refresh_ttl=False)
        for _ in range(20 if isinstance(self._store, InMemoryStore) else 0):
            with suppress(RuntimeError):  # It has no lock, and another thread changed its dict.
                return search()
        return search()

    def _keys(self, part: str) -> list[str]:
        return [item.key for item in self._list(part)]

    def _get(self, part: str, keys: Iterable[str], use: bool = False) -> dict[str, Record]:
        refresh = use and bool(self._ttl) and self._ttl.get("refresh_on_read", True)
        found = self._run([GetOp(self._space(part), key, refresh) for key in keys])
        return {item.key: item.value for item in found if item}

    def _put(self, part: str, values: Mapping[str, Any], lasting: bool = False) -> None:
        ttl = None if lasting else self._ttl.get("default_ttl")
        self._run([PutOp(self._space(part), key, v, False, ttl) for key, v in values.items()])

    def _run(self, operations: Sequence[Any]) -> list[Any]:
        batches = (operations[n : n + BATCH] for n in range(0, len(operations), BATCH))
        return [result for batch in batches for result in self._store.batch(batch)]
