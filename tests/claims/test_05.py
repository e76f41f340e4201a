import re

import pytest
from langchain_core.tools import ToolException, tool

from course_utils import FakeChatModel
from tests.claims.small_graphs import cells, definitions, request


@pytest.fixture
def lesson():
    return definitions("05", "maya", "railway")


@tool
def sold_out() -> str:
    """Book a seat."""
    raise ToolException("No seats are left.")


def status(lesson, call, **options):
    model = FakeChatModel(script=[call, "Sorry."])
    graph = lesson.agent(model, [lesson.get_fare, sold_out], **options)
    return lesson.say(graph, "Go on.")[2].status


def test_the_default_catches_bad_arguments_and_no_other_tool_exception(lesson):
    assert status(lesson, request("get_fare")) == "error"
    with pytest.raises(ToolException, match="No seats"):
        status(lesson, request("sold_out"))


def test_a_handler_replaces_the_default(lesson):
    def explain(error: ConnectionError):
        return "The railway is down."

    with pytest.raises(ToolException, match="city"):
        status(lesson, request("get_fare"), handle_tool_errors=explain)


@pytest.mark.parametrize("args", [{"city": "Kyoto"}, {}])
def test_the_advised_handler_catches_an_outage_and_a_missing_argument(lesson, args):
    (parameter,) = re.findall(r"`(error: .*?)`", "\n".join(cell.source for cell in cells("05")))
    exec(f"def explain({parameter}): return str(error)", vars(lesson))
    assert status(lesson, request("get_fare", **args), handle_tool_errors=lesson.explain) == "error"


@pytest.mark.parametrize("name", ["get_weather", "no_such_tool"])
def test_run_or_refuse_answers_a_missing_argument_and_an_unknown_tool(lesson, name):
    model = FakeChatModel(script=[request(name), "Sorry."])
    graph = lesson.build(model, lesson.run_or_refuse, lesson.route_any_call)
    assert lesson.say(graph, "Is it sunny?")[2].status == "error"


def test_a_retry_runs_every_call_of_the_step_again(lesson):
    booked = []

    @tool
    def book() -> str:
        """Book a seat."""
        booked.append("seat")
        return "Booked."

    both = request("book", "first")
    both.tool_calls += request("get_fare", city="Kyoto").tool_calls
    graph = lesson.agent(FakeChatModel(script=[both, "Done."]), [book, lesson.get_fare])
    with pytest.raises(ConnectionError):
        lesson.say(graph, "Go on.")
    lesson.railway["up"] = True
    graph.invoke(None, lesson.maya)
    assert len(booked) == 2
