"""A warm recall against a store's own vector search, and against itself on ten times the turns."""

from datetime import datetime, timedelta
from itertools import cycle

from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

from course_utils.bench.dataset import load
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.models.embeddings import get_embeddings
from course_utils.paths import data_path
from memory_kit.recall import ConversationMemory
from tools.benchmark.measure import median_seconds, report

TURNS, PER_CONVERSATION, BUDGET = 600, 20, 2000


def run() -> None:
    (history,) = load(data_path("a_year_of_chats.json"))
    questions = [question.text for question in history.questions]
    model = get_embeddings("local")
    # Both sides find the question's vector in the cache, so only the searches are timed.
    embeddings = EmbeddingCache(model)
    memory = ConversationMemory(InMemoryStore(), embeddings)
    store = InMemoryStore(index={"embed": embeddings, "dims": model.dims, "fields": ["text"]})

    said = cycle(turn.message for turn in history.turns)
    messages = [
        HumanMessage(message.text, name=message.name, id=str(number))
        for number, message in zip(range(10 * TURNS), said, strict=False)
    ]
    for user, count in (("short", TURNS), ("long", 10 * TURNS)):
        for first in range(0, count, PER_CONVERSATION):
            at = datetime(2025, 1, 1) + timedelta(days=first // PER_CONVERSATION)
            memory.add(user, messages[first : first + PER_CONVERSATION], at)
    for message in messages[:TURNS]:
        store.put(("short",), str(message.id), {"text": message.text})
    limit = len(memory.recall("short", questions[0], BUDGET))

    jobs = (
        lambda: [memory.recall("short", question, BUDGET) for question in questions],
        lambda: [store.search(("short",), query=question, limit=limit) for question in questions],
        lambda: [memory.recall("long", question, BUDGET) for question in questions],
    )
    for job in jobs:
        job()
    short, search, long = (1000 * s / len(questions) for s in median_seconds(*jobs, rounds=7))
    report(f"recall / InMemoryStore.search, {TURNS} turns", short, search, at_most=1, unit="ms")
    report(f"recall at {10 * TURNS:,} turns / at {TURNS}", long, short, at_most=10, unit="ms")
