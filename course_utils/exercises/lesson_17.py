"""Exercises for lesson 17: subgraphs."""

import operator
from typing import Annotated, Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.exercises.exercise import Exercise, require, require_equal, say, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def build_desk(agent: Any) -> Any:
    def desk(state: MessagesState) -> dict[str, Any]:
        result = agent.invoke({"messages": state["messages"]})
        return {"messages": result["messages"][-1:]}

    builder = StateGraph(MessagesState).add_node(desk).add_edge(START, "desk")
    return builder.compile(checkpointer=InMemorySaver())


def verify_build_desk(answer: Any) -> None:
    @tool
    def get_weather(city: str) -> str:
        """Get today's weather in a city."""
        return "9°C and wet"

    call = {"name": "get_weather", "args": {"city": "Bergen"}, "id": "weather"}
    model = FakeChatModel(
        script=["Hello.", AIMessage("Let me look.", tool_calls=[call]), "It is 9°C."]
    )
    graph, config = answer(create_agent(model, [get_weather])), thread("desk")
    require(
        getattr(graph, "checkpointer", None), tr("Return a graph compiled with a checkpointer.")
    )
    say(graph, "My name is Ingrid.", config)
    with watch() as calls:
        say(graph, "What's the weather in Bergen?", config)

    stored = graph.get_state(config).values["messages"]
    require(
        [message.type for message in stored] == ["human", "ai"] * 2,
        tr(
            "Two turns left {number} messages in the parent, not 4. Call the agent inside a node, "
            "and return only its last message.",
            number=len(stored),
        ),
    )
    require("9°C" in stored[-1].text, tr("The parent must get the agent's final reply."))
    require(
        calls and [m.text for m in calls[0].messages] == [m.text for m in stored[:3]],
        tr("The agent must see the whole conversation, once. Pass it all the parent's messages."),
    )


def as_node(subgraph: Any) -> Any:
    def node(state: Any) -> dict[str, Any]:
        result = subgraph.invoke(state)
        kept = {message.id for message in result["messages"]}
        gone = [RemoveMessage(id=old.id) for old in state["messages"] if old.id not in kept]
        return {
            # add_messages matches by id, so the messages that the parent has are not doubled.
            "messages": gone + result["messages"],
            "stops": result["stops"][len(state["stops"]) :],
        }

    return node


class Trip(MessagesState):
    stops: Annotated[list[str], operator.add]


def verify_as_node(answer: Any) -> None:
    runs: list[Trip] = []

    def revise(state: Trip) -> dict[str, Any]:
        runs.append(state)
        edits = [RemoveMessage(id="old"), HumanMessage("Edited", id="draft"), AIMessage("Added")]
        return {"messages": edits, "stops": ["Oslo", "Bergen"]}

    node = answer(StateGraph(Trip).add_node(revise).add_edge(START, "revise").compile())
    require(node, tr("as_node must return the node."))
    # Writes are applied in the order of the nodes' names, so the alert lands first.
    parent: Any = StateGraph(Trip).add_node("planner", node).add_edge(START, "planner")
    parent.add_node("alert", lambda state: {"messages": [AIMessage("Alert")]})
    messages = [HumanMessage(name, id=name) for name in ("old", "kept", "draft")]
    graph = parent.add_edge(START, "alert").compile()
    state = graph.invoke({"messages": messages, "stops": ["Bergen"]}, thread("trip"))

    require(
        len(runs) == 1, tr("The subgraph ran {number} times. Invoke it once.", number=len(runs))
    )
    stops, texts = state["stops"], [message.text for message in state["messages"]]
    require(
        len(stops) <= 3, tr("The stops doubled: {stops}. Return only the new ones.", stops=stops)
    )
    require(
        stops == ["Bergen", "Oslo", "Bergen"],
        tr(
            "The subgraph added Oslo and a second visit to Bergen, but the parent has {stops}.",
            stops=stops,
        ),
    )
    require(
        "old" not in texts, tr("A removal was lost. Return a RemoveMessage for each missing id.")
    )
    require("Alert" in texts, tr("Another node's message was wiped out. Remove messages by id."))
    require(
        texts == ["kept", "Edited", "Alert", "Added"],
        tr(
            "The subgraph kept one message, edited one and added one, but the parent has {texts}.",
            texts=texts,
        ),
    )


def who_has(saver: Any, thread_id: str, text: str) -> set[str]:
    names = set()
    for saved in saver.list({"configurable": {"thread_id": thread_id}}):
        namespace = saved.config["configurable"]["checkpoint_ns"]
        messages = saved.checkpoint["channel_values"].get("messages", [])
        if namespace and any(text in message.text for message in messages):
            names.add(namespace.partition(":")[0])
    return names


class Noted(MessagesState):
    note: str


def verify_who_has(answer: Any) -> None:
    def redact(state: MessagesState) -> dict[str, Any]:
        return {"messages": [HumanMessage("Redacted.", id=state["messages"][0].id)]}

    inner: Any = StateGraph(MessagesState).add_node(redact).add_edge(START, "redact")
    noting: Any = StateGraph(Noted).add_node("jot", lambda state: {"note": "Room X123"})
    desks = [
        ("visas", create_agent(FakeChatModel(script=["I see.", "I see."]), checkpointer=True)),
        ("privacy", inner.compile()),
        ("hotels", noting.add_edge(START, "jot").compile()),
    ]
    saver = InMemorySaver()
    parent: Any = StateGraph(MessagesState).add_sequence(desks).add_edge(START, "visas")
    graph = parent.compile(checkpointer=saver)
    say(graph, "My passport is X123.", thread("ingrid"))
    say(graph, "My passport is Y456.", thread("kofi"))

    found = answer(saver, "ingrid", "X123")
    require(isinstance(found, set), tr("Return a set of node names."))
    require("" not in found, tr("Leave out the parent, whose checkpoint_ns is the empty string."))
    require(not any(":" in name for name in found), tr("Drop the task id that follows the colon."))
    require_equal(
        sorted(found),
        ["privacy", "visas"],
        tr(
            "These are the nodes with 'X123' in a message. It is part of the thread's first "
            "message, which privacy has only in old checkpoints. hotels has it, but not in a "
            "message."
        ),
    )
    require_equal(
        sorted(answer(saver, "ingrid", "I see")),
        ["hotels", "privacy", "visas"],
        tr("These are the nodes with 'I see' in a message. It is in the assistant's reply."),
    )
    require(
        not answer(saver, "ingrid", "Y456"),
        tr("Text from another thread was found. List only this thread's checkpoints."),
    )


EXERCISES = {
    "17.1": Exercise(
        verify_build_desk,
        build_desk,
        hints=(
            "Call the agent from inside an ordinary node, so that you choose what comes out.",
            'Pass in all of state["messages"], and return only the last message of the result.',
        ),
    ),
    "17.2": Exercise(
        verify_as_node,
        as_node,
        hints=(
            "Invoke the subgraph, and compare its result with the state that went in.",
            "The new stops are those past the length of the old list.",
            "Return the result's messages, and a RemoveMessage for each id that is in the state "
            "but not in the result.",
        ),
    ),
    "17.3": Exercise(
        verify_who_has,
        who_has,
        hints=(
            "saver.list, given a thread_id and no checkpoint_ns, yields every namespace.",
            'The namespace is saved.config["configurable"]["checkpoint_ns"]. Skip the empty one, '
            "and keep the part before any colon.",
        ),
    ),
}
