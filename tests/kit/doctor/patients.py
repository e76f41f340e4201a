"""Graphs that leave faulty and healthy threads: `python -m tests.kit.doctor.patients KIND URL`.

Each function fills the thread that bears its name. `EXPECTED` gives the codes that it deserves.
"""

import operator
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce
from inspect import signature
from typing import Annotated, TypedDict
from unittest.mock import patch

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.messages import messages_to_dict as to_dicts
from langgraph import channels
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.errors import GraphRecursionError
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, interrupt

from memory_kit import FakeChatModel
from tests.kit.versions import LANGCHAIN_1_0, summarising

SECRET = "hunter2-do-not-print"
KEY = b"0123456789abcdef"
EXPECTED, WRITERS = {}, {}
HAS_DELTAS = hasattr(channels, "DeltaChannel")
needs_deltas = pytest.mark.skipif(not HAS_DELTAS, reason="This LangGraph has no DeltaChannel.")
DeltaChannel = getattr(channels, "DeltaChannel", lambda *args, **kwargs: None)


def leaves(*codes, possible=True):
    def register(write):
        if possible:
            EXPECTED[write.__name__], WRITERS[write.__name__] = sorted(codes), write
        return write

    return register


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


class Elsewhere(TypedDict):
    chat: dict
    results: list


def add_batch(messages, updates):
    return reduce(add_messages, updates, messages)


class Delta(TypedDict):
    messages: Annotated[list, DeltaChannel(add_batch, snapshot_frequency=5)]


class DeltaSum(TypedDict):
    total: Annotated[int, DeltaChannel(lambda total, updates: total + sum(updates))]


@dataclass
class Trip:
    city: str


class OwnMessage(AIMessage):
    pass


def reply(state):
    return {"messages": [AIMessage("Noted.")]}


def line(saver, *nodes, schema=MessagesState):
    named = [(f"node{number}", node) for number, node in enumerate(nodes or [reply])]
    builder = StateGraph(schema).add_sequence(named).add_edge(START, "node0")
    return builder.compile(checkpointer=saver)


def say(graph, config, *texts, **options):
    for text in texts:
        graph.invoke({"messages": [HumanMessage(text)]}, config, **options)


def call(id_="1", kind=AIMessage):
    return kind("", tool_calls=[{"name": "book", "args": {}, "id": id_}])


def result(id_="1"):
    return ToolMessage("Booked.", tool_call_id=id_)


def calls(state):
    return {"messages": [call()]}


def asks(state):
    interrupt("Book it?")
    return {"messages": [result()]}


def fails(state):
    raise RuntimeError("the booking service is down")


def book() -> str:
    """Book the trip."""
    return "Booked."


def keep(saver, config, chat, results=()):
    graph = line(saver, lambda state: {}, schema=Elsewhere)
    graph.invoke({"chat": {"turns": chat}, "results": list(results)}, config)


def hours_from_now(hours):
    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(UTC) + timedelta(hours=hours)

    return patch("langgraph.pregel._checkpoint.datetime", Clock)


def resend(graph, config, **options):
    history = []
    for text in ("I am Mei.", "I live in Oslo.", "Who am I?"):
        graph.invoke({"messages": [*history, ("user", text)]}, config, **options)
        history += [("user", text), ("assistant", "Noted.")]


def race(graph, config, **options):
    say(graph, config, "Hello", **options)
    say(graph, graph.get_state(config).config, "I am Mei.", "I live in Oslo.", **options)


def summarise(saver, config, text):
    model = FakeChatModel()
    summary = summarising(model, trigger=4, keep=1)
    agent = create_agent(model, middleware=[summary], checkpointer=saver)
    say(agent, config, "My name is Mei.", text, "Who am I?")


@leaves("unanswered-tool-call")
def old_unanswered_call(saver, config):
    with suppress(RuntimeError):
        say(line(saver, calls, fails), config, "Book it.")
    say(line(saver), config, "Hello?", "Anyone?", "Please?")


@leaves("unanswered-tool-call")
def ended_on_a_call(saver, config):
    say(line(saver, calls), config, "Book it.")


@leaves("unanswered-tool-call")
def openai_dicts(saver, config):
    request = {"id": "1", "type": "function", "function": {"name": "book", "arguments": "{"}}
    asked = {"role": "user", "content": "Book it."}
    keep(saver, config, [asked, {"role": "assistant", "tool_calls": [request]}, asked])


@leaves("unanswered-tool-call")
def own_classes(saver, config):
    keep(saver, config, [HumanMessage("Book it."), call(kind=OwnMessage)], [Trip("Oslo")])


@leaves("orphan-tool-result")
def langchain_dicts(saver, config):
    keep(saver, config, to_dicts([HumanMessage("Book it."), result()]))


@leaves("orphan-tool-result")
def second_result(saver, config):
    line(saver).invoke({"messages": [("user", "Book it."), call(), result(), result()]}, config)


@leaves("orphan-tool-result", possible=HAS_DELTAS)
def delta_cut_through_a_call(saver, config):
    graph, request = line(saver, schema=Delta), call()
    request.id = "request"
    graph.invoke({"messages": [HumanMessage("Book it."), request, result()]}, config)
    say(graph, config, "One", "Two")
    graph.invoke({"messages": [RemoveMessage(id="request")]}, config)


@leaves("orphan-tool-result")
def subgraph_with_memory(saver, config):
    inner = line(
        True, lambda state: {"chat": {"turns": [("user", "Hi"), result()]}}, schema=Elsewhere
    )
    say(line(saver, lambda state: inner.invoke({"results": []}) and {}), config, "Hello")


@leaves("orphan-tool-result")
def subgraph_with_its_own_key(saver, config):
    inner = line(
        None, lambda state: {"chat": {"turns": [("user", "Hi"), result()]}}, schema=Elsewhere
    )
    say(line(saver, lambda state: inner.invoke({"results": []}) and {}), config, "One", "Two")


@leaves("stored-remove-message")
def wrong_reducer(saver, config):
    graph = line(saver, lambda state: {"messages": [RemoveMessage(id="1")]}, schema=Appending)
    graph.invoke({"messages": [("user", "Hello")]}, config)


@leaves("failed-run")
def crashed_tool(saver, config):
    with suppress(RuntimeError):
        say(line(saver, calls, fails), config, "Book it.")


@leaves("failed-run")
def crashed_in_a_subgraph_after_approval(saver, config):
    graph = line(saver, line(None, calls, lambda state: asks(state) and fails(state)))
    say(graph, config, "Book it.")
    with suppress(RuntimeError):
        graph.invoke(Command(resume=True), config)


@leaves("summary-lost-history")
def too_long_to_summarise(saver, config):
    model = FakeChatModel(script=["Noted.", "word " * 5000, "Noted."])
    if LANGCHAIN_1_0:
        summary = SummarizationMiddleware(model, max_tokens_before_summary=4000, messages_to_keep=1)
    else:
        summary = summarising(model, trigger=4, keep=1)
    agent = create_agent(model, middleware=[summary], checkpointer=saver)
    say(agent, config, "My name is Mei.", "Tell me everything.", "Who am I?")


@leaves("unfinished-run")
def stopped_an_hour_ago(saver, config):
    with hours_from_now(-1):
        say(line(saver, calls, asks), config, "Book it.", interrupt_before=["node1"])


@leaves("abandoned-interrupt", "unanswered-tool-call")
def talked_over_an_approval(saver, config):
    say(line(saver, calls, asks), config, "Book it.")
    say(line(saver), config, "Never mind.")


@leaves("abandoned-interrupt")
def talked_over_a_pause_saved_at_exit(saver, config):
    graph = line(saver, reply, lambda state: interrupt("Sure?") and {})
    say(graph, config, "Book it.", "Never mind.", durability="exit")


@leaves("lost-turn")
def two_turns_from_one_checkpoint(saver, config):
    race(line(saver), config)


@leaves("lost-turn")
def two_turns_saved_at_exit(saver, config):
    race(line(saver), config, durability="exit")


@leaves("repeated-system-prompt")
def prompt_on_each_turn(saver, config):
    def prepends(state):
        prompt = [RemoveMessage(id="__remove_all__"), ("system", "Be brief.")]
        return {"messages": [*prompt, *state["messages"]]}

    say(line(saver, prepends, reply), config, "Hello", "Goodbye")


@leaves("misplaced-system-message")
def second_set_of_instructions(saver, config):
    for prompt in ("Be brief.", "Speak French."):
        line(saver).invoke({"messages": [("system", prompt), ("user", "Hello")]}, config)


@leaves("empty-message")
def sent_nothing(saver, config):
    say(line(saver), config, "Hello", "")


@leaves("error-stored-as-reply")
def out_of_model_calls(saver, config):
    limit = ModelCallLimitMiddleware(thread_limit=1)
    say(create_agent(FakeChatModel(), middleware=[limit], checkpointer=saver), config, "Hi", "Hm")


@leaves("tool-loop")
def looped_to_the_recursion_limit(saver, config):
    model = FakeChatModel(script=[call(str(number)) for number in range(6)])
    with hours_from_now(-1), suppress(GraphRecursionError):
        say(create_agent(model, [book], checkpointer=saver), config | {"recursion_limit": 12}, "Go")


@leaves("misplaced-system-message", "repeated-system-prompt")
def prompt_with_the_time(saver, config):
    for hour in range(3):
        line(saver).invoke({"messages": [("system", f"It is {hour}:00."), ("user", "Hi")]}, config)


@leaves("resent-history")
def resent_long_ago(saver, config):
    resend(line(saver), config)
    say(line(saver), config, *"abcde")


@leaves("resent-history")
def resent_and_saved_at_exit(saver, config):
    resend(line(saver), config, durability="exit")


@leaves("secret-in-metadata")
def key_in_the_config(saver, config):
    say(line(saver), {"configurable": config["configurable"] | {"api_key": SECRET}}, "Hello")
    say(line(saver), config, "Goodbye")


@leaves("storage-growth")
def long_and_never_pruned(saver, config):
    say(line(saver), config, *(f"{turn} " + "word " * 400 for turn in range(60)))


@leaves("not-checked")
def encrypted(saver, config):
    with patch.object(saver, "serde", EncryptedSerializer.from_pycryptodome_aes(key=KEY)):
        say(line(saver, calls), config, "Book it.")


@leaves(possible=HAS_DELTAS)
def delta_with_an_unknown_reducer(saver, config):
    line(saver, lambda state: {"total": 2}, schema=DeltaSum).invoke({"total": 1}, config)


@leaves()
def paused_for_approval(saver, config):
    approval = HumanInTheLoopMiddleware({"book": True})
    model = FakeChatModel(script=[call()])
    with hours_from_now(-1):
        say(create_agent(model, [book], middleware=[approval], checkpointer=saver), config, "Go")


@leaves()
def paused_in_a_subgraph(saver, config):
    say(line(saver, line(None, calls, asks)), config, "Book it.")


@leaves()
def approved(saver, config):
    graph = line(saver, calls, asks, reply)
    for durability in ("sync", "exit", "sync"):
        say(graph, config, "Book it.", durability=durability)
        graph.invoke(Command(resume=True), config, durability=durability)


@leaves()
def still_running(saver, config):
    with hours_from_now(24):  # Tests share this thread, and it must not grow old between them.
        say(line(saver, calls, asks), config, "Book it.", interrupt_before=["node1"])


@leaves()
def retried(saver, config):
    with suppress(RuntimeError):
        say(line(saver, line(None, calls, fails)), config, "Book it.")
    line(saver, line(None, calls, lambda state: {"messages": [result()]})).invoke(None, config)


@leaves()
def retried_and_now_paused(saver, config):
    crashed_tool(saver, config)
    line(saver, calls, asks).invoke(None, config)


@leaves()
def replayed_forked_and_edited(saver, config):
    graph = line(saver)
    say(graph, config, "One", "Two")
    history = list(graph.get_state_history(config))
    for snapshot in history[1:3]:
        graph.invoke(None, snapshot.config)
    fork = graph.update_state(history[3].config, {"messages": [("user", "Other")]})
    say(graph, fork, "Three")


@leaves()
def mended_by_hand(saver, config):
    ended_on_a_call(saver, config)
    line(saver).update_state(config, {"messages": [result()]})


@leaves()
def summarised(saver, config):
    summarise(saver, config, 'It said "Previous conversation was too long to summarize."')


@leaves()
def says_yes_five_times(saver, config):
    say(line(saver, line(None)), config, *["yes"] * 5, "no", "yes", "no", "yes")


@leaves()
def resends_with_the_stored_ids(saver, config):
    messages = []
    for _ in range(4):
        messages = line(saver).invoke({"messages": [*messages, ("user", "yes")]}, config)[
            "messages"
        ]


@leaves()
def harmless_metadata(saver, config):
    extra = {"max_tokens": "500", "token_count": 3, "api_key_id": "k1", "page_token": "abc123"}
    say(line(saver), {"configurable": config["configurable"] | extra}, "Hello")


@leaves()
def anthropic_dicts_and_a_side_list(saver, config):
    request = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "book"}]}
    answer = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1"}]}
    keep(saver, config, [{"role": "user", "content": "Book it."}, request, answer], [result()])


@leaves(possible=HAS_DELTAS)
def delta(saver, config):
    graph = line(saver, calls, lambda state: {"messages": [result()]}, schema=Delta)
    say(graph, config, "One", "Two", "Three")
    say(graph, config, "Four", durability="exit")


@leaves()
def handed_off_to_the_parent(saver, config):
    def hand_off(state):
        return Command(graph=Command.PARENT, update={"messages": [*state["messages"], result()]})

    say(line(saver, line(None, calls, hand_off), reply), config, "Book it.")


@leaves(possible="error_handler" in signature(StateGraph.add_node).parameters)
def error_handled_and_now_paused(saver, config):
    builder = StateGraph(MessagesState).add_node(fails, error_handler=asks)
    say(builder.add_edge(START, "fails").compile(saver), config, "Book it.")


@leaves()
def functional_api(saver, config):
    @entrypoint(checkpointer=saver)
    def chat(text, previous=None):
        interrupt("Sure?")
        return [*(previous or []), HumanMessage(text), task(book)().result()]

    for turn in ("yes", Command(resume=True)) * 3:
        chat.invoke(turn, config)


@leaves()
def retried_after_approval_and_paused_again(saver, config):
    graph = line(saver, lambda state: interrupt("Book it?") and fails(state))
    say(graph, config, "Book it.")
    with suppress(RuntimeError):
        graph.invoke(Command(resume=True), config)
    line(saver, lambda state: interrupt("Book it?") and {}, asks).invoke(None, config)


def fill(saver, names=WRITERS):
    for name in names:
        WRITERS[name](saver, {"configurable": {"thread_id": name}})


if __name__ == "__main__":
    from tests.kit.opening import SAVERS

    with SAVERS[sys.argv[1]](sys.argv[2]) as opened:
        fill(opened, sys.argv[3:] or WRITERS)
