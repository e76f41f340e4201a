"""Exercises for lesson 09: summarization."""

import re
import warnings
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from course_utils.exercises.exercise import Exercise, require, require_equal
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def plain_turn(key: str, text: str) -> list[BaseMessage]:
    return [HumanMessage(text, id=f"{key}-asked"), AIMessage("Noted.", id=f"{key}-answered")]


def tool_round(key: str) -> list[BaseMessage]:
    """A question, two parallel tool calls and their results, with the answer still to come."""
    calls = [{"name": "weather", "args": {"city": c}, "id": key + c} for c in ("Oslo", "Bodø")]
    return [
        HumanMessage("Is it warmer in Oslo or in Bodø?", id=f"{key}-asked"),
        AIMessage("", tool_calls=calls, id=f"{key}-called"),
        *(ToolMessage("4 degrees", tool_call_id=c["id"], id=f"{c['id']}-result") for c in calls),
    ]


def split_turns(
    messages: list[BaseMessage], keep: int
) -> tuple[list[BaseMessage], list[BaseMessage]]:
    starts = [index for index, message in enumerate(messages) if message.type == "human"]
    cut = starts[-keep] if len(starts) > keep else 0
    return messages[:cut], messages[cut:]


def verify_split_turns(answer: Any) -> None:
    turns = [
        *plain_turn("a", "I'm Ingrid."),
        *tool_round("b"),
        AIMessage("They are the same."),
        *plain_turn("c", "I love jazz."),
        HumanMessage("One more thing."),
        *tool_round("d"),
    ]
    for messages in (turns, [SystemMessage("Be brief."), AIMessage("Welcome."), *turns]):
        for keep in (1, 2, 3, 4, 5, 9):
            _verify_split(answer(list(messages), keep), messages, keep)


def _verify_split(parts: Any, messages: list[BaseMessage], keep: int) -> None:
    require(
        isinstance(parts, tuple | list) and len(parts) == 2, tr("Return two lists: (old, recent).")
    )
    old, recent = parts
    require(
        [*old, *recent] == messages, tr("old + recent must be the whole conversation, in order.")
    )
    turns = sum(message.type == "human" for message in messages)
    if keep >= turns:
        require_equal(
            list(old),
            [],
            tr("With keep={keep} and {turns} turns, old must be empty.", keep=keep, turns=turns),
        )
        return
    require(
        recent and recent[0].type == "human",
        tr(
            "With keep={keep}, recent does not start at a human message. A turn with tools has "
            "more than two messages.",
            keep=keep,
        ),
    )
    kept = sum(message.type == "human" for message in recent)
    require(
        kept == keep,
        tr(
            "With keep={keep} and {turns} turns, recent held {kept} of them. Each human message "
            "starts a turn.",
            keep=keep,
            turns=turns,
            kept=kept,
        ),
    )


def catch_up(model: BaseChatModel, messages: list[BaseMessage], batch_size: int) -> str:
    summary = ""
    for start in range(0, len(messages), batch_size):
        batch = messages[start : start + batch_size]
        request = "Summarise the conversation above. Keep every fact about the user."
        if summary:
            request = f"Summary so far: {summary}\n\nExtend the summary with the messages above."
        summary = model.invoke([*batch, HumanMessage(request)]).text
    return summary


def verify_catch_up(answer: Any) -> None:
    messages: list[BaseMessage] = []
    for city in ("Bergen", "Accra", "Lima", "Perth", "Quito"):
        messages += [HumanMessage(f"How is {city}?"), AIMessage(f"{city} is wet.")]
    for size in (4, 2, 6):
        _verify_batches(answer, messages, size)


def _verify_batches(answer: Any, messages: list[BaseMessage], size: int) -> None:
    replies = [f"The gist after call {number}." for number in range(1, 30)]
    with watch() as calls:
        summary = answer(FakeChatModel(replies, model_name="given"), list(messages), size)
    require(isinstance(summary, str), tr("Return the text of the last summary."))
    require(
        all(call.model == "given" for call in calls),
        tr("Call the model that you are given. extend_summary calls the lesson's summariser."),
    )
    texts = [message.text for message in messages]
    prompts = [" ".join(message.text for message in call.messages) for call in calls]
    batches = [sorted((t for t in texts if t in prompt), key=prompt.index) for prompt in prompts]
    for batch in batches:
        require(
            len(batch) <= size,
            tr(
                "One call was shown {number} messages, with batch_size={size}.",
                number=len(batch),
                size=size,
            ),
        )
    read = list(dict.fromkeys(text for batch in batches for text in batch))
    for text in texts:
        require(
            text in read,
            tr(
                "The model never read {text!r}. Every message belongs in a batch, and the last "
                "batch may be short.",
                text=text,
            ),
        )
    require_equal(read, texts, tr("The model should read the messages from oldest to newest."))
    require(
        all(re.search("(?i)summar|总结|摘要", prompt) for prompt in prompts),
        tr("A call did not ask for a summary. Word the request as extend_summary does."),
    )
    for number, reply in enumerate(replies[: len(calls) - 1], start=1):
        require(
            any(reply in prompt for prompt in prompts[number:]),
            tr(
                "No later call saw what call {number} wrote. Pass each call the summary so far.",
                number=number,
            ),
        )
    require_equal(
        summary.strip(),
        replies[len(calls) - 1],
        tr("Return the last summary, which covers them all."),
    )


def spare_turn(node: Any, state: dict[str, Any]) -> dict[str, Any]:
    messages = state["messages"]
    cut = max(index for index, message in enumerate(messages) if message.type == "human")
    # The state goes in and the update comes out whole, because both carry "context".
    update = node.invoke({**state, "messages": messages[:cut]})
    return {**update, "summarized_messages": update["summarized_messages"] + messages[cut:]}


def verify_spare_turn(answer: Any) -> None:
    # Loaded here because langmem is slow to import, and one of its dependencies warns.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Importing Send from langgraph.constants")
        from langmem.short_term import SummarizationNode

    older = [*plain_turn("a", "My name is Ingrid."), *plain_turn("b", "I live in Bergen.")]
    current = tool_round("c")
    state = {"messages": older + current}
    model = FakeChatModel(script=["Ingrid lives in Bergen."] * 9)
    size = model.get_num_tokens_from_messages(older)

    # The first trigger falls inside the current turn, and the second just before it.
    for trigger in (size + 1, size):
        node = SummarizationNode(model=model, max_tokens=1000, max_tokens_before_summary=trigger)
        with watch() as calls:
            update = answer(node, {"messages": older + current})
        require(
            isinstance(update, dict) and "summarized_messages" in update,
            tr('Return an update with the key "summarized_messages".'),
        )
        require(
            not any(current[0] in call.messages for call in calls),
            tr(
                "The summariser was given the current question. Hold back everything from the "
                "last human message on."
            ),
        )
        require(
            update["summarized_messages"][-len(current) :] == current,
            tr(
                "The prompt must end with the whole current turn: question, tool calls and results."
            ),
        )

    before = update["summarized_messages"][: -len(current)]
    require(
        len(before) == 1 and before[0].type == "system",
        tr("The earlier turns reached the trigger, so their summary must stand in their place."),
    )
    require(
        "context" in update, tr('Your update lost "context". Return all that the node returned.')
    )
    with watch() as calls:
        answer(node, state | update)
    require(
        len(calls) == 0,
        tr('The same messages were summarised again. Pass the state\'s "context" to the node.'),
    )
    require_equal(
        answer(node, {"messages": list(current)})["summarized_messages"],
        current,
        tr("On a thread's first turn there is nothing to summarise, and the prompt is that turn."),
    )


EXERCISES = {
    "09.1": Exercise(
        verify_split_turns,
        split_turns,
        hints=(
            "Turns differ in length, so do not count messages. Find where each turn starts.",
            'List the indexes at which message.type == "human". Cut at starts[-keep], '
            "or at 0 if there are too few.",
        ),
    ),
    "09.2": Exercise(
        verify_catch_up,
        catch_up,
        hints=(
            "This is extend_summary in a loop, with the model that you are given.",
            "range(0, len(messages), batch_size) gives the start of each batch. "
            "Each call's reply is the next call's summary so far.",
        ),
    ),
    "09.3": Exercise(
        verify_spare_turn,
        spare_turn,
        hints=(
            "Start from spare_question. Only the place of the cut is different.",
            "Cut at the last human message. Invoke the node on {**state, 'messages': older}, "
            "then add the rest to the summarized_messages of its update.",
        ),
    ),
}
