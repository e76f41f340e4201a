"""Exercises for lesson 20: Redis."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any
from unittest.mock import patch

from langgraph.store.base import BaseStore, Op, PutOp, Result, SearchOp
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import (
    Exercise,
    chat_graph,
    require,
    require_equal,
    say,
    thread,
)
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def thread_id_for(user_id: str, title: str) -> str:
    # JSON keeps the two parts apart, whatever characters they hold.
    text = json.dumps([user_id, title])
    return hashlib.sha256(text.encode()).hexdigest()


def verify_thread_id_for(answer: Any) -> None:
    titles = ["Oslo", "oslo", "*", "?", "", "[a-z]", "trip: Oslo", "京都", "東京", "x" * 120]
    titles += ["Oslo ", "x" * 121, *(f"Trip {number}" for number in range(500))]
    pairs = [(user, title) for user in ("ingrid", "kofi@example.com") for title in titles]
    pairs += [("Oslo", "ingrid")]
    for joint in ("", "-", ":", "_", " ", "/", "|", ",", ".", "::", "\n", "\t", "\0", "\x1f"):
        pairs += [(f"a{joint}b", "c"), ("a", f"b{joint}c")]
    owners: dict[str, tuple[str, str]] = {}
    for pair in pairs:
        made = answer(*pair)
        require(isinstance(made, str), tr("Return the thread id, as a string."))
        require(
            re.fullmatch(r"[A-Za-z0-9-]{1,100}", made),
            tr(
                "The id {made!r} is not 1 to 100 ASCII letters, digits and hyphens.", made=made[:40]
            ),
        )
        require(
            answer(*pair) == made,
            tr(
                "The same user and title gave two ids, so the conversation could not be found "
                "again."
            ),
        )
        owner = owners.setdefault(made, pair)
        require(
            owner == pair, tr("{owner} and {pair} would share one thread.", owner=owner, pair=pair)
        )

    # Another process would salt hash() differently. Shadowing it is quicker than starting one.
    here = answer("ingrid", "Oslo")
    with patch.dict(getattr(answer, "__globals__", {}), hash=lambda value: hash((value, "salt"))):
        elsewhere = answer("ingrid", "Oslo")
    require(
        here == elsewhere,
        tr(
            "Python's hash() of a string differs in each process, so a restart would lose every "
            "chat. Use a digest from hashlib."
        ),
    )


def live_threads(graph: Any, store: BaseStore, user_id: str) -> list[str]:
    namespace = ("users", user_id, "threads")
    # One growing page. Pages by offset shift with each deletion, and on MySQL even without one.
    limit = 100
    while len(records := store.search(namespace, limit=limit)) == limit:
        limit *= 2

    live = []
    for thread_id in (record.key for record in records):
        if graph.get_state({"configurable": {"thread_id": thread_id}}).values:
            live.append(thread_id)
        else:
            store.delete(namespace, thread_id)
    return sorted(live)


class _WatchedStore(InMemoryStore):
    """Notes how it is searched, so that a verdict can say why a record was missed."""

    deleted = paged_after_delete = asked_for_more = False

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        for op in ops:
            if isinstance(op, PutOp) and op.value is None:
                self.deleted = True
            elif isinstance(op, SearchOp):
                self.paged_after_delete |= self.deleted and op.offset > 0
                self.asked_for_more |= op.offset > 0 or op.limit != 10
        return super().batch(ops)


def verify_live_threads(answer: Any) -> None:
    graph, store = chat_graph(FakeChatModel()), _WatchedStore()
    namespace, other = ("users", "ingrid", "threads"), ("users", "kofi", "threads")
    for number in reversed(range(60)):
        store.put(namespace, f"chat-{number:02}", {"title": "Oslo"})
    store.put(other, "chat-kofi", {"title": "Accra"})
    facts = ("users", "ingrid", "facts")
    store.put(facts, "home", {"text": "I live in Bergen."})
    live = ["chat-01", "chat-45", "chat-58"]
    for thread_id in live:
        say(graph, "Hello.", thread(thread_id))

    found = answer(graph, store, "ingrid")
    require(isinstance(found, list), tr("Return a list of thread ids."))
    require(store.get(other, "chat-kofi"), tr("Kofi's record was deleted. Touch only this user's."))
    require(
        store.get(facts, "home"),
        tr('One of Ingrid\'s memories was deleted. Search only ("users", user_id, "threads").'),
    )
    require(
        all(thread_id in live for thread_id in found),
        tr(
            "The list has something other than the id of a live thread. get_state returns a "
            "snapshot even for an expired thread: look at its values."
        ),
    )
    paged_after_delete, asked_for_more = store.paged_after_delete, store.asked_for_more
    left = {item.key for item in store.search(namespace, limit=100)}
    if set(found) != set(live) or left != set(live):
        require(
            not paged_after_delete,
            tr(
                "Some records were skipped. Each deletion shifts the later pages, so read them "
                "all before you delete any."
            ),
        )
        require(
            asked_for_more or not found,
            tr("Ingrid has 60 records. Read every one: search stops at ten unless told otherwise."),
        )
    require_equal(
        sorted(set(found)), live, tr("These are the live threads among Ingrid's 60 records.")
    )
    require(found == live, tr("Return each id once, in sorted order."))
    require(left >= set(live), tr("The record of a live thread was deleted."))
    require(left == set(live), tr("Records of expired threads are still in the store."))


EXERCISES = {
    "20.1": Exercise(
        verify_thread_id_for,
        thread_id_for,
        hints=(
            "Dropping the awkward characters makes different titles equal. What turns any text "
            "into a fixed number of harmless characters?",
            'A hash does. But "a-b" with "c" and "a" with "b-c" must not hash the same text.',
            "Take the SHA-256 hexdigest of json.dumps([user_id, title]).",
        ),
    ),
    "20.2": Exercise(
        verify_live_threads,
        live_threads,
        hints=(
            "Redis never tells the store that a thread has expired. Ask the graph about each one.",
            "An expired thread's snapshot has empty values.",
            "Raise limit until a search returns fewer records than that. "
            "Then keep or store.delete each.",
        ),
    ),
}
