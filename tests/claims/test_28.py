import nbformat
import pytest
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel, get_embeddings
from tests.claims.small_graphs import cells, definitions
from tests.lessons import run_lesson

NAMES = ("BUDGET", "WINDOW", "MESSAGE_LIMIT", "PROFILE_LIMIT", "INSTRUCTIONS", "FORGET_ME")
NAMES += ("RECALL_LIMIT", "SHOW_ME", "YES", "NO", "GONE", "ASKING", "ALSO_CALLED")


@pytest.fixture(scope="module")
def lesson():
    return definitions("28", *NAMES)


@pytest.fixture
def assistant(lesson, tmp_path):
    with lesson.open_sqlite(str(tmp_path / "assistant.db")) as database:
        yield lesson.Assistant(database, FakeChatModel(), get_embeddings("lexical"))


def test_zero_and_false_replace_a_value_and_empty_ones_delete_it(lesson):
    store = InMemoryStore()
    lesson.update_profile(store, "maya", {"children": 2, "smoker": True, "a": "x", "b": ["x"]})
    lesson.update_profile(store, "maya", {"children": 0, "smoker": False, "a": "", "b": []})
    assert lesson.read_profile(store, "maya") == {"children": 0, "smoker": False}


def test_the_door_admits_exactly_the_length_that_its_error_names(assistant):
    assert assistant.say("maya", "main", "x" * 1984)
    with pytest.raises(ValueError, match="1984"):
        assistant.say("maya", "main", "x" * 1985)


def test_an_ordinary_turn_saves_one_checkpoint(assistant):
    for text in ["Hello.", "I live in Lisbon."]:
        assistant.say("maya@example.com", "main", text)
    assert len(list(assistant.database.saver.list(None))) == 2


def test_forget_me_also_erases_a_thread_that_waits_for_approval(assistant):
    assert "Approve" in assistant.say("maya", "main", "Book a hotel in Kyoto for 3 nights.")
    assistant.say("maya", "main", "请忘记我。")
    assert not list(assistant.database.saver.list(None))
    assert not assistant.database.store.search(())


def test_the_two_plain_requests_need_no_model(lesson, assistant):
    assistant.say("maya", "main", "I live in Lisbon.")
    down = lesson.Assistant(assistant.database, FakeChatModel([]), get_embeddings("lexical"))
    assert "Lisbon" in down.say("maya", "main", "What do you remember?")
    assert "erased" in down.say("maya", "main", "forget me")


@pytest.mark.slow
def test_the_chat_makes_its_file_at_the_first_message_and_survives_a_restart(tmp_path):
    def run_all(text):
        notebook = nbformat.v4.new_notebook(cells=cells("28"))
        *_, chat = (cell for cell in notebook.cells if cell.cell_type == "code")
        chat.source = chat.source.replace('"main", ""', f'"main", "{text}"')
        *_, chat = (c for c in run_lesson(notebook, tmp_path).cells if c.cell_type == "code")
        return chat.outputs[0].text

    assert "Nothing is saved" in run_all("") and not list(tmp_path.iterdir())
    run_all("I live in Tartu.")
    assert "home_city: Tartu" in run_all("")
