"""Saving each user's turns in a store, and finding those that answer a question."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import datetime
from functools import cache
from itertools import islice
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.store.base import BaseStore

from memory_kit.errors import CourseError
from memory_kit.recall.cache import Cache, readable
from memory_kit.recall.ranking import Ranking
from memory_kit.recall.records import (
    Record,
    Scores,
    Turn,
    instant,
    new_record,
    sentences_of,
    turn_of,
    unit,
    with_vectors,
)
from memory_kit.recall.shelf import BATCH, Shelf
from memory_kit.recall.signals import WEIGHTS, Signals
from memory_kit.translation import tr

_T = TypeVar("_T")
_EMBEDDED_AT_ONCE = 64


class ConversationMemory:
    """Each user's past turns, with their embeddings, in a store.

    The store needs no vector index. Ranking happens in this process, on an index that follows what
    any process writes. Those of recent users are kept, up to `cache_bytes`. Threads may share it.
    """

    def __init__(
        self,
        store: BaseStore,
        embeddings: Embeddings,
        weights: Mapping[str, float] = WEIGHTS,
        cache_bytes: int = 256_000_000,
    ) -> None:
        if unknown := weights.keys() - WEIGHTS.keys():
            raise CourseError(
                tr(
                    "There is no signal {unknown!r}: use {weights}.",
                    unknown=min(unknown),
                    weights=", ".join(WEIGHTS),
                )
            )
        self.store, self.embeddings, self.weights = store, embeddings, weights
        names = (getattr(embeddings, key, None) for key in ("stored_as", "model", "model_name"))
        self._model = next(
            (n for n in names if n and isinstance(n, str)), type(embeddings).__name__
        )
        self._cache, self._added = Cache(cache_bytes), 0

    def add(self, user_id: str, messages: Iterable[BaseMessage], at: datetime) -> None:
        """Save a conversation, or one exchange, that took place at `at`.

        A message that is saved already or was forgotten is skipped, and so is a `RemoveMessage`.
        """
        if not isinstance(at, datetime):
            raise TypeError(
                tr("at must be the conversation's datetime, not {name}.", name=type(at).__name__)
            )
        if isinstance(messages, str | BaseMessage):
            raise TypeError(tr("messages must be a list: put a single message in brackets."))
        # On Windows the clock can stand still between two calls.
        self._added = added = max(time.time_ns(), self._added + 1)
        shelf, said = Shelf(self.store, user_id), convert_to_messages(messages)
        gone = shelf.forgotten(message.id for message in said)
        records = dict(
            new_record(message, at, added, position)
            for position, message in enumerate(said)
            if message.type != "remove" and message.id not in gone
        )
        saved = shelf.get(records)
        for batch in self._embedded({k: r for k, r in records.items() if k not in saved}):
            entry = shelf.announce(list(batch))
            _put(shelf, batch, new=True)
            if not shelf.has_entry(entry):  # Other writers have pushed it out meanwhile.
                shelf.announce(list(batch))

    def recall(self, user_id: str, question: str, max_tokens: int) -> list[Turn]:
        """The user's most useful turns that fit in `max_tokens`, oldest first."""
        return self.excerpts(user_id, question, max_tokens)

    def excerpts(
        self,
        user_id: str,
        question: str,
        max_tokens: int,
        seen: Iterable[str] = (),
        label: int = 0,
        shown: Set[str] = frozenset(),
    ) -> list[Turn]:
        """`recall`, less the messages whose ids are `seen`, with `label` more tokens for each.

        If `shown` has the id of every turn, there is nothing to add, and nothing is embedded.
        """
        if not isinstance(max_tokens, Real):
            raise TypeError(
                tr("max_tokens must be a number, not {name}.", name=type(max_tokens).__name__)
            )
        ids = set(seen)
        return self._find(user_id, question, lambda r: r.fitting(max_tokens, ids, label), shown)

    def search(self, user_id: str, text: str, limit: int = 10) -> list[Turn]:
        """The turns that best match a text, best first: for finding what to show or to forget."""
        return self._find(user_id, text, lambda ranking: ranking.best(limit))

    def turns(self, user_id: str) -> list[Turn]:
        """All of the user's turns, oldest first."""
        shelf = Shelf(self.store, user_id)
        turns = readable(shelf, records := shelf.all())
        return [
            turns[k] for k in sorted(turns, key=lambda k: (instant(turns[k]), records[k]["order"]))
        ]

    def forget(self, user_id: str, message_ids: Iterable[str] | None = None) -> None:
        """Delete the turns with these message ids for good, or with none, all of the user's."""
        shelf = Shelf(self.store, user_id)
        if message_ids is None:
            shelf.clear()
        else:
            ids = set() if isinstance(message_ids, str) else set(message_ids)
            if isinstance(message_ids, str) or not all(i and isinstance(i, str) for i in ids):
                raise CourseError(
                    tr(
                        "message_ids must be a list of ids, such as [turn.message.id]. A message"
                        " that was saved with no id can only be forgotten with all the rest."
                    )
                )
            # The marks come first, so that the turns stay out of sight even if we die half-way.
            shelf.mark_forgotten(ids)
            shelf.announce()
            shelf.delete(
                [k for k, record in shelf.all().items() if turn_of(record).message.id in ids]
            )
        with self._cache.mirror(user_id) as mirror:
            mirror.clear()

    def reembed(self, user_id: str) -> None:
        """Embed the user's turns again, after a change of embedding model."""
        shelf = Shelf(self.store, user_id)
        with shelf.lease() as cleared:
            for batch in self._embedded(shelf.all()):
                _put(shelf, {key: batch[key] for key in shelf.get(batch)}, new=False)
                if cleared():
                    return shelf.delete(list(batch))
                shelf.announce()

    async def aadd(self, user_id: str, messages: Iterable[BaseMessage], at: datetime) -> None:
        """`add`, without blocking the event loop. Each of these works on an async store too."""
        await off_the_loop(self.add, user_id, messages, at)

    async def arecall(self, user_id: str, question: str, max_tokens: int) -> list[Turn]:
        return await off_the_loop(self.recall, user_id, question, max_tokens)

    async def asearch(self, user_id: str, text: str, limit: int = 10) -> list[Turn]:
        return await off_the_loop(self.search, user_id, text, limit)

    async def aturns(self, user_id: str) -> list[Turn]:
        return await off_the_loop(self.turns, user_id)

    async def aforget(self, user_id: str, message_ids: Iterable[str] | None = None) -> None:
        await off_the_loop(self.forget, user_id, message_ids)

    async def areembed(self, user_id: str) -> None:
        await off_the_loop(self.reembed, user_id)

    def _find(
        self,
        user_id: str,
        text: str,
        choose: Callable[[Ranking], list[str]],
        shown: Set[str] = frozenset(),
    ) -> list[Turn]:
        if not isinstance(text, str):
            raise TypeError(
                tr("Ask with a str, such as message.text, not {name}.", name=type(text).__name__)
            )
        shelf = Shelf(self.store, user_id)
        with self._cache.mirror(user_id) as mirror:
            for last_try in (False, True):
                index = mirror.catch_up(shelf, self._model)
                if index.ids.keys() <= shown:
                    return []
                keys = choose(Ranking(Signals(index, text, self.embeddings), self.weights))
                # The text always comes from the store, so what expired there is never returned.
                turns = readable(shelf, shelf.get(keys, use=True))
                if len(turns) == len(keys) or last_try:
                    break
                mirror.clear()
        return [turns[key] for key in keys if key in turns]

    def _embedded(self, records: Mapping[str, Record]) -> Iterator[dict[str, Record]]:
        """The records with their vectors, a batch at a time."""
        items = iter(records.items())
        while batch := dict(islice(items, BATCH)):
            parts = {key: sentences_of(turn_of(record).message) for key, record in batch.items()}
            # A model pads each batch to its longest text, so texts of like length go together.
            texts = sorted(
                dict.fromkeys(s for sentences in parts.values() for s in sentences), key=len
            )
            vectors: dict[str, Scores] = {}
            for first in range(0, len(texts), _EMBEDDED_AT_ONCE):
                some = texts[first : first + _EMBEDDED_AT_ONCE]
                rows = unit(np.array(self.embeddings.embed_documents(some))).astype("<f2")
                vectors.update(zip(some, rows, strict=True))
            yield {
                key: with_vectors(
                    batch[key], self._model, said, np.array([vectors[s] for s in said])
                )
                for key, said in parts.items()
            }


def _put(shelf: Shelf, records: Mapping[str, Record], new: bool) -> None:
    shelf.put(records, new)
    # Embedding is slow, and a turn may have been forgotten meanwhile.
    shelf.delete(list(records.keys() - readable(shelf, dict(records)).keys()))


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a fork inherits no threads."""
    # Not the event loop's own: these threads wait for an async store, which may need that one.
    return ThreadPoolExecutor(16, "recall")


async def off_the_loop(function: Callable[..., _T], *args: Any) -> _T:
    """Call a function that blocks, and that may use an async store, in another thread."""
    return await asyncio.wrap_future(
        _workers(os.getpid()).submit(copy_context().run, function, *args)
    )
