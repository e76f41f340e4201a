import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import InvalidNamespaceError
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from tests.claims.small_graphs import THREAD, chain, definitions, said

TRIPS = ("users", "maya", "trips")


@pytest.fixture(scope="module")
def lesson():
    return definitions("10", "REQUEST", "STATEMENT")


@pytest.mark.parametrize("operator", ["$gt", "$gte", "$lt", "$lte"])
@pytest.mark.parametrize("value", [{}, {"nights": "2026-05-03"}])
def test_a_comparison_raises_unless_every_item_has_a_number_there(operator, value):
    store = InMemoryStore()
    store.put(TRIPS, "kyoto", {"nights": 9})
    store.put(("users", "maya", "profile"), "main", value)
    assert len(store.search(TRIPS, filter={"nights": {operator: 9}})) == operator.endswith("e")
    with pytest.raises((TypeError, ValueError)):
        store.search(("users", "maya"), filter={"nights": {operator: 9}})


def test_list_namespaces_stops_at_100():
    store = InMemoryStore()
    for user in range(101):
        store.put(("users", str(user)), "main", {"home": "Leeds"})
    assert len(store.list_namespaces()) == 100


def test_list_namespaces_may_name_an_empty_one():
    store = InMemoryStore()
    store.put(TRIPS, "kyoto", {"nights": 9})
    store.delete(TRIPS, "kyoto")
    assert store.list_namespaces() == [TRIPS]


def test_an_edit_in_place_saves_nothing_on_a_database():
    with SqliteStore.from_conn_string(":memory:") as store:
        store.setup()
        store.put(TRIPS, "kyoto", {"nights": 9})
        store.get(TRIPS, "kyoto").value["nights"] = 2
        assert store.get(TRIPS, "kyoto").value == {"nights": 9}


@pytest.mark.parametrize("label", ["", "a.b", 7])
def test_a_label_is_a_string_that_is_not_empty_and_has_no_dot(label):
    with pytest.raises(InvalidNamespaceError):
        InMemoryStore().put(("users", label), "main", {"home": "Leeds"})


def test_a_note_that_is_saved_again_comes_last(lesson):
    graph = lesson.build(InMemoryStore())
    for city in ["Cork", "Graz", "Cork"]:
        lesson.say(graph, f"Remember that I live in {city}.", "1", context=lesson.Context("maya"))
    prompt = lesson.instructions(graph.store, "maya").text
    assert prompt.index("Graz") < prompt.index("Cork")


@pytest.mark.parametrize(
    "text", ["", "Remember", "Do you remember me?", "I can't remember my PIN."]
)
def test_a_message_that_asks_to_keep_nothing_gives_no_fact(lesson, text):
    assert not lesson.fact_in(text)


def test_the_context_is_not_saved(lesson, tmp_path):
    builder = StateGraph(MessagesState, context_schema=lesson.Context)
    builder.add_node("inner", chain(lambda state: {"messages": [AIMessage("Hi")]}))
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        graph = builder.add_edge(START, "inner").compile(checkpointer=saver)
        graph.invoke(said(), THREAD, context={"user_id": "secret"})
        assert "secret" not in str(list(saver.list(None)))


def test_the_message_is_saved_even_if_the_first_node_refuses_it(lesson):
    def refuse(state):
        raise PermissionError

    graph = lesson.build(InMemoryStore(), refuse)
    with pytest.raises(PermissionError):
        graph.invoke(said("Let me in."), THREAD)
    assert graph.get_state(THREAD).values["messages"][-1].text == "Let me in."
