import pytest
from langgraph.checkpoint.mongodb import MongoDBSaver
from langgraph.store.mysql.pymysql import PyMySQLStore
from pymongo import MongoClient

from course_utils import server
from tests.claims.small_graphs import THREAD, chain, definitions, reply, said


@pytest.fixture(scope="module")
def lesson():
    return definitions("21")


@pytest.fixture(scope="module")
def store(require_server):
    require_server("mysql")
    with (
        server("mysql", local=True) as running,
        PyMySQLStore.from_conn_string(running.url) as store,
    ):
        store.setup()
        yield store


@pytest.fixture(scope="module")
def client(require_server):
    require_server("mongodb")
    with server("mongodb", local=True) as running, MongoClient(running.url) as client:
        yield client


def test_mysql_knows_the_time_of_an_update_only_to_the_second(store):
    for key in "abc":
        store.put(("order",), key, {})
    times = [item.updated_at for item in store.search(("order",), query="trains")]
    assert times == sorted(times, reverse=True) and not any(time.microsecond for time in times)


def test_a_label_after_the_id_cures_the_prefix_but_not_the_wildcards(store):
    store.put(("users", "12", "facts"), "allergy", {})
    found = [len(store.search(("users", user, "facts"))) for user in ["1", "1_", "%"]]
    assert found == [0, 1, 1]


def test_the_mongodb_saver_ignores_the_database_in_the_url(client):
    chain(reply, saver=MongoDBSaver(client)).invoke(said(), THREAD)
    assert client["checkpointing_db"]["checkpoints"].count_documents({}) == 3
    assert client.get_default_database()["checkpoints"].count_documents({}) == 0


def test_a_hashed_label_cures_mongodbs_wildcard_too(lesson, client):
    store = lesson.MongoDBStore(client.get_default_database()["memories"])
    store.put(lesson.hashed("12"), "allergy", {})
    assert [len(store.search(lesson.hashed(user))) for user in ["12", "*"]] == [1, 0]
