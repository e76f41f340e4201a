"""Exercises for lesson 08: removing messages."""

from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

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


def _conversation() -> list[BaseMessage]:
    def calling(message_id: str, *cities: str) -> AIMessage:
        calls = [{"name": "weather", "args": {"city": city}, "id": city} for city in cities]
        return AIMessage("", tool_calls=calls, id=message_id)

    return [
        SystemMessage("Be brief.", id="system"),
        HumanMessage("I'm Ingrid.", id="greeting"),
        AIMessage("Hello.", id="welcome"),
        HumanMessage("Where is it dry?", id="question"),
        calling("first-call", "Oslo", "Lima"),
        ToolMessage("Rain.", tool_call_id="Oslo", id="oslo-result"),
        ToolMessage("Fog.", tool_call_id="Lima", id="lima-result"),
        calling("second-call", "Accra"),
        ToolMessage("Sun.", tool_call_id="Accra", id="accra-result"),
        AIMessage("In Accra.", id="answer"),
    ]


def _texts(graph: Any, config: RunnableConfig) -> list[str]:
    return [message.text for message in graph.get_state(config).values.get("messages", [])]


def undo(graph: Any, config: RunnableConfig) -> None:
    messages = graph.get_state(config).values.get("messages", [])
    starts = [index for index, message in enumerate(messages) if message.type == "human"]
    if starts:
        removals = [RemoveMessage(id=message.id) for message in messages[starts[-1] :]]
        graph.update_state(config, {"messages": removals})


def verify_undo(answer: Any) -> None:
    graph, config, messages = chat_graph(FakeChatModel()), thread("undo"), _conversation()
    graph.update_state(config, {"messages": messages}, as_node="assistant")
    for left in (3, 1, 1):
        answer(graph, config)
        texts = _texts(graph, config)
        require(
            len(texts) != len(messages),
            tr(
                "Nothing was removed. A shorter list is only merged in: send a RemoveMessage for "
                "each."
            ),
        )
        require(
            len(texts) <= left,
            tr("Part of the turn is still there. With tools, a turn has more than two messages."),
        )
        require(
            texts == [message.text for message in messages[:left]],
            tr(
                "Too much was removed. Keep all that comes before the last human message, and "
                "everything if there is none."
            ),
        )
    try:
        answer(graph, thread("unknown"))
    except KeyError:
        require(False, tr('A thread that does not exist has no "messages" key. Do nothing there.'))
    require(
        not list(graph.get_state_history(thread("unknown"))),
        tr(
            "Undo on a thread that does not exist created it. With nothing to remove, write "
            "nothing."
        ),
    )


def removals_for(messages: list[BaseMessage], message_id: str) -> list[RemoveMessage]:
    # Each message starts a group, except a tool result, which joins the group of its call.
    groups: list[list[str]] = []
    for message in messages:
        if message.type != "tool" or not groups:
            groups.append([])
        groups[-1].append(str(message.id))
    return [RemoveMessage(id=each) for group in groups if message_id in group for each in group]


def verify_removals_for(answer: Any) -> None:
    groups = [
        ["greeting"],
        ["answer"],
        ["first-call", "oslo-result", "lima-result"],
        ["second-call", "accra-result"],
    ]
    for group in groups:
        for target in group:
            removals = answer(_conversation(), target)
            require(
                isinstance(removals, list) and all(isinstance(r, RemoveMessage) for r in removals),
                tr("Return a list of RemoveMessages."),
            )
            ids = {removal.id for removal in removals}
            require(
                target in ids, tr("The message {target!r} itself was not removed.", target=target)
            )
            require(
                ids >= set(group),
                tr(
                    "Removing {target!r} leaves {left} behind. A call and all its results must "
                    "go together.",
                    target=target,
                    left=sorted(set(group) - ids),
                ),
            )
            require(
                ids == set(group),
                tr(
                    "Removing {target!r} also took {ids}, which should stay.",
                    target=target,
                    ids=sorted(ids - set(group)),
                ),
            )
    _verify_malformed_round(answer)
    require(
        answer(_conversation(), "missing") == [],
        tr("Return [] for an unknown id: add_messages raises when asked to remove one."),
    )


def _verify_malformed_round(answer: Any) -> None:
    good = {"name": "weather", "args": {"city": "Oslo"}, "id": "good"}
    broken = {"name": "weather", "args": '{"city": ', "id": "broken", "error": "Bad JSON"}
    tool_round = [
        AIMessage("", tool_calls=[good], invalid_tool_calls=[broken], id="call"),
        ToolMessage("Invalid JSON.", tool_call_id="broken", status="error", id="refusal"),
        ToolMessage("Rain.", tool_call_id="good", id="result"),
    ]
    for target in tool_round:
        removals = answer([HumanMessage("Is it dry?", id="question"), *tool_round], target.id)
        require_equal(
            sorted({removal.id for removal in removals}),
            ["call", "refusal", "result"],
            tr(
                "Removing {id!r} from a round in which one call is malformed. That call is in "
                "invalid_tool_calls, and has a result like any other.",
                id=target.id,
            ),
        )


def erase(graph: Any, config: RunnableConfig, secret: str) -> None:
    messages = graph.get_state(config).values.get("messages", [])
    clean = [message for message in messages if secret not in message.text]
    # A crash between these two lines loses the conversation. Where that matters,
    # write the clean copy to a new thread first, and move the user over to it.
    graph.checkpointer.delete_thread(config["configurable"]["thread_id"])
    graph.update_state(config, {"messages": clean}, as_node="assistant")


class _RecordingSaver(InMemorySaver):
    """Notes which threads it is asked to delete."""

    deleted: tuple[str, ...] = ()

    def delete_thread(self, thread_id: str) -> None:
        self.deleted += (thread_id,)
        super().delete_thread(thread_id)


def verify_erase(answer: Any) -> None:
    _verify_erasure(answer, already_removed=False)
    _verify_erasure(answer, already_removed=True)


def _verify_erasure(answer: Any, already_removed: bool) -> None:
    secret, saver = "QK-90210", _RecordingSaver()
    replies = ["Hello.", f"I have noted {secret}.", "A fine city.", "Hello.", "Anything else?"]
    graph = chat_graph(FakeChatModel(replies)).builder.compile(checkpointer=saver)
    config, other = thread("ingrid"), thread("kofi")
    for text in ("I'm Ingrid.", f"My door code is {secret}.", "I live in Bergen."):
        say(graph, text, config)
    say(graph, "I'm Kofi.", other)
    messages = graph.get_state(config).values["messages"]
    clean = [(message.type, message.text) for message in messages if secret not in message.text]
    if already_removed:
        graph.update_state(config, {"messages": [RemoveMessage(id=m.id) for m in messages[2:4]]})

    answer(graph, config, secret)
    require(
        not saver.deleted or "ingrid" in saver.deleted,
        tr(
            "The config names the thread 'ingrid', and you deleted {deleted}. Take the id from "
            'config["configurable"].',
            deleted=list(saver.deleted),
        ),
    )
    require(
        _texts(graph, other) == ["I'm Kofi.", "Hello."], tr("Another user's thread was changed.")
    )
    messages = graph.get_state(config).values.get("messages", [])
    leaks = [message for message in messages if secret in message.text]
    require(
        [message.type for message in leaks] != ["ai"],
        tr("A reply still holds the secret. The assistant may have repeated it."),
    )
    require_equal(leaks, [], tr("The thread's messages that hold {secret!r}.", secret=secret))
    require(
        not any(secret in str(saved) for saved in saver.list(config)),
        tr(
            "The secret had already been removed from the latest state, and old checkpoints still "
            "hold it. Erase them even when there is no message to leave out."
        )
        if already_removed
        else tr(
            "Old checkpoints still hold the secret. Only delete_thread, given the id, drops them."
        ),
    )
    require_equal(
        [(message.type, message.text) for message in messages],
        clean,
        tr(
            "The secret has gone, but the other messages must still be in the thread, as they "
            "were, with nothing added."
        ),
    )


EXERCISES = {
    "08.1": Exercise(
        verify_undo,
        undo,
        hints=(
            "Read the thread with get_state, and find the position of its last human message.",
            "Pass update_state a RemoveMessage for each message from there on. "
            'An unknown thread has empty values, so use .get("messages", []).',
        ),
    ),
    "08.2": Exercise(
        verify_removals_for,
        removals_for,
        hints=(
            "One AI message can make several calls. Removing one result takes that message, "
            "and so the other results as well.",
            "Results come right after their call. Split the list into groups, starting a new one "
            "at each message that is not a tool result. Then remove the group that has the id.",
        ),
    ),
    "08.3": Exercise(
        verify_erase,
        erase,
        hints=(
            "RemoveMessage cannot reach old checkpoints. What can, and what must you save first?",
            "Read the messages and filter them. Call graph.checkpointer.delete_thread with the "
            "thread's id. Then write the clean messages back with update_state.",
        ),
    ),
}
