import pytest
from langgraph.store.memory import InMemoryStore

from course_utils import get_embeddings
from tests.claims.small_graphs import definitions

MAYA = ("users", "maya", "memories")


@pytest.fixture(scope="module")
def lesson():
    return definitions("11", "MAYA", "FACTS")


def indexed(**options):
    embeddings = get_embeddings("lexical")
    return InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, **options})


def score(store, value, **options):
    store.put(MAYA, "note", value, **options)
    return store.search(MAYA, query="night trains")[0].score


def test_without_fields_the_whole_value_is_embedded():
    plain = {"text": "night trains"}
    assert score(indexed(), plain | {"source": "chat"}) < score(indexed(), plain)


def test_an_item_scores_as_its_best_field():
    note = {"title": "peanuts", "text": "night trains"}
    assert score(indexed(fields=["title", "text"]), note) == pytest.approx(1)


def test_index_false_leaves_an_earlier_vector_in_place():
    store = indexed(fields=["text"])
    score(store, {"text": "night trains"})
    assert score(store, {"text": "peanuts"}, index=False) == pytest.approx(1)
    store.delete(MAYA, "note")
    assert score(store, {"text": "peanuts"}, index=False) is None


@pytest.mark.parametrize("question", ["", "budget " * 5000])
def test_recall_takes_an_empty_or_a_long_question(lesson, question):
    store = lesson.make_store(get_embeddings("lexical"), lesson.FACTS)
    assert len(lesson.profile_and_recall(store, "maya", question)) == 3
    assert lesson.profile_and_recall(store, "may", question) == []
