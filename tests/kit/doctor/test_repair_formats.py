"""`repair` on each form of message, and its promise on any thread: only listed things go."""

import json
from collections import Counter
from random import Random

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    convert_to_openai_messages,
    message_to_dict,
)

from memory_kit import diagnose, repair
from tests.kit.doctor.test_repair import (
    CONFIG,
    KINDS,
    asks,
    assert_left_alone,
    history,
    holding,
    result,
    stored,
)
from tests.kit.doctor.test_repair_keeps import state_of

PAIRING = {"unanswered-tool-call", "orphan-tool-result", "stored-remove-message"}
PLAIN = state_of(messages=list)


def faults(graph):
    return {finding.code for finding in diagnose(graph)} & PAIRING


def use(id):
    return {"type": "tool_use", "id": id, "name": "look", "input": {}}


def function_call(id):
    return {"type": "function_call", "call_id": id, "name": "look", "arguments": "{}"}


def block(id, text="found"):
    return {"type": "tool_result", "tool_use_id": id, "content": text}


def words(text):
    return {"type": "text", "text": text}


def user(*blocks, **fields):
    return {"role": "user", "content": list(blocks), **fields}


@pytest.mark.parametrize("make", [use, function_call])
@pytest.mark.parametrize("listed", [[], ["b"]])
def test_a_call_that_stands_only_in_a_block_is_paired_found_and_mended(make, listed):
    call = AIMessage([make("a"), *map(make, listed)], tool_calls=asks(*listed).tool_calls)
    start = [HumanMessage("Look."), call, *map(result, listed)]
    healthy = holding({"messages": [*start, result("a")]})
    assert not faults(healthy)
    assert_left_alone(healthy, "pair up")

    graph = holding({"messages": [*start, HumanMessage("Well?")]})
    assert faults(graph) == {"unanswered-tool-call"}
    assert repair(graph, CONFIG)
    assert not faults(graph)
    assert [m.tool_call_id for m in stored(graph) if m.type == "tool"] == [*listed, "a"]


def repaired(call):
    graph = holding({"messages": [HumanMessage("Look."), AIMessage([call]), HumanMessage("Well?")]})
    repair(graph, CONFIG)
    return stored(graph)


def test_anthropics_client_sends_the_result_for_a_mended_block():
    model = pytest.importorskip("langchain_anthropic").ChatAnthropic(model="m", api_key="none")
    _, asked, answered = model._get_request_payload(repaired(use("a")))["messages"]
    assert asked["content"][0]["id"] == answered["content"][0]["tool_use_id"] == "a"


def test_openais_client_sends_the_result_for_a_mended_block():
    model = pytest.importorskip("langchain_openai").ChatOpenAI(api_key="no", use_responses_api=True)
    sent = model._get_request_payload(repaired(function_call("a")))["input"][1:3]
    assert [item["type"] for item in sent] == ["function_call", "function_call_output"]
    assert [item["call_id"] for item in sent] == ["a", "a"]


@pytest.mark.parametrize("answered", [False, True])
def test_a_call_to_a_providers_own_tool_may_have_a_result_or_none(answered):
    call = AIMessage([{"type": "computer_call", "call_id": "a", "action": {"type": "click"}}])
    graph = holding({"messages": [("user", "Go"), call, *[result("a")] * answered, ("user", "Hi")]})
    assert not faults(graph)
    assert_left_alone(graph, "pair up")


def test_anthropics_results_go_into_the_next_user_message_ahead_of_its_words():
    call = {"role": "assistant", "content": [use("a"), use("b"), use("c")]}
    mixed = user(block("a"), block("nobody"), words("Well?"), at="noon")
    graph = holding({"messages": ["Look.", call, mixed, user(block("b"), words("Hi"))]}, PLAIN)
    shown = repr(repair(graph, CONFIG))
    assert "- #3 tool  found" in shown
    assert "no id" not in shown
    assert "+ #3 tool  for look, called in #2: Error" in shown
    *start, answers, last = stored(graph)
    error = answers["content"].pop(2)
    assert (error["tool_use_id"], error["is_error"]) == ("c", True)
    assert start == ["Look.", call]
    assert answers == user(block("a"), block("b"), words("Well?"), at="noon")
    assert last == user(words("Hi"))


def test_a_call_that_gets_an_id_keeps_its_form():
    request = {"type": "function", "function": {"name": "look", "arguments": "{}"}, "extra": 1}
    graph = holding({"messages": [{"role": "assistant", "tool_calls": [request]}]}, PLAIN)
    repair(graph, CONFIG)
    call, answer = stored(graph)
    assert call["tool_calls"] == [request | {"id": answer["tool_call_id"]}]


# A thread is made up as events: ("say" | "reply", text, call ids), ("result", text, call id) or
# ("remove", text, None). Every text is unique, so it can be looked for in whatever is stored.


def made_up(random):
    events = []
    for turn in range(random.randint(1, 4)):
        events.append(("say", f"<say {turn}>", ()))
        for step in range(random.randint(0, 2)):
            ids = [f"call-{turn}-{step}-{n}" for n in range(random.randint(1, 3))]
            events.append(("reply", f"<ask {turn} {step}>", ids))
            events += [("result", f"<result {id}>", id) for id in random.sample(ids, len(ids))]
        events.append(("reply", f"<reply {turn}>", ()))
    return events


def damaged(events, random, removes):
    events = list(events)
    for number in range(random.randint(1, 5)):
        at, to = (random.randrange(1, len(events) + 1) for _ in range(2))
        kind, _, id = events[at - 1]
        harm = random.choice(["drop", "move", "again", "orphan"] + ["remove"] * removes)
        if harm == "drop" and kind != "say":
            del events[at - 1]
        elif harm == "move":
            events.insert(to, events.pop(at - 1))
        elif harm == "again" and kind == "result":
            events.insert(to, ("result", f"<again {number}>", id))
        elif harm == "orphan":
            events.insert(to, ("result", f"<orphan {number}>", "nobody"))
        elif harm == "remove":
            events.insert(to, ("remove", f"<remove {number}>", None))
    return events


def as_objects(events, make=None):
    def reply(text, ids):
        if make:
            return AIMessage([words(text), *map(make, ids)])
        return AIMessage(text, tool_calls=asks(*ids).tool_calls)

    builders = {
        "say": lambda text, _: HumanMessage(text),
        "reply": reply,
        "result": lambda text, id: result(id, text),
        "remove": lambda text, _: RemoveMessage(text),
    }
    return [builders[kind](text, ids) for kind, text, ids in events]


def as_anthropic(events):
    items, previous = [], None
    for kind, text, ids in events:
        part = block(ids, text) if kind == "result" else words(text)
        if kind == "reply":
            items.append({"role": "assistant", "content": [part, *map(use, ids)]})
        elif previous == "result":
            items[-1]["content"].append(part)
        else:
            items.append(user(part))
        previous = kind
    return items


FORMS = {
    "objects": as_objects,
    "tool_use blocks": lambda events: as_objects(events, use),
    "function_call blocks": lambda events: as_objects(events, function_call),
    "openai": lambda events: convert_to_openai_messages(as_objects(events)),
    "message_to_dict": lambda events: [*map(message_to_dict, as_objects(events))],
    "dumpd": lambda events: [*map(dumpd, as_objects(events))],
    "anthropic": as_anthropic,
}


def may_go(events):
    """The texts of what the manual says is removed."""
    called = {id: at for at, (kind, _, ids) in enumerate(events) if kind == "reply" for id in ids}
    gone, own = {text for kind, text, _ in events if kind == "remove"}, {id: [] for id in called}
    for at, (kind, text, id) in enumerate(events):
        if kind != "result":
            continue
        if id not in called or any(other == "say" for other, _, _ in events[at : called[id]]):
            gone.add(text)
        else:
            own[id].append((at < called[id], at, text))
    return gone | {text for texts in own.values() for *_, text in sorted(texts)[1:]}


def thread_of(events, form, random):
    kinds = [kind for kind in KINDS if kind != "transcript"]  # The doctor cannot read that one.
    kinds = ["operator.add", "no reducer"] if form in ("dumpd", "message_to_dict") else kinds
    removes = any(kind == "remove" for kind, _, _ in events)
    kind = "operator.add" if removes else random.choice(kinds)
    nested = kind == "no reducer" and random.random() < 0.7
    items = FORMS[form](events)
    keys = {"messages": KINDS[kind], "chat": dict, "receipts": KINDS[kind], "count": int}
    values = {
        **({"chat": {"turns": items, "topic": "Oslo"}} if nested else {"messages": items}),
        "receipts": FORMS[form]([event for event in events if event[0] == "result"]),
        "count": 3,
    }
    graph = holding(values, state_of(**keys))
    return graph, lambda: stored(graph, "chat")["turns"] if nested else stored(graph)


@pytest.mark.parametrize("form", FORMS)
def test_on_any_healthy_thread_nothing_changes(form):
    for seed in range(10):
        random = Random(f"{form} {seed}")
        graph, _ = thread_of(made_up(random), form, random)
        assert_left_alone(graph, "pair up")


@pytest.mark.parametrize("form", FORMS)
def test_on_any_broken_thread_only_what_the_manual_lists_goes(form):
    for seed in range(25):
        random = Random(f"{form} {seed}")
        events = damaged(made_up(random), random, removes=form == "objects")
        graph, conversation = thread_of(events, form, random)
        before, found = history(graph), faults(graph)
        assert bool(repair(graph, CONFIG)) == bool(found), seed
        assert not faults(graph), seed

        text = json.dumps(conversation(), default=vars)
        gone = may_go(events)
        counts = Counter({said: text.count(said) for _, said, _ in events})
        assert counts == Counter(said for _, said, _ in events if said not in gone), seed
        spoken = [said for kind, said, _ in events if kind in ("say", "reply")]
        assert sorted(spoken, key=text.index) == spoken, seed
        after = history(graph)
        assert after[bool(found) :] == before, seed
        assert all(after[0][1][key] == before[0][1][key] for key in ("receipts", "count")), seed
