"""Checkpoints in any saver, read through its own methods."""

import re
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from memory_kit.libraries import backend_of, cursor_of, is_delta_snapshot, valkey_thread_key
from memory_kit.threads.decoding import Seed, Unread, defer, finish, skim
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import CannotList, Reader, Row, Unreadable, flaw, gone
from memory_kit.threads.records import Checkpoint, Thread, Write
from memory_kit.threads.sql_search import Decrypt
from memory_kit.translation import tr

_PAGE = 50  # Some savers fetch all that a call to list() will yield at once.


class _Serializer(JsonPlusSerializer):
    def __init__(self, loads: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        self._loads = loads

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._loads(*data)


class SaverReader(Reader):
    """With no `decrypt`, the saver has a serializer of its own kind, and that does the decoding."""

    def __init__(self, saver: BaseCheckpointSaver[Any], decrypt: Decrypt | None) -> None:
        self._saver: Any = saver
        self._decrypt = decrypt

    @contextmanager
    def _reading(
        self, load: Callable[[Any, Any], Any], note: Callable[[Any], None] = lambda data: None
    ) -> Iterator[Any]:
        """A copy of the saver that decodes with `load`, and shows `note` the bytes."""

        def loads(kind: Any, data: Any) -> Any:
            note(data)
            if self._decrypt:
                return load(*self._decrypt(kind, data))
            return self._saver.serde.loads_typed((kind, data))

        saver = copy(self._saver)
        if self._decrypt or backend_of(saver) != "redis":
            saver.serde = _Serializer(loads)  # RedisSaver needs more of its serializer than this.
        try:
            yield saver
        except CannotList:
            raise
        except Exception as error:
            # A driver's own words can quote the stored bytes or the password.
            raise Unreadable(
                tr("The saver"), tr("it raised {name}", name=type(error).__name__)
            ) from error

    def thread_ids(self, text: str = "", offset: int = 0, limit: int | None = None) -> list[str]:
        return [name for name in self._ids if text.lower() in name.lower()][offset:][:limit]

    @cached_property
    def _ids(self) -> list[str]:
        with self._reading(skim) as saver:
            used = sorted(_last_used(saver), reverse=True)
        return list(dict.fromkeys(thread_id for _, thread_id in used))

    def holding(self, phrase: Phrase, thread_ids: Set[str]) -> set[str]:
        found: set[str] = set()
        if self._decrypt and backend_of(self._saver) == "memory":
            for name, channel, stored in _in_memory(self._saver):
                wanted = name in thread_ids and name not in found and stored[1]
                if wanted and phrase.in_stored(channel, *self._decrypt(*stored)):
                    found.add(name)
            return found
        for name in thread_ids:
            with suppress(Unreadable):
                if self._holds(phrase, name):
                    found.add(name)
        return found

    def _holds(self, phrase: Phrase, thread_id: str) -> bool:
        key, namespaces = self._key(thread_id), self.namespaces(thread_id)
        with self._reading(defer) as saver:
            return any(
                phrase.in_value(
                    [item.checkpoint, *({c: v} for _, c, v in item.pending_writes or [])]
                )
                for namespace in namespaces
                for item in _listed(saver, thread_id=key, checkpoint_ns=namespace)
            )

    def _key(self, thread_id: str) -> Any:
        # Filled directly, an in-memory saver keeps a thread id of any type.
        if backend_of(self._saver) == "memory" and not self._saver.storage.get(thread_id):
            storage = list(self._saver.storage.items())
            return next((key for key, held in storage if held and str(key) == thread_id), thread_id)
        return thread_id

    def namespaces(self, thread_id: str) -> list[str]:
        with self._reading(skim) as saver:
            first = dict(sorted(_places(saver, self._key(thread_id)), reverse=True))
        return sorted(first, key=lambda namespace: (namespace != "", first[namespace]))

    def _outline(
        self, thread_id: str, namespace: str, opening: int
    ) -> tuple[list[Row], list[tuple[str, Write]], int]:
        rows, writes = [], []
        sizes: list[int] = []
        distinct: dict[int, int] = {}  # Checkpoints can share the bytes of an unchanged value.

        def note(data: Any) -> None:
            if isinstance(data, bytes):
                sizes.append(distinct.setdefault(hash(data), len(data)))

        with self._reading(skim, note) as saver:
            for item in _listed(saver, thread_id=self._key(thread_id), checkpoint_ns=namespace):
                at = item.config["configurable"]["checkpoint_id"]
                parent = (item.parent_config or {}).get("configurable", {}).get("checkpoint_id")
                rows.append(Row(at, parent, item.metadata, sum(sizes), flaw(item.checkpoint)))
                writes += [(at, Write(task, name)) for task, name, _ in item.pending_writes or []]
                sizes.clear()
        return rows, writes, sum(distinct.values())

    def _get(self, thread: Thread, checkpoint: Checkpoint) -> CheckpointTuple | None:
        config = thread.config(checkpoint)
        config["configurable"]["thread_id"] = self._key(thread.id)
        with self._reading(defer) as saver:
            item: CheckpointTuple | None = saver.get_tuple(config)
        return item

    def _load(self, thread: Thread, checkpoint: Checkpoint, values: bool) -> Any:
        if not (item := self._get(thread, checkpoint)):
            return Unread(gone())
        if not values or flaw(item.checkpoint):
            return item.checkpoint
        channels = {
            name: Seed(value.value) if is_delta_snapshot(value) else finish(value)
            for name, value in item.checkpoint["channel_values"].items()
        }
        return {**item.checkpoint, "channel_values": channels}

    def _writes(
        self, thread: Thread, checkpoint: Checkpoint, channel: str | None
    ) -> list[tuple[str, str, Any]]:
        item = self._get(thread, checkpoint)
        writes = (item.pending_writes or []) if item else []
        return [(task, name, finish(v)) for task, name, v in writes if channel in (None, name)]


def _listed(saver: Any, **place: Any) -> Iterator[CheckpointTuple]:
    """One namespace's checkpoints, a page at a time."""
    seen: set[str] = set()
    before, limit = None, None if backend_of(saver) == "memory" else _PAGE
    while True:
        known = len(seen)
        for item in saver.list({"configurable": place}, before=before, limit=limit):
            if (at := item.config["configurable"]["checkpoint_id"]) not in seen:
                seen.add(at)
                before = item.config
                yield item
        if not limit or len(seen) == known:
            return


def _in_memory(saver: Any) -> Iterator[tuple[str, str, tuple[str, bytes]]]:
    """(thread id, channel, type and bytes) of each value that an InMemorySaver keeps."""
    for (thread_id, *_), writes in list(saver.writes.items()):
        for _, channel, stored, *_ in list(writes.values()):
            yield str(thread_id), channel, stored
    for (thread_id, _, channel, _), stored in list(saver.blobs.items()):
        yield str(thread_id), channel, stored


def _last_used(saver: Any) -> list[tuple[str, str]]:
    """(checkpoint id, thread id), for at least the newest checkpoint of each thread."""
    backend = backend_of(saver)
    if backend == "memory":
        return [
            (max(checkpoints), str(thread_id))
            for thread_id, namespaces in list(saver.storage.items())
            for checkpoints in list(namespaces.values())
            if checkpoints
        ]
    if backend == "mongodb":
        newest = {"$group": {"_id": "$thread_id", "at": {"$max": "$checkpoint_id"}}}
        return [(r["at"], str(r["_id"])) for r in saver.checkpoint_collection.aggregate([newest])]
    if backend == "mysql":
        with cursor_of(saver) as cursor:
            cursor.execute("SELECT max(checkpoint_id) at, thread_id FROM checkpoints GROUP BY 2")
            return [(row["at"], row["thread_id"]) for row in cursor.fetchall()]
    try:
        places = [item.config["configurable"] for item in saver.list(None)]
    except (NotImplementedError, TypeError, KeyError, ValueError):
        places = None
    # Some savers answer with nothing when they cannot list, so only known ones are believed.
    if places is None or (not places and backend in (None, "valkey")):
        raise CannotList(
            tr("{name} cannot list its threads: give a thread_id.", name=type(saver).__name__)
        )
    return [(place["checkpoint_id"], str(place["thread_id"])) for place in places]


def _places(saver: Any, thread_id: Any) -> list[tuple[str, str]]:
    """(namespace, checkpoint id), for at least the oldest checkpoint of each namespace."""
    backend = backend_of(saver)
    if backend == "memory":
        return [(name, min(ids)) for name, ids in saver.storage.get(thread_id, {}).items() if ids]
    if backend == "mysql":
        with cursor_of(saver) as cursor:
            cursor.execute(
                """SELECT checkpoint_ns, min(checkpoint_id) at FROM checkpoints
                   WHERE thread_id = %s GROUP BY 1""",
                (thread_id,),
            )
            return [(row["checkpoint_ns"], row["at"]) for row in cursor.fetchall()]
    if backend == "valkey":
        # Its list() covers one namespace, so the others are found among its keys.
        start = valkey_thread_key(saver, thread_id)
        keys = saver.client.scan_iter(re.sub(r"[][*?\\]", r"\\\g<0>", start) + "*", count=1000)
        return [(k.decode()[len(start) :], saver.client.lindex(k, -1).decode()) for k in keys]
    places = (
        i.config["configurable"] for i in saver.list({"configurable": {"thread_id": thread_id}})
    )
    return [(place.get("checkpoint_ns", ""), place["checkpoint_id"]) for place in places]
