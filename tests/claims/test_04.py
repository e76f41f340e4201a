import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.claims.small_graphs import THREAD, chain, reply, said


@pytest.mark.parametrize(("back", "messages"), list(enumerate([4, 4, 4, 2, 2, 2])))
def test_replay_works_from_any_checkpoint(back, messages):
    graph = chain(reply, saver=InMemorySaver())
    graph.invoke(said(), THREAD)
    graph.invoke(said(), THREAD)
    graph.invoke(None, list(graph.get_state_history(THREAD))[back].config)
    assert len(graph.get_state(THREAD).values["messages"]) == messages


def test_replay_runs_a_nested_graph_again():
    runs = []
    graph = chain(chain(runs.append), saver=InMemorySaver())
    graph.invoke(said(), THREAD)
    graph.invoke(None, next(s for s in graph.get_state_history(THREAD) if "n0" in s.next).config)
    assert len(runs) == 2
