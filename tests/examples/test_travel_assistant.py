import ast
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel, get_embeddings, spawn, watch
from examples import travel_assistant as app

BOOK = "Book a hotel in Kyoto for 3 nights."


@contextmanager
def started(where, model=None):
    with app.open_database(where) as database:
        yield app.Assistant(database, model or FakeChatModel(), get_embeddings("lexical"))


def stored(assistant, user, thread):
    return assistant.agent.get_state(app.thread_config(user, thread)).values.get("messages", [])


def bookings(assistant):
    items = assistant.database.store.search(("users", app.digest("maya"), "bookings"))
    return [item.value for item in items]


def largest_prompt(calls):
    tools = [app.save_profile, app.search_web, app.book_hotel, app.show_saved_data]
    tools += app.forgetting_tools(None)
    return max(count_tokens_approximately(call.messages, tools=tools) for call in calls)


def calling(name, *arguments):
    calls = [{"name": name, "args": args, "id": f"c{n}"} for n, args in enumerate(arguments)]
    return AIMessage("", tool_calls=calls)


def tables(where):
    """Every table's rows, as text."""
    if "://" in where:
        connection = psycopg.connect(where)
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    else:
        connection = sqlite3.connect(where)
        query = "SELECT name FROM sqlite_master WHERE type = 'table'"
    with closing(connection):
        names = [name for (name,) in connection.execute(query).fetchall()]
        return {n: repr(connection.execute(f"SELECT * FROM {n}").fetchall()) for n in names}


@pytest.mark.slow
def test_after_200_turns_and_a_kill_it_knows_turn_1_within_its_budget(where):
    def first_life(where):
        with app.open_database(where) as database, watch() as calls:
            assistant = app.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
            assistant.say("maya", "a", "I'm allergic to peanuts. My locker code is 4711.")
            for turn in range(2, 201):
                assistant.say("maya", "a", f"Museum {turn} opens at {turn % 12 + 1} on weekdays.")
            print(largest_prompt(calls))
            assistant.memory.add = lambda *args: (print("hanging"), time.sleep(600))
            assistant.say("maya", "a", "This turn never ends.")

    worker = spawn(first_life, where)
    worker.wait_for("hanging", timeout=600)
    worker.kill()
    assert app.WINDOW < int(worker.output.split()[0]) <= app.BUDGET

    with started(where) as assistant, watch() as calls:
        thread = stored(assistant, "maya", "a")
        assert "Museum 200" in thread[-2].text and "locker" not in repr(thread)
        assert count_tokens_approximately(thread[:-1]) <= app.WINDOW
        assert app.read_profile(assistant.database.store, "maya") == {"allergies": ["peanuts"]}
        # The new thread goes first, so that it cannot recall the old one's answers.
        for thread_id in ("new", "a"):
            assert "4711" in assistant.say("maya", thread_id, "What is my locker code?")
            assert "My locker code is 4711." in calls[-1].messages[-3].text
            assert "peanuts" in assistant.say("maya", thread_id, "What am I allergic to?")
    assert largest_prompt(calls) <= app.BUDGET


def test_huge_results_replies_and_profiles_stay_within_the_budget(file, monkeypatch):
    monkeypatch.setattr(app.search_web, "func", lambda query: "temple " * 50_000)
    searches = calling("search_web", *[{"query": f"q{n}"} for n in range(8)])
    model = FakeChatModel(script=[searches, "long " * 20_000, "Fine."])
    with started(file, model) as assistant, watch() as calls:
        app.update_profile(assistant.database.store, "maya", {"diet": "fish " * 20_000})
        assistant.say("maya", "a", "x" * 1984)
        assert assistant.say("maya", "a", "y" * 1984) == "Fine."
    assert [message.type for message in calls[1].messages].count("tool") == 8
    assert largest_prompt(calls) <= app.BUDGET


def test_quotations_give_way_to_a_smaller_budget(file, monkeypatch):
    with started(file, FakeChatModel(["Fine."] * 5)) as assistant:
        for turn in range(4):
            assistant.say("maya", "a", f"The museum at stop {turn} opens at nine. " * 8)
        monkeypatch.setattr(app, "BUDGET", 800)
        with watch() as calls:
            assistant.say("maya", "b", "When does the museum open?")
        quoted = calls[0].messages[1].text
        assert largest_prompt(calls) <= 800 and "stop 3" in quoted and "stop 0" not in quoted
        monkeypatch.setattr(app, "BUDGET", 100)
        with pytest.raises(ValueError, match="raise BUDGET"):
            assistant.say("maya", "b", "Hello?")


def test_turn_that_cannot_fit_fails_and_the_thread_goes_on(file):
    model = FakeChatModel(script=[calling("save_profile", {"diet": "fish " * 20_000}), "Hello."])
    with started(file, model) as assistant, watch() as calls:
        with pytest.raises(ValueError, match="too long"):
            assistant.say("maya", "a", "Hi.")
        assert assistant.say("maya", "a", "Hi again.") == "Hello."
        assert app.read_profile(assistant.database.store, "maya") == {}
    assert largest_prompt(calls) <= app.BUDGET


@pytest.mark.parametrize("text", ["x" * 1985, " "], ids=["long", "blank"])
def test_message_that_cannot_be_sent_is_refused_before_it_is_stored(file, text):
    with started(file) as assistant:
        before = tables(file)
        with pytest.raises(ValueError, match="1 to 1984 characters"):
            assistant.say("maya", "a", text)
        assert tables(file) == before


def test_changed_fact_replaces_the_old_one_in_every_thread(where):
    with started(where) as assistant:
        assistant.say("maya", "old", "I live in Lisbon.")
        assistant.say("maya", "old", "Where do I live?")
        assistant.say("maya", "other", "I moved to Porto.")
        for thread_id in ("new", "old"):
            reply = assistant.say("maya", thread_id, "Where do I live?")
            assert "Porto" in reply and "Lisbon" not in reply
        assistant.say("maya", "old", "I'm allergic to peanuts.")
        profile = app.read_profile(assistant.database.store, "maya")
    assert profile == {"home_city": "Porto", "allergies": ["peanuts"]}


def test_another_user_learns_nothing_even_with_the_same_thread_id(where):
    with started(where) as assistant:
        assistant.say("a:b", "c", "I live in Lisbon. My locker code is 4711.")
        with watch() as calls:
            for user, thread_id in [("tom", "c"), ("a", "b:c"), ("a:%", "c"), ("a.b", "c")]:
                assistant.say(user, thread_id, "Where do I live? What is my locker code?")
    seen = repr([message.text for call in calls for message in call.messages])
    assert "locker" in seen and "Lisbon" not in seen and "4711" not in seen


def test_forget_me_leaves_the_users_text_in_no_table_or_file(where):
    words = ["peanuts", "Lisbon", "Kyoto", "locker", "maya"]
    with started(where) as assistant, started(where) as other_worker:
        if "://" not in where:
            for part in (assistant.database.saver, assistant.database.store):
                part.conn.execute("PRAGMA secure_delete = OFF")
        assistant.say("tom", "0", "I live in Leeds.")
        toms = tables(where)
        for n in range(11):
            assistant.say("maya", str(n), f"My locker code is {n}.")
        for text in ["I live in Lisbon. I'm allergic to peanuts.", BOOK, "yes", BOOK]:
            assistant.say("maya", "0", text)
        other_worker.say("maya", "1", "What is my locker code?")
        assert all(word in repr(tables(where)) for word in words[:-1])

        with watch() as calls:
            assistant.say("maya", "0", "Please forget me.")
        assert not calls
        after = tables(where)
        assert {n: len(rows) for n, rows in after.items()} == {n: len(r) for n, r in toms.items()}
        assert not [word for word in words if word in repr(after)]
        if "://" not in where:
            raw = b"".join(path.read_bytes() for path in Path(where).parent.iterdir())
            assert b"Leeds" in raw and not [word for word in words if word.encode() in raw]
        assert "don't know" in other_worker.say("maya", "1", "What is my locker code?")
        assert "Leeds" in assistant.say("tom", "new", "Where do I live?")


@pytest.mark.parametrize(
    "text", ["forget me", "Forget about me, please", "忘记我", "请把我忘了吧。"]
)
def test_a_request_to_be_forgotten_is_recognised(text):
    assert app.FORGET_ME.fullmatch(text)


@pytest.mark.parametrize("text", ["Don't forget me!", "Forget me nots are lovely.", "别忘了我"])
def test_mention_of_forgetting_erases_nothing(text):
    assert not app.FORGET_ME.fullmatch(text)


def test_booking_waits_for_approval_across_a_restart_and_happens_once(where):
    with started(where) as assistant:
        assert "Approve" in assistant.say("maya", "a", BOOK)
        assistant.say("maya", "a", "No.")
        assert "Approve" in assistant.say("maya", "a", BOOK)
        assert "answer first" in assistant.say("maya", "a", "yesterday was nice")
        assistant.say("tom", "a", "yes")
        assert bookings(assistant) == []
    with started(where) as assistant:
        assert "Booked" in assistant.say("maya", "a", "yes")
        assistant.say("maya", "a", "yes")
        assert bookings(assistant) == [{"city": "Kyoto", "nights": 3}]


@pytest.mark.slow
def test_kill_just_after_a_booking_neither_repeats_it_nor_blocks_the_thread(where):
    def doomed(where):
        book = app.book_hotel.func

        def book_and_hang(**arguments):
            book(**arguments)
            print("hanging")
            time.sleep(600)

        app.book_hotel.func = book_and_hang
        with app.open_database(where) as database:
            assistant = app.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
            assistant.say("maya", "a", BOOK)
            assistant.say("maya", "a", "yes")

    worker = spawn(doomed, where)
    worker.wait_for("hanging")
    worker.kill()
    with started(where) as assistant:
        assert "Booked" in assistant.say("maya", "a", "Hello?")
        assert stored(assistant, "maya", "a")[-2].text == "Hello?"
        assert len(bookings(assistant)) == 1


def test_tool_that_always_fails_does_not_poison_the_thread(file, monkeypatch):
    with started(file) as assistant:
        assistant.say("maya", "a", "Search for temples in Kyoto.")
        assert "http" in stored(assistant, "maya", "a")[2].text
        monkeypatch.setattr(app.search_web, "func", lambda query: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            assistant.say("maya", "a", "Search for night trains.")
        assistant.say("maya", "a", "I live in Lisbon.")
        assert "Lisbon" in assistant.say("maya", "a", "Where do I live?")


@pytest.mark.slow
def test_workers_that_start_together_on_one_thread_lose_no_turn(where, tmp_path):
    def work(where, name):
        (tmp_path / f"{name}.ready").touch()
        while len(list(tmp_path.glob("*.ready"))) < 3:
            time.sleep(0.01)
        with app.open_database(where) as database:
            assistant = app.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
            for turn in range(5):
                assistant.say("maya", "a", f"Gate {name}{turn} is open.")

    for worker in [spawn(work, where, name) for name in "ABC"]:
        worker.result()
    with started(where) as assistant:
        messages = stored(assistant, "maya", "a")
    assert [message.type for message in messages] == ["human", "ai"] * 15
    assert len({message.text for message in messages[::2]}) == 15


@pytest.fixture
def terminal(tmp_path):
    """Starts a copy of the file, in a folder of its own."""
    (tmp_path / "chat.py").write_bytes(Path(app.__file__).read_bytes())
    chats = []

    def start(*options, stdin=subprocess.PIPE):
        chat = subprocess.Popen(
            [sys.executable, "-u", "chat.py", *options],
            cwd=tmp_path,
            env=os.environ | {"EMBEDDING_MODEL": "lexical", "ASSISTANT_DATABASE": ""},
            text=True,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        chats.append(chat)
        return chat

    # A background job ignores SIGINT, and so would its children. A handler is not inherited.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, before)
    for chat in chats:
        chat.kill()
        chat.wait()


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process.")
@pytest.mark.slow
def test_terminal_chat_leaves_cleanly_and_asks_again_for_a_pending_approval(terminal, tmp_path):
    first = terminal("--user", "maya", "--thread", "a")
    out, errors = first.communicate(f"I live in Lisbon.\n\n{'x' * 3000}\n{BOOK}\n")
    assert first.returncode == 0 and "Approve" in out
    assert errors == "Not sent: write 1 to 1984 characters.\n"
    assert (tmp_path / "assistant.db").exists()

    with terminal("--user", "maya", "--thread", "a") as second:
        second.stdin.write("yes\nWhere do I live?\n")
        second.stdin.flush()
        for word in ["Approve", "Booked", "Lisbon"]:
            assert word in second.stdout.readline()
        second.send_signal(signal.SIGINT)
        assert second.wait(60) == 0 and second.stderr.read() == ""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals.")
@pytest.mark.slow
def test_terminal_says_how_to_leave_and_does_not_store_the_word(terminal, tmp_path):
    keyboard, line = os.openpty()
    with terminal("--user", "maya", stdin=line) as chat, os.fdopen(keyboard, "wb", 0) as keys:
        os.close(line)
        keys.write(b"Quit\n")
        greeting, _ = chat.communicate(timeout=120)
    assert chat.returncode == 0
    assert "maya" in greeting and '"quit"' in greeting
    assert tables(str(tmp_path / "assistant.db"))["checkpoints"] == "[]"


@pytest.mark.slow
def test_terminal_survives_text_that_its_encoding_cannot_hold(terminal, file, monkeypatch):
    with started(file) as assistant:
        assistant.say("me", "main", "我对花生过敏。")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii:strict")
    chat = terminal("--database", file)
    chat.stdin.buffer.write(b"Hello caf\xe9\nWhat am I allergic to?\n")
    out, errors = chat.communicate()
    assert (chat.returncode, errors) == (0, "")
    assert "allergic to ??" in out


@pytest.mark.parametrize(
    "options",
    [
        ["--database", "postgresql://maya:hunter2%zz@/db"],
        ["--database", "mysql://maya:hunter2@/db"],
        ["postgresql://maya:hunter2@/db"],
        ["--database", "no/such/folder.db"],
    ],
)
def test_bad_database_gives_one_sentence_and_no_password(options, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["chat.py", *options])
    with pytest.raises(SystemExit) as stop:
        app.main()
    assert "database" in stop.value.code
    assert "\n" not in stop.value.code and "hunter2" not in stop.value.code
    assert list(tmp_path.iterdir()) == []


def test_it_imports_only_the_getters_and_recall_from_the_course():
    nodes = ast.walk(ast.parse(Path(app.__file__).read_text("utf-8")))
    imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    assert [line for line in imports if "course_utils" in line or "memory_kit" in line] == [
        "from course_utils import get_embeddings, get_model, get_search",
        "from memory_kit import ConversationMemory, RecallMiddleware",
        "from memory_kit.recall import terms",
    ]


def test_zero_and_false_are_profile_values_and_only_an_empty_one_clears():
    store = InMemoryStore()
    first = {"children": 2, "smoker": True, "name": "Maya", "diet": "vegan", "pets": ["cat"]}
    app.update_profile(store, "maya", first | {"seats": {"train": "window"}})
    changes = {"children": 0, "smoker": False, "name": None, "diet": "", "pets": [], "seats": {}}
    app.update_profile(store, "maya", changes)
    assert app.read_profile(store, "maya") == {"children": 0, "name": "Maya", "smoker": False}
