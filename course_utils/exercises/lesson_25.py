"""Exercises for lesson 25: privacy."""

from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, require, require_equal, thread
from memory_kit.translation import tr

_TOKEN = "rail-7f3k"


class _State(MessagesState):
    note: str


def _reply(state: _State) -> dict[str, Any]:
    if state["messages"][-1].text == "Book it.":
        raise ConnectionError(f"The railway refused the token {_TOKEN}.")
    return {"messages": [("ai", "Noted.")]}


def _graph() -> Any:
    builder = StateGraph(_State).add_node("reply", _reply).add_edge(START, "reply")
    return builder.compile(checkpointer=InMemorySaver(), store=InMemoryStore())


def export_user(graph: Any, user_id: str) -> dict[str, Any]:
    # One growing page, since on MySQL pages by offset can repeat or miss items.
    limit = 100
    while len(found := graph.store.search(("users", user_id), limit=limit)) == limit:
        limit *= 2
    # That store would also return user 12's items to user 1.
    items = [item for item in found if item.namespace[:2] == ("users", user_id)]
    threads = {}
    for item in items:
        if item.namespace == ("users", user_id, "threads"):
            state = graph.get_state({"configurable": {"thread_id": item.key}})
            threads[item.key] = [message.text for message in state.values.get("messages", [])]
    return {"threads": threads, "items": {(item.namespace, item.key): item.value for item in items}}


def verify_export_user(answer: Any) -> None:
    graph = _graph()
    texts: dict[str, list[str]] = {f"unused-{n}": [] for n in range(110)}
    texts |= {"a": ["I live in Bergen.", "Noted."], "b": ["I ski.", "Noted."]}
    items: dict[tuple[tuple[str, ...], str], dict[str, Any]] = {
        (("users", "1"), "profile"): {"home": "Bergen"},
        **{(("users", "1", "threads"), key): {"title": key} for key in texts},
        (("users", "1", "archive", "threads"), "old"): {"title": "old"},
        **{(("users", "1", "transcripts", "a"), f"m{n}"): {"at": n} for n in range(1000)},
    }
    for (namespace, key), value in items.items():
        graph.store.put(namespace, key, value)
    graph.store.put(("users", "12", "threads"), "c", {"title": "Accra"})
    for thread_id, text in [("a", "I live in Bergen."), ("b", "I ski."), ("c", "I live in Accra.")]:
        blocks = HumanMessage([{"type": "text", "text": text}])
        graph.invoke({"messages": [blocks if thread_id == "b" else text]}, thread(thread_id))

    try:
        export = answer(graph, "1")
    except KeyError as error:
        require(
            error.args != ("messages",), tr('A thread that has had no turn has no "messages" key.')
        )
        raise
    require(
        isinstance(export, dict) and set(export) == {"threads", "items"},
        tr('Return a dictionary with the keys "threads" and "items".'),
    )
    require("Accra" not in repr(export), tr("The export for user 1 holds data of user 12."))
    require_equal(
        len(export["items"]),
        len(items),
        tr(
            "This is the number of user 1's items, at any depth, thread records included. A "
            "search stops at ten, or at the limit that you give it."
        ),
    )
    require(export["items"] == items, tr('"items" must map each (namespace, key) to its value.'))
    require(
        isinstance(export["threads"], dict) and export["threads"].keys() == texts.keys(),
        tr(
            '"threads" must have each of the {number} keys in ("users", user_id, "threads"), and '
            "no other.",
            number=len(texts),
        ),
    )
    for thread_id, expected in texts.items():
        what = tr("This is the .text of each message in thread {thread_id!r}.", thread_id=thread_id)
        require_equal(export["threads"][thread_id], expected, what)
    require(
        all(graph.store.get(*address) for address in items) and graph.get_state(thread("a")).values,
        tr("An export must delete nothing."),
    )


def threads_holding(saver: BaseCheckpointSaver[Any], text: str) -> set[str]:
    found = set()
    for saved in saver.list(None):
        places = [saved.checkpoint["channel_values"], saved.metadata, saved.pending_writes]
        if text in repr(places):
            found.add(saved.config["configurable"]["thread_id"])
    return found


def verify_threads_holding(answer: Any) -> None:
    graph = _graph()
    hello = {"messages": [HumanMessage("Hello.")]}
    graph.invoke({"messages": [f"Is {_TOKEN.upper()} a train?"]}, thread("clean"))
    graph.invoke(hello, {"configurable": {"thread_id": "config", "token": f"Bearer {_TOKEN}"}})
    for thread_id in ["typed", "removed"]:
        told = {"messages": [HumanMessage(f"My token is {_TOKEN}.", id="told")]}
        # Saved only on exit, the text is in the state and in no pending write.
        graph.invoke(told, thread(thread_id), durability="exit")
    graph.invoke({**hello, "note": f"Use {_TOKEN}."}, thread("field"), durability="exit")
    call = AIMessage("", tool_calls=[{"name": "book", "args": {"token": _TOKEN}, "id": "c1"}])
    graph.invoke({"messages": [call]}, thread("call"), durability="exit")
    graph.update_state(thread("removed"), {"messages": [RemoveMessage(id="told")]})
    with suppress(ConnectionError):
        graph.invoke({"messages": [HumanMessage("Book it.")]}, thread("failed"))

    found = answer(graph.checkpointer, _TOKEN)
    require(isinstance(found, set), tr("Return a set of thread ids."))
    leaks = {
        "typed": tr("You missed a thread that had the token in a message in its state."),
        "removed": tr(
            "You missed a thread that had the token in a message that was removed. Old "
            "checkpoints still have it."
        ),
        "field": tr(
            "You missed a thread that had the token in a field of its state other than messages."
        ),
        "call": tr(
            "You missed a thread that had the token in the arguments of a tool call, which are "
            "not in a message's text."
        ),
        "config": tr(
            "You missed a thread that had the token in a longer string in its config, which is "
            "copied into each checkpoint's metadata."
        ),
        "failed": tr(
            "You missed a thread that had the token in an error, which is kept in pending_writes."
        ),
    }
    for thread_id, mistake in leaks.items():
        require(thread_id in found, mistake)
    require(
        found == set(leaks) and answer(graph.checkpointer, "never-stored") == set(),
        tr("You reported a thread that does not hold the text."),
    )


EXERCISES = {
    "25.1": Exercise(
        verify_export_user,
        export_user,
        hints=(
            'graph.store.search(("users", user_id)) reaches nested namespaces, ten items a time.',
            "Raise limit until the search returns fewer items than that. "
            'The keys under ("users", user_id, "threads") are the thread ids.',
            'Read each thread with graph.get_state(config).values.get("messages", []).',
        ),
    ),
    "25.2": Exercise(
        verify_threads_holding,
        threads_holding,
        hints=(
            "saver.list(None) yields every checkpoint of every thread, already decrypted.",
            'Each has .checkpoint["channel_values"], .metadata, .pending_writes and .config.',
            "text in repr(...) searches a nested value without your having to walk it.",
        ),
    ),
}
