import asyncio
import json
import random
import sqlite3
import tracemalloc
from datetime import UTC, datetime, timedelta
from typing import Annotated, TypedDict
from unicodedata import normalize

import ormsgpack
import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import add_messages
from langgraph.types import Command, interrupt

from memory_kit.threads import sql_search
from memory_kit.threads.phrase import Phrase
from memory_kit.threads.reader import Unreadable
from memory_kit.threads.search import Preview, find_threads, previews
from memory_kit.threads.sources import open_source
from tests.kit.doctor import patients
from tests.kit.doctor.patients import keep, line, say
from tests.kit.opening import SAVERS
from tests.kit.threads.test_reader import empty_saver


class OwnSerializer(JsonPlusSerializer):
    """Its bytes cannot be read without it, so the saver is asked through its own methods."""

    def dumps_typed(self, value):
        kind, data = super().dumps_typed(value)
        return kind, data[::-1]

    def loads_typed(self, stored):
        return super().loads_typed((stored[0], stored[1][::-1]))


@pytest.fixture(params=["memory", "sqlite", "postgres", "any saver"])
def saver(request):
    if request.param == "any saver":
        yield InMemorySaver(serde=OwnSerializer())
    else:
        yield from empty_saver(request)


def on(name):
    return {"configurable": {"thread_id": name}}


def find(source, text):
    with open_source(source) as reader:
        return find_threads(reader, text)


def test_case_form_and_spaces_make_no_difference(saver):
    texts = {
        "composed": "I am Émile, of  Hauptstraße\n5",
        "apart": normalize("NFD", "émile wants a café"),
        "wide": "订单ＡＢ１２没有到",
        "greek": "ΟΔΟΣ Ερμού, it\u2019s late",
        "turkish": "İstanbul",
        "Émile-7": "Hello",
    }
    for name, text in texts.items():
        say(line(saver), on(name), text)
    expected = {
        "  éMILE ": ["Émile-7", "apart", "composed"],
        normalize("NFD", "AM ÉMILE"): ["composed"],
        "of hauptstrasse  5": ["composed"],
        "ab12没有": ["wide"],
        "οδος ερμού": ["greek"],
        "it's": ["greek"],
        "istanbul": ["turkish"],
        "hauptstras": ["composed"],
        "cafe": [],
        "am wants": [],
        " ": list(texts)[::-1],
    }
    assert {text: find(saver, text) for text in expected} == expected


def test_the_marks_of_sql_and_patterns_stay_text(saver):
    texts = ["100% sure", "a_b", "O'Neil", 'say "no"', "C:\\new", "(.*)", "why?", "%s"]
    for number, text in enumerate(texts):
        say(line(saver), on(f"{number}"), text)
    for number, text in enumerate(texts):
        assert find(saver, text) == [f"{number}"]
    assert [find(saver, text) for text in ("_", "1%e", "\0", "\ud800")] == [["1"], [], [], []]


def test_only_what_is_said_matches(saver):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,picture"}}
    asked = HumanMessage([picture], id="own-id", additional_kwargs={"note": "aside"})
    config = on("1") | {"metadata": {"tenant": "acme"}}
    line(saver).invoke({"messages": [asked, patients.call("c-9"), patients.result("c-9")]}, config)
    keep(saver, on("2"), [("user", "Hi")], results=["loose", {"content": "draft"}])
    unsaid = "content human user messages langchain acme own-id aside picture c-9 node0 loose draft"
    assert [word for word in unsaid.split() if find(saver, word)] == []
    assert find(saver, "noted") == ["1"]


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_every_form_of_message_is_searched(saver, durability):
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"text": "needle"}]}
    forms = [
        ("user", "needle"),
        {"role": "user", "content": "needle"},
        {"role": "user", "content": [result]},
        {"role": "assistant", "tool_calls": [{"function": {"arguments": '{"a": "needle"}'}}]},
        dumpd(HumanMessage("needle")),
        *patients.to_dicts([HumanMessage("needle")]),
        AIMessage([{"type": "text", "text": "needle"}]),
        AIMessage("", tool_calls=[{"name": "book", "id": "1", "args": {"for": ["needle"]}}]),
        ToolMessage("needle", tool_call_id="1"),
        patients.OwnMessage("needle"),
    ]
    graph = line(saver, lambda state: {}, schema=patients.Elsewhere)
    for number, form in enumerate(forms):
        graph.invoke({"chat": {"turns": [form]}}, on(f"{number}"), durability=durability)
    assert sorted(map(int, find(saver, "Needle"))) == list(range(len(forms)))


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_words_that_were_trimmed_away_still_find_their_thread(saver, durability):
    def trim(state):
        return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-1]]}

    graph = line(saver, trim, patients.reply)
    for text in ("My  ferry\nis late", "Where is my refund?", "Thanks", "Bye"):
        graph.invoke({"messages": text}, on("1"), durability=durability)
    assert len(graph.get_state(on("1")).values["messages"]) == 2
    assert find(saver, "ferry") == find(saver, "refund") == ["1"]
    [preview] = previews(open_source(saver), ["1"])
    assert preview.first_words == "My ferry is late"
    assert preview.last_used == datetime.fromisoformat(graph.get_state(on("1")).created_at)


@pytest.mark.parametrize("kept", [0, 1])
def test_a_window_that_never_shrinks_or_keeps_the_first_message_hides_nothing(saver, kept):
    def trim(state):
        return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][kept:-2]]}

    texts = [f"word{number} " + "." * 50 * number for number in range(6)]
    say(line(saver, patients.reply, trim), on("1"), *texts, durability="exit")
    assert [find(saver, text) for text in texts] == [["1"]] * 6


@pytest.mark.parametrize(("durability", "rows"), [("sync", 0), ("exit", 1)])
def test_an_uncut_thread_is_not_read_at_every_checkpoint(durability, rows, monkeypatch):
    read = []
    monkeypatch.setattr(Phrase, "may_be_in", lambda *stored: read.append(stored))
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), on("1"), *"abcde", durability=durability)
        assert find(saver, "ferry") == []
    assert len(read) == rows


@patients.needs_deltas
@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_delta_channel_is_searched(saver, durability):
    texts = [f"word{number}" for number in range(7)]
    say(line(saver, schema=patients.Delta), on("1"), *texts, durability=durability)
    assert [find(saver, text) for text in texts] == [["1"]] * 7
    assert previews(open_source(saver), ["1"])[0].first_words == "word0"


@patients.needs_deltas
@pytest.mark.parametrize("seed", range(8))
def test_a_delta_channel_is_searched_however_it_was_written(saver, seed):
    rng, graph = random.Random(seed), line(saver, schema=patients.Delta)
    texts = [f"word{number}" for number in range(6)]
    for text in texts:
        if (way := rng.choice(["sync", "exit", "update"])) == "update":
            graph.update_state(on("1"), {"messages": [HumanMessage(text)]}, as_node="node0")
        else:
            say(graph, on("1"), text, durability=way)
    assert [find(saver, text) for text in texts] == [["1"]] * 6


def test_a_resume_that_saved_only_its_end_is_searched(saver):
    graph = line(saver, lambda state: {"messages": [AIMessage(interrupt("Which?") + "ry")]})
    say(graph, on("1"), "Hello")
    graph.invoke(Command(resume="Fer"), on("1"), durability="exit")
    assert find(saver, "ferry") == ["1"]


@pytest.mark.parametrize("damage", ["substr(checkpoint, 1, length(checkpoint) - 9)", "NULL"])
def test_a_damaged_newest_checkpoint_does_not_hide_the_older_ones(damage):
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), on("1"), "Hello", "Ferry", "Bus", durability="exit")
        saver.conn.execute(f"UPDATE checkpoints SET checkpoint = {damage} WHERE rowid = 3")
        assert find(saver, "ferry") == ["1"]


def test_a_string_that_a_reducer_made_a_message_is_found(saver):
    class State(TypedDict):
        history: Annotated[list, add_messages]

    line(saver, lambda state: {}, schema=State).invoke({"history": "Ferry"}, on("1"))
    assert find(saver, "ferry") == ["1"]


def test_a_thread_that_changed_its_durability_is_searched_throughout(saver):
    turns = {"Ferry": "sync", "Refund": "exit", "Thanks": "sync"}
    for text, durability in turns.items():
        say(line(saver), on("1"), text, durability=durability)
    assert [find(saver, text) for text in turns] == [["1"]] * 3


def test_many_threads_are_searched_in_one_pass(saver, monkeypatch):
    monkeypatch.setattr(sql_search, "_BATCH", 1)
    for name, durability in zip("1234", ["sync", "exit"] * 2, strict=True):
        say(line(saver), on(name), "Ferry" if name < "3" else "Bus", durability=durability)
    assert find(saver, "ferry") == ["2", "1"]


def test_a_paused_subgraph_is_searched(saver):
    inner = line(None, lambda state: {"messages": [AIMessage("Inside")]}, patients.asks)
    say(line(saver, inner), on("1"), "Hello", durability="exit")
    assert find(saver, "inside") == ["1"]


@pytest.mark.parametrize("tables", [["writes"], ["writes", "checkpoints"]])
def test_a_thread_whose_first_steps_were_pruned_is_found_by_its_state(tables):
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), on("1"), "Ferry", "Refund")
        kept = list(open_source(saver).thread("1").checkpoints)[3]
        for table in tables:
            saver.conn.execute(f"DELETE FROM {table} WHERE checkpoint_id < ?", [kept])
        assert find(saver, "ferry") == ["1"]


@pytest.mark.parametrize("escaped", [False, True])
def test_json_is_searched_through_its_escapes(escaped):
    text = 'Émile said "no"\nto C:\\new 🚆'
    stored = json.dumps([dumpd(HumanMessage(text))], ensure_ascii=escaped)
    for data in (stored, stored.encode()):
        for wanted in ("émile", '"no" to c:\\new', "🚆"):
            assert Phrase(wanted).in_stored("chat", "json", data)
        for wanted in ("nto", "u00c9", "kwargs"):
            assert not Phrase(wanted).in_stored("chat", "json", data)


def test_the_quick_look_at_the_bytes_never_loses_a_match():
    rng, serde = random.Random(0), JsonPlusSerializer()
    letters = [*"abSsk1 \n\"\\/'éÉßẞİıΣςﬁＡ２한글订\u2019\u0301\u0323\u00a0🚆مﻢ一"]
    for _ in range(2000):
        text = "".join(rng.choices(letters, k=rng.randint(1, 12)))
        start = rng.randrange(len(text))
        phrase = Phrase(rng.choice([str.upper, str.lower])(text[start : start + rng.randint(1, 4)]))
        stored = serde.dumps_typed([HumanMessage(text + "." * rng.randrange(300))])
        assert phrase.in_stored("chat", *stored) == phrase.in_text(text), (text, phrase.text)
        others = [b"\xc2", stored[1], b"\xa9"]
        assert phrase.may_be_among(["msgpack"], others) or not phrase.in_text(text)


def test_every_character_is_found_as_it_is_pasted():
    for character in map(chr, [*range(0x80, 0x3400), *range(0xF900, 0x20000)]):
        text = f"x{character}y"
        if normalize("NFKD", text).casefold() != text:
            assert Phrase(text).may_be_in("msgpack", ormsgpack.packb(text)), ascii(character)


@pytest.mark.parametrize("stored", ["ＳＴＲＡＳＳＥ９ｆｉｔ", "Straße9ﬁt", "STRAẞE９FIT"])
def test_a_plain_phrase_finds_its_other_spellings(stored):
    assert Phrase("strasse9fit").in_stored("messages", "msgpack", ormsgpack.packb(stored))


def test_an_encrypted_thread_is_searched_only_with_its_key(tmp_path):
    with SAVERS["sqlite"](tmp_path / "a.db") as saver:
        saver.serde = EncryptedSerializer.from_pycryptodome_aes(key=patients.KEY)
        say(line(saver), on("1"), "Ferry")
        assert find(saver, "ferry") == ["1"]
    assert find(tmp_path / "a.db", "ferry") == []


def test_an_unreadable_thread_does_not_stop_the_search():
    with SAVERS["sqlite"](":memory:") as saver:
        for name in "abcd":
            say(line(saver), on(name), "Ferry")
        saver.conn.executescript(
            """UPDATE writes SET value = substr(value, 1, length(value) - 9) WHERE thread_id = 'b';
               UPDATE checkpoints SET checkpoint = 'ferry' WHERE thread_id = 'b';
               UPDATE writes SET type = CAST(x'ff' AS TEXT) WHERE thread_id = 'c'"""
        )
        assert find(saver, "ferry") == ["d", "c", "a"]  # The state of "c" is sound.
        whole, *others = previews(open_source(saver), ["a", "b", "nobody"])
    assert datetime.now(UTC) - whole.last_used < timedelta(minutes=5)
    assert others == [Preview("b", None, ""), Preview("nobody", None, "")]


def test_a_lost_connection_is_not_taken_for_no_match():
    with SAVERS["sqlite"](":memory:") as saver:
        reader = open_source(saver)
    with pytest.raises(Unreadable, match="closed"):
        reader.holding(Phrase("ferry"), {"1"})


def test_memory_does_not_grow_with_what_is_stored():
    saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    say(line(saver), on("0"), "x" * 20_000, durability="exit")
    _, *row = saver.conn.execute("SELECT * FROM checkpoints").fetchone()
    marks = ", ".join("?" * (len(row) + 1))
    copies = ((str(number), *row) for number in range(1, 900))
    saver.conn.executemany(f"INSERT INTO checkpoints VALUES ({marks})", copies)
    tracemalloc.start()
    found = find(saver, "xx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    saver.conn.close()
    assert len(found) == 900
    assert peak < 2_000_000  # Of 18 MB.


def test_an_async_saver_is_searched_from_another_thread():
    async def run():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            for name in ("Ferry", "Refund"):
                await line(saver).ainvoke({"messages": f"My {name}"}, on(name[0]))
            return await asyncio.to_thread(find, saver, "ferry")

    assert asyncio.run(run()) == ["F"]


@pytest.mark.parametrize("pipeline", [False, True])
def test_postgres_is_searched_by_its_url_and_through_a_pipeline(new_database, pipeline):
    with SAVERS["postgres"](url := new_database()) as saver:
        say(line(saver), on("1"), "Ferry")
    with type(saver).from_conn_string(url, pipeline=pipeline) as saver:
        assert find(saver, "ferry") == find(url, "ferry") == ["1"]


@pytest.mark.parametrize("saver", ["sqlite", "postgres"], indirect=True)
def test_a_long_thread_is_not_outlined_whole_for_its_preview(saver):
    say(line(saver), on("1"), "one", "two", "three")
    with open_source(saver) as reader:
        whole = list(reader.thread("1").checkpoints)
        assert list(reader.thread("1", opening=3).checkpoints) == [*whole[:3], whole[-1]]
