import sqlite3
from contextlib import closing
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIDetectionError, PIIMiddleware
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, chain, definitions, reply, said

EMAIL = "maya@example.com"
CHINESE = f"我的邮箱是{EMAIL}，卡号是4111 1111 1111 1111。"


@pytest.fixture
def lesson():
    lesson = definitions("25", "cleanup", "PATTERNS", "filters")
    with lesson.cleanup:
        yield lesson


def filtered(text, *filters, answer="Okay."):
    agent = create_agent(FakeChatModel(script=[answer]), middleware=filters)
    return [message.text for message in agent.invoke(said(text))["messages"]]


def test_block_fails_every_later_turn_until_the_message_is_removed():
    block = PIIMiddleware("email", strategy="block")
    agent = create_agent(FakeChatModel(), middleware=[block], checkpointer=InMemorySaver())
    for text in [EMAIL, "Hello."]:
        with pytest.raises(PIIDetectionError):
            agent.invoke(said(text), THREAD)
    blocked = agent.get_state(THREAD).values["messages"][0]
    agent.update_state(THREAD, {"messages": [RemoveMessage(id=blocked.id)]})
    assert agent.invoke(said(), THREAD)["messages"][-1].type == "ai"


def test_hash_gives_the_same_digest_each_time():
    first, second = (filtered(EMAIL, PIIMiddleware("email", strategy="hash"))[0] for _ in "ab")
    assert first == second != EMAIL


@pytest.mark.parametrize("apply", [False, True])
def test_replies_pass_unless_the_filter_applies_to_output(apply):
    texts = filtered("Hi.", PIIMiddleware("email", apply_to_output=apply), answer=EMAIL)
    assert (EMAIL in texts) != apply


def test_the_filters_miss_values_that_touch_chinese_words(lesson):
    assert filtered(CHINESE, *lesson.filters)[0] == CHINESE


def test_redact_catches_them_and_takes_the_words_that_touch_an_address(lesson):
    assert lesson.redact(CHINESE) == "[EMAIL]，卡号是[CARD]。"


def test_forget_user_takes_many_threads_and_spares_similar_names(lesson):
    _, saver, store = lesson.new_database()
    threads = [("maya", str(n)) for n in range(25)] + [("Maya", "a"), ("maya2", "b")]
    for user, thread_id in threads:
        store.put(("users", user, "threads"), thread_id, {})
        chain(chain(reply), saver=saver).invoke(said(), lesson.thread(thread_id))
    lesson.forget_user(saver, store, "maya")
    assert {saved.config["configurable"]["thread_id"] for saved in saver.list(None)} == {"a", "b"}
    assert {item.namespace[1] for item in store.search(("users",))} == {"Maya", "maya2"}


def test_scrub_raises_while_someone_is_reading(lesson):
    folder, saver, _ = lesson.new_database()
    chain(reply, saver=saver).invoke(said(), THREAD)
    saver.conn.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(folder / "threads.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM checkpoints").fetchone()
        with pytest.raises(RuntimeError, match="in use"):
            lesson.scrub(saver.conn)


def test_with_no_key_given_the_environments_is_used(monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 32)
    sealed = EncryptedSerializer.from_pycryptodome_aes().dumps_typed("peanuts")
    assert EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 32).loads_typed(sealed) == "peanuts"


def test_postgres_leaves_plain_string_fields_unencrypted(postgres):
    class State(TypedDict):
        city: str
        allergies: list

    with PostgresSaver.from_conn_string(postgres) as saver:
        saver.setup()
        saver.serde = EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 32)
        builder = StateGraph(State).add_node("n", lambda state: {}).add_edge(START, "n")
        builder.compile(saver).invoke({"city": "Lisbon", "allergies": ["peanuts"]}, THREAD)
        tables = ["checkpoints", "checkpoint_blobs", "checkpoint_writes"]
        rows = str([saver.conn.execute(f"SELECT * FROM {table}").fetchall() for table in tables])
    assert "Lisbon" in rows and "peanuts" not in rows
