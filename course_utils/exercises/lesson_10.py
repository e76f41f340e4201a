"""Exercises for lesson 10: the store."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore, SearchOp
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, thread
from course_utils.views.calls import watch
from course_utils.views.store_items import read_items
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


class _CopyingStore(InMemoryStore):
    """Hands out copies, as a database does."""

    def batch(self, ops: Any) -> Any:
        return deepcopy(super().batch(ops))


class LoopGuardStore(InMemoryStore):
    """Stops an answer that would ask for the same page of results for ever."""

    def __init__(self) -> None:
        super().__init__()
        self._page: list[Any] = []
        self._repeats = 0

    def batch(self, ops: Any) -> Any:
        ops = list(ops)
        results: list[Any] = super().batch(ops)
        for op, result in zip(ops, results, strict=True):
            if isinstance(op, SearchOp) and result:
                page = [(item.namespace, item.key) for item in result]
                self._repeats = self._repeats + 1 if page == self._page else 0
                self._page = page
                require(
                    self._repeats < 100,
                    tr(
                        "Your loop would never end: search returns the same page again and again. "
                        "Move the offset on or, if you delete, use each item's own namespace and "
                        "key."
                    ),
                )
        return results


def update_profile(store: BaseStore, user_id: str, changes: dict[str, Any]) -> None:
    namespace = ("users", user_id, "profile")
    item = store.get(namespace, "main")
    old = item.value if item else {}
    store.put(namespace, "main", {**old, **changes})


def verify_update_profile(answer: Any) -> None:
    store = _CopyingStore()

    def profile(user_id: str) -> dict[str, Any]:
        item = store.get(("users", user_id, "profile"), "main")
        return item.value if item else {}

    store.put(("users", "ingrid", "profile"), "main", {"home": "Bergen", "diet": "vegan"})
    answer(store, "ingrid", {"home": "Oslo", "seat": "aisle"})
    require_equal(
        sorted((item.namespace, item.key) for item in read_items(store)),
        [(("users", "ingrid", "profile"), "main")],
        tr("The namespace and key of each item in the store, after an update for 'ingrid'."),
    )
    require(
        profile("ingrid").get("diet") == "vegan",
        tr(
            "Ingrid moved house and lost her diet. put replaces the whole value, so get the old "
            "one from the same namespace and key, and merge."
        ),
    )
    require(
        profile("ingrid") != {"home": "Bergen", "diet": "vegan"},
        tr("Ingrid's profile did not change. A database hands out copies, so only put saves them."),
    )
    wanted: dict[str, Any] = {"home": "Oslo", "diet": "vegan", "seat": "aisle"}
    require_equal(profile("ingrid"), wanted, tr("Ingrid's profile, with a new home and a seat."))
    answer(store, "ingrid", {"bags": 0, "seat": ""})
    wanted |= {"bags": 0, "seat": ""}
    require_equal(
        profile("ingrid"), wanted, tr("Ingrid's profile, with changes that are 0 or empty.")
    )
    try:
        answer(store, "kofi", {"home": "Accra"})
    except AttributeError:
        raise Mistake(tr("It failed for a new user, for whom store.get returns None.")) from None
    require(
        (profile("kofi"), profile("ingrid")) == ({"home": "Accra"}, wanted),
        tr("A new user must get a profile of their own, holding just the changes."),
    )


def forget_user(store: BaseStore, user_id: str) -> int:
    deleted = 0
    # No offset: each round of deleting brings the next items to the front.
    while page := store.search(("users", user_id)):
        for item in page:
            store.delete(item.namespace, item.key)
        deleted += len(page)
    return deleted


def verify_forget_user(answer: Any) -> None:
    store = LoopGuardStore()
    others = {("users", "anna", "facts"), ("shared", "ann")}
    for namespace in [*sorted(others), ("users", "ann"), ("users", "ann", "trips", "past")]:
        store.put(namespace, "main", {"text": "Something."})
    for number in range(1_203):
        store.put(("users", "ann", "facts"), str(number), {"text": "Something."})
    deleted = answer(store, "ann")
    require(
        others <= {item.namespace for item in read_items(store)},
        tr("Items that were not Ann's have gone too. Delete only under ('users', user_id)."),
    )
    left = len(read_items(store, ("users", "ann")))
    require(
        not left,
        tr(
            "Ann still has {left:,} of her 1,205 items. search returns one page at a time, "
            "deleting shifts the pages, and each item must be deleted in its own namespace.",
            left=left,
        ),
    )
    require(
        deleted == 1_205,
        tr("All 1,205 items are gone, but the count returned is {deleted!r}.", deleted=deleted),
    )
    require(answer(store, "nobody") == 0, tr("For a user with no items, return 0."))


@dataclass
class Context:
    user_id: str


def build_assistant(model: BaseChatModel, store: BaseStore) -> Any:
    def assistant(state: MessagesState, runtime: Runtime[Context]) -> dict[str, Any]:
        namespace = ("users", runtime.context.user_id, "wishes")
        text = state["messages"][-1].text
        if text.startswith("Wish: "):
            wish = text.removeprefix("Wish: ")
            key = hashlib.sha256(wish.encode()).hexdigest()
            store.put(namespace, key, {"text": wish})
        wishes = [item.value["text"] for item in store.search(namespace, limit=50)]
        system = SystemMessage("\n".join(["This user's wishes:", *wishes]))
        return {"messages": [model.invoke([system, *state["messages"]])]}

    builder = StateGraph(MessagesState, context_schema=Context)
    builder.add_node(assistant).add_edge(START, "assistant")
    return builder.compile(checkpointer=InMemorySaver(), store=store)


def verify_build_assistant(answer: Any) -> None:
    store = InMemoryStore()
    graph = answer(FakeChatModel(), store)
    require(
        getattr(graph, "checkpointer", None) and graph.store is store,
        tr("Return a graph compiled with a checkpointer and with the store that you were given."),
    )

    def prompt(user_id: str, thread_id: str, text: str) -> list[BaseMessage]:
        with watch() as calls:
            graph.invoke(
                {"messages": [("user", text)]}, thread(thread_id), context=Context(user_id)
            )
        require(calls, tr("Every turn must call the model."))
        return list(calls[-1].messages)

    wishes = ["see Oslo: the fjord first", *(f"ride night train {n:02}" for n in range(49))]
    first = prompt("ingrid", "first", f"Wish: {wishes[0]}")[0]
    saved = [item.value for item in read_items(store)]
    require(saved, tr("The store is still empty. Save each wish with put."))
    require(
        f"Wish: {wishes[0]}" not in str(saved),
        tr('Save only what follows "Wish: ". The store holds {saved}.', saved=saved),
    )
    prompt("ingrid", "again", f"Wish: {wishes[0]}")
    twice = tr("A wish that was said twice is saved or listed twice. Derive the key from the wish.")
    require(len(read_items(store)) == len(saved), twice)
    system = prompt("ingrid", "early", "What are my wishes?")[0]
    require(
        system.type == "system" and wishes[0] in system.text,
        tr(
            "Ingrid said 'Wish: {wish}'. In a new thread, the model's first message must be a "
            "system message with that whole wish. It is a {type} message: {text!r}.",
            wish=wishes[0],
            type=system.type,
            text=system.text,
        ),
    )
    require(system.text.count(wishes[0]) == 1, twice)
    require(
        first.type == "system" and wishes[0] in first.text,
        tr(
            "On the turn that made a wish, the system message lacked it. Save first, and then read."
        ),
    )
    prompt("ingrid", "aside", "Must I type Wish: before herring?")
    require(
        "herring" not in str([(item.key, item.value) for item in read_items(store)]),
        tr('Save only the messages that start with "Wish: ".'),
    )
    for wish in wishes[1:]:
        prompt("ingrid", wish, f"Wish: {wish}")
    prompt("ingrid", "chat", "I had herring for lunch.")
    system, *rest = prompt("ingrid", "chat", "What are my wishes?")
    listed = sum(wish in system.text for wish in wishes)
    require(
        listed == len(wishes),
        tr(
            "The system message has {listed} of Ingrid's {number} wishes. Each needs its own key, "
            "and search stops at ten unless you give it a higher limit.",
            listed=listed,
            number=len(wishes),
        ),
    )
    require(
        all(m.type != "system" for m in graph.get_state(thread("chat")).values["messages"]),
        tr("The thread holds a system message. Show it to the model, but return only the reply."),
    )
    require(
        [message.type for message in rest] == ["human", "ai", "human"],
        tr("After one system message the model must see the whole conversation, once."),
    )
    require(
        not any("night train" in m.text for m in prompt("kofi", "other", "What are my wishes?")),
        tr("Kofi was shown Ingrid's wishes. Put the context's user_id in the namespace."),
    )


EXERCISES = {
    "10.1": Exercise(
        verify_update_profile,
        update_profile,
        hints=(
            "put replaces the whole value. What must you do before it?",
            "store.get returns an Item, or None for a new user. "
            "Start from item.value or {}, and put {**old, **changes}.",
        ),
    ),
    "10.2": Exercise(
        verify_forget_user,
        forget_user,
        hints=(
            "A search with the prefix ('users', user_id) reaches every namespace beneath it, "
            "but returns only one page.",
            "Each item knows its own address: store.delete(item.namespace, item.key).",
            "Search, delete what you found, and repeat until nothing is found. Use no offset.",
        ),
    ),
    "10.3": Exercise(
        verify_build_assistant,
        build_assistant,
        hints=(
            "Give your node a runtime parameter, and build the namespace from "
            "runtime.context.user_id.",
            "Use a hash of the wish as its key, and pass limit=50 to search.",
            'Call the model with [SystemMessage(...), *state["messages"]], and return only its '
            "reply. Compile with checkpointer=InMemorySaver() and store=store.",
        ),
    ),
}
