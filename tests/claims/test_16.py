import time

import pytest
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel, get_embeddings, watch
from tests.claims.small_graphs import cells, definitions

HOBBIES = ["chess", "ferries", "opera", "pottery", "rowing", "tennis", "jazz", "fjords"]


@pytest.fixture
def lesson():
    lesson = definitions("16", "MEMORIES", "tools")
    lesson.embeddings = get_embeddings("lexical")
    return lesson


def manager(lesson, store, **options):
    return lesson.langmem.create_memory_store_manager(
        FakeChatModel(), namespace=lesson.MEMORIES, store=store, **options
    )


def turn(text):
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Okay."}]


@pytest.mark.parametrize("query_limit", [None, 5])
def test_the_background_job_keeps_one_copy_of_each_fact_and_forgets(lesson, query_limit):
    (source,) = (cell.source for cell in cells("16") if "= langmem.Reflection" in cell.source)
    exec(source, vars(lesson))
    lesson.manager.query_limit = query_limit or lesson.manager.query_limit
    lesson.executor = lesson.langmem.ReflectionExecutor(lesson.manager, store=lesson.store)
    try:
        for text in [*(f"I love {hobby}." for hobby in HOBBIES * 2), "Forget that I love jazz."]:
            lesson.reflect(turn(text), lesson.as_user("ingrid")).result(60)
    finally:
        lesson.executor.shutdown(wait=False)
    kept = lesson.stored(lesson.store, "memories", "ingrid")
    assert len(kept) == 7 and "jazz" not in str(kept)


def test_by_default_the_manager_searches_by_the_reply_and_stores_copies(lesson):
    store = lesson.new_store()
    for hobby in HOBBIES * 2:
        manager(lesson, store).invoke({"messages": turn(f"I love {hobby}.")}, lesson.as_user("me"))
    assert len(lesson.stored(store, "memories")) > len(HOBBIES)


def test_a_newer_job_does_not_always_cancel_the_waiting_one(lesson):
    store = lesson.new_store()
    executor = lesson.langmem.ReflectionExecutor(manager(lesson, store), store=store)

    def submit():
        config = lesson.as_user("maya", "maya-1")
        return executor.submit({"messages": turn("Hello.")}, config, after_seconds=600)

    def wait_until(condition):
        deadline = time.monotonic() + 30
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)

    jobs = [submit(), submit()]
    # Within a second or so the executor discards the first job, and with it its note of the second.
    wait_until(lambda: not executor._pending_tasks)
    jobs.append(submit())
    cancelled = [job.cancelled() for job in jobs]
    executor.shutdown(wait=False)
    wait_until(lambda: all(job.done() for job in jobs))
    assert cancelled == [True, False, False]


def test_a_manager_does_not_report_a_failed_put(lesson):
    class Full(InMemoryStore):
        def put(self, *args, **kwargs):
            raise OSError("The disk is full.")

    store = Full()
    assert manager(lesson, store).invoke({"messages": turn("I love jazz.")}, lesson.as_user("me"))
    assert store.search(()) == []


def test_the_manager_fails_on_an_item_with_no_kind(lesson):
    store = lesson.new_store()
    store.put(("memories", "me"), "1", {"content": "The user likes jazz."})
    with pytest.raises(KeyError, match="kind"):
        manager(lesson, store).invoke({"messages": turn("I love jazz.")}, lesson.as_user("me"))


def test_deletes_are_off_by_default(lesson):
    default = manager(lesson, lesson.new_store())
    with watch() as calls:
        for text in ["I love jazz.", "Forget that I love jazz."]:
            default.invoke({"messages": lesson.chat(text)}, lesson.as_user("me"))
    assert set(calls[-1].tools) == {"Memory", "PatchDoc"}


def test_except_exception_does_not_catch_a_missing_label(lesson):
    assert not issubclass(lesson.ConfigurationError, Exception)


def test_reading_an_old_thread_brings_back_a_forgotten_fact(lesson):
    store = InMemoryStore()
    manager = lesson.langmem.create_memory_store_manager(
        FakeChatModel(), namespace=("memories",), store=store, enable_deletes=True
    )
    known = []
    for text in ["I live in Lisbon.", "Forget where I live.", "I live in Lisbon."]:
        manager.invoke({"messages": lesson.chat(text)}, lesson.as_user("maya"))
        known.append("Lisbon" in str(lesson.stored(store, "memories")))
    assert known == [True, False, True]
