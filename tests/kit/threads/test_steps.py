"""What a step is said to have changed."""

from typing import Annotated, TypedDict

import numpy as np
import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit.threads.changes import changes
from memory_kit.threads.conversations import as_messages
from memory_kit.threads.decoding import decode
from memory_kit.threads.outline import read_thread
from memory_kit.threads.snapshots import read_snapshot, read_step
from memory_kit.threads.sources import open_source
from tests.kit.doctor.patients import Delta, asks, line, needs_deltas, say

CONFIG = {"configurable": {"thread_id": "1"}}
UNDEFINED = '{"lc": 2, "type": "undefined"}'


def test_a_reducers_empty_starting_value_is_no_change():
    graph = line(InMemorySaver())
    say(graph, CONFIG, "Hi")
    thread = read_thread(graph, CONFIG)
    steps = [read_step(graph, thread, checkpoint) for checkpoint in thread.checkpoints.values()]
    assert [[change.kind for change in step.changes] for step in steps] == [
        [],
        ["added"],
        ["added"],
    ]


@pytest.mark.parametrize("empty", [{}, {"chat": []}])
def test_the_first_and_the_last_message_of_a_list_come_and_go_as_messages(empty):
    full = {"chat": [HumanMessage("Hi")]}
    assert [(c.kind, c.after.position) for c in changes(empty, full)] == [("added", 1)]
    assert [(c.kind, c.before.position) for c in changes(full, empty)] == [("removed", 1)]


def test_a_message_that_only_gains_or_loses_its_id_is_unchanged():
    bare, named = {"chat": [("user", "Hi")]}, {"chat": [HumanMessage("Hi", id="1")]}
    assert changes(bare, named) == changes(named, bare) == []


@pytest.mark.parametrize(("last", "kinds"), [(2, []), (3, ["changed"])])
def test_arrays_are_compared_by_what_they_hold(last, kinds):
    found = changes({"vector": np.array([1, 2])}, {"vector": np.array([1, last])})
    assert [change.kind for change in found] == kinds


@pytest.mark.parametrize(
    ("rest", "types"), [([], ["tool"]), ([{"type": "text", "text": "Thanks."}], ["tool", "human"])]
)
def test_anthropics_tool_result_is_a_users_turn_only_if_it_says_more(rest, types):
    item = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1"}, *rest]}
    assert [message.type for message in as_messages(item)] == types


@needs_deltas
def test_an_overwrite_of_a_delta_channel_replaces_what_came_before():
    graph = line(saver := InMemorySaver(), schema=Delta)
    say(graph, CONFIG, "Hi")
    # Written by hand, since LangGraph may store a whole value after an overwrite of its own.
    started = list(graph.get_state_history(CONFIG))[-1].config
    saver.put_writes(started, [("messages", {"__overwrite__": [HumanMessage("Afresh.")]})], "task")
    reader = open_source(graph)
    messages = read_snapshot(reader, reader.thread("1")).values["messages"]
    assert [message.text for message in messages] == ["Afresh.", "Noted."]


@needs_deltas
@pytest.mark.parametrize(
    ("update", "readable"),
    [(2, True), ({"/a.md": {"content": "Tea"}}, True), ({"chat": [HumanMessage("Hi")]}, False)],
)
def test_a_delta_channel_with_no_messages_gives_its_updates(update, readable):
    from langgraph.channels import DeltaChannel

    class Notes(TypedDict):
        notes: Annotated[list, DeltaChannel(lambda old, updates: [*old, *updates])]

    graph = line(InMemorySaver(), lambda state: {"notes": update}, schema=Notes)
    graph.invoke({"notes": update}, CONFIG)
    reader = open_source(graph)
    state = read_snapshot(reader, reader.thread("1"))
    assert state.values == ({"notes": {"DeltaChannel updates": [update] * 2}} if readable else {})
    assert list(state.unread) == ([] if readable else ["notes"])


@pytest.mark.parametrize(
    ("stored", "value"),
    [
        (
            f'{{"gone": {UNDEFINED}, "rows": [[{UNDEFINED}]], "no": null}}',
            {"rows": [[None]], "no": None},
        ),
        ('{"lc": 2, "type": "constructor", "id": ["Map"], "args": [[["k", 1]]]}', {"k": 1}),
        ('{"lc": 2, "type": "constructor", "id": ["Set"], "args": [["a"]]}', {"a"}),
        ('{"lc": 2, "type": "constructor", "id": ["Uint8Array"], "args": [[65]]}', b"A"),
        ('{"message": "Hi", "name": "Ada"}', {"message": "Hi", "name": "Ada"}),
        ('[{"id": "7", "value": 1}]', [{"id": "7", "value": 1}]),
    ],
)
def test_javascripts_values_become_pythons_and_lookalikes_stay(stored, value):
    assert decode("json", stored) == value


def test_a_bare_saver_shows_the_question_that_a_thread_is_paused_on():
    say(line(saver := InMemorySaver(), asks), CONFIG, "Hi")
    [task] = read_snapshot(saver, read_thread(saver, CONFIG)).tasks
    assert (task.name, task.interrupts) == ("node0", ("Book it?",))
