"""Saving each user's turns in a store, and finding those that answer a question."""

import base64
import hashlib
import json
import re
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.messages import message_to_dict as to_dict
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from memory_kit.recall.ranking import WEIGHTS, Index, unit
from memory_kit.recall.records import FORMAT, Turn, checked, encodable, turn_of
from memory_kit.words import characters


class ConversationMemory:
    """Each user's past turns, with their embeddings, in a store.

    The store needs no vector index. Ranking happens in this process, on an index that is built
    from the store on first use and again after any process has changed that user's turns.
    """

    def __init__(
        self, store: BaseStore, embeddings: Embeddings, weights: Mapping[str, float] = WEIGHTS
    ) -> None:
        self.store, self.embeddings, self.weights = store, embeddings, weights
        name = getattr(embeddings, "model", None) or getattr(embeddings, "model_name", None)
        self._model = name if isinstance(name, str) else type(embeddings).__name__
        self._indexes: dict[str, tuple[str, Index]] = {}
        self._added = 0

    def add(self, user_id: str, messages: Iterable[BaseMessage], at: datetime) -> None:
        """Save a conversation that took place at `at`. Messages already saved are skipped.

        To save a conversation turn by turn, pass the same `at` each time.
        """
        if not isinstance(at, datetime):
            raise TypeError(f"at must be the conversation's datetime, not {type(at).__name__}.")
        if isinstance(messages, str | BaseMessage):
            raise TypeError("messages must be a list: put a single message in brackets.")
        # On Windows the clock can stand still between two calls.
        self._added = added = max(time.time_ns(), self._added + 1)
        space, records = _namespace(user_id, "turns"), {}
        for position, message in enumerate(convert_to_messages(messages)):
            identity = [message.id or [at.isoformat(), position], message.name, message.content]
            # As text, since a JSON column would refuse a NUL and could reorder keys.
            text = json.dumps(to_dict(message), ensure_ascii=False, default=str)
            records[_digest(json.dumps(identity))] = {
                "format": FORMAT,
                "message": encodable(text),
                "at": at.isoformat(),
                "order": f"{added:020}.{position:09}",
            }
        for item in self.store.batch([GetOp(space, key) for key in records]):
            if isinstance(item, Item):
                del records[item.key]
        self._save(user_id, records)

    def recall(self, user_id: str, question: str, max_tokens: int) -> list[Turn]:
        """The user's most useful turns that fit in `max_tokens`, oldest first."""
        if not (index := self._index(user_id)):
            return []
        signals = index.signals(question, self.embeddings)
        scores = np.zeros(len(index.records))
        for name, weight in self.weights.items():
            scores += weight * signals[name]
        chosen = []
        for turn in np.argsort(-scores, kind="stable").tolist():
            if index.tokens[turn] <= max_tokens:
                chosen.append(turn)
                max_tokens -= index.tokens[turn]
        return [turn_of(index.records[turn]) for turn in sorted(chosen)]

    def forget(self, user_id: str) -> None:
        """Delete all of the user's turns from the store."""
        self._indexes.pop(user_id, None)
        # Before, in case we die half-way. After, in case an `add` came in between.
        self.store.delete(_namespace(user_id, "meta"), "revision")
        self.store.batch([PutOp(item.namespace, item.key, None) for item in self._items(user_id)])
        self.store.delete(_namespace(user_id, "meta"), "revision")

    def reembed(self, user_id: str) -> None:
        """Embed the user's turns again, after a change of embedding model."""
        self._save(user_id, {item.key: checked(item.value) for item in self._items(user_id)})

    def _save(self, user_id: str, records: Mapping[str, dict[str, Any]]) -> None:
        parts = {key: _sentences(turn_of(record).message) for key, record in records.items()}
        texts = list(chain.from_iterable(parts.values()))
        # In batches, since a vector is eight times larger as a list than as an array.
        batches = (texts[first : first + 256] for first in range(0, len(texts), 256))
        rows = chain.from_iterable(map(self.embeddings.embed_documents, batches))
        vectors = (unit(np.array(row)) for row in rows)
        puts = []
        for key, sentences in parts.items():
            packed = np.array([next(vectors) for _ in sentences], dtype="<f2").tobytes()
            embedded = {
                "model": self._model,
                "vectors": base64.b64encode(packed).decode(),
                "asks": [sentence.endswith(("?", "？")) for sentence in sentences],
            }
            puts.append(PutOp(_namespace(user_id, "turns"), key, records[key] | embedded, False))
        self.store.batch(puts)
        # Written last: whoever sees this revision can also see the turns.
        revision = {"id": uuid.uuid4().hex}
        self.store.put(_namespace(user_id, "meta"), "revision", revision, index=False)

    def _items(self, user_id: str) -> Sequence[Item]:
        # One query, not pages: stores page by time, and a batch's items all have the same one.
        return self.store.search(_namespace(user_id, "turns"), limit=2**31 - 1)

    def _index(self, user_id: str) -> Index | None:
        item = self.store.get(_namespace(user_id, "meta"), "revision")
        revision, index = self._indexes.pop(user_id, (None, None))
        if not item or item.value["id"] != revision:
            records = [checked(item.value) for item in self._items(user_id)]
            if others := {record["model"] for record in records} - {self._model}:
                raise ValueError(
                    f"This user's turns were embedded by {min(others)}, not {self._model}: "
                    "use that model, or call reembed(user_id) once."
                )
            index = Index(records) if records else None
        if item and index:
            self._indexes[user_id] = (item.value["id"], index)
            for idle in list(self._indexes)[:-64]:
                self._indexes.pop(idle, None)
        return index


def _sentences(message: BaseMessage) -> list[str]:
    """What to embed. A turn often changes the subject, and one vector for all of it would blur."""
    text = encodable(message.text).removeprefix(f"{message.name}: ")
    sentences = re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text)
    # "Wow, thanks!" means next to nothing, and so is a little near everything.
    telling = [s for s in sentences if len(s.split()) + len(characters(s)) > 3]
    return telling or [text or "…"]


def _namespace(user_id: str, part: str) -> tuple[str, ...]:
    # A hash suits every store: no dots or wildcards, and no user's label begins with another's.
    if not isinstance(user_id, str) or not user_id:
        raise ValueError(f"user_id must be a non-empty string, not {user_id!r}.")
    return ("recall", _digest(user_id), part)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
