from asyncio import InvalidStateError

import pytest
from langgraph.store.memory import InMemoryStore

from course_utils.views.store_items import read_items
from memory_kit.errors import CourseError


class Database(InMemoryStore):
    """Matches a prefix as text, caps its answers, and notes what it is asked."""

    asked = ()

    def batch(self, ops):
        self.asked = [*self.asked, *ops]
        return super().batch(ops)

    def search(self, prefix, *, limit, offset, **kwargs):
        everything = super().search((), limit=10_000, **kwargs)
        found = [x for x in everything if ".".join(x.namespace).startswith(".".join(prefix))]
        return found[offset : offset + min(limit, 7)]


def filled(store, users, each):
    for user in users:
        for number in range(each):
            store.put(("users", user), str(number), {"n": number})
    return store


@pytest.mark.parametrize("size", [0, 11, 1_000, 1_001])
def test_every_item_is_read_once(size):
    items = read_items(filled(InMemoryStore(), ["maya"], size))
    assert sorted(item.value["n"] for item in items) == list(range(size))


def test_a_store_that_over_matches_and_caps_its_answers_is_read_exactly():
    items = read_items(filled(Database(), ["maya2", "maya"], 20), ("users", "maya"))
    assert [item.namespace for item in items] == [("users", "maya")] * 20


def test_reading_refreshes_no_time_to_live():
    store = filled(Database(), ["maya"], 1)
    store.asked = []
    read_items(store)
    assert {op.refresh_ttl for op in store.asked} == {False}


@pytest.mark.parametrize("store", [None, {}, InMemoryStore])
def test_anything_but_a_store_is_refused(store):
    with pytest.raises(CourseError, match="is not a store"):
        read_items(store)


@pytest.mark.parametrize("prefix", ["users", ("users", 7), None])
def test_a_prefix_must_be_a_tuple_of_strings(prefix):
    with pytest.raises(CourseError, match="tuple of strings"):
        read_items(InMemoryStore(), prefix)


def test_an_async_store_on_its_own_loop_names_the_remedy():
    class Async(InMemoryStore):
        def batch(self, ops):
            raise InvalidStateError

    with pytest.raises(CourseError, match="to_thread"):
        read_items(Async())
