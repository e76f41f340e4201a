"""What the release stored opens whole."""

import ast
import importlib.util
import inspect
import sys

import nbformat
import pytest
from langgraph.store.sqlite import SqliteStore

from course_utils import ConversationMemory, FakeChatModel, diagnose, get_embeddings
from course_utils.cli import main
from course_utils.paths import COURSE_ROOT, LESSONS
from examples import travel_assistant as today
from tests.release.freeze import CONVERSATIONS


@pytest.mark.parametrize("model", ["lexical", "local"])
def test_recall_format_1_is_read_searched_added_to_and_forgotten(release, minilm, model):
    with SqliteStore.from_conn_string("recall.db") as store:
        memory = ConversationMemory(store, get_embeddings(model))
        for at, messages in CONVERSATIONS:  # Stored already, so they must not come twice.
            memory.add(model, messages, at)
        turns = [(turn.at, turn.message) for turn in memory.recall(model, "anything", 10_000)]
        assert turns == [(at, message) for at, said in CONVERSATIONS for message in said]

        # By the stored vectors alone, which a changed embedding would no longer match.
        by_meaning = ConversationMemory(store, get_embeddings(model), {"meaning": 1.0})
        [turn] = by_meaning.recall(model, "red kayak", 14)
        assert turn.message.text == "Yesterday I bought a red kayak."

        memory.forget(model)
        assert memory.recall(model, "anything", 10_000) == []


def test_lexical_vectors_are_as_released():
    [vector] = get_embeddings("lexical").embed_documents(["The cities I'm visiting: 上海和 京"])
    assert [place for place, value in enumerate(vector) if value] == [159, 313, 381, 416, 419]


@pytest.mark.parametrize("whose", ["the learner's copy", "today's"])
def test_example_database_keeps_its_memory_and_its_pending_approval(release, monkeypatch, whose):
    folder = COURSE_ROOT / "examples" if whose == "today's" else release
    spec = importlib.util.spec_from_file_location("app", folder / "travel_assistant.py")
    app = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "app", app)
    spec.loader.exec_module(app)

    report = diagnose("assistant.db")
    assert (report.threads, report.findings) == (2, [])
    with app.open_database("assistant.db") as database:
        assistant = app.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
        assert "Approve book_hotel" in assistant.say("maya", "kyoto", "Hello?")
        assert "Booked 3 nights in Kyoto" in assistant.say("maya", "kyoto", "yes")
        assert "Maya" in assistant.say("maya", "home", "What's my name?")
        assert "peanuts" in assistant.say("maya", "new", "What am I allergic to?")
        assert "6" in assistant.say("maya", "newer", "When does the gate open?")


def test_one_thing_is_forgotten_in_the_released_database(release):
    with today.open_database("assistant.db") as database:
        assistant = today.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
        (allergy,) = [item for item in assistant.memories("maya") if item["kind"] == "allergies"]
        assert assistant.forget("maya", allergy["id"])
        assert "Booked 3 nights in Kyoto" in assistant.say("maya", "kyoto", "yes")
        assert "Maya" in assistant.say("maya", "home", "What's my name?")
    assert b"peanuts" not in (release / "assistant.db").read_bytes()


def test_example_keeps_its_released_names_and_arguments(release):
    for node in ast.parse((release / "travel_assistant.py").read_text("utf-8")).body:
        if isinstance(node, ast.Assign):
            assert hasattr(today, node.targets[0].id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            ours = getattr(today, node.name)
            for old in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(old, ast.FunctionDef) and not old.decorator_list:
                    new = ours if old is node else getattr(ours, old.name)
                    inspect.signature(new).bind(**{one.arg: None for one in old.args.args})


@pytest.mark.parametrize(("lang", "edition"), [("en", ""), ("zh", "zh")])
def test_learners_folder_is_left_as_it_is_and_told_of_newer_lessons(release, capsys, lang, edition):
    folder = release / "my-course"
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert main(["--lang", lang, "--no-launch"]) == 0
    assert {path: path.read_bytes() for path in before} == before

    said = capsys.readouterr().out
    for copy in set((folder / edition).glob("*.ipynb")) - {folder / "02_threads.ipynb"}:
        newer = copy in before and before[copy] != (LESSONS / edition / copy.name).read_bytes()
        assert (copy.stem in said) == newer


def test_reset_keeps_the_learners_edited_lesson(release):
    edited = (release / "my-course/02_threads.ipynb").read_bytes()
    assert main(["reset", "02"]) == 0
    (backup,) = release.glob("my-course/backups/*.ipynb")
    assert b"My own note" in edited
    kept = backup.read_text("utf-8").replace("](../", "](")
    assert nbformat.reads(kept, 4) == nbformat.reads(edited.decode(), 4)
