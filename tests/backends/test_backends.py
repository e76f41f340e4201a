"""Every cell of the tables in docs/backends.md. One module, so that each server starts once."""

import os
import sqlite3
import time
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import pymongo
import pytest
import redis
from langgraph.store.mongodb import create_vector_index_config

from course_utils import get_embeddings, server, show_history, show_state, show_store, spawn
from course_utils.servers.base import Server
from tests.backends.conversation import answer_then_hang, build, say, texts
from tests.kit.opening import SAVERS, STORES

MODULES_URL = os.environ.get("TEST_REDIS_MODULES_URL")
WITH_SAVER = [name for name in SAVERS if name != "redis_saver" or MODULES_URL]


@dataclass(frozen=True)
class Backend:
    name: str
    url: str
    server: Server | None = None  # only a server that these tests started, and so may kill

    def saver(self, **options):
        return SAVERS[self.name](self.url, **options)

    def store(self, **options):
        return STORES[self.name](self.url, **options)

    def crash(self):
        if self.server:
            self.server.kill()
            self.server.start()


@pytest.fixture(scope="module")
def backends(require_server, tmp_path_factory):
    known = {
        "sqlite": Backend("sqlite", str(tmp_path_factory.mktemp("backends") / "memory.db")),
        "redis_saver": Backend("redis_saver", MODULES_URL),
    }

    def get(name):
        if name not in known:
            require_server(name)
            running = server(name, local=True)
            known[name] = Backend(name, running.url, running)
        return known[name]

    yield get
    for backend in known.values():
        if backend.server:
            backend.server.stop()


@pytest.fixture
def backend(backends, name):
    return backends(name)


def cells(**row):
    return pytest.mark.parametrize(("name", "expected"), row.items(), ids=list(row))


def unique():
    return f"t{uuid4().hex}"


def thread(thread_id=None):
    return {"configurable": {"thread_id": thread_id or unique()}}


def id_of(config):
    return config["configurable"]["thread_id"]


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def durable(backend):
    """The backend, with the setting that it needs to keep every write through a kill."""
    if backend.name == "mongodb":
        yield Backend(backend.name, f"{backend.url}&journal=true", backend.server)
    elif backend.name == "redis":
        with redis.from_url(backend.url) as client:
            client.config_set("appendonly", "yes", "appendfsync", "always")
            client.config_rewrite()
            busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
            eventually(lambda: not any(map(client.info("persistence").get, busy)))
        try:
            yield backend
        finally:
            with redis.from_url(backend.url) as client:
                client.config_set("appendonly", "no")
                client.config_rewrite()
    else:
        yield backend


@pytest.mark.parametrize("name", WITH_SAVER)
def test_conversation_lasts_through_processes_forks_and_kills_until_deleted(backend):
    stem = unique()
    # Ids that a careless collation or key pattern would take for one another.
    bob, other_bob, job = thread(f"{stem}-bob"), thread(f"{stem}-Bob"), thread(f"{stem}-bob2")
    with durable(backend) as backend:
        with backend.saver() as saver:
            steps = []
            graph = build(saver, steps.append)
            say(graph, bob, "one")
            after_one = graph.get_state(bob).config

            client = spawn(answer_then_hang, backend.name, backend.url, bob, job)
            try:
                client.wait_for("hanging")
            finally:
                client.kill()
            assert texts(graph, bob) == ["one", "one", "two", "one + two"], "remember"
            after_two = graph.get_state(bob).config

            assert say(graph, other_bob, "alone") == "alone", "isolate"

            assert say(graph, after_one, "three") == "one + three", "fork"
            assert texts(graph, after_two)[-1] == "one + two"

            assert graph.get_state(job).next == ("reply",), "resume"
            steps.clear()
            graph.invoke(None, job)
            assert steps == ["reply"]

        backend.crash()

        with backend.saver() as saver:
            graph = build(saver)
            assert texts(graph, bob) == ["one", "one", "three", "one + three"], "survive"
            assert texts(graph, job) == ["job", "job"]

            saver.delete_thread(id_of(bob))
            assert list(saver.list(bob)) == [], "delete"
            assert texts(graph, bob) == texts(graph, after_two) == []
            assert texts(graph, other_bob) == ["alone", "alone"]
            assert texts(graph, job) == ["job", "job"]


def test_redis_as_installed_loses_a_conversation_to_a_kill(backends):
    backend, config = backends("redis"), thread()
    backend.crash()  # A fresh start, so that the five-minute snapshot is not due.
    with backend.saver() as saver:
        say(build(saver), config, "one")
        assert texts(build(saver), config) == ["one", "one"]
    backend.crash()
    with backend.saver() as saver:
        assert texts(build(saver), config) == []


def test_official_saver_cannot_set_up_on_plain_redis(backends):
    with (
        pytest.raises(Exception, match=r"unknown command 'FT\."),
        SAVERS["redis_saver"](backends("redis").url),
    ):
        pass


@cells(sqlite=True, postgres=True, redis=False, mysql=True, mongodb=True)
def test_listing_with_no_config_finds_threads(backend, expected):
    config = thread()
    with backend.saver() as saver:
        say(build(saver), config, "one")
        found = {id_of(saved.config) for saved in saver.list(None)}
    assert id_of(config) in found if expected else found == set()


@cells(sqlite=False, postgres=True, redis=False, mysql=False, mongodb=False)
def test_prune_keeps_only_the_newest_checkpoint(backend, expected):
    config = thread()
    with backend.saver() as saver:
        say(build(saver), config, "one")
        if expected:
            saver.prune([id_of(config)])
            assert len(list(saver.list(config))) == 1
        else:
            with pytest.raises(NotImplementedError):
                saver.prune([id_of(config)])
        assert texts(build(saver), config) == ["one", "one"]


@cells(sqlite=False, postgres=False, redis=True, mysql=False, mongodb=False)
def test_deleting_a_thread_named_with_a_star_deletes_others(backend, expected):
    stem = unique()
    with backend.saver() as saver:
        graph = build(saver)
        say(graph, thread(f"{stem}*"), "one")
        say(graph, thread(f"{stem}bob"), "one")
        saver.delete_thread(f"{stem}*")
        assert texts(graph, thread(f"{stem}bob")) == ([] if expected else ["one", "one"])


def hurry_expiry(backend):
    """MongoDB looks for expired documents once a minute, unless it is told otherwise."""
    if backend.name == "mongodb":
        with pymongo.MongoClient(backend.url) as client:
            assert client.admin.command("setParameter", ttlMonitorSleepSecs=1)["was"] in (60, 1)


@cells(sqlite=None, postgres=None, redis="ttl_seconds", mysql=None, mongodb="ttl")
def test_checkpoints_expire(backend, expected):
    if not expected:
        with pytest.raises(TypeError, match="ttl"), backend.saver(ttl=1):
            pass
        return
    hurry_expiry(backend)
    # A collection of its own, since MongoDB's expiry applies to all of one.
    apart = {"checkpoint_collection_name": unique(), "writes_collection_name": unique()}
    options = {expected: 1} | (apart if backend.name == "mongodb" else {})
    config = thread()
    with backend.saver(**options) as saver:
        assert say(build(saver), config, "one") == "one"
        eventually(lambda: not list(saver.list(config)))


@pytest.mark.parametrize("name", WITH_SAVER)
def test_state_and_history_views_read_a_forked_thread(backend):
    config = thread()
    with backend.saver() as saver:
        graph = build(saver)
        say(graph, config, "one")
        after_one = graph.get_state(config).config
        say(graph, config, "abandoned")
        say(graph, after_one, "你好")
        state, history = show_state(graph, config).text, show_history(graph, config).text
    assert "one + 你好" in state and "abandoned" not in state
    assert "one + 你好" in history and "one + abandoned" in history


@pytest.mark.parametrize("name", STORES)
def test_store_view_shows_all_of_one_user_and_no_other(backend):
    root = unique()
    with backend.store() as store:
        for number in range(12):
            store.put((root, "1"), f"note-{number:02}", {"text": "茶"})
        store.put((root, "12"), "stranger", {"text": "coffee"})
        shown = show_store(store, (root, "1")).text
    assert all(f"note-{number:02}" in shown for number in range(12))
    assert "茶" in shown and "stranger" not in shown


@cells(sqlite={"1"}, postgres={"1"}, mysql={"1", "12"}, mongodb={"1"})
def test_prefix_matches_whole_labels_except_on_mysql(backend, expected):
    root = unique()
    with backend.store() as store:
        for user in ("1", "12"):
            store.put((root, user), user, {"n": 1})
        assert {item.key for item in store.search((root, "1"))} == expected


@cells(sqlite="", postgres="", mysql="_%", mongodb="*")
def test_characters_that_act_as_wildcards_in_a_label(backend, expected):
    root = unique()
    with backend.store() as store:
        store.put((root, "a"), "note", {"n": 1})
        assert "".join(sign for sign in "_%*" if store.search((root, sign))) == expected


@cells(sqlite={9, 10}, postgres={9}, mysql={9}, mongodb=None)
def test_filter_for_numbers_above_five(backend, expected):
    namespace, above_five = (unique(),), {"n": {"$gt": 5}}
    with backend.store() as store:
        for number in (2, 9, 10):
            store.put(namespace, str(number), {"n": number})
        if expected is None:
            with pytest.raises(ValueError, match=r"\$gt"):
                store.search(namespace, filter=above_five)
        else:
            found = store.search(namespace, filter=above_five)
            assert {item.value["n"] for item in found} == expected


def index():
    embeddings = get_embeddings("lexical")
    return {"dims": embeddings.dims, "embed": embeddings, "fields": ["text"]}


def search_two_notes(store, query):
    namespace = (unique(),)
    for text in ("green tea", "mountain bike"):
        store.put(namespace, text, {"text": text})
    return store.search(namespace, query=query)


@pytest.mark.parametrize("name", ["sqlite", "postgres"])
def test_vector_search_ranks_the_nearest_first(backend):
    if backend.name == "sqlite" and not hasattr(sqlite3.Connection, "enable_load_extension"):
        with pytest.raises(AttributeError, match="load_extension"), backend.store(index=index()):
            pass
        return
    with backend.store(index=index()) as store:
        assert search_two_notes(store, "tea")[0].key == "green tea"
        assert search_two_notes(store, "bike")[0].key == "mountain bike"


def test_mysql_store_ignores_the_query(backends):
    with backends("mysql").store() as store:
        assert [item.score for item in search_two_notes(store, "tea")] == [None, None]


def test_mongodb_store_needs_the_search_service_for_an_index(backends):
    config = create_vector_index_config(**index())
    with (
        pytest.raises(pymongo.errors.OperationFailure, match="Atlas"),
        backends("mongodb").store(collection_name=unique(), index_config=config),
    ):
        pass


# From Python 3.12 on, SqliteStore's own way of saving an expiry time warns.
@pytest.mark.filterwarnings("ignore:The default datetime adapter:DeprecationWarning")
@pytest.mark.parametrize("name", ["sqlite", "postgres"])
def test_expired_item_stays_until_a_sweep(backend):
    namespace = (unique(),)
    with backend.store() as store:
        store.put(namespace, "kept", {"n": 1}, ttl=60)
        store.put(namespace, "expired", {"n": 1}, ttl=0.001)
        time.sleep(1.1)  # SQLite's clock counts whole seconds.
        assert store.get(namespace, "expired", refresh_ttl=False)
        store.sweep_ttl()
        assert [item.key for item in store.search(namespace)] == ["kept"]


def test_postgres_store_can_hide_an_expired_item_before_a_sweep(backends):
    namespace = (unique(),)
    with backends("postgres").store(ttl={"omit_expired": True}) as store:
        store.put(namespace, "expired", {"n": 1}, ttl=0.001)
        eventually(lambda: not store.get(namespace, "expired", refresh_ttl=False))
        assert store.sweep_ttl() >= 1


def test_mysql_store_refuses_a_time_to_live(backends):
    with backends("mysql").store() as store, pytest.raises(NotImplementedError, match="TTL"):
        store.put((unique(),), "note", {"n": 1}, ttl=1)


def test_mongodb_store_expires_items_after_its_default_in_seconds(backends):
    backend, namespace = backends("mongodb"), (unique(),)
    hurry_expiry(backend)
    lifetime = {"default_ttl": 2, "refresh_on_read": False}
    with backend.store(collection_name=unique(), ttl_config=lifetime) as store:
        store.put(namespace, "note", {"n": 1})
        eventually(lambda: not store.search(namespace, refresh_ttl=False))
