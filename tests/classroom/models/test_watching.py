import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.models.watching import recording

MODEL = FakeListChatModel(responses=["ok"])


def prompts(calls):
    return [call.messages[-1].content for call in calls]


def test_a_call_in_a_graph_is_recorded_once_with_its_node_and_tools():
    model = MODEL.bind(tools=[{"type": "function", "function": {"name": "a"}}, {"name": "b"}])
    builder = StateGraph(MessagesState).add_edge(START, "chat")
    builder.add_node("chat", lambda state: {"messages": model.invoke(state["messages"])})
    with recording() as calls:
        builder.compile().invoke({"messages": "hi"})
    [call] = calls
    assert (call.node, call.tools, call.model) == ("chat", ["a", "b"], "FakeListChatModel")
    assert (prompts(calls), call.reply.content, call.error) == (["hi"], "ok", None)


def test_nested_recordings_each_hold_their_own_span():
    with recording() as outer:
        with recording() as inner:
            MODEL.invoke("both")
        MODEL.invoke("outer")
    MODEL.invoke("neither")
    assert (prompts(outer), prompts(inner)) == (["both", "outer"], ["both"])


def test_threads_async_batches_and_streams_are_recorded():
    with recording() as calls, ThreadPoolExecutor() as pool:
        pool.submit(MODEL.invoke, "thread").result()
        asyncio.run(MODEL.ainvoke("async"))
        MODEL.batch(["one", "two"])
        list(MODEL.stream("stream"))
    assert sorted(prompts(calls)) == ["async", "one", "stream", "thread", "two"]
    assert {(type(call.reply), call.reply.content) for call in calls} == {(AIMessage, "ok")}


def test_a_failed_call_keeps_its_prompt_and_error():
    broken = GenericFakeChatModel(messages=(1 / 0 for _ in "x"))
    with pytest.raises(ZeroDivisionError), recording() as calls:
        broken.invoke("hi")
    assert (prompts(calls), calls[0].reply) == (["hi"], None)
    assert isinstance(calls[0].error, ZeroDivisionError)


def test_a_later_edit_does_not_rewrite_the_record():
    message = HumanMessage("before")
    with recording() as calls:
        MODEL.invoke([message])
    message.content = "after"
    assert prompts(calls) == ["before"]
