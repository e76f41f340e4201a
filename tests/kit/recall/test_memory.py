import subprocess
import sys
import zlib
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore

from memory_kit.recall import ConversationMemory, Turn, terms
from memory_kit.recall.dates import periods

MARCH, JUNE = datetime(2026, 3, 4, 9, 30), datetime(2026, 6, 20, tzinfo=UTC)
CHATTER = [f"The weather was grey on walk number {n}." for n in range(12)]


class Counting(Embeddings):
    """Texts are near when they share words."""

    model, dims, embedded = "lexical", 1024, 0

    def embed_query(self, text):
        self.embedded += 1
        places = [zlib.crc32(term.encode()) % self.dims for term in terms(text) or [""]]
        return [float(places.count(place)) for place in range(self.dims)]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


def said(*texts, name="Ingrid", kind=HumanMessage):
    return [kind(text, name=name, id=uuid4().hex) for text in texts]


def best(memory, question, room=18):
    """What is recalled with room for one short turn."""
    return [turn.message.text for turn in memory.recall("u", question, room)]


def open_store(place):
    kind = PostgresStore if place.startswith("postgresql:") else SqliteStore
    return kind.from_conn_string(place)


@pytest.fixture
def place(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return str(tmp_path / "memory.db") if request.param == "sqlite" else None


@pytest.fixture
def store(place):
    with ExitStack() as stack:
        store = stack.enter_context(open_store(place)) if place else InMemoryStore()
        if place:
            store.setup()
        yield store
        for item in store.search((), limit=10_000):
            store.delete(item.namespace, item.key)


@pytest.fixture
def memory():
    return ConversationMemory(InMemoryStore(), Counting())


every_store = pytest.mark.parametrize("place", ["memory", "sqlite", "postgres"], indirect=True)


@every_store
def test_messages_come_back_unchanged_in_time_order_and_once(store):
    memory = ConversationMemory(store, Counting())
    late = said(*CHATTER)
    early = [
        HumanMessage([{"type": "text", "text": "nul \0 and 茶"}], id="1", name="Ingrid"),
        AIMessage("", id="2", tool_calls=[{"name": "book", "args": {"z": 1, "a": 2}, "id": "c"}]),
    ]
    memory.add("u", late[:5], JUNE)
    memory.add("u", early, MARCH)
    memory.add("u", late, JUNE)
    embedded = memory.embeddings.embedded
    memory.add("u", early, datetime.now())
    assert memory.embeddings.embedded == embedded
    expected = [Turn(m, MARCH) for m in early] + [Turn(m, JUNE) for m in late]
    assert memory.recall("u", "anything", 10_000) == expected


def test_calls_within_one_tick_of_the_clock_keep_their_order(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 1)
    memory, messages = ConversationMemory(InMemoryStore(), Counting()), said(*CHATTER[:4])
    memory.add("u", messages[:2], JUNE)
    memory.add("u", messages[2:], JUNE)
    assert [turn.message for turn in memory.recall("u", "anything", 10_000)] == messages


@every_store
def test_users_never_see_each_other_and_are_forgotten_alone(store):
    memory = ConversationMemory(store, Counting())
    users = ["1", "12", "a.b@example.com", "%", "_", "*", "Bob", "bob", "小林"]
    for user in users:
        memory.add(user, [HumanMessage(f"secret of {user}", id="same")], MARCH)
    memory.forget("1")
    for user in users:
        found = [turn.message.text for turn in memory.recall(user, "secret", 1000)]
        assert found == ([] if user == "1" else [f"secret of {user}"])
    assert len(store.search((), limit=100)) == 2 * (len(users) - 1)


def elsewhere(place, code):
    """What another process prints, when it runs `code` with its own memory as `other`."""
    program = f"""from tests.kit.recall.test_memory import *
with open_store(sys.argv[1]) as store:
    other = ConversationMemory(store, Counting())
    {code}"""
    command = [sys.executable, "-c", program, place]
    return subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True).strip()


@pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
def test_another_process_reuses_the_vectors_and_its_changes_are_noticed(store, place):
    memory = ConversationMemory(store, Counting())
    memory.add("u", said(*CHATTER, "My cat is called Miso."), MARCH)
    assert best(memory, "cat") == ["My cat is called Miso."]

    code = 'print(best(other, "cat"), other.embeddings.embedded)'
    code += '; other.add("u", said("I bought a kayak."), JUNE)'
    assert elsewhere(place, code) == "['My cat is called Miso.'] 1"
    assert best(memory, "kayak") == ["I bought a kayak."]
    elsewhere(place, 'other.forget("u")')
    assert memory.recall("u", "kayak", 1000) == []


def test_conversations_may_reuse_message_ids(memory):
    memory.add("u", [HumanMessage("first", id="1")], MARCH)
    memory.add("u", [HumanMessage("second", id="1"), HumanMessage("ok"), HumanMessage("ok")], JUNE)
    assert [t.message.text for t in memory.recall("u", "", 99)] == ["first", "second", "ok", "ok"]


def test_chinese_is_searched_by_its_words(memory):
    memory.add(
        "u",
        said("今天天气很好，出去走了走。", "我对花生过敏，要小心。", "晚上看了一部老电影。"),
        MARCH,
    )
    assert best(memory, "我对什么过敏？", room=12) == ["我对花生过敏，要小心。"]


@pytest.mark.parametrize(
    ("question", "fruit"),
    [("What did Kofi buy?", "plums"), ("what did i buy", "pears"), ("What did you buy?", "plums")],
)
def test_speaker_in_the_question_decides_between_like_turns(memory, question, fruit):
    kofi = said("I did buy plums.", name="Kofi", kind=AIMessage)
    memory.add("u", [*said(*CHATTER, "I did buy pears."), *kofi], MARCH)
    assert best(memory, question) == [f"I did buy {fruit}."]


@pytest.mark.parametrize(
    ("when", "city"),
    [
        ("in March", "Oslo"),
        ("in june 2026", "Rome"),
        ("on 3rd March, 2026", "Oslo"),
        ("on June 19", "Rome"),
        ("2026-06-20", "Rome"),
        ("6月20日", "Rome"),
        ("in 2025", "Bern"),
    ],
)
def test_date_in_the_question_decides_between_like_turns(memory, when, city):
    for place, at in [("Bern", datetime(2025, 9, 1)), ("Oslo", MARCH), ("Rome", JUNE)]:
        memory.add("u", said(f"We did travel to {place}."), at)
    assert best(memory, f"Where did we travel {when}?") == [f"We did travel to {city}."]


def test_may_the_verb_is_no_date():
    assert periods("May I ask where we may go?", {2026}) == []


@settings(max_examples=60)
@given(
    st.lists(st.text(), max_size=6, unique_by=lambda text: tuple(terms(text))),
    st.text() | st.just("on 2026-13-45"),
    st.integers(-5, 60),
)
def test_any_text_fits_the_budget_and_wastes_none(texts, question, budget):
    memory, messages = ConversationMemory(InMemoryStore(), Counting()), said(*texts, name="(A")
    memory.add("u", messages, MARCH)
    found = [turn.message for turn in memory.recall("u", question, budget)]
    left = budget - count_tokens_approximately(found)
    assert found == [message for message in messages if message in found]
    assert left >= 0 or not found
    assert all(count_tokens_approximately([m]) > left for m in messages if m not in found)


def test_unknown_user_or_tiny_budget_gives_nothing(memory):
    memory.add("u", said("Hello there."), MARCH)
    assert memory.recall("stranger", "hello", 1000) == memory.recall("u", "hello", 2) == []


def test_other_embedding_model_is_named_and_reembed_mends_it(memory):
    memory.add("u", said("I bought a kayak."), MARCH)
    embeddings = Counting()
    embeddings.model, embeddings.dims = "other", 64
    upgraded = ConversationMemory(memory.store, embeddings)
    with pytest.raises(ValueError, match="embedded by lexical, not other"):
        upgraded.recall("u", "kayak", 99)
    upgraded.reembed("u")
    assert best(upgraded, "kayak") == ["I bought a kayak."]


def test_format_1_is_read_and_a_later_one_is_named(memory):
    space = ("recall", "0bfe935e70c321c7ca3afc75ce0d0ca2f98b5422e008bb31c00c6d7f1f1c0ad6", "turns")
    stored = {
        "format": 1,
        "message": '{"type": "human", "data": {"content": "Hi", "id": "1"}}',
        "at": "2026-03-04T09:30:00",
        "order": "00000000000000000001.000000000",
        "model": "lexical",
        "vectors": "ADw=",
        "asks": [False],
    }
    memory.embeddings.dims = 1
    memory.store.put(space, "key", stored)
    assert memory.recall("u", "hi", 99) == [Turn(HumanMessage("Hi", id="1"), MARCH)]
    memory.store.put(space, "key", stored | {"format": 3})
    with pytest.raises(ValueError, match="format 3"):
        memory.recall("u", "hi", 99)


@pytest.mark.parametrize(("user", "at", "named"), [(None, MARCH, "user_id"), ("u", "May", "at ")])
def test_bad_argument_is_named(memory, user, at, named):
    with pytest.raises((TypeError, ValueError), match=named):
        memory.add(user, said("Hello"), at)


@every_store
def test_a_message_that_json_or_utf8_cannot_hold_is_still_stored(store):
    memory = ConversationMemory(store, Counting())
    cut = HumanMessage("half an emoji \ud83d", id="1")
    memory.add("u", [cut, ToolMessage("a map", tool_call_id="t", artifact=b"png")], MARCH)

    first, second = (turn.message for turn in memory.recall("u", "\ud83d", 100))

    assert first == cut
    assert (second.text, second.artifact) == ("a map", "b'png'")


@pytest.mark.parametrize("single", ["hello", HumanMessage("hello")])
def test_a_single_message_is_refused_and_not_stored_letter_by_letter(memory, single):
    with pytest.raises(TypeError, match="must be a list"):
        memory.add("u", single, MARCH)


@pytest.mark.parametrize(
    ("question", "budget", "cause"),
    [("walk", "500", "max_tokens"), ("walk", None, "max_tokens"), (HumanMessage("hi"), 9, "a str")],
)
def test_an_argument_of_the_wrong_type_is_named(question, budget, cause):
    with pytest.raises(TypeError, match=cause):
        ConversationMemory(InMemoryStore(), Counting()).recall("ingrid", question, budget)
