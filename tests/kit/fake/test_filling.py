"""Arguments from a request, from the answers to the fake's questions, and from facts."""

import pytest
from langchain_core.messages import HumanMessage

from memory_kit import FakeChatModel


def book_hotel(city: str, nights: int):
    """Book a hotel in a city."""


def save_profile(city: str = "", diet: str = "", allergies: list[str] | None = None):
    """Save the user's profile."""


def last_calls(lines, inserted=()):
    model, history = FakeChatModel().bind_tools([book_hotel, save_profile]), []
    for line in lines.split(" / "):
        reply = model.invoke([*history, *inserted, line])
        history += [HumanMessage(line), reply]
    return [call["args"] for call in reply.tool_calls]


MEMORY = ['Earlier:\n[2026-01-02] user: "I like jazz."', 'Profile:\n{"home_city": "Cork"}']


@pytest.mark.parametrize("inserted", [[], MEMORY])
@pytest.mark.parametrize(
    ("lines", "city", "nights"),
    [
        ("Book a hotel in Kyoto / 3", "Kyoto", 3),
        ("Book a hotel / Kyoto / 2 people, 3 nights", "Kyoto", 3),
        ("预订京都的酒店 / 住 3 晚", "京都", 3),
        ("预定保定的酒店 / 两天", "保定", 2),
        ("帮我订一家酒店 / 在京都 / 三", "京都", 3),
        ("帮我订杭州的酒店，住 2 晚。", "杭州", 2),
        ("帮我订三晚京都的酒店", "京都", 3),
        ("帮我在成都预订酒店，两个人，住十二晚", "成都", 12),
        ("订张家界的酒店，三天两晚", "张家界", 2),
    ],
)
def test_a_booking_gets_its_city_and_nights(lines, city, nights, inserted):
    assert last_calls(lines, inserted) == [{"city": city, "nights": nights}]


@pytest.mark.parametrize(
    "lines",
    [
        "Book a hotel in Kyoto / 2 people",
        "Book a hotel in Kyoto / Never mind",
        "订京都的酒店 / 两个人",
        "帮我订一间京都的酒店",
        "订京都的酒店，两三晚",
        "周三晚在京都订酒店 / 算了",
        "订京都的酒店 3 天后入住",
        "预订酒店，住三晚",
        "订便宜的酒店，住三晚",
    ],
)
def test_nothing_is_booked_on_a_guess(lines):
    assert last_calls(lines, MEMORY) == []


@pytest.mark.parametrize(
    ("line", "saved"),
    [
        ("我吃素", [{"diet": "吃素"}]),
        ("我搬回了杭州", [{"city": "杭州"}]),
        ("I'm living in 成都", [{"city": "成都"}]),
        ("I have a sesame allergy", [{"allergies": ["sesame"]}]),
        ("I have a severe peanut allergy", [{"allergies": ["peanuts"]}]),
        ("I have a bad allergy", []),
        ("My son has a sesame allergy", []),
        ("我不吃素", []),
        ("我搬回去住了", []),
        ("我搬回了老家", []),
    ],
)
def test_only_a_certain_fact_reaches_the_profile(line, saved):
    assert last_calls(line) == saved


@pytest.mark.parametrize(
    ("system", "question", "reply"),
    [
        ("The user is living in 成都.", "我住在哪里？", "你住在成都。"),
        ("用户吃素。", "我吃素吗？", "你吃素。"),
        ("用户吃素。", "我有什么饮食习惯？", "你吃素。"),
    ],
)
def test_a_system_message_gives_a_fact_in_chinese(system, question, reply):
    assert FakeChatModel().invoke([("system", system), question]).text == reply
