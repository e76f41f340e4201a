"""Exercises for lesson 11: semantic search."""

from typing import Any

from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, Mistake, require
from course_utils.exercises.lesson_10 import LoopGuardStore
from course_utils.models.embeddings import get_embeddings
from memory_kit.translation import tr


def _memories(user_id: str) -> tuple[str, ...]:
    return ("users", user_id, "memories")


def _contents(store: BaseStore) -> dict[tuple[str, ...], Any]:
    return {(*item.namespace, item.key): item.value for item in store.search((), limit=10_000)}


def make_note_store(embeddings: Any) -> BaseStore:
    fields = ["title", "body"]
    return InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, "fields": fields})


def verify_make_note_store(answer: Any) -> None:
    store = answer(get_embeddings("lexical"))
    require(isinstance(store, BaseStore), tr("Return a store, such as an InMemoryStore."))
    note = {"title": "Bergen ferry", "body": "Bring warm gloves"}
    store.put(("notes",), "a", note | {"source": "postcard"})
    store.put(("notes",), "b", note | {"source": "radio interview"})

    def scores(query: str) -> list[Any]:
        return [hit.score for hit in store.search(("notes",), query=query)]

    for field, text in note.items():
        require(
            None not in scores(text),
            tr(
                "The notes have no score. The store needs an index, with fields that the notes "
                "have."
            ),
        )
        require(
            min(scores(text)) > 0.2,
            tr(
                "A note cannot be found by its {field}. Name that in the index's fields.",
                field=field,
            ),
        )
    first, second = scores("postcard")
    require(
        abs(first - second) < 0.01,
        tr("A note's source changed its score. With no fields, the whole value is embedded."),
    )


def recall_relevant(
    store: BaseStore, user_id: str, question: str, limit: int, threshold: float
) -> list[str]:
    hits = store.search(("users", user_id, "memories"), query=question, limit=limit)
    # An item with no vector has a score of None.
    return [hit.value["text"] for hit in hits if hit.score is not None and hit.score >= threshold]


def verify_recall_relevant(answer: Any) -> None:
    embeddings = get_embeddings("lexical")
    store = InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, "fields": ["text"]})
    best, good, weak = "Jazz clubs", "Jazz clubs in Bergen", "Jazz makes long drives feel short"
    for text in ["Cold soup", weak, good, best]:
        store.put(_memories("ingrid"), text, {"text": text})
    store.put(_memories("ingrid"), "code", {"text": "Door code 4411"}, index=False)
    store.put(_memories("kofi"), "jazz", {"text": "Jazz clubs in Accra"})
    store.put(("users", "ingrid", "drafts"), "jazz", {"text": "Jazz clubs in Lima"})

    for limit, threshold, expected, mistake in [
        (2, 0.1, [best, good], tr("Search with the question as query, and pass on the limit.")),
        (4, 0.6, [best, good], tr("Leave out what scores below the threshold.")),
        (9, 0.1, [best, good, weak], tr("Use the limit and the threshold that you are given.")),
        (
            9,
            0.0,
            [best, good, weak, "Cold soup"],
            tr("Keep a score of 0, but not a score of None."),
        ),
    ]:
        try:
            texts = answer(store, "ingrid", "jazz clubs", limit, threshold)
        except TypeError as error:
            if "NoneType" not in str(error):
                raise
            raise Mistake(
                tr("A memory with no vector has a score of None. Test for that before you compare.")
            ) from error
        require(
            isinstance(texts, list) and all(isinstance(text, str) for text in texts),
            tr('Return a list of strings: the "text" of each memory.'),
        )
        require(
            "Jazz clubs in Accra" not in texts,
            tr("Ingrid was given Kofi's memory. Search her namespace only."),
        )
        require(
            "Jazz clubs in Lima" not in texts,
            tr('One of Ingrid\'s other items was returned. The namespace ends in "memories".'),
        )
        require(
            texts == expected,
            tr(
                "With limit={limit} and threshold={threshold}, expected {expected}, not {texts}. "
                "{advice}",
                limit=limit,
                threshold=threshold,
                expected=expected,
                texts=texts,
                advice=mistake,
            ),
        )
    require(
        answer(store, "kofi", "jazz clubs", 3, 0.1) == ["Jazz clubs in Accra"],
        tr("Kofi must get his own memory. Build the namespace from user_id."),
    )
    for number in range(12):
        store.put(_memories("noor"), str(number), {"text": f"Jazz club {number}"})
    found = len(answer(store, "noor", "jazz", 11, 0.0))
    require(
        found == 11,
        tr(
            "With limit=11 and 12 memories that match, you returned {found}. Give search the "
            "limit: by default it stops at ten.",
            found=found,
        ),
    )


def reindex(old: BaseStore, embeddings: Any) -> BaseStore:
    new = InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims, "fields": ["text"]})
    copied = 0
    while page := old.search((), limit=100, offset=copied):
        for item in page:
            new.put(item.namespace, item.key, item.value)
        copied += len(page)
    return new


def verify_reindex(answer: Any) -> None:
    old = LoopGuardStore()
    for user_id in ("ingrid", "kofi"):
        for day in range(60):
            old.put(_memories(user_id), f"day-{day}", {"text": "A quiet walk", "day": day})
    old.put(_memories("kofi"), "music", {"text": "Jazz clubs", "day": 60})
    old.put(("shared", "notices"), "luggage", {"text": "One bag each"})
    for number in range(1_000):
        old.put(("users", "noor", "visits"), str(number), {"seconds": number})
    before = _contents(old)

    try:
        new = answer(old, get_embeddings("lexical"))
    except KeyError as error:
        require(
            error.args != ("text",), tr('An item need not have a "text". Copy its whole value.')
        )
        raise
    require(isinstance(new, BaseStore) and new is not old, tr("Return a new store."))
    require(_contents(old) == before, tr("The old store must stay as it is."))
    after = _contents(new)
    require(
        len(after) == len(before),
        tr(
            "The old store has {before:,} items, and the new one {after:,}. Copy every "
            "namespace, and items with no text too. A search stops at its limit, so page with "
            "offset.",
            before=len(before),
            after=len(after),
        ),
    )
    require(after == before, tr("Each item must keep its namespace, its key and its whole value."))
    (hit,) = new.search(_memories("kofi"), query="Jazz clubs", limit=1)
    require(
        hit.key == "music" and (hit.score or 0) > 0.99,
        tr('The items are there, but the new store needs an index with "fields": ["text"].'),
    )


EXERCISES = {
    "11.1": Exercise(
        verify_make_note_store,
        make_note_store,
        hints=(
            "Start from the lesson's make_store. Which part of index= says what is embedded?",
            '"fields" is a list, and each field in it gets a vector of its own.',
        ),
    ),
    "11.2": Exercise(
        verify_recall_relevant,
        recall_relevant,
        hints=(
            "search does the ranking and the limit. The threshold is yours to apply.",
            "Keep a hit if hit.score is not None and hit.score >= threshold.",
        ),
    ),
    "11.3": Exercise(
        verify_reindex,
        reindex,
        hints=(
            "Make a store with an index. Every put into it embeds the item.",
            "Each result of old.search(()) has a namespace, a key and a value.",
            "Repeat old.search((), offset=copied) until it returns nothing, counting as you copy.",
        ),
    ),
}
