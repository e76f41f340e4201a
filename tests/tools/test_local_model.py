"""`get_model` on a real Ollama. The model is too weak to be right, so little is asked of it."""

import os
import shutil

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from nbformat.v4 import new_code_cell, new_output

from course_utils import get_embeddings, get_model
from course_utils.notes.note import TITLE
from tools import local_model


@pytest.fixture(scope="module")
def settings():
    if not shutil.which("ollama"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(local_model.MISSING)
    with local_model.serving() as settings:
        yield settings


@pytest.fixture
def model(settings, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return get_model(temperature=0)


def test_chat_sends_the_history(model):
    first = model.invoke("What is the capital of France?")
    assert "Paris" in first.text
    second = model.invoke(["What is the capital of France?", first, "And of Italy?"])
    assert second.usage_metadata["input_tokens"] > first.usage_metadata["total_tokens"]


def test_a_long_reply_streams_and_stops_at_the_cap(model, monkeypatch):
    monkeypatch.setenv("MODEL_MAX_TOKENS", "12")
    first, *rest = get_model(temperature=0).stream("Tell me a long story.")
    reply = sum(rest, first)
    assert sum(bool(chunk.text) for chunk in rest) > 5
    assert reply.usage_metadata["output_tokens"] == 12
    assert reply.response_metadata["finish_reason"] == "length"


def test_a_tool_round(model):
    asked = []

    def weather(city: str) -> str:
        """Get the weather in a city."""
        asked.append(city)
        return "sun"

    history = []  # It calls a tool only once it has seen that done.
    for city in ("Oslo", "Rome"):
        history += [
            HumanMessage(f"Weather in {city}?"),
            AIMessage("", tool_calls=[{"name": "weather", "args": {"city": city}, "id": city}]),
            ToolMessage("rain", tool_call_id=city),
            AIMessage(f"{city} has rain."),
        ]
    state = create_agent(model, [weather]).invoke({"messages": [*history, "Weather in Paris?"]})
    _, call, result, *_, answer = state["messages"][len(history) :]
    assert asked[0] == "Paris"
    assert result.tool_call_id == call.tool_calls[0]["id"]
    assert (
        answer.text and answer.usage_metadata["input_tokens"] > call.usage_metadata["input_tokens"]
    )


def test_embeddings(model):
    embeddings = get_embeddings(f"custom:{model.model_name}")
    tea, trains = embeddings.embed_documents(["I like tea.", "The train is late."])
    assert len(tea) == embeddings.dims == 576
    assert embeddings.embed_query("I like tea.") == pytest.approx(tea, abs=0.01)
    assert trains != pytest.approx(tea, abs=0.01)


@pytest.mark.parametrize(
    ("error", "note", "said"),
    [
        (None, None, "held"),
        ("KeyError", f"{TITLE} A real model is in use", "note"),
        ("KeyError", None, "no note"),
        ("KeyError", f"{TITLE} The fault lies with the course", "a note that does not"),
        ("GraphRecursionError", f"{TITLE} A real model is in use", "a loop"),
    ],
)
def test_the_whole_run_judges_each_cell(error, note, said):
    cell = new_code_cell()
    if error:
        cell.outputs.append(new_output("error", ename=error, evalue="", traceback=[]))
    if note:
        cell.outputs.append(new_output("display_data", {"text/plain": note}))
    assert local_model.verdict(cell).startswith(said)
