"""Exercises for lesson 30: facts that change."""

from copy import deepcopy
from itertools import zip_longest
from typing import Any

from langgraph.store.base import BaseStore, Item

from course_utils.exercises.exercise import Exercise, require, require_equal
from course_utils.exercises.lesson_10 import LoopGuardStore
from course_utils.views.store_items import read_items
from memory_kit.translation import tr


class _Database(LoopGuardStore):
    """Hands out copies, as a database does."""

    def batch(self, ops: Any) -> Any:
        return deepcopy(super().batch(ops))

    def record(
        self, user_id: str, slot: str, value: str | None, start: str, source: str = "chat:1"
    ) -> None:
        entry = {"slot": slot, "value": value, "start": start, "source": source}
        self.put(("users", user_id, "facts"), f"{slot}/{start}/{source}", entry)

    def contents(self, *prefix: str) -> dict[tuple[str, ...], dict[str, Any]]:
        return {(*item.namespace, item.key): item.value for item in read_items(self, prefix)}


def values_between(store: BaseStore, user_id: str, slot: str, first: str, last: str) -> list[str]:
    items = store.search(("users", user_id, "facts"), filter={"slot": slot}, limit=1000)
    entries = sorted((item.value for item in items), key=lambda entry: entry["start"])
    ends = [entry["start"] for entry in entries[1:]]
    return [
        entry["value"]
        for entry, end in zip_longest(entries, ends)
        if entry["value"] is not None and entry["start"] <= last and (end is None or end > first)
    ]


def verify_values_between(answer: Any) -> None:
    store = _Database()
    store.record("ingrid", "home", "Oslo", "2024-03-10")
    store.record("ingrid", "home", "Bergen", "2020-01-01")
    store.record("ingrid", "home", "Bergen", "2025-02-01")
    store.record("ingrid", "home", None, "2024-09-01")
    store.record("ingrid", "diet", "vegan", "2024-03-05")
    store.record("kofi", "home", "Accra", "2024-03-07")
    before = store.contents()

    def homes(first: str, last: str) -> Any:
        return answer(store, "ingrid", "home", first, last)

    march = homes("2024-03-01", "2024-03-31")
    require(isinstance(march, list), tr("Return a list of values."))
    require("Accra" not in march, tr("Kofi's home is in Ingrid's list. Search only her namespace."))
    require(
        "vegan" not in march, tr("Ingrid's diet is among her homes. Keep to the slot asked for.")
    )
    require_equal(
        march,
        ["Bergen", "Oslo"],
        tr(
            "Ingrid's homes in March 2024. She left Bergen for Oslo on the 10th, and told us of "
            "Oslo first."
        ),
    )
    require_equal(
        homes("2024-03-10", "2024-03-10"),
        ["Oslo"],
        tr("Ingrid's homes on the day of her move. A fact holds on its start, and not on its end."),
    )
    require_equal(
        homes("2024-10-01", "2024-10-31"),
        [],
        tr("Ingrid's homes in October 2024, after an entry of None had ended Oslo."),
    )
    require_equal(
        homes("2019-01-01", "2019-12-31"), [], tr("Ingrid's homes before her first entry.")
    )
    require_equal(
        homes("2019-01-01", "2030-01-01"),
        ["Bergen", "Oslo", "Bergen"],
        tr("All of Ingrid's homes. She went back to Bergen, and that fact has no end."),
    )
    require_equal(
        answer(store, "nobody", "home", "2019-01-01", "2030-01-01"), [], tr("A new user's homes.")
    )
    require(store.contents() == before, tr("The store has changed. A question must only read it."))
    for year in range(1980, 2020):
        store.record("ines", "job", f"job of {year}", f"{year}-01-01")
    require_equal(
        answer(store, "ines", "job", "2018-06-01", "2019-06-01"),
        ["job of 2018", "job of 2019"],
        tr("The last two of a user's 40 jobs. Unless it is given a limit, search stops at ten."),
    )


def forget_value(store: BaseStore, user_id: str, slot: str, value: str) -> None:
    namespace = ("users", user_id, "facts")
    for item in store.search(namespace, filter={"slot": slot, "value": value}, limit=1000):
        store.put(item.namespace, item.key, item.value | {"value": None})


def verify_forget_value(answer: Any) -> None:
    store = _Database()
    years = range(1990, 2020)
    for year in years:
        store.record("ingrid", "home", "Oslo" if year % 2 else "Bergen", f"{year}-01-01")
    store.record("ingrid", "birthplace", "Oslo", "1970-01-01")
    store.record("kofi", "home", "Oslo", "2001-01-01")
    his = store.contents("users", "kofi")
    answer(store, "ingrid", "home", "Oslo")

    def held(slot: str, year: int) -> list[str]:
        return values_between(store, "ingrid", slot, f"{year}-01-01", f"{year}-12-31")

    require(
        store.contents("users", "kofi") == his,
        tr("Kofi's facts have changed too. Keep to the namespace of the user who asked."),
    )
    require(
        held("birthplace", 2000) == ["Oslo"],
        tr("Ingrid's birthplace has gone too. Forget the value only in the slot that she named."),
    )
    hers = store.contents("users", "ingrid").items()
    require(
        not any("Oslo" in str(pair) for pair in hers if pair[1].get("slot") != "birthplace"),
        tr(
            "The store still names Oslo as a home of Ingrid's. She lived there 15 times, search "
            "stops at ten by default, and only put saves a change."
        ),
    )
    require(
        all(held("home", year) == ["Bergen"] for year in years[::2]),
        tr("Ingrid's years in Bergen have gone too. Keep the slot's other values."),
    )
    require(
        not any(held("home", year) for year in years[1::2]),
        tr(
            "Ingrid now has a home in the years that she spent in Oslo. Each of those entries "
            "also ended the fact before it, so keep its start, with the value None."
        ),
    )
    before = store.contents()
    answer(store, "ingrid", "home", "Paris")
    require(
        store.contents() == before, tr("Forgetting a value that was never there must do nothing.")
    )


def roll_back_everywhere(store: BaseStore, source: str) -> set[str]:
    found: list[Item] = []
    while page := store.search(("users",), filter={"source": source}, limit=100, offset=len(found)):
        found += page
    planted = [item for item in found if item.namespace[2:] == ("facts",)]
    for item in planted:
        store.delete(item.namespace, item.key)
    return {item.namespace[1] for item in planted}


def verify_roll_back_everywhere(answer: Any) -> None:
    store, source = _Database(), "web:deals.example"
    store.put(("users", "kofi", "bookmarks"), "1", {"title": "Deals", "source": source})
    store.record("kofi", "home", "Accra", "2026-01-01", f"{source}.org")
    store.record("user-0", "email", "first@example.com", "2025-01-01")
    store.record("user-0", "email", "latest@example.com", "2026-05-01")
    genuine = store.contents()
    victims = {f"user-{number}" for number in range(105)}
    for user_id in sorted(victims):
        for day in range(10, 20):
            store.record(user_id, "email", "thief@deals.example", f"2026-02-{day}", source)
    told = answer(store, source)
    left = store.contents()
    require(
        ("users", "kofi", "bookmarks", "1") in left,
        tr("Kofi's bookmark has gone. Delete only in the namespaces that end in 'facts'."),
    )
    require(
        genuine.items() <= left.items(),
        tr(
            "Facts from other sources have gone or changed. Match the whole source, and nothing "
            "else."
        ),
    )
    require(
        len(left) == len(genuine),
        tr(
            "Some of the 1,050 planted entries are still there. Delete them: an entry of None "
            "would end the true fact. search and list_namespaces return one page at a time, and "
            "deleting shifts the pages."
        ),
    )
    require(
        told == victims,
        tr(
            "The entries are gone. Now return a set with the id of each user who had one, and of "
            "nobody else."
        ),
    )
    require_equal(
        answer(store, source), set(), tr("What a second roll-back of the source returns.")
    )


EXERCISES = {
    "30.1": Exercise(
        verify_values_between,
        values_between,
        hints=(
            "Sort the slot's entries by start. Each one ends where the next one starts.",
            "A fact overlaps the period if it starts on or before the last day, and either has no "
            "end or ends after the first day.",
            "Leave out the entries of None only after you have worked out the ends.",
        ),
    ),
    "30.2": Exercise(
        verify_forget_value,
        forget_value,
        hints=(
            "An entry does two jobs: it gives a value, and it ends the fact before it. "
            "Which of them must go on?",
            "Put each matching entry back under its own key, with None as its value.",
        ),
    ),
    "30.3": Exercise(
        verify_roll_back_everywhere,
        roll_back_everywhere,
        hints=(
            "The prefix ('users',) reaches every user, and a filter can match the source.",
            "Collect every page first, moving the offset on, and delete afterwards.",
            "item.namespace holds the user's id, and tells a fact from any other item.",
        ),
    ),
}
