# The tables read best with one case a line.
# ruff: noqa: E501
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import ToolMessage
from langchain_tavily import TavilySearch
from pydantic import BaseModel

from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel

MODEL = FakeChatModel()


def forecast(location: str, unit: Literal["celsius", "fahrenheit"] = "celsius", days: int = 1):
    """Report the weather."""
    return f"Foggy in {location}."


def exchange(amount: float, source: str, target: str):
    """Convert money between currencies."""


def reserve_table(restaurant: str, guests: int, time: str, outdoors: bool = False):
    """Reserve a table at a restaurant."""
    return "Reserved."


def multiply(a: float, b: float):
    """Multiply two numbers."""


def send_email(to: str, body: str):
    """Send an email."""


def track_parcel(parcel_id: str):
    """Find where a parcel is."""


def compare_rents(cities: list[str]):
    """Compare rents."""


def stock_price(ticker: str):
    """Get a share's price."""


def trains(from_city: str, to_city: str):
    """查询两个城市之间的火车票。"""


def aqi(city: str):
    """查询指定城市的空气质量。"""


def order_pizza(size: Literal["small", "large"], quantity: int, city: str):
    """Order pizzas."""


def save_profile(name: str, city: str):
    """Save the user's profile."""
    return "Saved."


def remember(fact: str):
    """Keep a fact for later."""
    return "Saved."


def get_user_info():
    """Look up the user."""
    return {"name": "Noor", "city": "Amman"}


TOOLS = [forecast, exchange, reserve_table, multiply, send_email, track_parcel]
TOOLS += [compare_rents, stock_price, trains, aqi, order_pizza, TavilySearch(tavily_api_key="x")]
BOUND = MODEL.bind_tools(TOOLS)


def calls(reply):
    return [(call["name"], call["args"]) for call in reply.tool_calls]


def run(tools, *lines, **options):
    agent, state = create_agent(MODEL, tools, **options), {"messages": []}
    for line in lines:
        state = agent.invoke({"messages": [*state["messages"], line]}, {"recursion_limit": 12})
    return state


@pytest.mark.parametrize(
    ("line", "name", "arguments"),
    [
        ("Will it rain in La Paz?", "forecast", {"location": "La Paz"}),
        ("hows the weather in cape town", "forecast", {"location": "cape town"}),
        ("What's Lima's weather?", "forecast", {"location": "Lima"}),
        ("Lima weather", "forecast", {"location": "Lima"}),
        ("I'm Bo. What's the weather in Lima?", "forecast", {"location": "Lima"}),
        ("I live in Graz. Is it sunny today?", "forecast", {"location": "Graz"}),
        ("I live in Graz. What's the weather where I live?", "forecast", {"location": "Graz"}),
        (
            "Weather in Lima for 3 days, in Fahrenheit",
            "forecast",
            {"location": "Lima", "unit": "fahrenheit", "days": 3},
        ),
        ("成都今天天气怎么样？", "forecast", {"location": "成都"}),
        ("Convert 1,200 USD to EUR", "exchange", {"amount": 1200, "source": "USD", "target": "EUR"}),
        (
            "Could you book a table at Chez Anna for four people at 7:30pm, outdoors?",
            "reserve_table",
            {"restaurant": "Chez Anna", "guests": 4, "time": "7:30pm", "outdoors": True},
        ),
        ("What is 2.5 times -4?", "multiply", {"a": 2.5, "b": -4}),
        ('Email al@example.com "I am late"', "send_email", {"to": "al@example.com", "body": "I am late"}),
        ("Where is my parcel ZX-4410?", "track_parcel", {"parcel_id": "ZX-4410"}),
        ("Compare rents in Oslo, Riga and Bern", "compare_rents", {"cities": ["Oslo", "Riga", "Bern"]}),
        ("What's the stock price of ACME?", "stock_price", {"ticker": "ACME"}),
        ("帮我查一下从南京到苏州的火车票", "trains", {"from_city": "南京", "to_city": "苏州"}),
        ("西安的空气质量如何", "aqi", {"city": "西安"}),
        (
            "Order 2 large pizzas to Turin",
            "order_pizza",
            {"size": "large", "quantity": 2, "city": "Turin"},
        ),
        ("Search the web for basic news on tides", "tavily_search", {"query": "basic news on tides"}),
        ("Who built the Alhambra?", "tavily_search", {"query": "Who built the Alhambra"}),
    ],
)  # fmt: skip
def test_picks_a_tool_and_fills_its_arguments(line, name, arguments):
    assert calls(BOUND.invoke(line)) == [(name, arguments)]


@pytest.mark.parametrize(
    "line",
    [
        "hi",
        "thanks, bye",
        "how are you?",
        "I love this weather",
        "The weather was awful",
        "Nice weather!",
        "I live in Graz. Where do I live?",
        "What's my name?",
        "Which table did I reserve?",
        "Don't send an email",
        "Cancel my table",
        "Write a poem",
        "今天天气真好",
    ],
)
def test_calls_no_tool_without_a_need(line):
    reply = BOUND.invoke(line)
    assert not reply.tool_calls
    assert "one more detail" not in reply.text


def test_makes_one_call_for_each_city():
    found = calls(BOUND.invoke("What's the weather in Lima and Quito?"))
    assert found == [("forecast", {"location": "Lima"}), ("forecast", {"location": "Quito"})]


def test_asks_for_each_missing_argument_and_takes_the_answers():
    messages = run([reserve_table], "Reserve a table", "Chez Anna", "we are 5", "8pm")["messages"]
    assert messages[1].text == "I need one more detail: what should I use for restaurant?"
    assert calls(messages[-3])[0][1] == {"restaurant": "Chez Anna", "guests": 5, "time": "8pm"}


def calculator(expression: str):
    """Evaluate arithmetic."""


@pytest.mark.parametrize(
    ("tool", "line", "arguments"),
    [
        (calculator, "calculate (2 + 3) / 7", ["(2 + 3) / 7"]),
        (send_email, "Email al@example.com saying I am late", ["al@example.com", "I am late"]),
        (exchange, "How much is 1,200 USD in EUR?", [1200, "USD", "EUR"]),
        (exchange, "把99.5美元换成日元", [99.5, "美元", "日元"]),
    ],
)
def test_finds_a_sum_a_message_and_currencies(tool, line, arguments):
    [(_, found)] = calls(MODEL.bind_tools([tool]).invoke(line))
    assert list(found.values()) == arguments


def test_looks_up_the_users_city_before_its_weather():
    messages = run([get_user_info, forecast], "What's the weather in my city?")["messages"]
    assert messages[-1].text.endswith("Foggy in Amman.")


@pytest.mark.parametrize("line", ["never mind", "What's my name?", "I'm allergic to figs"])
def test_a_change_of_subject_is_not_the_missing_argument(line):
    assert len(run([forecast], "What's the weather?", line)["messages"]) == 4


@pytest.mark.parametrize(
    ("content", "status", "expected"),
    [
        ("Foggy", "success", "Foggy."),
        ('{"temp_c": 9}', "success", "temp c: 9."),
        ('{"results": [{"content": "Peru is big. Lima is dry."}]}', "success", "Lima is dry."),
        ("No such place", "error", "That did not work: No such place."),
        ('{"error": "401"}', "success", "That did not work: 401."),
        ("", "success", "Nothing came back."),
    ],
)  # fmt: skip
def test_answers_from_the_result_and_stops(content, status, expected):
    call = BOUND.invoke("Weather in Lima?")
    result = ToolMessage(content, tool_call_id=call.tool_calls[0]["id"], status=status)
    reply = BOUND.invoke(["Weather in Lima?", call, result])
    assert (reply.text, reply.tool_calls) == (expected, [])


@pytest.mark.parametrize(
    ("tool", "line", "arguments"),
    [
        (save_profile, "I'm Noor and I live in Amman", {"name": "Noor", "city": "Amman"}),
        (remember, "Remember that I hate fog", {"fact": "The user dislikes fog."}),
        (remember, "please remember the gate opens at 6", {"fact": "the gate opens at 6"}),
        (remember, "记住我对虾过敏", {"fact": "用户对虾过敏。"}),
    ],
)
def test_saves_what_the_user_tells(tool, line, arguments):
    messages = run([tool, get_user_info, forecast], line)["messages"]
    assert calls(messages[1]) == [(tool.__name__, arguments)]
    assert len(messages) == 4


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Where do I live?", "You live in Amman."),
        ("What's my job?", "I don't know your job."),
    ],
)
def test_looks_the_user_up_when_the_prompt_does_not_say(line, expected):
    messages = run([save_profile, get_user_info, forecast], line)["messages"]
    assert calls(messages[1]) == [("get_user_info", {})]
    assert messages[-1].text == expected


@pytest.mark.parametrize("choice", ["any", "required", "get_user_info"])
def test_a_forced_choice_makes_a_call(choice):
    assert MODEL.bind_tools([get_user_info], tool_choice=choice).invoke("hi").tool_calls


def test_tool_choice_none_makes_no_call():
    assert (
        not MODEL.bind_tools([forecast], tool_choice="none").invoke("Weather in Lima?").tool_calls
    )


class Person(BaseModel):
    name: str
    age: int | None = None
    email: str | None = None
    allergies: list[str]
    city: str


def test_structured_output_fills_fields_and_leaves_out_the_unknown():
    prompt = "I'm Noor, I'm 33 and I live in Amman. I'm allergic to figs and soy."
    assert MODEL.with_structured_output(Person).invoke(prompt) == Person(
        name="Noor", age=33, allergies=["figs", "soy"], city="Amman"
    )


def test_a_required_field_with_no_value_is_an_error_not_an_invention():
    with pytest.raises(CourseError, match="required field 'name'"):
        MODEL.with_structured_output(Person).invoke("I live in Amman")


def test_an_agent_uses_its_tool_and_then_its_response_format():
    class Report(BaseModel):
        city: str
        summary: str

    state = run([forecast], "Weather in Lima?", response_format=ToolStrategy(Report))
    assert state["structured_response"] == Report(city="Lima", summary="Foggy in Lima.")
