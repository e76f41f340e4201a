"""Exercises for lesson 21: MySQL and MongoDB."""

import math
import re
from collections.abc import Iterable
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.store.base import BaseStore, Op, Result, SearchItem, SearchOp
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, require, require_equal
from memory_kit.translation import tr


class LikeStore(InMemoryStore):
    """Searches as MySQL's store does: with LIKE on the joined labels, and with no index."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._answer(op) for op in ops]

    def _answer(self, op: Op) -> Result:
        if not isinstance(op, SearchOp):
            return super().batch([op])[0]
        pattern = re.escape(".".join(op.namespace_prefix)).replace("_", ".").replace("%", ".*")
        items: Any = super().batch([SearchOp((), op.filter, limit=10_000)])[0]
        found = [item for item in items if re.match(pattern, ".".join(item.namespace))]
        return found[op.offset : op.offset + op.limit]


def search_all(store: BaseStore, prefix: tuple[str, ...]) -> list[SearchItem]:
    """One growing page. MySQL orders by the second, so pages by offset can repeat or miss items."""
    limit = 256
    while len(found := store.search(prefix, limit=limit)) == limit:
        limit *= 2
    return found


def forget_user(store: BaseStore, user_id: str) -> int:
    prefix = ("users", user_id)
    own = [item for item in search_all(store, prefix) if item.namespace[:2] == prefix]
    for item in own:
        store.delete(item.namespace, item.key)
    return len(own)


def verify_forget_user(answer: Any) -> None:
    for user, neighbour in (("7", "70"), ("a_b", "axb")):
        store = LikeStore()
        for number in range(300):
            store.put(("users", neighbour, "facts"), str(number), {"text": "I love jazz."})
        store.put(("users", neighbour, "trips", user), "0", {"text": "A trip with that name."})
        for labels in (("facts",), ("trips", "oslo")):
            for number in range(6):
                store.put(("users", user, *labels), str(number), {"text": "I love fjords."})

        deleted = answer(store, user)
        left = store.search((), limit=1000)
        owners = [item.namespace[1] for item in left]
        require(
            owners.count(neighbour) == 301,
            tr(
                "Forgetting user {user!r} deleted memories of user {neighbour!r}. Compare the "
                "labels of each item's namespace before you delete it.",
                user=user,
                neighbour=neighbour,
            ),
        )
        require_equal(
            sorted({item.namespace for item in left if item.namespace[1] == user}),
            [],
            tr(
                "These namespaces of user {user!r} still hold items. The first pages of a search "
                "are full of other people's.",
                user=user,
            ),
        )
        require(
            deleted == 12, tr("You deleted 12 items, but returned {deleted!r}.", deleted=deleted)
        )


def nearest(
    store: BaseStore, embeddings: Embeddings, namespace: tuple[str, ...], question: str, k: int
) -> list[str]:
    wanted = embeddings.embed_query(question)

    def similarity(item: SearchItem) -> float:
        vector: list[float] = item.value["vector"]
        dot = sum(a * b for a, b in zip(wanted, vector, strict=True))
        return dot / (math.hypot(*wanted) * math.hypot(*vector) or 1)

    # On MySQL, a search for user 1 also returns user 12's items, and they count towards the limit.
    items = [item for item in search_all(store, namespace) if item.namespace == namespace]
    return [item.value["text"] for item in sorted(items, key=similarity, reverse=True)[:k]]


class Compass(Embeddings):
    """Knows two directions, and counts the texts that it embeds."""

    embedded = 0

    def embed_query(self, text: str) -> list[float]:
        self.embedded += 1
        return [0.0, 1.0] if "north" in text else [1.0, 0.0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


def verify_nearest(answer: Any) -> None:
    store, namespace = LikeStore(), ("users", "1")
    for number in range(100):
        store.put(("users", "12"), str(number), {"text": "Accra", "vector": [0.01, 1.0]})
    vectors = {f"Town {number}": [-1.0, -1.0] for number in range(150)}
    vectors |= {"Riga": [9.0, 9.0], "Oslo": [0.2, 1.0], "Kyiv": [1.0, 0.1], "Tromsø": [0.0, 0.5]}
    vectors |= {"Rome": [0.0, -1.0]}
    for text, vector in vectors.items():
        store.put(namespace, text, {"text": text, "vector": vector})

    for question, best in (("What is north?", ["Tromsø", "Oslo"]), ("What is east?", ["Kyiv"])):
        embeddings = Compass()
        found = answer(store, embeddings, namespace, question, len(best))
        require(
            isinstance(found, list) and all(isinstance(text, str) for text in found),
            tr("Return a list of the items' texts."),
        )
        require(
            embeddings.embedded == 1,
            tr(
                "You embedded {embedded} texts. Embed the question, once: the items have their "
                "vectors already, and this store ignores query=.",
                embedded=embeddings.embedded,
            ),
        )
        require(
            "Accra" not in found,
            tr(
                "User 1 was given a memory of user 12. This store matches prefixes as text, so "
                "compare each item's namespace."
            ),
        )
        require(
            len(found) == len(best),
            tr("With k={k} you returned {number} texts.", k=len(best), number=len(found)),
        )
        require(
            found[0] != "Riga",
            tr("The longest vector won. Divide the dot product by the lengths of both vectors."),
        )
        require_equal(
            found,
            best,
            tr(
                "These are the most similar of user 1's 155 memories, best first. A search for "
                "them returns 100 of user 12's as well."
            ),
        )


EXERCISES = {
    "21.1": Exercise(
        verify_forget_user,
        forget_user,
        hints=(
            "Treat what search returns as candidates. Each item knows its real namespace.",
            "A full page may have left items out, even if none of those in it are this user's.",
            "Raise limit until a search returns fewer items than that. Then delete the items "
            'whose namespace[:2] is ("users", user_id).',
        ),
    ),
    "21.2": Exercise(
        verify_nearest,
        nearest,
        hints=(
            "The store cannot rank, so fetch the whole namespace and sort it in Python.",
            "Other users' items can come back too, and fill a page. Check each item's namespace.",
            "embeddings.embed_query(question) gives the vector to compare with, and "
            "math.hypot(*vector) gives a vector's length.",
        ),
    ),
}
