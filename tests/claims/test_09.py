import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, definitions, reply, said, tool_round, types


@pytest.fixture(scope="module")
def lesson():
    return definitions("09", "LIMITS")


def summarising(lesson, **options):
    model = FakeChatModel(script=["The user likes trains."] * 5)
    return lesson.SummarizationNode(model=model, **lesson.LIMITS, **options)


def chat(length):
    """Messages of about 16 tokens each, so that the tenth crosses the lesson's trigger."""
    kinds = [HumanMessage, AIMessage]
    return [kinds[i % 2]("word " * 9, id=str(i)) for i in range(length)]


def test_the_node_summarises_past_the_trigger_only_if_the_rest_would_not_fit(lesson):
    def last_summarised(length):
        update = summarising(lesson).invoke({"messages": chat(length)})
        return int(update["context"]["running_summary"].last_summarized_message_id)

    assert last_summarised(11) == last_summarised(21) < last_summarised(41)


def test_after_its_first_summary_the_node_writes_context_below_the_trigger_too(lesson):
    node = summarising(lesson)
    context = node.invoke({"messages": chat(11)})["context"]
    assert node.invoke({"messages": chat(13), "context": context})["context"] == context


def test_removing_the_last_summarised_message_breaks_the_next_turn(lesson):
    graph = lesson.build(lesson.State, summarising(lesson), reply)
    running = graph.invoke({"messages": chat(11)}, THREAD)["context"]["running_summary"]
    graph.update_state(THREAD, {"messages": [RemoveMessage(running.last_summarized_message_id)]})
    with pytest.raises(ValueError, match="already been summarized"):
        graph.invoke(said(), THREAD)


def test_stream_shows_a_private_key(lesson):
    graph = lesson.build(lesson.State, summarising(lesson), lesson.answer)
    *_, state = graph.stream(said(), THREAD, stream_mode="values")
    assert "summarized_messages" in state


@pytest.mark.parametrize(("opening", "copies"), [([], 1), ([SystemMessage("Be brief.")], 3)])
def test_a_replaced_history_piles_up_summaries_behind_a_system_prompt(lesson, opening, copies):
    graph = lesson.build(lesson.State, summarising(lesson, output_messages_key="messages"), reply)
    for new in ({"messages": opening + chat(11)}, said(), said()):
        messages = graph.invoke(new, THREAD)["messages"]
    assert types(messages[len(opening) :]).count("system") == copies


def test_spare_question_works_on_a_first_turn(lesson):
    lesson.tight = summarising(lesson)
    graph = lesson.build(lesson.State, lesson.spare_question, lesson.answer)
    assert types(graph.invoke(said(), THREAD)["messages"]) == ["human", "ai"]


def test_a_window_of_five_orphans_a_result_for_one_turn():
    thread = [HumanMessage("Weather?"), *tool_round("call"), AIMessage("Sunny.")]
    thread += [HumanMessage("Thanks!"), AIMessage("Welcome."), HumanMessage("Hello?")]
    with pytest.raises(ValueError, match="no matching tool call"):
        FakeChatModel().invoke(thread[-5:])
    assert FakeChatModel().invoke([*thread, HumanMessage("Hello?")][-5:]).text


def test_an_edit_reaches_the_summary_only_once_context_is_cleared(lesson):
    node = lesson.SummarizationNode(model=FakeChatModel(), **lesson.LIMITS)
    graph = lesson.build(lesson.State, node, reply)
    graph.invoke({"messages": [HumanMessage("I live in London.", id="home"), *chat(13)]}, THREAD)

    def summary_after(update):
        graph.update_state(THREAD, update)
        return graph.invoke(said(), THREAD)["context"]["running_summary"].summary

    assert "London" in summary_after({"messages": [HumanMessage("I live in Lisbon.", id="home")]})
    afresh = summary_after({"context": {}})
    assert "Lisbon" in afresh
    assert "London" not in afresh
