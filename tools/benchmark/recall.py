"""What recall costs: warm, after an `add`, and from cold, on a history and on ten times that."""

from datetime import datetime, timedelta
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from course_utils.bench.dataset import load
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.models.embeddings import get_embeddings
from course_utils.paths import data_path
from memory_kit.recall import ConversationMemory
from tools.benchmark.measure import median_seconds, report

TURNS, PER_CONVERSATION, BUDGET = 600, 20, 2000
SIZES = {"short": TURNS, "long": 10 * TURNS}
TENFOLD = f"at {10 * TURNS:,} turns / at {TURNS}"


def run() -> None:
    (history,) = load(data_path("a_year_of_chats.json"))
    texts = [str(turn.message.text) for turn in history.turns]
    questions = [question.text for question in history.questions]
    model = get_embeddings("local")
    # Every vector comes from the cache, so only the searching and the storing are timed.
    embeddings = EmbeddingCache(model)
    memory = _filled(InMemoryStore(), embeddings, texts)
    store = InMemoryStore(index={"embed": embeddings, "dims": model.dims, "fields": ["text"]})
    for number, text in zip(range(TURNS), cycle(texts)):
        store.put(("short",), str(number), {"text": text})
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
    report(f"recall {TENFOLD}", long, short, at_most=10, unit="ms")

    _turns("in memory", memory, memory, questions)
    with TemporaryDirectory() as folder:
        opened = partial(SqliteStore.from_conn_string, str(Path(folder, "recall.db")))
        with opened() as ours, opened() as theirs:
            ours.setup()
            memory = _filled(ours, embeddings, texts)
            _turns("on SQLite", memory, memory, questions)
            _turns("by two workers", ConversationMemory(theirs, embeddings), memory, questions)

            def cold(user: str) -> None:
                ConversationMemory(ours, embeddings).recall(user, questions[0], BUDGET)

            short, long = median_seconds(*(partial(cold, user) for user in SIZES), rounds=3)
            report(f"cold start on SQLite {TENFOLD}", long, short, at_most=15, unit="s")


def _filled(store: BaseStore, embeddings: EmbeddingCache, texts: list[str]) -> ConversationMemory:
    memory = ConversationMemory(store, embeddings)
    for user, size in SIZES.items():
        # The number keeps a turn from being a repeat, and is too short to be embedded.
        messages = [
            (AIMessage if number % 2 else HumanMessage)(f"{text} {number}", id=str(number))
            for number, text in zip(range(size), cycle(texts))
        ]
        for first in range(0, size, PER_CONVERSATION):
            at = datetime(2025, 1, 1) + timedelta(days=first // PER_CONVERSATION)
            memory.add(user, messages[first : first + PER_CONVERSATION], at)
    return memory


def _turns(
    where: str, writer: ConversationMemory, reader: ConversationMemory, questions: list[str]
) -> None:
    numbers = count()

    def turn(user: str) -> None:
        number = next(numbers)
        question = questions[number // 2 % len(questions)]
        said = [HumanMessage(question, id=f"{where} {number}"), AIMessage("I see.")]
        writer.add(user, said, datetime.now())
        reader.recall(user, question, BUDGET)

    short, long = median_seconds(*(partial(turn, user) for user in SIZES), rounds=21)
    report(f"add and recall {where} {TENFOLD}", 1000 * long, 1000 * short, at_most=3, unit="ms")
