"""A provider's failure is quick and clear wherever it happens, and never shows the key."""

import asyncio
import traceback

import openai
import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import chat_box, get_embeddings, get_model, try_model
from course_utils.paths import lesson_paths
from examples.travel_assistant import explain
from memory_kit.errors import CourseError
from tests import loopback
from tests.lessons import run_lesson
from tests.loopback import error

CALLS = {
    "invoke": lambda model: model.invoke("Hi"),
    "stream": lambda model: list(model.stream("Hi")),
    "ainvoke": lambda model: asyncio.run(model.ainvoke("Hi")),
    "agent": lambda model: create_agent(model).invoke({"messages": "Hi"}),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.mark.parametrize("client", ["openai", "anthropic"])
@pytest.mark.parametrize("call", [try_model, CALLS["stream"], CALLS["ainvoke"]])
def test_a_silent_server_is_asked_once_while_we_say_that_we_wait(
    server, monkeypatch, capsys, client, call
):
    monkeypatch.delenv("BASE_URL")
    monkeypatch.setenv("MODEL_TIMEOUT", "0.6")
    url = server.url if client == "openai" else server.root
    model = get_model(f"{client}:small", base_url=url, api_key=loopback.KEY, max_retries=1)
    server.awake.clear()
    with pytest.raises(Exception, match="did not answer in time.*raise MODEL_TIMEOUT"):
        call(model)
    assert len(server.requests) == 1
    assert "Still waiting for the model, for up to 0.6 seconds" in capsys.readouterr().err
    server.awake.set()
    assert model.invoke("Hi", timeout=30).text


@pytest.mark.parametrize("value", ["soon", "0", "-5", "nan", "inf", "30s"])
def test_a_timeout_that_is_no_number_of_seconds_is_named(server, monkeypatch, value):
    monkeypatch.setenv("MODEL_TIMEOUT", value)
    with pytest.raises(CourseError, match="^MODEL_TIMEOUT"):
        get_model()


@each_call
@pytest.mark.parametrize(
    ("status", "kind", "words"),
    [(401, openai.AuthenticationError, "set API_KEY"), (429, openai.RateLimitError, "rate limit")],
)
def test_an_error_keeps_its_class_and_shows_as_one_line(server, call, status, kind, words):
    server.canned = status, error("No.")
    with pytest.raises(kind) as caught:
        call(get_model())
    [line] = caught.value._render_traceback_()
    assert words in line and "\n" not in line
    assert words in explain(caught.value, "try again")


def test_the_chat_box_names_the_setting(server):
    server.key = "another"
    agent = create_agent(get_model(), checkpointer=InMemorySaver())
    box = chat_box(agent, {"configurable": {"thread_id": "1"}})
    box.text.value = "Hi"
    box.buttons["Send"].click()
    assert "refused the key: set API_KEY" in box.status.value


@pytest.mark.slow
def test_a_lessons_cell_shows_one_line_and_the_note(server, tmp_path):
    server.key = "another"
    cells = run_lesson(lesson_paths()[2], tmp_path, allow_errors=True).cells
    *_, failure, note = next(c.outputs for c in cells if "ename" in str(c.get("outputs")))
    assert ["set API_KEY" in line for line in failure.traceback] == [True]
    assert "The call to your real model failed" in note.data["text/plain"]


@each_call
@pytest.mark.parametrize("key", [loopback.KEY, "pw4"])
@pytest.mark.parametrize("how", ["401", "200", "in the stream"])
def test_the_key_is_never_shown(server, monkeypatch, call, key, how):
    monkeypatch.setenv("API_KEY", key)
    said = error(f"The key {key} is unknown.")
    server.canned = {"401": (401, said), "200": (200, said), "in the stream": (200, [said])}[how]
    with pytest.raises(Exception, match=r"The key \[key\] is unknown") as caught:
        call(get_model(streaming=how == "in the stream"))
    assert key not in "".join(traceback.format_exception(caught.value))


def test_embeddings_that_fail_later_are_explained_too(server):
    embeddings = get_embeddings("custom:small")
    server.key = "another"
    with pytest.raises(CourseError, match="refused the key"):
        embeddings.embed_query("tram")
