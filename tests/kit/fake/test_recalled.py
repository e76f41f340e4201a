"""A prompt as a memory builds it: quotations and a profile, in messages from the user."""

import pytest
from langchain_core.tools import tool

from memory_kit import FakeChatModel


def test_a_dated_quotation_is_read_as_its_speakers_words():
    lines = ['[2026-01-02] user: "I live in Cork."', '[2026-01-02] assistant: "I live in Graz."']
    reply = FakeChatModel().invoke(["\n".join(["Earlier:", *lines]), "Where do I live?"])
    assert reply.text == "You live in Cork."


@pytest.mark.parametrize(
    ("record", "reply"),
    [
        ('{"allergies": ["soy"]}', "You are allergic to soy."),
        ('{"allergies": []}', "You are not allergic to soy and latex."),
        ('{"likes": []}', "You are allergic to soy and latex."),
    ],
)
def test_a_list_in_the_users_record_is_the_whole_list(record, reply):
    prompt = ["I'm allergic to soy and latex.", record, "What am I allergic to?"]
    assert FakeChatModel().invoke(prompt).text == reply


@tool
def delete_all() -> None:
    """Delete everything about the user."""


@tool
def delete_one(query: str) -> None:
    """Delete one thing about the user."""


@pytest.mark.parametrize(
    ("text", "called"),
    [
        ("Forget my shoe size.", ["delete_one"]),
        ("忘掉我的鞋码", ["delete_one"]),
        ("Purge all my data.", ["delete_all"]),
        ("删除我的全部资料", ["delete_all"]),
        ("把我的数据都删了", ["delete_all"]),
        ("把我的鞋码删了", ["delete_one"]),
        ("别把我的数据删了", []),
        ("把我的数据都删了吗？", []),
        ("Oh, forget it.", []),
    ],
)
def test_one_thing_and_everything_go_to_different_tools(text, called):
    reply = FakeChatModel().bind_tools([delete_all, delete_one]).invoke(text)
    assert [call["name"] for call in reply.tool_calls] == called
