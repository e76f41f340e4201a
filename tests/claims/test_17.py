import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_agent
from langchain_core.messages import RemoveMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from course_utils import FakeChatModel, watch
from tests.claims.small_graphs import THREAD, chain, definitions, reply, request, said


@pytest.fixture(scope="module")
def lesson():
    return definitions("17", "maya", "FOOD", "planner", "summarise", "turns")


def test_delete_thread_removes_the_subgraphs_copies_on_sqlite():
    with SqliteSaver.from_conn_string(":memory:") as saver:
        chain(chain(reply), saver=saver).invoke(said(), THREAD)
        saver.delete_thread("maya-1")
        assert list(saver.list(None)) == []


def test_agents_that_one_node_chooses_between_share_their_private_memory(lesson):
    agents = [create_agent(FakeChatModel(), name=name, checkpointer=True) for name in "ab"]
    desks = [lesson.consult(agent) for agent in agents]
    graph = lesson.solo(lambda state: desks[len(state["messages"]) > 1](state))
    with watch() as calls:
        lesson.say(graph, "I'm allergic to peanuts.")
        lesson.say(graph, "Hello.")
    assert lesson.mentions(calls[-1].messages, "peanuts")


def test_renaming_the_node_loses_the_private_memory(lesson):
    node, saver = lesson.consult(create_agent(FakeChatModel(), checkpointer=True)), InMemorySaver()
    with watch() as calls:
        chain(node, saver=saver).invoke(said(), THREAD)
        lesson.solo(node).builder.compile(checkpointer=saver).invoke(said(), THREAD)
    assert len(calls[-1].messages) == 1


@pytest.mark.parametrize("setting", [None, True, False])
@pytest.mark.parametrize(
    ("labels", "seen"), [(("facts",), True), (("facts", "trains"), True), (("trains",), False)]
)
def test_a_subgraph_reads_every_namespace_beneath_its_prefix(lesson, setting, labels, seen):
    store = InMemoryStore()
    store.put(("users", "maya", *labels), "seat", {"text": "Seat 12A"})
    reader = create_agent(FakeChatModel(), middleware=[lesson.food_prompt], checkpointer=setting)
    team = lesson.build_team(reply, lesson.consult(reader), store)
    with watch() as calls:
        lesson.say(team, "Hello.", context=lesson.Context("maya"), desk="food")
    assert lesson.mentions(calls[-1].messages, "12A") == seen


def test_the_list_doubles_on_every_turn_until_a_node_returns_the_difference(lesson):
    for node, lengths in [(lesson.planner, [1, 3, 7]), (lesson.plan, [1, 2, 3])]:
        graph = lesson.solo(node, lesson.Trip)
        assert [len(graph.invoke({"stops": []}, THREAD)["stops"]) for _ in range(3)] == lengths


def test_alone_the_summarising_agent_holds_at_most_six_messages(lesson):
    agent = create_agent(lesson.model, middleware=[lesson.summarise], checkpointer=InMemorySaver())
    assert all(len(lesson.say(agent, text)["messages"]) <= 6 for text in lesson.turns * 2)


def test_a_fact_that_a_node_hook_copied_outlives_its_item_in_the_store():
    @before_agent
    def recall(state, runtime):
        return {"messages": [SystemMessage(str(runtime.store.search(("facts",))))]}

    store = InMemoryStore()
    store.put(("facts",), "home", {"text": "Lisbon"})
    agent = create_agent(
        FakeChatModel(), middleware=[recall], store=store, checkpointer=InMemorySaver()
    )
    agent.invoke(said(), THREAD)
    store.delete(("facts",), "home")
    with watch() as calls:
        agent.invoke(said(), THREAD)
        agent.invoke(said(), {"configurable": {"thread_id": "new"}})
    assert ["Lisbon" in str(call.messages) for call in calls] == [True, False]


def test_an_approval_survives_a_resume_that_lacked_the_context(lesson):
    agent = create_agent(
        FakeChatModel(script=[request("remember", fact="Lisbon"), "Done."]),
        [lesson.remember],
        middleware=[HumanInTheLoopMiddleware({"remember": True})],
        checkpointer=InMemorySaver(),
        store=InMemoryStore(),
    )
    maya = lesson.Context("maya")
    agent.invoke(said(), THREAD, context=maya)
    with pytest.raises(AttributeError, match="'NoneType' object has no attribute 'user_id'"):
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert agent.invoke(None, THREAD, context=maya)["messages"][-1].text == "Done."
    assert agent.store.get(("users", "maya", "facts"), "Lisbon")


def test_a_message_removed_from_the_parent_stays_in_both_namespaces():
    saver = InMemorySaver()
    team = chain(chain(reply), saver=saver)
    secret = team.invoke(said("X123"), THREAD)["messages"][0]
    team.update_state(THREAD, {"messages": [RemoveMessage(id=secret.id)]})
    assert "X123" not in str(team.get_state(THREAD).values)
    holders = {
        saved.config["configurable"]["checkpoint_ns"].partition(":")[0]
        for saved in saver.list(THREAD)
        if "X123" in str(saved.checkpoint["channel_values"])
    }
    assert holders == {"", "n0"}
