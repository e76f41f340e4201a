"""Exercises for lesson 28: the capstone. The solutions are those of the finished example."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from unittest.mock import Mock, patch

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately, trim_messages
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, require, require_equal
from course_utils.models.embeddings import get_embeddings
from memory_kit.recall import ConversationMemory
from memory_kit.translation import tr


def digest(*parts: str) -> str:
    """A label of fixed length. As JSON, ("a:b", "c") cannot be mistaken for ("a", "b:c")."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def thread_config(user_id: str, thread_id: str) -> dict[str, Any]:
    if not user_id or not thread_id:
        raise ValueError("Give both a user id and a thread id.")
    return {"configurable": {"thread_id": digest(user_id, thread_id)}, "recursion_limit": 50}


def verify_thread_config(answer: Any) -> None:
    def key(user_id: str, thread_id: str) -> Any:
        config = answer(user_id, thread_id)
        require(
            isinstance(config, dict) and "thread_id" in config.get("configurable", {}),
            tr('Return a config: {"configurable": {"thread_id": ...}}.'),
        )
        return config["configurable"]["thread_id"]

    require(
        key("ana", "1") == key("ana", "1"), tr("The same pair must give the same thread again.")
    )
    require(key("ana", "1") != key("ben", "1"), tr("Two users with one thread id share a thread."))
    require(key("ana", "1") != key("ana", "2"), tr("One user's two conversations share a thread."))
    for mark in ["", *":/-_.|, #\n\0", "::"]:
        first, second = (f"a{mark}b", "c"), ("a", f"b{mark}c")
        require(
            key(*first) != key(*second),
            tr("The pairs {first} and {second} share a thread.", first=first, second=second),
        )
    for other in [("Ana", "a"), ("ana", "A"), ("ana ", "a"), ("a", "ana")]:
        require(
            key("ana", "a") != key(*other),
            tr("('ana', 'a') and {other} share a thread.", other=other),
        )
    # Another process would salt hash() differently. Shadowing it is quicker than starting one.
    with patch.dict(getattr(answer, "__globals__", {}), hash=lambda value: hash((value, "salt"))):
        elsewhere = key("ana", "1")
    require(
        key("ana", "1") == elsewhere,
        tr(
            "Python's hash() of a string differs in each process, so a restart would lose the "
            "thread."
        ),
    )
    for pair in [("", "1"), ("ana", "")]:
        with suppress(ValueError):
            answer(*pair)
            require(False, tr("{pair} has an empty id, so it must raise ValueError.", pair=pair))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def fit(messages: Sequence[Any], max_tokens: int) -> list[Any]:
    """The latest whole turns that fit, with long results and replies cut short. Or else []."""
    for length in (3000, 1000, 300, 100):
        shortened = [
            message.model_copy(update={"content": shorten(message.text, length)})
            if len(message.text) > length
            and message.type != "human"
            and not getattr(message, "tool_calls", None)
            else message
            for message in messages
        ]
        if window := trim_messages(
            shortened, max_tokens=max_tokens, token_counter="approximate", start_on="human"
        ):
            return window
    return []


def verify_fit(answer: Any) -> None:
    chat = [kind(f"Message {n:02}.") for n in range(10) for kind in (HumanMessage, AIMessage)]
    window = answer(chat, count_tokens_approximately(chat[-5:]))
    require(isinstance(window, list), tr("Return a list of messages."))
    require(
        not window or window[0].type == "human", tr("The window must start on a human message.")
    )
    require_equal(window, chat[-4:], tr("This is the window when two whole turns fit."))

    asked = {"name": "search", "args": {"query": "ferries to Bergen " * 10}, "id": "c1"}
    page = "Fjord ferries. " + "They sail daily. " * 2000
    result = ToolMessage(page, tool_call_id="c1")
    question = HumanMessage("Which ferry goes to Bergen? " * 15)
    turn = [question, AIMessage("", tool_calls=[asked]), result]
    untouched = [message.model_copy(deep=True) for message in turn]

    def room_for(characters: int) -> int:
        cut = ToolMessage(page[:characters], tool_call_id="c1")
        return count_tokens_approximately([*untouched[:2], cut])

    # 160 leaves room for 100 characters and a note that the rest was cut.
    for max_tokens in (1200, room_for(160)):
        window = answer([*chat, *turn], max_tokens)
        require(turn == untouched, tr("You changed the caller's message: shorten a copy."))
        require(
            [message.type for message in window[-3:]] == ["human", "ai", "tool"],
            tr(
                "A long tool result cost the whole turn. Cut it, down to 100 characters if need be."
            ),
        )
        require(window[-3:-1] == turn[:2], tr("Never cut the user's words or a tool call."))
        require(window[-1].text.startswith("Fjord"), tr("Keep the beginning of a long result."))
        require(
            count_tokens_approximately(window) <= max_tokens, tr("The window is over max_tokens.")
        )
    require(
        answer([HumanMessage("x" * 900)], 100) == [], tr("If the last turn cannot fit, return [].")
    )
    require(
        answer(turn, room_for(60)) == [],
        tr("If the last turn cannot fit with 100 characters of its result, return []."),
    )


def update_profile(store: Any, user_id: str, changes: dict[str, Any]) -> None:
    """One item for each field, so a new value replaces the old and touches no other."""
    namespace = ("users", digest(user_id), "profile")
    for field, value in changes.items():
        if value in ("", [], {}):  # 0 and False are values, though Python counts them as false
            store.delete(namespace, field)
        elif value is not None:
            store.put(namespace, field, {"value": value})


def verify_update_profile(answer: Any) -> None:
    store = InMemoryStore()

    def after(changes: dict[str, Any]) -> dict[str, Any]:
        answer(store, "ana.b", changes)
        items = store.search(("users", digest("ana.b"), "profile"))
        return {item.key: item.value.get("value") for item in items}

    first = {"home_city": "Bergen", "allergies": ["soy"]}
    require(
        after(first) == first,
        tr(
            'Put {"value": value} under each field\'s name, in ("users", digest(user_id), '
            '"profile").'
        ),
    )
    moved = first | {"home_city": "Accra"}
    require(
        after({"home_city": "Accra"}) == moved, tr("A new value must replace only its own field.")
    )
    require(after({"allergies": None}) == moved, tr("None means no news: leave that field alone."))
    require(
        after({"allergies": [], "home_city": ""}) == {}, tr("An empty value deletes its field.")
    )
    falsy = {"children": 0, "smoker": False}
    require_equal(
        after(falsy), falsy, tr("0 and False are values. This is the profile after them.")
    )
    after({"allergies": ["soy"]})
    require_equal(
        after({"allergies": ["nuts"]}).get("allergies"),
        ["nuts"],
        tr(
            "A list replaces the old one too. These are the allergies after ['soy'] and then "
            "['nuts']."
        ),
    )


def forget_user(saver: Any, store: Any, memory: Any, user_id: str) -> None:
    """Threads go before the list of them, so a run that dies half way can be repeated."""
    while records := store.search(("users", digest(user_id), "threads")):
        for record in records:
            saver.delete_thread(record.key)
            store.delete(record.namespace, record.key)
    while items := store.search(("users", digest(user_id))):
        for item in items:
            store.delete(item.namespace, item.key)
    memory.forget(user_id)


def _two_users(threads: int, bookings: int) -> tuple[Any, InMemoryStore, ConversationMemory]:
    """Ana has that many threads and bookings, and Ben has one of each."""
    saver, store = InMemorySaver(), InMemoryStore()
    memory = ConversationMemory(store, get_embeddings("lexical"))
    for user_id, chats, stays in [("ana", threads, bookings), ("ben", 1, 1)]:
        memory.add(user_id, [HumanMessage("I ski.")], datetime(2026, 1, 1, tzinfo=UTC))
        for n in range(chats):
            config: Any = {"configurable": {"thread_id": f"{user_id}{n}", "checkpoint_ns": ""}}
            saver.put(config, empty_checkpoint(), {}, {})
            store.put(("users", digest(user_id), "threads"), f"{user_id}{n}", {})
        for n in range(stays):
            store.put(("users", digest(user_id), "bookings"), str(n), {"city": "Bergen"})
    return saver, store, memory


def verify_forget_user(answer: Any) -> None:
    saver, store, memory = _two_users(threads=120, bookings=1010)
    answer(saver, store, memory, "ana")
    left = {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}
    limit = tr("A search stops at ten, or at the limit that you give it.")
    require(
        left <= {"ben0"},
        tr(
            "Of the user's 120 threads, {number} remain. {limit}",
            number=len(left - {"ben0"}),
            limit=limit,
        ),
    )
    items = store.search(("users", digest("ana")), limit=2000)
    require(
        not items,
        tr(
            "Of the user's 1130 items, at any depth, {number} remain. {limit}",
            number=len(items),
            limit=limit,
        ),
    )
    require(not memory.recall("ana", "ski", 100), tr("Recall still finds the user's turns."))
    require(
        left and len(store.search(("users",))) == 2 and memory.recall("ben", "ski", 100),
        tr("You erased something of another user's."),
    )

    saver, store, memory = _two_users(threads=2, bookings=1)
    saver_down, memory_down = Mock(wraps=saver), Mock(wraps=memory)
    saver_down.delete_thread.side_effect = memory_down.forget.side_effect = ConnectionError
    with suppress(ConnectionError):
        answer(saver_down, store, Mock(spec=memory), "ana")
    require(
        len(store.search(("users", digest("ana"), "threads"))) == 2,
        tr("The saver failed, and a thread's record was already gone. Delete the thread first."),
    )
    with suppress(ConnectionError):
        answer(saver, store, memory_down, "ana")
    answer(saver, store, memory, "ana")
    require(
        not memory.recall("ana", "ski", 100),
        tr("A run failed at memory.forget, and the next run left the user's turns in recall."),
    )


YES = (
    "yes( +book it)?|y|yeah|yep|yup|ok|okay|sure|of course|go ahead|do it|sounds good"
    "|(i )?(approve|confirm)|approved|confirmed|是的?|好[的啊吧]?|对|行|可以|同意|确[认定]|没问题"
)
NO = (
    "no|n|nope|nah|not now|never mind|cancel( it)?|stop|reject|(don't|do not)( do it| book it)?"
    "|不(可以|同意|[要用]了?|[是行对好了])?|否|取消|算了吧?|拒绝"
)


def read_answer(text: str) -> bool | None:
    """True for yes and False for no. One word or mark that is neither makes it None."""
    text = text.lower().replace("’", "'")
    # A full stop says nothing, but a question mark or a row of dots is a doubt, so those stay.
    text = re.sub(r"[.。](\s*[.。])+", "…", text)
    text = re.sub(r"[\s,.!，。！]|\b(please|thanks|thank you)\b|请|谢谢", " ", text)
    for answer, phrases in [(True, YES), (False, NO)]:
        rest, found = re.subn(rf"(?<![a-z'])({phrases})(?![a-z'])", "", text)
        if found and not rest.strip():
            return answer
    return None


def verify_read_answer(answer: Any) -> None:
    for text in [
        "yesterday",
        "yes if it is cheap",
        "not ok",
        "ok wait",
        "yes no",
        "是不是",
        "对了",
    ]:
        require(
            answer(text) is not True,
            tr(
                "You took {text!r} as consent. Every word of the answer must be part of a yes.",
                text=text,
            ),
        )
    for text in ["sure?", "ok...", "可以？", "好。。。"]:
        require(
            answer(text) is None, tr("{text!r} ends in a mark of doubt, so return None.", text=text)
        )
    for text in ["", "thanks", "no problem", "Is it far"]:
        require(
            answer(text) is None,
            tr("{text!r} is neither a yes nor a no, so return None.", text=text),
        )
    for text in ["yes", "OK.", "Yes, please!", "sure, go ahead", "好的，谢谢"]:
        require(answer(text) is True, tr("{text!r} is a clear yes, so return True.", text=text))
    for text in ["no", "No thanks.", "no, cancel it", "不是"]:
        require(answer(text) is False, tr("{text!r} is a clear no, so return False.", text=text))


EXERCISES = {
    "28.1": Exercise(
        verify_thread_config,
        thread_config,
        hints=(
            "Any separator that you join the ids with can also occur inside an id.",
            "digest takes several parts, and keeps them apart.",
        ),
    ),
    "28.2": Exercise(
        verify_fit,
        fit,
        hints=(
            'trim_messages with start_on="human" gives [] when the last turn does not fit.',
            'message.model_copy(update={"content": ...}) makes a shorter copy.',
            "Try a few lengths, from long to short, and return the first window that is not empty.",
        ),
    ),
    "28.3": Exercise(
        verify_update_profile,
        update_profile,
        hints=(
            "A put under an existing key replaces its value.",
            'None, "", [], 0 and False are all false, so "if value" cannot tell them apart.',
        ),
    ),
    "28.4": Exercise(
        verify_forget_user,
        forget_user,
        hints=(
            "There are three places: the saver, the user's namespace and the recall memory.",
            "Fetch the first page again and again, until it is empty.",
            "Call saver.delete_thread(record.key) before deleting the record. End with forget.",
        ),
    ),
    "28.5": Exercise(
        verify_read_answer,
        read_answer,
        hints=(
            "Do not look for a yes in the text. Ask whether the text holds anything else.",
            "Drop the polite words and plain punctuation, then the phrases, and see what is left.",
        ),
    ),
}
