import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from course_utils import get_embeddings
from tests.claims.small_graphs import chain, definitions, reply, types


@pytest.fixture(scope="module")
def lesson():
    return definitions("19", "OPTIONS")


@pytest.fixture
def pool(lesson, postgres):
    with lesson.open_pool(postgres) as pool:
        PostgresSaver(pool).setup()
        yield pool


@pytest.fixture
def locks(lesson, postgres):
    with lesson.open_pool(postgres, max_size=1) as locks:
        yield locks


@pytest.mark.parametrize(
    ("operator", "found"), [("$gt", [9]), ("$gte", [9]), ("$lt", [2, 10]), ("$lte", [2, 10])]
)
def test_every_range_filter_compares_text(pool, operator, found):
    store = PostgresStore(pool)
    store.setup()
    for nights in (2, 9, 10):
        store.put(("trips",), str(nights), {"nights": nights})
    items = store.search(("trips",), filter={"nights": {operator: 5}})
    assert sorted(item.value["nights"] for item in items) == found


def test_the_default_index_is_hnsw_and_dims_is_part_of_the_table(lesson, new_database):
    with lesson.open_pool(new_database()) as pool:
        embeddings = get_embeddings("lexical")
        PostgresStore(pool, index={"embed": embeddings, "dims": embeddings.dims}).setup()
        assert "USING hnsw" in str(lesson.sql(pool, "SELECT indexdef FROM pg_indexes"))
        other = PostgresStore(pool, index={"embed": lambda texts: [[1.0, 0.0]], "dims": 2})
        other.setup()
        with pytest.raises(psycopg.DataError, match="dimensions"):
            other.put(("users",), "home", {"text": "Lisbon"})


def test_the_lock_timeout_ends_with_the_transaction(lesson, locks):
    with lesson.thread_lock(locks, "maya", "100ms"):
        pass
    assert lesson.sql(locks, "SHOW lock_timeout") == [{"lock_timeout": "0"}]


def test_a_worker_whose_lock_is_cut_runs_on_and_fails_only_as_it_leaves(lesson, pool, locks):
    steps = []
    with pytest.raises(psycopg.OperationalError), lesson.thread_lock(locks, "maya"):
        cut = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                 WHERE datname = current_database() AND state = 'idle in transaction'"""
        lesson.sql(pool, cut)
        with lesson.thread_lock(pool, "maya", "5s"):
            steps.append("another worker had the lock")
    assert steps


def test_take_turn_first_finishes_a_turn_that_failed_inside_a_subgraph(lesson, pool, locks):
    outages = [ConnectionError()]

    def fail_once(state):
        if outages:
            raise outages.pop()

    graph = chain(chain(reply, fail_once), saver=PostgresSaver(pool))
    with pytest.raises(ConnectionError):
        lesson.take_turn(graph, locks, "nested", "First")
    state = lesson.take_turn(graph, locks, "nested", "Next")
    assert types(state["messages"]) == ["human", "ai"] * 2


def test_a_turn_that_always_fails_fails_for_each_later_caller(lesson, pool, locks):
    def picky(state):
        if state["messages"][-1].text == "Bad":
            raise ValueError("Bad")

    graph = chain(picky, saver=PostgresSaver(pool))
    for text in ["Bad", "Good"]:
        with pytest.raises(ValueError, match="Bad"):
            lesson.take_turn(graph, locks, "stuck", text)
