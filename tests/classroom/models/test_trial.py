import socket
import traceback

import pytest
from langchain_openai import ChatOpenAI

from course_utils import get_model, try_model
from memory_kit.errors import CourseError
from tests import loopback
from tests.loopback import error


def test_fake_says_that_it_is_the_fake():
    assert repr(try_model(get_model())).startswith("The fake model is active, and it answered.")


def test_real_model_is_called_once_and_named(server):
    assert str(try_model(get_model())) == "The real model small is active, and it answered."
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "body", "sentence"),
    [
        (401, error(f"Wrong key {loopback.KEY}"), "refused the key: set API_KEY"),
        (403, error("Country not supported"), "denied access: check that API_KEY"),
        (404, error("The model `small` does not exist"), "no such model: set MODEL_NAME"),
        (400, error("Model Not Exist"), "no such model: set MODEL_NAME"),
        (402, error("Insufficient Balance"), "API_KEY has no credit"),
        (400, error("Access denied", "Arrearage"), "API_KEY has no credit"),
        (429, error("Over your quota", "insufficient_quota"), "API_KEY has no credit"),
        (429, error("Too many requests"), "API_KEY has reached its rate limit"),
        (429, error("Rate limit reached. Add a card at /billing"), "its rate limit"),
        (404, "404 page not found", "path in BASE_URL"),
        (200, "<html>Welcome</html>", "path in BASE_URL"),
        (503, error("Busy"), "HTTP 503: try again"),
        (400, error(f"Odd\n{loopback.KEY}"), "refused the call .*Odd.*MODEL_NAME"),
    ],
)
def test_failure_is_one_sentence_without_the_key(server, status, body, sentence):
    server.canned = status, body
    with pytest.raises(CourseError, match=sentence) as caught:
        try_model(get_model())
    assert "\n" not in str(caught.value)
    assert loopback.KEY not in "".join(traceback.format_exception(caught.value))


def test_silent_server_is_a_timeout(server):
    server.awake.clear()
    with pytest.raises(CourseError, match="did not answer in time: check BASE_URL"):
        try_model(get_model(timeout=0.05, max_retries=0))


def test_closed_port_is_unreachable(server, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(CourseError, match="could not be reached: check BASE_URL"):
            try_model(get_model(max_retries=0))


def test_named_provider_is_explained_with_its_own_key_setting(server, monkeypatch):
    monkeypatch.delenv("BASE_URL")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-wrong-key")
    with pytest.raises(CourseError, match="set ANTHROPIC_API_KEY"):
        try_model(get_model("anthropic:small", base_url=server.root))


def test_learners_own_model_has_its_key_hidden_too(server):
    server.canned = 400, error(f"Odd {loopback.KEY}")
    with pytest.raises(CourseError, match=r"Odd \[key\]"):
        try_model(ChatOpenAI(model="small", base_url=server.url, api_key=loopback.KEY))


def test_name_in_place_of_a_model_is_refused():
    with pytest.raises(CourseError, match="get_model"):
        try_model("openai:small")
