"""The exercise for lesson 00: memory by hand."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

from course_utils.exercises.exercise import Exercise, require
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel


def converse(model: BaseChatModel, texts: list[str]) -> str:
    history: list[BaseMessage] = []
    for text in texts:
        history.append(HumanMessage(text))
        history.append(model.invoke(history))
    return history[-1].text


def verify_converse(answer: Any) -> None:
    texts = ["My name is Ingrid.", "I live in Bergen.", "What is my name?"]
    with watch() as calls:
        reply = answer(FakeChatModel(), list(texts))
    require(len(calls) == 3, f"Three turns should call the model 3 times, not {len(calls)}.")
    seen = calls[-1].messages
    roles = [message.type for message in seen if message.type != "system"]
    require(
        any(texts[0] in message.text for message in seen),
        "On the third turn the model did not see the first, so it could not know the name. "
        "Send the earlier messages again.",
    )
    require(
        roles == ["human", "ai", "human", "ai", "human"],
        f"On the third turn the model saw {roles}. It should see the user's messages and its own "
        "replies in turn: keep each reply as the message that invoke returns.",
    )
    require(
        isinstance(reply, str) and "Ingrid" in reply,
        "The model saw the right messages. Now return the .text of its last reply.",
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
