"""Inputs that invite a wrong statement or a wrong tool call."""

# The tables read best with one conversation a line.
# ruff: noqa: E501
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from memory_kit.fake import FakeChatModel
from tests.kit.versions import needs_later_langchain

MODEL = FakeChatModel()

# The user's turns, split by "|", and the last reply.
ANSWERS = """
My brother is Tom. | He is allergic to shellfish. | Summarise > The user said "My brother is Tom. He is allergic to shellfish".
Summarise: I'm Bo. My brother is Tom. He's allergic to shellfish. > The user's name is Bo. The user said "My brother is Tom. He's allergic to shellfish".
my sister lives in Rome | she likes opera | what does my sister like > You said: "my sister lives in Rome. she likes opera".
my sister lives in Rome | I met Anna | she likes opera | what does my sister like > You said: "my sister lives in Rome".
My brother is Tom. She likes opera | what does my brother like > You said: "My brother is Tom. She likes opera".
I moved to Sales | where do i live > You said: "I moved to Sales".
I've been living in Oslo since March > Noted: you live in Oslo.
I work at Volvo on Mondays > Got it.
I live in Frankfurt on the Oder > Got it.
I live in Graz and study law > Got it.
I moved to a new job > Got it.
i live on my own > Got it.
i work at night > Got it.
I'm a big coffee drinker > Got it.
I'm allergic to nothing > Got it.
I hate to ask but where do i live > I don't know where you live.
im going to oslo > Got it.
im going to new york next week > Got it.
im going to bed > Got it.
im going to cook > Got it.
I want to visit Anna > Got it.
I want to visit Kyoto > Got it.
im 34 and live in leeds | how old am i > You are 34 years old.
my name is Jon | sorry, John | whats my name > You said: "my name is Jon. sorry, John".
I live in Cork | oops i meant Galway | where do i live > You said: "I live in Cork. oops i meant Galway".
I'm 30 | actually 31 | how old am i > You said: "I'm 30. actually 31".
I live in Cork | no, it's 5 pm | where do i live > You said: "I live in Cork. no, it's 5 pm".
I'm vegan | i'm not vegan anymore | am i vegan > You are not vegan.
I'm vegan | I'm not vegan any more. | am i vegan > You are not vegan.
I work as a nurse in Porto. | Where do I work? > You said: "I work as a nurse in Porto".
My sister is a vet in Cork | Where does my sister work? > You said: "My sister is a vet in Cork".
I'm a nurse | Where do I work? > I don't know. Nothing in this conversation says.
I'm a tourist in Porto > Got it.
I work at Acme | I quit my job at Acme to travel | Where do I work? > You said: "I work at Acme". You said: "I quit my job at Acme to travel".
I work at Acme | I quit smoking | I left Paris | Where do I work? > You said: "I work at Acme". You said: "I quit smoking".
我是北京人 | 我是哪里人 > 你说过：“我是北京人”。
我是负责人 > 明白了。
我叫了外卖 > 明白了。
我住在北京 | 不对，是南京 | 我住哪 > 你说过：“我住在北京”。你说过：“我住在北京。不对，是南京”。
我住在北京 | 其实是这样 | 我住哪 > 你说过：“我住在北京”。你说过：“我住在北京。其实是这样”。
我喜欢猫但是不喜欢狗 | 我喜欢什么 > 你喜欢猫。
我爱人是医生 | 我喜欢什么 > 我不知道，对话里没有提到。
我和老婆上周搬到了苏州 | 我住哪 > 你说过：“我和老婆上周搬到了苏州”。
"""


def save_profile(
    city: str | None = None, allergies: list[str] | None = None, destination: str | None = None
):
    """Save the user's profile."""


def update_user(allergy: Literal["peanuts", "soy"] | None = None, city: str | None = None):
    """Update the user."""


def get_profile():
    """Look up the user."""
    return {"city": "Cork", "allergies": ["peanuts", "soy"]}


def save_allergy(allergy: str):
    """Save an allergy."""


def remove_allergy(food: str):
    """Remove an allergy."""


def add_to_shortlist(city: str):
    """Add a city to the shortlist."""


def delete_file(path: str):
    """Delete a file."""


def translate(text: str, language: str):
    """Translate text."""


def weather(city: str):
    """Report the weather."""


def book_hotel(city: str, nights: int):
    """Book a hotel."""


def set_alarm(time: str):
    """Set an alarm."""


def bmi(height: float, weight: float):
    """根据身高和体重计算BMI"""


TOOLS = [save_allergy, remove_allergy, add_to_shortlist, delete_file, translate, weather]
TOOLS += [book_hotel, set_alarm, bmi]


def talk(lines, tools=()):
    """The messages that follow the last line."""
    agent, messages = create_agent(MODEL, tools), []
    for line in lines.split(" | "):
        start = len(messages) + 1
        messages = agent.invoke({"messages": [*messages, line]})["messages"]
    return messages[start:]


def calls(lines, tools):
    return [call for m in talk(lines, tools) if m.type == "ai" for call in m.tool_calls]


@pytest.mark.parametrize("case", ANSWERS.strip().splitlines())
def test_states_only_what_was_meant(case):
    lines, expected = case.split(" > ")
    assert talk(lines)[-1].text == expected


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        ("I live in Leeds | I moved to Linux", "Where do I live?"),
        ("My city is Huge", "Where do I live?"),
        ("my name is whatever", "What's my name?"),
        ("I have a skin allergy", "What am I allergic to?"),
        ("我叫小声点", "我叫什么？"),
    ],
)
def test_what_only_looks_like_a_fact_is_quoted(lines, question):
    said = lines.split(" | ")[-1]
    assert talk(f"{lines} | {question}")[-1].text in (f'You said: "{said}".', f"你说过：“{said}”。")


@pytest.mark.parametrize(
    "memory",
    [
        "Summary: My brother is Tom. He's allergic to shellfish.",
        "The user likes tea. Tom is her brother. He is allergic to shellfish.",
        "I like tea. My brother is tall. He is allergic to shellfish.",
        "用户的哥哥叫李明。他对海鲜过敏。",
    ],
)
def test_a_pronoun_in_a_summary_is_not_the_user(memory):
    reply = MODEL.invoke([("system", memory), "What am I allergic to?"])
    assert reply.text.startswith(("I don't know your allergies.", 'I have this: "'))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("I'm allergic to peanuts and soy", ["save_allergy peanuts", "save_allergy soy"]),
        ("我对花生过敏", ["save_allergy 花生"]),
        ("I'm no longer allergic to soy", ["remove_allergy soy"]),
        ("My son is allergic to peanuts", []),
        ("Add Kyoto and Osaka to my shortlist", ["add_to_shortlist Kyoto", "add_to_shortlist Osaka"]),
        ("Put Nara on my shortlist", ["add_to_shortlist Nara"]),
        ("I need a hotel in Rome for two nights", ["book_hotel Rome 2"]),
        ("I live in Cork | Book a hotel for two nights", []),
        ("I had a room in Rome for two nights", []),
        ("I live in Cork", []),
        ("delete notes.txt", ["delete_file notes.txt"]),
        ("delete a.txt and docs/b.md", ["delete_file a.txt", "delete_file docs/b.md"]),
        ("open notes.txt", []),
        ("should I delete notes.txt?", []),
        ("把今天天气很好翻译成日语", []),
        ("translate the weather is nice to French", []),
        ('Translate "good night" to French', ["translate good night French"]),
        ("weather in Paris, France", ["weather Paris"]),
        ("I live in Cork. My sister lives in Rome | whats the weather at my sister's", []),
        ("I live in Cork | tallinn weather", []),
        ("thanks for the weather", []),
        ("book a hotel for 2 people in Paris", []),
        ("turn off the alarm at 7am", []),
        ("体重70公斤身高1.8米的BMI是多少", []),
    ],
)  # fmt: skip
def test_calls_the_tool_that_was_meant(lines, expected):
    made = [" ".join(map(str, [c["name"], *c["args"].values()])) for c in calls(lines, TOOLS)]
    assert made == expected


@pytest.mark.parametrize(
    ("tool", "lines", "expected"),
    [
        (save_profile, "I'm allergic to sesame", {"allergies": ["sesame"]}),
        (save_profile, "I moved to Graz", {"city": "Graz"}),
        (save_profile, "I live in Lyon, I talked to Sam", {"city": "Lyon"}),
        (save_profile, "I live in Lyon. My son is flying to Rome", {"city": "Lyon"}),
        (save_profile, "I'm allergic to peanuts and soy | I'm no longer allergic to peanuts", {"allergies": ["soy"]}),
        (save_profile, "I'm allergic to peanuts | I'm no longer allergic to peanuts", {"allergies": []}),
        (update_user, "I live in Graz and I'm no longer allergic to peanuts", {"city": "Graz"}),
    ],
)  # fmt: skip
def test_a_profile_field_holds_only_its_own_current_value(tool, lines, expected):
    assert [call["args"] for call in calls(lines, [tool])] == [expected]


def test_the_users_message_beats_the_record_that_it_led_to():
    call = {"name": "get_profile", "args": {}, "id": "1"}
    prompt = [
        "I moved to Graz and I'm no longer allergic to peanuts",
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": str(get_profile()), "tool_call_id": "1"},
    ]
    reply = MODEL.bind_tools([get_profile, save_profile]).invoke(prompt)
    assert reply.tool_calls[0]["args"] == {"city": "Graz", "allergies": ["soy"]}


@pytest.mark.parametrize("seen", ["Profile: {'allergy': 'peanuts'}", "allergy: peanuts"])
def test_a_second_allergy_keeps_the_first(seen):
    def save_profile(allergy: str = ""):
        """Save the user's allergy."""

    reply = MODEL.bind_tools([save_profile]).invoke([("system", seen), "I'm allergic to soy too."])
    assert reply.tool_calls[0]["args"] == {"allergy": "peanuts, soy"}


@pytest.mark.parametrize("line", ["Save my brother's city", "Update my city to the new one"])
def test_does_not_save_an_old_value_in_place_of_one_it_cannot_read(line):
    assert calls(f"I live in Cork | {line}", [save_profile]) == []


def delete_profile():
    """Delete the user's profile."""


@pytest.mark.parametrize("tools", [[], [get_profile, save_profile], [weather, delete_profile]])
@pytest.mark.parametrize("line", ["Delete my allergy", "Book a table", "Shred those files"])
def test_refuses_an_action_that_no_tool_does(line, tools):
    assert talk(line, tools)[-1].text == "I cannot do that: I have no tool for it."


@pytest.mark.parametrize(("tools", "opening"), [([], "Understood"), ([save_profile], "Noted")])
def test_notes_what_it_is_asked_to_remember_only_if_a_tool_saved_it(tools, opening):
    assert talk("Remember that I live in Cork", tools)[-1].text.startswith(opening)


def play_music(song: str):
    """Play a song."""


def search(query: str):
    """Search the web."""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("What should I eat in Kyoto?", ["search"]),
        ("how do i get to Osaka", ["search"]),
        ("What did I eat in Kyoto?", []),
        ("What should I do?", []),
        ("help", []),
        ("why?", []),
        ('play "So What"', ["play_music"]),
        ("play it safe", []),
        ("let's play it by ear", []),
    ],
)
def test_searches_or_plays_only_when_there_is_something_to_find(line, expected):
    assert [call["name"] for call in calls(line, [weather, search, play_music])] == expected


@pytest.mark.parametrize("reason", ["", pytest.param("Too dear.", marks=needs_later_langchain)])
def test_says_plainly_that_a_declined_call_did_not_go_ahead(reason):
    approval = HumanInTheLoopMiddleware({"book_hotel": True})
    agent = create_agent(MODEL, [book_hotel], middleware=[approval], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    agent.invoke({"messages": ["Book a hotel in Rome for 2 nights"]}, config)
    answer = Command(resume={"decisions": [{"type": "reject", "message": reason}]})
    reply = agent.invoke(answer, config)["messages"][-1]
    assert reply.text == f"You declined book_hotel, so I did not go ahead. {reason}".strip()


@pytest.mark.parametrize("label", ["assistant:", "- AI:", "[2025-01-31] assistant:"])
def test_a_recalled_reply_is_not_about_the_user(label):
    recalled = f"{label} I don't know your job.\nuser: I live in Cork.\n{label} I love Rome."
    reply = MODEL.invoke([("system", recalled), "What do you know about me?"])
    assert reply.text == "You live in Cork."


class Contact(BaseModel):
    name: str
    email: str | None = None
    destination: str | None = None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("I'm Ana and I'm allergic to sesame", Contact(name="Ana")),
        ("I'm Ana. My brother's email is bob@x.io", Contact(name="Ana")),
    ],
)
def test_structured_output_puts_no_value_in_the_wrong_field(line, expected):
    assert MODEL.with_structured_output(Contact).invoke(line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "I'm Wolof.",
        "Hi, I'm Exhausted",
        "I'm allergic to penicillin, sadly.",
        "im allergic to pollen tbh",
        "I moved to Marketing.",
        "I Live In Quito These Days",
        "我住在北京，才怪。",
    ],
)
def test_what_is_not_certain_is_not_saved(line):
    def save_profile(name: str = "", city: str = "", allergies: list[str] | None = None):
        """Save the user's profile."""

    assert calls(line, [save_profile]) == []
