"""A two-step graph for any saver, in a module that a second process can import."""

import threading

from langgraph.graph import START, MessagesState, StateGraph

from tests.kit.opening import SAVERS


def build(saver, on_step=lambda name: None):
    """Its reply repeats all that the user has said, so a reply shows what was remembered."""

    def prepare(state):
        on_step("prepare")

    def reply(state):
        on_step("reply")
        said = [message.text for message in state["messages"] if message.type == "human"]
        return {"messages": [("ai", " + ".join(said))]}

    builder = StateGraph(MessagesState).add_sequence([prepare, reply])
    return builder.add_edge(START, "prepare").compile(checkpointer=saver)


def say(graph, config, text):
    result = graph.invoke({"messages": [("user", text)]}, config, durability="sync")
    return result["messages"][-1].text


def texts(graph, config):
    return [message.text for message in graph.get_state(config).values.get("messages", [])]


def answer_then_hang(name, url, answered, unfinished):
    """Finish a turn on one thread, then stop for ever in the middle of a turn on another."""

    def hang(step):
        if step == "reply":
            print("hanging")
            threading.Event().wait()

    with SAVERS[name](url) as saver:
        say(build(saver), answered, "two")
        say(build(saver, hang), unfinished, "job")
