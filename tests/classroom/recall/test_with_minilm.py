"""Recall's promises that need a real embedding model. The sentences are model-written."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.store.memory import InMemoryStore

from course_utils import ConversationMemory, data_path, get_embeddings
from course_utils.bench.dataset import load
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.models.embeddings import MINILM

pytestmark = [pytest.mark.usefixtures("minilm"), pytest.mark.slow]


def rows(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def test_an_old_statement_comes_with_its_correction_nine_times_in_ten():
    (history,) = load(data_path("a_year_of_chats.json"))
    embeddings, cases, start = (
        EmbeddingCache(get_embeddings()),
        rows("corrections.txt"),
        history.turns[0].at,
    )
    with_correction = {60: [], 120: [], 250: []}
    for group in (cases[n::4] for n in range(4)):
        memory = ConversationMemory(InMemoryStore(), embeddings)
        for turn in history.turns:
            memory.add("u", [turn.message.model_copy(update={"name": None})], turn.at)
        for n, (_, old, new) in enumerate(group):
            for text, day in ((old, 20 + 5 * n), (new, 200 + 9 * n)):
                at = start + timedelta(days=day, hours=7)
                memory.add("u", [HumanMessage(text), AIMessage("Noted.")], at)
        for question, old, new in group:
            for budget, outcomes in with_correction.items():
                recalled = [turn.message.text for turn in memory.recall("u", question, budget)]
                outcomes += [new in recalled] * (old in recalled)
    for outcomes in with_correction.values():
        assert len(outcomes) > 30 and sum(outcomes) >= 0.9 * len(outcomes)


@pytest.mark.parametrize("model", ["local", MINILM])
def test_words_carry_the_search_in_a_script_that_the_model_cannot_read(model):
    memory, cases = ConversationMemory(InMemoryStore(), get_embeddings(model)), rows("scripts.txt")
    for language, _, fact in cases:
        memory.add(language, [HumanMessage(fact), AIMessage("OK.")], datetime(2026, 1, 1))
    wrong = [q for user, q, fact in cases if memory.search(user, q, 1)[0].message.text != fact]
    assert len(wrong) <= 1, wrong


def test_the_default_embeddings_find_such_facts_in_a_store_and_leave_english_alone():
    embeddings, cases = get_embeddings(), rows("scripts.txt")
    store = InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, "fields": ["text"]})
    for language, _, fact in cases:
        store.put((language,), fact, {"text": fact})
    wrong = [q for user, q, fact in cases if store.search((user,), query=q)[0].key != fact]
    assert len(wrong) <= 1, wrong
    assert embeddings.embed_query("Crème brûlée") == get_embeddings(MINILM).embed_query(
        "Crème brûlée"
    )
