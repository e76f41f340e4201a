from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils.exercises.lesson_26 import who_dropped
from tests.claims.small_graphs import THREAD, cells, chain, reply, said


def tidied_by_hand():
    graph = chain(reply, saver=InMemorySaver())
    first, _ = graph.invoke(said("I live in Lisbon."), THREAD)["messages"]
    graph.update_state(THREAD, {"messages": [RemoveMessage(id=first.id)]})
    return graph


def test_a_removal_by_hand_is_put_down_to_update_state():
    assert who_dropped(tidied_by_hand(), THREAD, "Lisbon") == "update_state"


def test_the_search_for_lost_messages_also_finds_those_removed_on_purpose():
    graph = tidied_by_hand()
    (cell,) = (cell.source for cell in cells("26") if cell.source.startswith("lost = "))
    stored = graph.get_state(THREAD).values["messages"]
    names = {"graph": graph, "thread": lambda name: THREAD, "stored": stored}
    exec(cell.partition("assert")[0], names)
    assert list(names["lost"].values()) == ["I live in Lisbon."]
