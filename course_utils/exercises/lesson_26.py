"""Exercises for lesson 26: debugging."""

import json
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, thread
from memory_kit.doctor.findings import Finding, Report, Severity
from memory_kit.translation import tr

Start = Callable[[], Callable[[str, str], list[str]]]


def triage(output: str) -> dict[str, str]:
    codes: dict[str, set[str]] = {}
    for finding in json.loads(output)["findings"]:
        codes.setdefault(finding["thread_id"], set()).add(finding["code"])

    actions = {}
    for thread_id, found in codes.items():
        # Pairing comes first: a retry would send the same invalid history again.
        if found & {"unanswered-tool-call", "orphan-tool-result"}:
            actions[thread_id] = "repair"
        elif found & {"failed-run", "unfinished-run"}:
            actions[thread_id] = "retry"
        else:
            actions[thread_id] = "read"
    return actions


def verify_triage(answer: Any) -> None:
    errors = {"unanswered-tool-call", "orphan-tool-result", "failed-run", "summary-lost-history"}
    cases = {
        "bergen": (["unanswered-tool-call", "failed-run"], "repair"),
        "accra": (["failed-run", "orphan-tool-result"], "repair"),
        "quito": (["failed-run", "resent-history"], "retry"),
        "graz": (["lost-turn", "unfinished-run"], "retry"),
        "cork": (["summary-lost-history"], "read"),
        "oslo": (["not-checked"], "read"),
    }
    findings = []
    for name, (codes, _) in cases.items():
        for code in codes:
            severity: Severity = "error" if code in errors else "warning"
            findings.append(Finding(code, severity, name, None, "A fault.", "26_debugging"))

    actions = answer(Report(9, findings).to_json())
    require(
        isinstance(actions, dict), tr("Return a dictionary from each thread's id to its action.")
    )
    for name, (codes, action) in cases.items():
        has = tr("{first} and {second}", first=codes[0], second=codes[1]) if codes[1:] else codes[0]
        require(
            name in actions,
            tr(
                "Thread {name!r} has {codes}, but got no action. Every finding counts, warnings "
                "too.",
                name=name,
                codes=has,
            ),
        )
        require(
            actions[name] == action,
            tr(
                "Thread {name!r} has {codes}, so it needs {action!r}, not {given!r}. Weigh all of "
                "a thread's codes, in the order of the three rules.",
                name=name,
                codes=has,
                action=action,
                given=actions[name],
            ),
        )
    require(actions.keys() == cases.keys(), tr("List only the threads that have findings."))
    require(
        answer(Report(3, []).to_json()) == {}, tr("With no findings, return an empty dictionary.")
    )


def who_dropped(graph: Any, config: RunnableConfig, text: str) -> str | None:
    def holds(snapshot: Any) -> bool:
        return any(text in message.text for message in snapshot.values.get("messages", []))

    snapshot = graph.get_state(config)
    if holds(snapshot):
        return None
    # Following parents keeps to the live branch. get_state_history lists every branch.
    while snapshot.parent_config:
        edited = snapshot.metadata["source"] == "update"
        snapshot = graph.get_state(snapshot.parent_config)
        if holds(snapshot):
            # An edit by hand is no node's doing, and the snapshot before it may have no next.
            return "update_state" if edited else str(snapshot.next[0])
    return None


def _dropping_graph() -> Any:
    """Each node removes the messages that mention its name, once the user says "Go"."""

    def dropper(name: str) -> Any:
        def node(state: MessagesState) -> dict[str, Any]:
            messages = state["messages"]
            doomed = [m for m in messages if name in m.text and messages[-1].text == "Go"]
            return {"messages": [RemoveMessage(str(message.id)) for message in doomed]}

        return node

    builder = StateGraph(MessagesState)
    builder.add_sequence([(name, dropper(name)) for name in ("tidy", "shorten", "redact")])
    return builder.add_edge(START, "tidy").compile(checkpointer=InMemorySaver())


def verify_who_dropped(answer: Any) -> None:
    graph, config = _dropping_graph(), thread("desk")

    def send(where: RunnableConfig, *texts: str) -> None:
        graph.invoke({"messages": [HumanMessage(text) for text in texts]}, where)

    send(config, "I live in Bergen.", "I love jazz (shorten).", "Gate 6 (tidy).", "Go")
    graph.invoke({"messages": [AIMessage("Seat 9 (redact)."), "Go"]}, config)
    send(config, "Gate 6 (redact).", "Go")
    fork = graph.get_state(config).config
    send(fork, "I keep bees (tidy).", "Go")
    send(fork, "Thanks!")

    require(
        answer(graph, config, "Bergen") is None,
        tr("'Bergen' is still in the head, so nobody dropped it: return None."),
    )
    require(answer(graph, config, "Quito") is None, tr("'Quito' was never said: return None."))
    require_equal(
        answer(graph, config, "jazz"),
        "shorten",
        tr("This is the node that dropped the user's message with 'jazz' among its words."),
    )
    require_equal(
        answer(graph, config, "Seat 9"),
        "redact",
        tr("This is the node that dropped the assistant's message with 'Seat 9' among its words."),
    )
    require(
        answer(graph, config, "Gate 6") == "redact",
        tr("'Gate 6' was dropped, said again and dropped again. Name the most recent node."),
    )
    require(
        answer(graph, config, "bees") is None,
        tr("'bees' was only ever on a side branch. Follow parent_config to keep to the live one."),
    )

    graph.invoke({"messages": [HumanMessage("I play chess.", id="chess")]}, config)
    graph.update_state(config, {"messages": [RemoveMessage("chess")]}, as_node="tidy")
    send(config, "Goodbye!")
    by_hand = tr(
        "'chess' was removed by hand, so return \"update_state\". It is the snapshot after the "
        'last one with the text whose metadata["source"] says so.'
    )
    try:
        require(answer(graph, config, "chess") == "update_state", by_hand)
    except IndexError:  # No node was due before the edit.
        raise Mistake(by_hand) from None
    require(
        answer(graph, config, "jazz") == "shorten",
        tr("A node dropped 'jazz', long before an edit by hand that removed something else."),
    )


def assert_remembers(start: Start) -> None:
    fact = "I live in Bergen."
    chat = start()
    chat("ingrid", fact)

    seen = chat("ingrid", "Where do I live?")
    assert seen.count(fact) == 1, "the next turn must see the fact, once"
    assert fact not in chat("kofi", "Where do I live?"), "conversations must share nothing"

    chat = start()
    assert fact in chat("ingrid", "Where is my home?"), "the fact must survive a restart"


def _application(bug: str | None) -> Start:
    """A chat application with a database of its own, and at most one bug."""
    database = InMemorySaver()

    def start() -> Callable[[str, str], list[str]]:
        seen: list[str] = []

        def assistant(state: MessagesState) -> dict[str, Any]:
            prompt = state["messages"]
            if bug == "forgets":
                prompt = prompt[-1:]
            elif bug == "doubles":
                prompt = prompt[:-1] + prompt
            seen[:] = [message.text for message in prompt]
            # A reply that quoted the user, or repeated itself, would look like a second copy.
            return {"messages": [AIMessage(f"Reply {len(state['messages'])}.")]}

        builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
        graph: Any = builder.compile(checkpointer=InMemorySaver() if bug == "restart" else database)

        def chat(conversation_id: str, text: str) -> list[str]:
            config = thread("everyone" if bug == "mixes" else conversation_id)
            graph.invoke({"messages": [HumanMessage(text)]}, config)
            return list(seen)

        return chat

    return start


def verify_assert_remembers(answer: Any) -> None:
    try:
        answer(_application(None))
    except AssertionError as error:
        raise Mistake(
            tr(
                "Your test fails on a sound application{value}. chat returns a list of whole "
                "texts: the earlier turns, then the new message.",
                value=f" ({error})" if str(error) else "",
            )
        ) from None
    bugs = {
        "forgets": tr(
            "Your test passes on an application that forgets between turns. Look for the first "
            "message in a later turn."
        ),
        "mixes": tr(
            "Your test passes on an application that mixes conversations up. Take a turn under a "
            "second conversation_id."
        ),
        "restart": tr(
            "Your test passes on an application that forgets on a restart. Call start() again, "
            "and use the new chat."
        ),
        "doubles": tr(
            "Your test passes on an application that shows the model a message twice. Count the "
            "copies."
        ),
    }
    for bug, mistake in bugs.items():
        try:
            answer(_application(bug))
        except AssertionError:
            continue
        raise Mistake(mistake)


EXERCISES = {
    "26.1": Exercise(
        verify_triage,
        triage,
        hints=(
            'json.loads(output)["findings"] is a list of dictionaries, each with a "thread_id" '
            'and a "code".',
            "Take two passes. First gather each thread's codes in a set, then choose its action.",
        ),
    ),
    "26.2": Exercise(
        verify_who_dropped,
        who_dropped,
        hints=(
            "Start at the head and walk backwards, until you meet a snapshot that holds the text.",
            "graph.get_state(snapshot.parent_config) is one step back. The first checkpoint's "
            "parent_config is None.",
            "The first snapshot that you meet with the text is the last that held it, so the "
            "answer is its next[0], unless the snapshot that you have just left was an edit by "
            "hand.",
        ),
    ),
    "26.3": Exercise(
        verify_assert_remembers,
        assert_remembers,
        hints=(
            "State one fact in one conversation. Each bug changes where that text turns up later.",
            "seen.count(fact) should be 1 on the next turn, 0 in another conversation, and 1 in "
            "the first conversation after a second start().",
        ),
    ),
}
