import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from tests.claims.small_graphs import THREAD, chain, definitions, reply, said


@pytest.fixture
def lesson():
    lesson = definitions("24", "temporary", "folder", "connection", "saver")
    yield lesson
    lesson.connection.close()
    lesson.temporary.cleanup()


@pytest.mark.parametrize(("schema", "migrated"), [("StateV3", []), ("Expanded", ["maya-1"])])
def test_one_turn_without_the_old_key_drops_it_from_the_head(lesson, schema, migrated):
    lesson.deploy(lesson.StateV1, reply).invoke(said() | {"city": "Kyoto"}, THREAD)
    lesson.deploy(getattr(lesson, schema), lesson.assistant_v2).invoke(said(), THREAD)
    assert lesson.migrate(lesson.deploy(lesson.Expanded, lesson.assistant_v2)) == migrated


def named(name, node, saver):
    builder = StateGraph(MessagesState).add_node(name, node).add_edge(START, name)
    return builder.compile(checkpointer=saver)


def test_a_plain_node_can_be_renamed_between_turns():
    saver = InMemorySaver()
    for name in ["assistant", "helper"]:
        state = named(name, reply, saver).invoke(said(), THREAD)
    assert len(state["messages"]) == 4


def test_a_subgraph_with_its_own_memory_loses_it_when_its_node_is_renamed():
    saver, expert, lengths = InMemorySaver(), chain(reply, saver=True), []

    def consult(state):
        lengths.append(len(expert.invoke(said())["messages"]))

    for name in ["expert", "expert", "adviser"]:
        named(name, consult, saver).invoke(said(), THREAD)
    assert lengths == [2, 4, 2]


def test_a_moved_thread_gets_a_new_interrupt_id(lesson):
    old, bridge = lesson.checkout("confirm"), lesson.checkout("approve", "confirm")
    train = lesson.pause(old, "train")
    (before,) = old.get_state(train).interrupts
    bridge.update_state(train, None, as_node="quote")
    (after,) = bridge.invoke(None, train)["__interrupt__"]
    assert before.id != after.id


def test_an_empty_update_cannot_move_a_thread_that_a_goto_led_to_its_pause(lesson):
    builder = StateGraph(lesson.Booking).add_node(lesson.quote).add_node("approve", lesson.ask)
    graph = builder.add_edge(START, "quote").compile(checkpointer=lesson.saver)
    train = lesson.pause(graph, "train")
    graph.update_state(train, None, as_node="quote")
    assert "__interrupt__" not in graph.invoke(None, train)


def test_a_change_sent_to_a_paused_thread_is_visible_before_the_answer(lesson):
    graph = lesson.checkout("confirm")
    train = lesson.pause(graph, "train")
    graph.invoke(Command(update={"seat": "window"}), train)
    assert graph.get_state(train).values["seat"] == "window"
