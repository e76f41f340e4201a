"""The shown solutions that search by user, on the store whose prefixes match as text."""

import asyncio
from types import SimpleNamespace

import pytest
from langgraph.store.base import PutOp

from course_utils import server
from course_utils.exercises.lesson_20 import live_threads
from course_utils.exercises.lesson_21 import Compass, forget_user, nearest
from course_utils.exercises.lesson_22 import read_page
from course_utils.exercises.lesson_25 import export_user
from tests.kit.opening import STORES

ONE, TWELVE = ("users", "1"), ("users", "12")


@pytest.fixture(scope="module")
def mysql_url(require_server):
    require_server("mysql")
    with server("mysql", local=True) as running:
        yield running.url


@pytest.fixture
def store(mysql_url):
    """User 1 has 150 memories and user 12 has 200, most of them written within one second."""
    with STORES["mysql"](mysql_url) as store:
        trains = {"text": "I love trains.", "vector": [1.0, 0.0]}
        peanuts = {"text": "I'm allergic to peanuts.", "vector": [0.0, 1.0]}
        store.put(ONE, "home", {"text": "I live in Leeds.", "vector": [0.5, 1.0]})
        store.batch([PutOp(ONE, str(n), trains) for n in range(149)])
        store.batch([PutOp(TWELVE, str(n), peanuts) for n in range(200)])
        assert len(store.search(ONE, limit=1000)) == 350
        yield store


def test_nearest_gives_user_1_all_his_memories_and_none_of_user_12s(store):
    found = nearest(store, Compass(), ONE, "What is north?", 200)
    assert found == ["I live in Leeds.", *["I love trains."] * 149]


def test_forget_user_deletes_all_of_user_1_and_none_of_user_12(store):
    assert forget_user(store, "1") == 150
    assert [item.namespace for item in store.search(ONE, limit=1000)] == [TWELVE] * 200


def test_export_holds_all_of_user_1_and_none_of_user_12(store):
    items = export_user(SimpleNamespace(store=store), "1")["items"]
    assert [namespace for namespace, _key in items] == [ONE] * 150


def test_live_threads_lists_each_of_many_threads_once(store):
    ids = [f"chat-{n:03}" for n in range(450)]
    store.batch([PutOp(("users", "tom", "threads"), id, {"title": id}) for id in ids])
    graph = SimpleNamespace(get_state=lambda config: SimpleNamespace(values={"messages": []}))
    assert live_threads(graph, store, "tom") == ids


def test_read_page_holds_each_of_many_turns_once(store):
    turns = [{"at": n} for n in range(450)]
    store.put(("users", "maya", "threads"), "t1", {"title": "Kyoto"})
    store.batch([PutOp(("users", "maya", "transcripts", "t1"), str(t["at"]), t) for t in turns])
    assert asyncio.run(read_page(store, "maya", "t1", 500)) == turns


def test_pages_by_offset_repeat_items_that_were_written_within_one_second(store):
    found = []
    while page := store.search(ONE, offset=len(found)):
        found += page
    assert len({(item.namespace, item.key) for item in found}) < len(found)
