from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, chain, reply, said, types


def test_a_new_threads_values_are_empty():
    assert chain(reply, saver=InMemorySaver()).get_state(THREAD).values == {}


def test_a_turn_stops_when_its_stream_is_no_longer_read():
    graph = chain(reply, saver=InMemorySaver())
    stream = graph.stream(said(), THREAD, stream_mode="values")
    next(stream)
    stream.close()
    assert types(graph.get_state(THREAD).values["messages"]) == ["human"]


def test_values_are_streamed_only_after_a_step_that_writes():
    states = chain(lambda state: None, reply).stream(said(), stream_mode="values")
    assert [len(state["messages"]) for state in states] == [1, 2]


def test_tool_results_and_every_nodes_model_calls_are_streamed_as_messages():
    def think(state):
        FakeChatModel().invoke("Hello")

    graph = chain(think, lambda state: {"messages": [ToolMessage("Sunny", tool_call_id="call")]})
    pieces = graph.stream(said(), stream_mode="messages")
    assert {metadata["langgraph_node"] for _, metadata in pieces} == {"n0", "n1"}


def test_a_message_inserted_into_the_state_is_saved():
    def insert(state):
        state["messages"].insert(0, SystemMessage("Be brief."))
        return reply(state)

    graph = chain(insert, saver=InMemorySaver())
    graph.invoke(said(), THREAD)
    assert "system" in types(graph.get_state(THREAD).values["messages"])
