"""Shown solutions, on realistic input that their checks do not demand."""

from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from course_utils import FakeChatModel
from course_utils.exercises.exercise import chat_graph, thread
from course_utils.exercises.lesson_16 import catch_up, conversation, new_store, values
from course_utils.exercises.lesson_24 import _Budget, migrate_budget
from course_utils.exercises.lesson_26 import who_dropped


def test_catch_up_finds_what_the_user_said_before_the_assistants_okay():
    hobbies = ["chess", "ferries", "opera", "pottery", "rowing", "tennis", "fjords", "jazz"]
    told = [conversation(f"I love {hobby}.") for hobby in hobbies]
    day = [*told, *told, conversation("Forget that I love jazz.", "Thanks!")]
    store = new_store()
    catch_up(FakeChatModel(), store, [("ingrid", messages) for messages in day])
    stored = " ".join(values(store, "memories", "ingrid"))
    assert [stored.count(hobby) for hobby in hobbies] == [1] * 7 + [0]


def test_migrate_budget_copes_with_a_run_that_ended_in_parallel_nodes():
    runs, builder = [], StateGraph(_Budget)
    for name in ("flight", "hotel"):
        builder.add_sequence([(name, runs.append), (f"pay_{name}", runs.append)])
        builder.add_edge(START, name)
    graph, config = builder.compile(checkpointer=InMemorySaver()), thread("desk")
    graph.invoke({"budget": 3}, config)
    migrate_budget(graph, config)
    assert len(runs) == 4 and not graph.get_state(config).tasks
    assert graph.get_state(config).values["budget_cents"] == 300
    assert graph.invoke({"ask": False}, config)["budget_cents"] == 300


def test_who_dropped_blames_no_node_for_an_edit_by_hand():
    graph, config = chat_graph(FakeChatModel(script=["Noted."])), thread("desk")
    graph.invoke({"messages": [HumanMessage("I love jazz.", id="jazz")]}, config)
    graph.update_state(config, {"messages": [RemoveMessage(id="jazz")]})
    assert who_dropped(graph, config, "jazz") == "update_state"
