"""Fills each database named on the command line, with LangGraph 0.2, 0.3 or 0.4.

Prints what LangGraph itself reads back from each thread, as JSON.
"""

import json
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.prebuilt import create_react_agent
from langgraph.types import Command, Send, interrupt


class State(TypedDict):
    messages: Annotated[list, add_messages]
    topic: str


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}"


def calls(*cities):
    return AIMessage(
        "", tool_calls=[{"id": c, "name": "weather", "args": {"city": c}} for c in cities]
    )


def reply(state):
    return {"messages": [AIMessage("Très bien, 你好")], "topic": "greeting"}


def call(state):
    return {"messages": [calls("Oslo", "Lima")]}


def answer(state):
    return {"messages": [weather.invoke(c) for c in state["messages"][-1].tool_calls]}


def ask(state):
    return {"topic": interrupt({"question": "Go on?"})}


def crash(state):
    raise ValueError("the line is down")


def line(*nodes):
    builder = StateGraph(State)
    names = [getattr(node, "__name__", "inner") for node in nodes]
    for name, node in zip(names, nodes, strict=True):
        builder.add_node(name, node)
    for source, target in zip([START, *names], [*names, END], strict=True):
        builder.add_edge(source, target)
    return builder


def fan_out(work=answer):
    def sends(state):
        asked = state["messages"][-1].tool_calls
        return [Send("work", {"messages": [calls(c["id"])]}) for c in asked]

    builder = StateGraph(State).add_node(call).add_node("work", work).add_node(reply)
    builder.add_edge(START, "call").add_conditional_edges("call", sends, ["work"])
    return builder.add_edge("work", "reply")


def joined():
    builder = StateGraph(State).add_node(call).add_node("look", lambda state: {"topic": "sky"})
    builder.add_node(answer).add_edge(START, "call").add_edge(START, "look")
    return builder.add_edge(["call", "look"], "answer")


def branch_then():
    builder = StateGraph(State).add_node(call).add_node(answer).add_node(reply)
    builder.add_edge(START, "call").add_edge("reply", END)
    return builder.add_conditional_edges("call", lambda state: "answer", ["answer"], then="reply")


def threads(saver):
    """By thread id, a graph and its inputs."""

    def saved(builder, *before):
        return builder.compile(checkpointer=saver, interrupt_before=list(before))

    def agent(**options):
        model = Scripted(responses=[calls("Oslo", "Lima"), AIMessage("Sunny in both")])
        return create_react_agent(model, [weather], checkpointer=saver, **options)

    def forget_call(state):
        return {"messages": [RemoveMessage(id=state["messages"][1].id)]}

    def stray(state):
        return {"messages": [ToolMessage("Sunny", tool_call_id="nobody")]}

    hi, more = ({"messages": [("user", text)]} for text in ("Hi, I am Émile", "And now?"))
    yes = Command(resume="yes")
    return {
        "chat": (saved(line(reply)), hi, more),
        "tool_round": (saved(line(call, answer, reply)), hi, more),
        "agent": (agent(), hi),
        "agent_at_breakpoint": (agent(interrupt_before=["tools"]), hi),
        "sends": (saved(fan_out()), hi, more),
        "sends_at_breakpoint": (saved(fan_out(), "work"), hi),
        "sends_paused": (saved(fan_out(ask)), hi),
        "join": (saved(joined()), hi),
        "join_at_breakpoint": (saved(joined(), "answer"), hi),
        "branch_then": (saved(branch_then()), hi),
        "second_breakpoint": (saved(line(call, answer, reply), "answer"), hi, None, more),
        "paused": (saved(line(call, ask, answer)), hi),
        "resumed": (saved(line(call, ask, answer, reply)), hi, yes),
        "subgraph": (saved(line(line(call, answer).compile(), reply)), hi, more),
        "subgraph_paused": (saved(line(line(call, ask, answer).compile(), reply)), hi),
        "subgraph_resumed": (saved(line(line(call, ask, answer).compile(), reply)), hi, yes),
        "failed": (saved(line(reply, crash)), hi),
        "sends_failed": (saved(fan_out(crash)), hi),
        "subgraph_failed": (saved(line(line(reply, crash).compile())), hi),
        "ended_on_call": (saved(line(call)), hi),
        "unanswered": (saved(line(call, reply)), hi),
        "talked_over_pause": (saved(line(call, ask, answer)), hi, more),
        "orphan": (saved(line(stray, reply)), hi),
        "call_removed": (saved(line(call, answer, forget_call)), hi),
    }


def run(thread_id, graph, *inputs):
    config = {"configurable": {"thread_id": thread_id}}
    for given in inputs:
        with suppress(ValueError):
            graph.invoke(given, config)
    state = graph.get_state(config)
    return {
        "keys": sorted(state.values),
        "next": sorted(task.name for task in state.tasks),
        "interrupts": [asked.value for task in state.tasks for asked in task.interrupts],
        "messages": [
            [m.type, m.content, m.name, [c["args"] for c in getattr(m, "tool_calls", [])]]
            for m in state.values["messages"]
        ],
    }


def fill(threads):
    accounts = {}
    for place in sys.argv[1:]:
        with (PostgresSaver if "://" in place else SqliteSaver).from_conn_string(place) as saver:
            saver.setup()
            accounts[place] = {name: run(name, *plan) for name, plan in threads(saver).items()}
    print(json.dumps(accounts))


if __name__ == "__main__":
    fill(threads)
