import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from course_utils import chat_box


def obey(state, runtime):
    verb, _, words = state["messages"][-1].text.partition(" ")
    if verb in ("put", "fail"):
        runtime.store.put(("me",), "home", {"city": words})
    if verb == "alter":
        runtime.store.get(("me",), "home").value["city"] = words
    if verb == "delete":
        runtime.store.delete(("me",), "home")
    if verb == "fail":
        raise OSError("The desk is shut.")
    return {"messages": [AIMessage("Noted.")]}


def box_after(*texts, store=InMemoryStore):
    builder = StateGraph(MessagesState).add_node(obey).add_edge(START, "obey")
    graph = builder.compile(checkpointer=InMemorySaver(), store=store())
    box = chat_box(graph, {"configurable": {"thread_id": "t"}})
    for text in texts:
        box.text.value = text
        box.buttons["Send"].click()
    return box


def store_rows(box):
    """Each `store` row's text, by the number of the message above it."""
    rows = [line.split(maxsplit=1) for line in repr(box).splitlines() if line.strip()]
    return {rows[i - 1][0]: row[1] for i, row in enumerate(rows) if row[0] == "store"}


def test_each_reply_has_what_its_turn_did_to_the_store():
    box = box_after("hello", "put Cork", "put Cork", "put Graz", "alter Pune", "delete")
    assert store_rows(box) == {
        "#2": "changed nothing",
        "#4": "added ('me',) 'home': {'city': 'Cork'}",
        "#6": "changed nothing",
        "#8": "changed ('me',) 'home': {'city': 'Cork'} → {'city': 'Graz'}",
        "#10": "changed ('me',) 'home': {'city': 'Graz'} → {'city': 'Pune'}",
        "#12": "removed ('me',) 'home': {'city': 'Pune'}",
    }


def test_a_turn_that_failed_still_shows_what_it_wrote():
    assert store_rows(box_after("fail Cork")) == {"#1": "added ('me',) 'home': {'city': 'Cork'}"}


def test_a_graph_with_no_store_has_no_such_rows():
    assert store_rows(box_after("hello", store=lambda: None)) == {}


@pytest.mark.parametrize("words", ["<img src=x>", "上海"])
def test_stored_text_stays_text(words):
    box = box_after(f"put {words}")
    assert words in store_rows(box)["#2"]
    assert "<img" not in box.page.value
