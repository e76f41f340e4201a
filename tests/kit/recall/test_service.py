"""What a service does to a memory: many workers, kills, expiry, forgetting and odd input."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore
from langgraph.store.sqlite.aio import AsyncSqliteStore

from memory_kit import ConversationMemory, CourseError
from memory_kit.recall.records import digest, new_record
from tests.kit.recall.test_memory import CHATTER, JUNE, MARCH, Counting, best, open_store, said


class Watched(InMemoryStore):
    """Counts the items read, and calls `before_write` ahead of each batch that writes."""

    __slots__ = ("read", "before_write")

    def __init__(self):
        super().__init__()
        self.read, self.before_write = 0, lambda: None

    def batch(self, ops):
        if any(isinstance(op, PutOp) for op in ops):
            self.before_write()
        results = super().batch(ops)
        self.read += sum(len(r) if isinstance(r, list) else r is not None for r in results)
        return results


def workers(store=None):
    store = store or Watched()
    return ConversationMemory(store, Counting()), ConversationMemory(store, Counting())


def texts(turns):
    return [turn.message.text for turn in turns]


def killed():
    raise SystemExit


def at_write(store, number, action):
    """Has `action` happen just before the store's nth write from now."""
    writes = iter(range(1, 10_000))
    store.before_write = lambda: next(writes) == number and action()


def test_a_turn_reads_only_what_is_new_whoever_added_it():
    one, other = workers()
    one.add("u", said(*(f"Walk number {n} was grey." for n in range(500))), MARCH)
    best(one, "walk")
    for turn, writer in enumerate([one, other] * 20):
        writer.add("u", said(f"I bought kayak k{turn}x."), JUNE)
        one.store.read = 0
        assert best(one, f"k{turn}x") == [f"I bought kayak k{turn}x."]
        assert one.store.read < 25


def test_a_worker_that_was_idle_for_long_misses_nothing():
    one, other = workers()
    one.add("u", said("Hello."), MARCH)
    best(one, "hello")
    for turn in range(40):
        other.add("u", said(f"Turn {turn}."), JUNE)
    assert len(one.recall("u", "turn", 10_000)) == 41


def test_an_index_that_grew_in_any_order_ranks_as_a_fresh_one():
    one, other = workers()
    days = list(range(30))
    random.Random(1).shuffle(days)
    for day in days:
        one.add("u", said(CHATTER[day % 12], f"Kayak trip {day}."), MARCH + timedelta(days=day))
        best(one, "kayak")
    assert one.recall("u", "kayak walk 7", 80) == other.recall("u", "kayak walk 7", 80)


@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_after_a_kill_inside_add_every_worker_sees_the_same(write):
    one, warm = workers()
    one.add("u", said("Hello."), MARCH)
    best(warm, "hello")
    new = said("I bought a kayak.", "A long story. " * 2000)
    at_write(one.store, write, killed)
    with suppress(SystemExit):
        one.add("u", new, JUNE)
    assert warm.recall("u", "kayak", 10**6) == one.turns("u")
    one.add("u", new, JUNE)
    assert len(warm.recall("u", "kayak", 10**6)) == 3


@pytest.mark.parametrize("write", range(1, 7))
@pytest.mark.parametrize("everything", [True, False])
def test_what_is_forgotten_during_reembed_does_not_come_back(write, everything):
    one, other = workers()
    secret, *rest = said("My door code is 4711.", *(f"Walk {n}." for n in range(250)))
    one.add("u", [secret, *rest], MARCH)
    at_write(one.store, write, lambda: other.forget("u", None if everything else [secret.id]))
    one.reembed("u")
    assert "door code" not in str(one.store.search((), limit=1000))
    assert len(one.turns("u")) == (0 if everything else 250)


def test_a_forgotten_turn_leaves_nothing_and_stays_forgotten_in_every_worker():
    one, other = workers()
    messages = said("My door code is 4711. " * 900, "I bought a kayak.")
    one.add("u", messages, MARCH)
    [found] = other.search("u", "door code", limit=1)
    one.forget("u", [found.message.id])
    other.add("u", messages, JUNE)
    assert texts(other.recall("u", "door", 10**6)) == texts(one.turns("u")) == ["I bought a kayak."]
    kept = [item.value for item in one.store.search((), limit=100)]
    assert "door" not in str(kept) and sum("vectors" in value for value in kept) == 1

    one.forget("u", [])
    assert len(one.turns("u")) == 1
    one.forget("u")
    assert one.store.search(()) == []


@pytest.mark.parametrize("ids", ["abc", [None], [7]])
def test_ids_that_are_none_forget_nothing(ids):
    memory, _ = workers()
    memory.add("u", said("Hello."), MARCH)
    with pytest.raises(CourseError, match="list of ids"):
        memory.forget("u", ids)
    assert len(memory.turns("u")) == 1


def test_expired_turns_are_not_recalled_by_a_warm_process():
    with SqliteStore.from_conn_string(":memory:", ttl={"default_ttl": 0.001}) as store:
        store.setup()
        memory, _ = workers(store)
        memory.add("u", said("I bought a kayak."), MARCH)
        assert best(memory, "kayak")
        time.sleep(1.1)  # SQLite's clock counts whole seconds.
        store.sweep_ttl()
        assert memory.recall("u", "kayak", 100) == []


def test_a_turn_that_left_the_store_gives_its_room_to_the_next_best():
    memory, _ = workers()
    memory.add("u", said("I bought a kayak.", "The kayak is red.", *CHATTER), MARCH)
    [first] = best(memory, "kayak")
    [item] = (i for i in memory.store.search((), limit=99) if first in str(i.value))
    memory.store.delete(item.namespace, item.key)
    assert {first, *best(memory, "kayak")} == {"I bought a kayak.", "The kayak is red."}


def test_threads_share_a_memory_and_its_cache_stays_within_bounds():
    with open_store(":memory:") as store:
        store.setup()
        memory = ConversationMemory(store, Counting(), cache_bytes=200_000)

        def turn(number):
            user, text = f"user {number % 10}", f"I bought kayak k{number}x."
            memory.add(user, said(text), MARCH)
            return texts(memory.search(user, f"k{number}x", 1)) == [text]

        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(turn, range(120)))
    assert 0 < memory._cache.nbytes <= 200_000


def test_every_method_works_on_an_async_store_and_leaves_the_loop_free():
    class Slow(Counting):
        def embed_documents(self, texts):
            # Ends only if the loop runs meanwhile.
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self.loop).result(30)
            return super().embed_documents(texts)

    async def run():
        async with AsyncSqliteStore.from_conn_string(":memory:") as store:
            await store.setup()
            memory, messages = ConversationMemory(store, Slow()), said("A kayak.", "A tent.")
            memory.embeddings.loop = asyncio.get_running_loop()
            await asyncio.gather(*(memory.aadd(f"u{n}", messages, MARCH) for n in range(40)))
            await memory.areembed("u1")
            assert texts(await memory.asearch("u1", "tent", limit=1)) == ["A tent."]
            await memory.aforget("u1", [messages[1].id])
            assert texts(await memory.arecall("u1", "tent", 99)) == ["A kayak."]
            await memory.aforget("u1")
            assert (await memory.aturns("u1"), len(await memory.aturns("u2"))) == ([], 2)

    asyncio.run(run())


def test_a_history_past_postgres_limit_on_parameters_is_embedded_again(postgres):
    with open_store(postgres) as store:
        store.setup()
        memory, _ = workers(store)
        memory.embeddings.dims = 2
        memory.add("u", said(*["Hi."] * 17_000), MARCH)
        memory.embeddings.model = "other"
        ConversationMemory(store, memory.embeddings).reembed("u")
        models = store.conn.execute("SELECT value->>'model' m, count(*) FROM store GROUP BY 1")
        assert {"m": "other", "count": 17_000} in models.fetchall()


def test_a_remove_message_is_skipped_also_where_the_first_release_stored_it():
    memory, _ = workers()
    memory.add("u", [RemoveMessage(id="1"), *said("Hello.")], MARCH)
    key, record = new_record(RemoveMessage(id="2"), MARCH, 1, 0)
    stored = record | {"model": "lexical", "vectors": "ADw=", "asks": [False]}
    memory.store.put(("recall", digest("u"), "turns"), key, stored)
    assert texts(memory.recall("u", "hello", 100)) == texts(memory.turns("u")) == ["Hello."]


def test_bytes_in_a_block_and_a_tuple_as_a_key_are_kept_as_text():
    memory, _ = workers()
    blocks = [{"type": "text", "text": "A map."}, {"type": "image", "data": b"png"}]
    memory.add("u", [HumanMessage(blocks, additional_kwargs={"seats": {(1, "A"): 2}})], MARCH)
    [turn] = memory.turns("u")
    assert turn.message.content[1]["data"] == "b'png'"
    assert turn.message.additional_kwargs == {"seats": {"(1, 'A')": 2}}


def test_a_message_past_the_limit_is_refused_before_anything_is_embedded_or_saved():
    memory, _ = workers()
    with pytest.raises(CourseError, match="Message 2 has 300,001 characters"):
        memory.add("u", said("Hello.", "x" * 300_001), MARCH)
    assert (memory.embeddings.embedded, memory.store.search(())) == (0, [])
    memory.add("u", said("x" * 300_000), MARCH)
    assert len(memory.recall("u", "y" * 10**6, 10**6)) == 1


def test_a_new_vector_size_under_the_same_name_is_named_and_reembed_mends_it():
    memory, other = workers()
    memory.add("u", said("I bought a kayak."), MARCH)
    other.embeddings.dims = 64
    for _ in range(2):
        with pytest.raises(CourseError, match="1024 numbers.*reembed"):
            other.recall("u", "kayak", 99)
        other.add("u", said("Hello."), JUNE)
    other.reembed("u")
    assert texts(other.search("u", "kayak", 1)) == ["I bought a kayak."]


@pytest.mark.parametrize("write", range(1, 6))
def test_a_kill_in_reembed_loses_no_large_turn_of_format_1(write):
    memory, _ = workers()
    [long] = said("A very long story. " * 2000)
    key, record = new_record(long, MARCH, 1, 0)
    stored = record | {"model": "old", "vectors": "ADw=", "asks": [False]}
    memory.store.put(("recall", digest("u"), "turns"), key, stored)
    at_write(memory.store, write, killed)
    with suppress(SystemExit):
        memory.reembed("u")
    assert texts(memory.turns("u")) == [long.text]


@pytest.mark.parametrize("write", range(1, 5))
def test_a_large_turn_that_raced_with_forget_can_still_be_forgotten(write):
    one, other = workers()
    at_write(one.store, write, lambda: other.forget("u"))
    one.add("u", said("A very long story. " * 2000), MARCH)
    other.forget("u")
    assert one.store.search(()) == []


@pytest.mark.parametrize("write", [2, 3, 4])
def test_a_turn_whose_forgetting_was_cut_short_stays_out_of_sight(write):
    one, warm = workers()
    one.add("u", secret := said("My pin is 1234."), MARCH)
    assert best(warm, "pin")
    at_write(one.store, write, killed)
    with suppress(SystemExit):
        one.forget("u", [secret[0].id])
    assert warm.recall("u", "pin", 99) == one.turns("u") == []


def test_a_writer_that_others_overtook_is_not_missed():
    slow, warm = workers()

    def overtake():
        for turn in range(20):
            warm.add("u", said(f"Turn {turn}."), MARCH)
            best(warm, "turn")

    at_write(slow.store, 2, overtake)
    slow.add("u", said("I bought a kayak."), JUNE)
    assert len(warm.recall("u", "kayak", 10_000)) == 21


def test_many_new_users_at_once_share_a_store_in_memory():
    memory, _ = workers(InMemoryStore())

    async def turn(user):
        await memory.aadd(user, said("Hello."), MARCH)
        return texts(await memory.arecall(user, "hello", 99))

    async def run():
        return await asyncio.gather(*(turn(str(number)) for number in range(400)))

    assert asyncio.run(run()) == [["Hello."]] * 400
