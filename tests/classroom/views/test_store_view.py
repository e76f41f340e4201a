import re
from uuid import uuid4

import pytest
from langgraph.store.memory import InMemoryStore

from course_utils import show_store
from tools.record import _sanitized

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def store_of(items):
    store = InMemoryStore()
    for namespace, key, text in items:
        store.put(namespace, key, {"text": text})
    return store


def test_items_are_listed_by_namespace_and_key():
    store = store_of([(("tom",), "home", "Leeds"), *((("maya",), f"t{n}", n) for n in (10, 2))])
    assert show_store(store).text.splitlines() == [
        "Store · 3 items in 2 namespaces",
        "('maya',) · 2 items",
        "  t2   {'text': 2}",
        "  t10  {'text': 10}",
        "('tom',) · 1 item",
        "  home  {'text': 'Leeds'}",
    ]
    assert "Leeds" not in show_store(store, ("maya",)).html


def test_random_ids_are_shown_and_do_not_decide_the_order():
    def view(numbers):
        homes = [(str(uuid4()),) for _ in range(3)]
        return show_store(store_of((homes[n % 3], str(uuid4()), n) for n in numbers))

    one, other = (re.subn(UUID, "", view(order).html) for order in (range(30), range(29, -1, -1)))
    assert one == other
    assert one[1] == 33


def test_ids_in_a_long_namespace_a_long_key_and_a_value_are_shown_whole():
    user, booking, call = str(uuid4()), str(uuid4()), f"call_{uuid4().hex[:24]}"
    key = f"the-booking-that-was-made-first-{booking}"
    view = show_store(store_of([(("customers", user, "bookings"), key, call)]))
    for shown in (view.text, view.html):
        assert [text in shown for text in (user, key, call)] == [True] * 3


@pytest.mark.parametrize("namespaces", [1, 100, 10_000])
def test_ten_thousand_items_are_counted_and_folded(namespaces):
    items = (((f"u{n % namespaces}",), f"k{n}", "<é> " * 50) for n in range(10_000))
    view = show_store(store_of(items))
    assert f"10,000 items in {namespaces:,} namespace" in view.html
    assert "left out" in view.html
    assert len((view.html + view.text).encode()) < 500_000


def test_text_stays_text():
    markup = "<img src=x>"
    html = show_store(store_of([((markup,), markup, markup)]), (markup,)).html
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt;") == 4


def test_an_empty_store_or_prefix_says_so():
    assert "empty" in show_store(InMemoryStore()).text
    assert "no items under" in show_store(store_of([(("a",), "k", 1)]), ("b",)).text


def test_a_long_label_does_not_hide_the_ones_after_it():
    store = InMemoryStore()
    for kind in ("profile", "bookings"):
        store.put(("users", "0123456789abcdef" * 20, kind), "key", {})

    shown = repr(show_store(store))

    assert "4567…abcdef', 'profile')" in shown
    assert "4567…abcdef', 'bookings')" in shown


def test_the_recorder_takes_two_runs_for_the_same_though_their_ids_differ():
    def run():
        cut_inside_its_id = "k" * 35 + f" {uuid4()}"
        view = show_store(store_of([(("a",), cut_inside_its_id, f"{uuid4()} {object()}")]))
        return view.html + view.text

    one, other = run(), run()
    assert one != other
    assert _sanitized("text/html", one) == _sanitized("text/html", other)
