"""`memory-course bench`: from its options to its report."""

import sys
from collections import Counter
from typing import Any

from course_utils.bench import locomo
from course_utils.bench.dataset import load
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.bench.scoring import compare, model_calls
from course_utils.models.chat import get_model
from course_utils.models.embeddings import get_embeddings
from course_utils.models.trial import name_of
from course_utils.paths import data_path, expanded
from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr

# Room for a thirteenth of the course's own history, and for a twentieth of one of LoCoMo's.
SMALL_BUDGET, LARGE_BUDGET = 250, 1000


def bench(data: str | None, budgets: list[int], signals: bool, answers: bool) -> dict[str, Any]:
    """Compare the strategies. Progress and notices go to stderr."""
    if any(budget < 1 for budget in budgets):
        raise CourseError(tr("--budget is a number of tokens: give 1 or more."))
    budgets = sorted(set(budgets)) or [SMALL_BUDGET if data is None else LARGE_BUDGET]
    if data == "locomo":
        print(locomo.credit(), file=sys.stderr)
        path = locomo.fetch()
    else:
        path = data_path("a_year_of_chats.json") if data is None else expanded(data)
    histories = load(path)

    calls = model_calls(histories, budgets)
    model = get_model() if answers and calls else None
    if isinstance(model, FakeChatModel):
        model = None  # Its answers would measure its own rules, and not the strategies.
    name = model and name_of(model)
    if model:
        print(
            tr(
                "Scoring answers makes {calls:,} calls to {name}, some with a whole history. To"
                " make none, press Ctrl-C and add --no-answers.",
                calls=calls,
                name=name,
            ),
            file=sys.stderr,
        )
    embeddings = get_embeddings()
    cache = EmbeddingCache(embeddings)
    results = compare(histories, budgets, cache, model, signals)
    categories = Counter(q.category for history in histories for q in history.questions)
    return {
        "data": path.name,
        "turns": sum(len(history.turns) for history in histories),
        "questions": dict(sorted(categories.items())),
        "embedding_model": embeddings.model,
        "embedding_seconds": round(cache.seconds, 1),
        "chat_model": name,
        "results": results,
    }
