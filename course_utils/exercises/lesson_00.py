"""The exercise for lesson 00: memory by hand."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

from course_utils.exercises.exercise import Exercise, require, require_equal
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def converse(model: BaseChatModel, texts: list[str]) -> str:
    history: list[BaseMessage] = []
    for text in texts:
        history.append(HumanMessage(text))
        history.append(model.invoke(history))
    return history[-1].text


def verify_converse(answer: Any) -> None:
    _verify_conversation(answer, ["My name is Ingrid.", "I live in Bergen.", "What is my name?"])
    _verify_conversation(answer, ["I'm Kofi.", "Thanks!", "I love jazz.", "Thanks!"])


def _verify_conversation(answer: Any, texts: list[str]) -> None:
    replies = [f"Reply {number}." for number in range(1, 20)]
    with watch() as calls:
        reply = answer(FakeChatModel(script=replies), list(texts))
    turns = len(texts)
    require(
        len(calls) == turns,
        tr(
            "The turns {texts} should call the model {turns} times, not {number}.",
            texts=texts,
            turns=turns,
            number=len(calls),
        ),
    )
    seen = [message for message in calls[-1].messages if message.type != "system"]
    require(
        any(texts[0] in message.text for message in seen),
        tr(
            "On the last turn the model did not see the first, so it could not know the name. "
            "Send the earlier messages again."
        ),
    )
    require(
        sum(message.type == "ai" for message in seen) >= turns - 1,
        tr(
            "On the last turn the model saw {value}. It should see the user's messages and its "
            "own replies in turn: keep each reply as the message that invoke returns.",
            value=[message.type for message in seen],
        ),
    )
    require_equal(
        [message.text for message in seen],
        [text for turn in zip(texts, replies, strict=False) for text in turn][:-1],
        tr("On the last turn the model should see this conversation so far, and nothing else."),
    )
    require_equal(
        reply,
        replies[turns - 1],
        tr("The model saw the right messages. Now return the .text of its last reply."),
    )


EXERCISES = {
    "00.1": Exercise(
        verify_converse,
        converse,
        hints=(
            "Keep one list of messages, made before the loop, and pass all of it to model.invoke.",
            "On each turn, append HumanMessage(text), call the model, and append its reply too.",
        ),
    ),
}
