"""Everything in a store, read without changing it."""

from asyncio import InvalidStateError
from contextlib import suppress
from typing import Any

from langgraph.store.base import BaseStore, Item

from memory_kit.errors import CourseError
from memory_kit.translation import tr


def checked_store(store: Any) -> BaseStore:
    """The value itself, if it is a store."""
    if isinstance(store, BaseStore):
        return store
    raise CourseError(
        tr(
            "A value of type {name} is not a store: pass one such as InMemoryStore(), or"
            " graph.store after .compile(store=...).",
            name=type(store).__name__,
        )
    )


def read_items(store: Any, prefix: Any = ()) -> list[Item]:
    """Every item whose namespace starts with the labels of `prefix`, in no fixed order."""
    store = checked_store(store)
    if not isinstance(prefix, tuple | list) or not all(isinstance(x, str) for x in prefix):
        raise CourseError(
            tr(
                'A prefix is a tuple of strings: write ("users", "maya"), or ("users",) with its'
                " comma."
            )
        )
    prefix = tuple(prefix)
    try:
        items = _search_all(store, prefix)
    except InvalidStateError:
        raise CourseError(
            tr(
                "An async store cannot be read from its own event loop: use await"
                " asyncio.to_thread(show_store, store)."
            )
        ) from None
    # Some databases match a prefix as text, so that "maya" also finds "maya2".
    return [item for item in items if tuple(item.namespace[: len(prefix)]) == prefix]


def _search_all(store: BaseStore, prefix: tuple[str, ...]) -> list[Item]:
    def search(limit: int, offset: int = 0) -> dict[Any, Item]:
        page = store.search(prefix, limit=limit, offset=offset, refresh_ttl=False)
        return {(tuple(item.namespace), item.key): item for item in page}

    # One wide search is safer than pages, between which a database may reorder tied rows.
    limit = 1_000
    while len(found := search(limit)) >= limit:
        limit *= 4
    # Pages are still needed where a store caps the size of an answer.
    with suppress(NotImplementedError):  # MongoDB's store takes no offset, and has no cap
        while (more := search(limit, len(found))).keys() - found.keys():
            found |= more
    return list(found.values())
