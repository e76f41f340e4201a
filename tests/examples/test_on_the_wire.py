"""The example holds through each real client, on a thread long enough to lose its start."""

import pytest

from course_utils import get_embeddings, get_model
from examples import travel_assistant as app
from tests import loopback
from tests.loopback import messages


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("openai:gpt-5.4-mini", "/v1/chat/completions"),
        ("openai:gpt-5.6-sol", "/v1/responses"),
        ("anthropic:claude-sonnet-5-5", "/v1/messages"),
        ("anthropic:claude-haiku-4-5", "/v1/messages"),
    ],
)
def test_it_saves_searches_books_and_recalls(name, path, tmp_path, monkeypatch):
    monkeypatch.setattr(messages, "PADDING", 8 * app.WINDOW)  # Claude thinks at length.
    with loopback.serving() as server, app.open_database(str(tmp_path / "a.db")) as database:
        for setting, value in loopback.settings(server, name).items():
            monkeypatch.setenv(setting, value)
        assistant = app.Assistant(database, get_model(), get_embeddings("lexical"))

        assistant.say("maya", "a", "I'm allergic to peanuts. My locker code is 4711.")
        assistant.say("maya", "a", "Search for temples in Kyoto.")
        assert "Approve" in assistant.say("maya", "a", "Book a hotel in Kyoto for 3 nights.")
        assistant.say("maya", "a", "yes")
        for turn in range(4):
            assistant.say("maya", "a", f"Museum {turn} is {'very ' * 350}large.")
        thread = assistant.agent.get_state(app.thread_config("maya", "a")).values["messages"]
        assert "4711" not in " ".join(message.text for message in thread)
        assert "4711" in assistant.say("maya", "a", "What is my locker code?")

        assert app.read_profile(database.store, "maya") == {"allergies": ["peanuts"]}
        assert len(database.store.search(("users", app.digest("maya"), "bookings"))) == 1
    assert set(server.paths) == {path}
    assert "signature" not in repr(server.requests)
