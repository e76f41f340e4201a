import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel, watch
from tests.claims.small_graphs import THREAD, definitions, request, said, types

MAYA = {"name": "Maya", "home_city": None, "allergies": []}


@pytest.fixture(scope="module")
def lesson():
    return definitions("13", "bookings", "approval")


def agent(script, tools=(), **options):
    return create_agent(
        FakeChatModel(script=script), tools, checkpointer=InMemorySaver(), **options
    )


def form():
    return AIMessage("", tool_calls=[{"name": "Traveller", "args": MAYA, "id": "form"}])


def test_a_new_system_prompt_reaches_an_old_thread():
    saver = InMemorySaver()
    for prompt in ["Be brief.", "Be kind."]:
        with watch() as calls:
            create_agent(FakeChatModel(), system_prompt=prompt, checkpointer=saver).invoke(
                said(), THREAD
            )
    assert [m.text for m in calls[0].messages if m.type == "system"] == ["Be kind."]


@pytest.mark.parametrize("known", [{}, {"allergies": ["peanuts"]}])
def test_save_profile_keeps_the_other_fields(lesson, known):
    store = InMemoryStore()
    store.put(("users", "maya"), "profile", {"home": "Lisbon", **known})
    script = [request("save_profile", allergies=["sesame"]), "Done."]
    graph = agent(script, [lesson.save_profile], store=store, context_schema=lesson.Context)
    graph.invoke(said(), THREAD, context=lesson.Context("maya"))
    allergies = [*known.get("allergies", []), "sesame"]
    assert store.get(("users", "maya"), "profile").value == {
        "home": "Lisbon",
        "allergies": allergies,
    }


def test_last_three_keeps_the_question_through_two_tool_rounds(lesson):
    rounds = [request("get_weather", city, city=city) for city in ["Kyoto", "Osaka"]]
    graph = agent([*rounds, "Sunny."], [lesson.get_weather], middleware=[lesson.last_three])
    with watch() as calls:
        graph.invoke(said("Kyoto or Osaka?"), THREAD)
    assert [call.messages[0].text for call in calls] == ["Kyoto or Osaka?"] * 3


def test_a_message_to_a_waiting_thread_poisons_it(lesson):
    script = [request("book_hotel", city="Kyoto", nights=3), "Hello.", "Hello."]
    graph = agent(script, [lesson.book_hotel], middleware=[lesson.approval])
    graph.invoke(said(), THREAD)
    for _ in range(2):
        with pytest.raises(Exception, match="tool"):
            graph.invoke(said(), THREAD)
    assert types(graph.get_state(THREAD).values["messages"]) == ["human", "ai", "human", "human"]


def test_an_answer_in_prose_clears_the_last_turns_structured_response(lesson):
    script = [form(), "You are Maya."]
    graph = agent(script, [lesson.get_weather], response_format=ToolStrategy(lesson.Traveller))
    assert graph.invoke(said(), THREAD)["structured_response"].name == "Maya"
    assert graph.invoke(said(), THREAD)["structured_response"] is None


def test_an_agent_with_no_tools_asks_again_after_prose(lesson):
    script = ["You are Maya.", form()]
    graph = agent(script, response_format=ToolStrategy(lesson.Traveller))
    assert graph.invoke(said(), THREAD)["structured_response"].name == "Maya"


def test_with_a_reducer_alone_the_old_tool_repeats_the_list(lesson):
    script = [*(request("add_to_shortlist", c, city=c) for c in ["Kyoto", "Osaka"]), AIMessage("")]
    graph = agent(script, [lesson.add_to_shortlist], state_schema=lesson.SafeTripState)
    assert graph.invoke(said(), THREAD)["shortlist"] == ["Kyoto", "Kyoto", "Osaka"]
