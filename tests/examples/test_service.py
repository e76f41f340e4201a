"""The service's routes, in this process. test_service_live.py has the real server."""

import json
import runpy
import sqlite3
import tarfile
import threading
import time
from contextlib import closing, contextmanager
from uuid import uuid4

import jwt
import psycopg
import pytest
from fastapi.testclient import TestClient

from course_utils import FakeChatModel, get_embeddings
from course_utils.paths import COURSE_ROOT
from examples import travel_assistant as terminal
from examples.service import __main__ as command
from examples.service import app, auth, storage
from tests.release.freeze import CHATS

BOOK = "Book a hotel in Kyoto for 3 nights."
SECRET = "a secret of our own, and long enough"


class User:
    def __init__(self, client, name):
        self.client, self.token = client, auth.make_token(name)

    def call(self, method, path, body=None, key=None):
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Idempotency-Key": uuid4().hex if key is None else key,
            "Content-Type": "application/json",
        }
        return self.client.request(method, path, content=body and json.dumps(body), headers=headers)

    def get(self, path):
        return self.call("GET", path).raise_for_status().json()

    def say(self, text, thread="a", key=None):
        return events(self.call("POST", f"/threads/{thread}/messages", {"text": text}, key))[-1][1]

    def decide(self, approval, approve, thread="a", key=None):
        return self.call(
            "POST", f"/threads/{thread}/approvals/{approval}", {"approve": approve}, key
        )

    def remembered(self, kind):
        return [item for item in self.get("/memories")["memories"] if item["kind"] == kind]


def events(response):
    blocks = [block.split("\n") for block in response.raise_for_status().text.split("\n\n")[:-1]]
    return [(name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in blocks]


def everything_in(where):
    if storage.is_postgres(where):
        with psycopg.connect(where) as connection:
            tables = ("store", "checkpoints", "checkpoint_blobs", "checkpoint_writes")
            return str([connection.execute(f"TABLE {table}").fetchall() for table in tables])
    with closing(sqlite3.connect(where)) as connection:
        return connection.serialize().decode(errors="replace")


@pytest.fixture(autouse=True)
def development_secret(monkeypatch):
    monkeypatch.delenv("ASSISTANT_SECRET", raising=False)


@pytest.fixture
def serve(monkeypatch):
    @contextmanager
    def serve(where, model=None, embeddings=None, peer="127.0.0.1"):
        monkeypatch.setenv("ASSISTANT_DATABASE", where)
        service = app.create_app(model or FakeChatModel(), embeddings or get_embeddings("lexical"))
        with TestClient(service, base_url="http://localhost", client=(peer, 1)) as client:
            yield client

    return serve


@pytest.fixture
def maya(serve, file):
    with serve(file) as client:
        yield User(client, "maya")


def test_reply_is_streamed_stored_and_remembered_after_a_restart(serve, where):
    with serve(where) as client:
        maya = User(client, "maya")
        maya.say("I'm allergic to peanuts.", "日本%2F2027")
        *tokens, last = events(maya.call("POST", "/threads/b/messages", {"text": "Hello there!"}))
        assert len(tokens) > 1 and {name for name, _ in tokens} == {"token"}
        reply = "".join(data["text"] for _, data in tokens)
        assert last == ("done", {"reply": reply, "approval": None})
    with serve(where) as client:
        maya = User(client, "maya")
        assert client.get("/health").json() == {"status": "ok"}
        assert maya.get("/threads")["threads"] == ["b", "日本/2027"]
        assert maya.get("/threads/b")["turns"] == [{"text": "Hello there!", "reply": reply}]
        assert "peanuts" in maya.say("What am I allergic to?", "c")["reply"]


def test_key_gets_its_first_answer_again_and_fits_no_other_request(maya):
    first = maya.say("Gate 4 is open.", key="k")
    maya.say("Gate 5 is shut.")
    assert maya.say("Gate 4 is open.", key="k") == first
    for thread, text in [("a", "Other words."), ("b", "Gate 4 is open.")]:
        assert (
            maya.call("POST", f"/threads/{thread}/messages", {"text": text}, "k").status_code == 422
        )
    assert len(maya.get("/threads/a")["turns"]) == 2


def test_repeated_approval_books_once_and_does_not_approve_the_next_thing(serve, where):
    with serve(where) as client:
        maya = User(client, "maya")
        kyoto = maya.say(BOOK)["approval"]
        assert maya.get("/threads/a")["approval"] == kyoto and not maya.remembered("booking")
        booked = events(maya.decide(kyoto, True, key="k"))[-1]
        oslo = maya.say("Book a hotel in Oslo for 2 nights.")["approval"]
        assert events(maya.decide(kyoto, True, key="k")) == [booked]
        assert maya.decide(kyoto, True).status_code == 409
        assert maya.decide(oslo, "yes").status_code == 422
        assert events(maya.decide(oslo, False))[-1][1]["approval"] is None
        assert [item["text"] for item in maya.remembered("booking")] == ["3 nights in Kyoto"]


def test_forgetting_and_erasing_leave_the_words_in_no_table(serve, where):
    with serve(where) as client:
        maya, omar = User(client, "maya"), User(client, "omar")
        omar.say("I'm allergic to sesame.")
        for text in ["I'm allergic to peanuts.", "I live in Lisbon.", "What do you remember?"]:
            maya.say(text)
        [allergy] = maya.remembered("allergies")
        assert "peanuts" in everything_in(where)
        assert maya.call("DELETE", f"/memories/{allergy['id']}").status_code == 204
        assert "peanuts" not in everything_in(where) and maya.remembered("home_city")
        assert maya.call("DELETE", "/me").status_code == 204
        assert "Lisbon" not in everything_in(where) and omar.remembered("allergies")
        assert maya.get("/threads")["threads"] == maya.get("/memories")["memories"] == []


def test_erasure_asked_for_in_the_chat_waits_for_approval_and_takes_the_log_too(maya, file):
    maya.say("I live in Lisbon.")
    approval = maya.say("Wipe my data")["approval"]
    assert maya.remembered("home_city")
    assert "erased" in events(maya.decide(approval, True))[-1][1]["reply"]
    assert terminal.digest("maya") not in everything_in(file)


def test_nobody_reads_or_changes_what_is_anothers(serve, where):
    with serve(where) as client:
        maya, omar = User(client, "maya"), User(client, "omar")
        maya.say("I'm allergic to peanuts.", key="k")
        approval, [allergy] = maya.say(BOOK)["approval"], maya.remembered("allergies")
        before = maya.get("/threads/a"), maya.get("/memories")
        assert omar.get("/threads")["threads"] == omar.get("/memories")["memories"] == []
        for thread in ["a", terminal.digest("maya", "a")]:
            assert omar.call("GET", f"/threads/{thread}").status_code == 404
            assert omar.decide(approval, True, thread).status_code == 409
            assert "peanuts" not in omar.say("What am I allergic to?", thread)["reply"]
        assert omar.say("Her key is not mine.", key="k")["approval"] is None
        assert omar.call("DELETE", f"/memories/{allergy['id']}").status_code == 404
        omar.call("DELETE", "/me").raise_for_status()
        assert (maya.get("/threads/a"), maya.get("/memories")) == before


def test_every_route_with_a_users_data_needs_a_valid_token(maya):
    claims = {"sub": "maya", "exp": time.time() + 60}
    wrong = [
        "",
        auth.make_token("maya", seconds=-1),
        auth.make_token(""),
        jwt.encode(claims, SECRET, "HS256"),
        jwt.encode(claims, None, "none"),
        jwt.encode({"sub": "maya"}, auth.secret(), "HS256"),
    ]
    paths = maya.get("/openapi.json")["paths"]
    private = [(m, p) for p in paths.keys() - {"/health", "/development-token"} for m in paths[p]]
    assert len(private) == 7
    for maya.token in wrong:
        assert {maya.call(method, path, {"a": 1}).status_code for method, path in private} == {401}


def test_development_secret_serves_only_this_machine(serve, file, monkeypatch):
    def sign_in(client, **headers):
        return client.post("/development-token", json={"name": "maya"}, headers=headers).status_code

    with serve(file) as client:
        assert (sign_in(client), sign_in(client, host="example.test")) == (200, 403)
    with serve(file, peer="192.0.2.1") as client:  # Only a label: this client opens no socket.
        before = User(client, "maya")
        assert sign_in(client) == before.call("GET", "/threads").status_code == 403
        monkeypatch.setenv("ASSISTANT_SECRET", SECRET)
        assert (sign_in(client), before.call("GET", "/threads").status_code) == (404, 401)
        assert User(client, "maya").get("/threads")["threads"] == []


@pytest.fixture
def start(monkeypatch, file):
    """Runs the command as far as uvicorn, and gives the address that it would have bound."""

    def start(*options):
        bound = []
        monkeypatch.setattr(command.uvicorn, "run", lambda _, host, **rest: bound.append(host))
        monkeypatch.setattr("sys.argv", ["service", *options])
        command.main()
        return bound

    monkeypatch.setenv("ASSISTANT_DATABASE", file)
    monkeypatch.setenv("EMBEDDING_MODEL", "lexical")
    return start


def test_it_binds_to_loopback_unless_it_has_a_secret_of_its_own(start, monkeypatch):
    assert start() == ["127.0.0.1"]
    for host in ["0.0.0.0", "::", "", "example.test"]:
        with pytest.raises(SystemExit, match="set ASSISTANT_SECRET"):
            start("--host", host)
    monkeypatch.setenv("ASSISTANT_SECRET", "short")
    with pytest.raises(SystemExit, match="too short"):
        start("--host", "0.0.0.0")
    monkeypatch.setenv("ASSISTANT_SECRET", SECRET)
    assert start("--host", "0.0.0.0") == ["0.0.0.0"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--workers", "2"], "SQLite takes one worker"),
        (["--workers", "0"], "1 or more"),
        (["--token", ""], "Give --token"),
        (["--database", "mysql://me:hunter2@localhost/x"], "a file's path or"),
        (["--database", "postgresql://me:hunter2@[/x"], "Could not start"),
        (["--database", "no/such/folder.db"], "Could not start"),
        (["postgresql://me:hunter2@localhost/x"], "The only options"),
    ],
)
def test_bad_option_gives_one_sentence_and_no_password(start, options, advice):
    with pytest.raises(SystemExit, match=advice) as stop:
        start(*options)
    assert "hunter2" not in str(stop.value) and "\n" not in str(stop.value)


def test_message_that_cannot_be_sent_is_refused_and_the_longest_is_not(maya):
    for text in ["", " ", "x" * 1985, "a\0b", "\ud800", 7, None]:
        refusal = maya.call("POST", "/threads/a/messages", {"text": text})
        assert refusal.status_code == 422 and isinstance(refusal.json()["detail"], str)
    for thread, key in [("a", ""), ("a", "k" * 201), ("a" * 201, "k"), ("%00", "k")]:
        assert (
            maya.call("POST", f"/threads/{thread}/messages", {"text": "Hi"}, key).status_code == 422
        )
    assert maya.get("/threads")["threads"] == []
    assert maya.say("🌏" * 1984)["reply"]


def test_failed_turn_quotes_nothing_and_its_retry_is_stored_once(serve, where, caplog):
    failures = [RuntimeError("key hunter2")]

    class Flaky(FakeChatModel):
        def _stream(self, *args, **kwargs):
            if failures:
                raise failures.pop()
            yield from super()._stream(*args, **kwargs)

    with serve(where, Flaky()) as client:
        maya = User(client, "maya")
        failed = maya.say("Gate 4 is open.", key="k")
        assert failed["status"] == 503 and "hunter2" not in failed["detail"] + caplog.text
        reply = maya.say("Gate 4 is open.", key="k")["reply"]
        assert maya.get("/threads/a")["turns"] == [{"text": "Gate 4 is open.", "reply": reply}]
        assert len(maya.remembered("said")) == 1


def test_user_whose_lock_the_terminal_holds_is_told_to_retry(serve, where, monkeypatch):
    with serve(where) as client, terminal.open_database(where) as database:
        maya = User(client, "maya")
        monkeypatch.setattr(storage, "PATIENCE", 0.2)
        with database.lock("maya"):
            refusal = maya.call("POST", "/threads/a/messages", {"text": "Hi"})
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert maya.get("/threads")["threads"] == []


def test_nothing_that_blocks_runs_on_the_event_loop(serve, where, monkeypatch):
    callers = {}

    def watch(owner, name):
        def watched(*args, **kwargs):
            callers.setdefault(name, set()).add(threading.get_ident())
            return original(*args, **kwargs)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, watched)

    embeddings = get_embeddings("lexical")
    with serve(where, embeddings=embeddings) as client:
        watch(type(client.app_state["assistant"].database.store), "batch")
        watch(type(embeddings), "embed_documents")
        watch(FakeChatModel, "_stream")
        maya = User(client, "maya")
        maya.say("I'm allergic to peanuts.")
        events(maya.decide(maya.say(BOOK)["approval"], True))
        for path in ["/health", "/threads", "/threads/a"]:
            maya.get(path)
        maya.call("DELETE", f"/memories/{maya.remembered('allergies')[0]['id']}")
        maya.call("DELETE", "/me")
        loop = client.portal.call(threading.get_ident)
    assert callers["batch"] and callers["embed_documents"]
    assert [name for name, threads in callers.items() if loop in threads] == []


@pytest.fixture
def released(where, tmp_path):
    """The release's own file, or a Postgres that the release's program has filled likewise."""
    with tarfile.open(COURSE_ROOT / "tests/release/6aae162.tar.xz") as archive:
        for name in ("assistant.db", "travel_assistant.py"):
            archive.extract(name, tmp_path, filter="data")
    if not storage.is_postgres(where):
        return str(tmp_path / "assistant.db")
    old = runpy.run_path(str(tmp_path / "travel_assistant.py"))
    with old["open_database"](where) as database:
        assistant = old["Assistant"](database, FakeChatModel(), get_embeddings("lexical"))
        for thread, texts in CHATS.items():
            for text in texts:
                assistant.say("maya", thread, text)
    return where


def test_released_database_opens_with_its_threads_memory_and_pending_approval(serve, released):
    with serve(released) as client:
        maya = User(client, "maya")
        unnamed = maya.get("/threads")["unnamed"]
        old = [turn for key in unnamed for turn in maya.get(f"/threads/{key}")["turns"]]
        assert any("peanuts" in turn["text"] and turn["reply"] for turn in old)
        approval = maya.get("/threads/kyoto")["approval"]
        assert "Booked 3 nights" in events(maya.decide(approval, True, "kyoto"))[-1][1]["reply"]
        assert maya.get("/threads")["threads"] == ["kyoto"]
        assert "peanuts" in maya.say("What am I allergic to?", "new")["reply"]
