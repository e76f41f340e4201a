import pytest
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Overwrite

from tests.claims.small_graphs import chain, reply, said


def test_a_router_may_return_only_the_listed_names():
    builder = StateGraph(MessagesState).add_node(reply)
    graph = builder.add_conditional_edges(START, lambda state: END, ["reply"]).compile()
    with pytest.raises(KeyError, match=END):
        graph.invoke(said())


@pytest.mark.parametrize(("update", "left"), [([], 1), (Overwrite([]), 0)])
def test_only_overwrite_makes_an_empty_list_clear_the_messages(update, left):
    assert len(chain(lambda state: {"messages": update}).invoke(said())["messages"]) == left
