from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage

from memory_kit.threads.changes import Change, changes


def between(before, after):
    found = changes({"chat": before}, {"chat": after})
    return [(c.kind, (c.after or c.before).message.content) for c in found]


def test_messages_are_matched_by_id():
    before = [HumanMessage("a", id="1"), AIMessage("b", id="2")]
    after = [AIMessage("B", id="2"), HumanMessage("c", id="3")]
    assert between(before, after) == [("removed", "a"), ("changed", "B"), ("added", "c")]


def test_the_same_words_under_a_new_id_are_a_new_message():
    found = between([HumanMessage("a", id="1")], [HumanMessage("a", id="2")])
    assert found == [("removed", "a"), ("added", "a")]


def test_messages_without_ids_are_matched_by_their_words():
    assert between([("user", "a")], [HumanMessage("a", id="1"), ("user", "a")]) == [("added", "a")]


def test_a_stored_remove_message_is_an_addition():
    hello = HumanMessage("a", id="1")
    assert between([hello], [hello, RemoveMessage(id="1")]) == [("added", "")]


def test_a_new_order_is_a_change():
    a, b = HumanMessage("a", id="1"), AIMessage("b", id="2")
    assert changes({"m": [a, b]}, {"m": [b, a]}) == [Change("reordered", ("m",), after=[2, 1])]


def test_values_are_compared_by_key_and_type():
    before = {"user": {"city": "Rome", "age": 3}, "log": [1], "flag": 1, "old": None}
    after = {"user": {"city": "Oslo", "age": 3}, "log": [1, 2], "flag": True, "new": None}
    assert changes(before, after) == [
        Change("changed", ("user", "city"), "Rome", "Oslo"),
        Change("extended", ("log",), after=[2]),
        Change("changed", ("flag",), 1, True),
        Change("removed", ("old",)),
        Change("added", ("new",)),
    ]
