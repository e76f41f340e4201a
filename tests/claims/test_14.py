import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as built_in
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from course_utils import FakeChatModel, watch
from tests.claims.small_graphs import THREAD, definitions, request, said


@pytest.fixture
def lesson():
    return definitions("14", "fired", "refunds", "ALLOWED")


def agent(script, tools, *middleware):
    model = FakeChatModel(script=script)
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def test_the_agent_hooks_fire_once_in_a_turn_that_pauses(lesson):
    script = [request("book_hotel", city="Kyoto"), "Done."]
    graph = agent(script, [lesson.book_hotel], lesson.Trace())
    graph.invoke(said(), THREAD)
    graph.invoke(Command(resume=True), THREAD)
    assert [hook for hook in lesson.fired if "agent" in hook] == ["before_agent", "after_agent"]
    assert lesson.fired.count("wrap_tool_call") == 2


def test_after_agent_does_not_fire_when_the_turn_crashes(lesson):
    graph = agent([request("find_trains", city="Madrid")], [lesson.find_trains], lesson.Trace())
    with pytest.raises(ConnectionError):
        graph.invoke(said(), THREAD)
    assert "after_agent" not in lesson.fired


def test_a_run_limit_starts_again_on_resume(lesson):
    script = [request("book_hotel", str(n), city="Kyoto") for n in range(4)]
    graph = agent(script, [lesson.book_hotel], built_in.ModelCallLimitMiddleware(run_limit=1))
    with watch() as calls:
        graph.invoke(said(), THREAD)
        for _ in range(3):
            graph.invoke(Command(resume=True), THREAD)
    assert len(calls) == 4


def test_the_error_for_an_unknown_tool_names_the_hidden_ones(lesson):
    tools = [lesson.get_weather, lesson.refund_booking]
    for guard, named in [([], True), ([lesson.enforce_role], False)]:
        graph = agent([request("no_such_tool"), "Sorry."], tools, lesson.hide_tools, *guard)
        state = graph.invoke(said(), THREAD, context=lesson.Context("customer"))
        assert ("refund_booking" in state["messages"][2].text) == named


def test_retries_wait_a_second_and_then_double():
    retry = built_in.ToolRetryMiddleware()
    assert (retry.initial_delay, retry.backoff_factor) == (1, 2)


def test_on_failure_error_raises_the_exception(lesson):
    retry = built_in.ToolRetryMiddleware(initial_delay=0, on_failure="error")
    graph = agent([request("find_trains", city="Madrid")], [lesson.find_trains], retry)
    with pytest.raises(ConnectionError):
        graph.invoke(said(), THREAD)


def test_a_model_retry_saves_its_error_as_the_reply():
    class Down(FakeChatModel):
        def _generate(self, *args, **kwargs):
            raise ConnectionError("model-host refused")

    graph = create_agent(Down(), middleware=[built_in.ModelRetryMiddleware(initial_delay=0)])
    last = graph.invoke(said())["messages"][-1]
    assert last.type == "ai" and "model-host" in last.text


def test_tool_error_middleware_lets_other_errors_through(lesson):
    errors = built_in.ToolErrorMiddleware(lambda error, request: None)
    graph = agent([request("find_trains", city="Madrid")], [lesson.find_trains], errors)
    with pytest.raises(ConnectionError):
        graph.invoke(said(), THREAD)


def test_node_hooks_and_tool_error_middleware_run_under_ainvoke(lesson):
    script = [request("find_trains", city="Madrid"), "Sorry."]
    errors = built_in.ToolErrorMiddleware(lesson.explain)
    graph = agent(script, [lesson.find_trains], lesson.Inner(), errors)
    assert asyncio.run(graph.ainvoke(said(), THREAD))["messages"][2].status == "error"
    assert len(lesson.fired) == 4


def test_there_is_a_ready_made_router():
    assert built_in.ModelRouterMiddleware


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ("Why compare the two trains?", "easy"),
        ("Why are night trains so slow?", "hard"),
        ("夜班火车为什么这么慢？", "easy"),
        ("夜班火车为什么会这么慢？", "hard"),
    ],
)
def test_the_fake_grades_by_length_alone(lesson, text, grade):
    assert FakeChatModel().with_structured_output(lesson.Grade).invoke(text).difficulty == grade
