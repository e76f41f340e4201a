"""Exercises for lesson 29: prompt caching."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, wrap_model_call
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately, trim_messages

from course_utils.exercises.exercise import Exercise, require, require_equal, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr

_INSTRUCTIONS = "Quote prices in kroner."


def _texts(messages: Sequence[BaseMessage]) -> list[str]:
    return [message.text for message in messages]


def _prompt(middleware: Any, messages: list[BaseMessage]) -> Sequence[BaseMessage]:
    """What follows the system prompt in one call. That prompt and the thread must stay whole."""
    require(isinstance(middleware, AgentMiddleware), tr("Return one piece of middleware."))
    agent = create_agent(
        FakeChatModel(["I see."]), system_prompt=_INSTRUCTIONS, middleware=[middleware]
    )
    question: Any = {"messages": [message.model_copy() for message in messages]}
    with watch() as calls:
        try:
            stored = agent.invoke(question, thread("caching"))["messages"][:-1]
        except ValueError:
            # A prompt that the model rejects is better explained by the checks that follow.
            if not (calls and calls[-1].error):
                raise
            stored = messages
    require(calls, tr("The model was never called. Return what the handler returns."))
    require(
        _texts(stored) == _texts(messages),
        tr("The thread was changed. In wrap_model_call, pass a new list to request.override."),
    )
    prompt = calls[-1].messages
    require(
        [message.text for message in prompt if message.type == "system"] == [_INSTRUCTIONS],
        tr("The model should get the agent's own system prompt, unchanged, and no other."),
    )
    return prompt[1:]


def input_cost(usage: Any, prices: Any) -> Any:
    details = usage.get("input_token_details") or {}
    read = details.get("cache_read") or 0
    writes = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
    written = sum(details.get(key) or 0 for key in writes)
    plain = usage["input_tokens"] - read - written
    return (plain * prices.plain + read * prices.read + written * prices.write) / 1e6


def verify_input_cost(answer: Any) -> None:
    prices = SimpleNamespace(plain=2.0, read=0.5, write=7.0, output=11.0)

    def cost(**details: int | None) -> float:
        usage: dict[str, Any] = {"input_tokens": 9000, "output_tokens": 400, "total_tokens": 9400}
        got = answer(usage | ({"input_token_details": details} if details else {}), prices)
        require(isinstance(got, int | float), tr("Return the cost as a number of dollars."))
        return round(float(got), 9)

    plain = cost(cache_read=0, cache_creation=0)
    require(
        not math.isclose(plain, 18_000), tr("The prices are for a million tokens, not for one.")
    )
    require_equal(plain, 0.018, tr("The cost of 9,000 plain input tokens at $2 a million."))
    read = cost(cache_read=8000, cache_creation=0)
    require(read != 0.022, tr("Reads were paid for twice: input_tokens already includes them."))
    require_equal(read, 0.006, tr("The cost of 1,000 plain tokens at $2 and 8,000 reads at $0.50."))
    written = cost(cache_read=0, cache_creation=8000)
    require(written != 0.074, tr("Writes were paid for twice: input_tokens already includes them."))
    require_equal(
        written, 0.058, tr("The cost of 1,000 plain tokens at $2 and 8,000 writes at $7.")
    )
    require_equal(
        cost(
            cache_read=6000,
            cache_creation=0,
            ephemeral_5m_input_tokens=2000,
            ephemeral_1h_input_tokens=500,
        ),
        0.0215,
        tr(
            "The cost with writes under both ephemeral_5m_input_tokens and"
            " ephemeral_1h_input_tokens."
        ),
    )
    try:
        sparse = [cost(), cost(cache_read=8000), cost(cache_read=None, cache_creation=None)]
    except (KeyError, TypeError, AttributeError):
        sparse = []
    require(
        sparse, tr("The details or a count may be missing, and a count may be None. Use 0 then.")
    )
    require_equal(
        sparse,
        [0.018, 0.006, 0.018],
        tr("The costs with no details, with only cache_read, and with counts of None."),
    )


def make_steps(high: int, low: int) -> Any:
    @wrap_model_call
    def steps(request: Any, handler: Any) -> Any:
        window: list[BaseMessage] = []
        for message in request.messages:  # Replay the thread, to find where the cuts fell.
            window.append(message)
            if message.type == "human" and count_tokens_approximately(window) > high:
                window = trim_messages(
                    window,
                    max_tokens=low,
                    token_counter=count_tokens_approximately,
                    start_on="human",
                )
        return handler(request.override(messages=window))

    return steps


def verify_make_steps(answer: Any) -> None:
    # The second low has room for a reply without its question, so a cut in mid-turn shows itself.
    for high, low in ((200, 85), (150, 70)):
        messages: list[BaseMessage] = []
        start, same_worker = 0, answer(high, low)
        for day in range(14):
            messages.append(HumanMessage(f"Is day {day} wet?", id=f"{high}-question-{day}"))
            due = count_tokens_approximately(messages[start:]) > high
            while due and count_tokens_approximately(messages[start:]) > low:
                start += 2
            seen = _prompt(same_worker, messages)
            require(
                seen and seen[0].type == "human", tr("The window must start on a human message.")
            )
            require(
                count_tokens_approximately(seen) <= high,
                tr("The window grew past high tokens without being cut."),
            )
            require(
                due or seen[0].text == messages[start].text,
                tr(
                    "The window's start moved although it still fitted in high, so the prefix was"
                    " lost. Measure the window since the last cut, not the whole thread."
                ),
            )
            require_equal(
                _texts(seen),
                _texts(messages[start:]),
                tr("The window, which after a cut is the most recent whole turns that fit in low."),
            )
            require(
                day < 10 or _texts(_prompt(answer(high, low), messages)) == _texts(seen),
                tr("Another worker chose a different window. Keep nothing between calls."),
            )
            rain = "Rain is likely. " * (2 + day % 4 * 2)
            messages.append(AIMessage(rain, id=f"{high}-reply-{day}"))


def make_note(recall: Callable[[str], str]) -> Any:
    @wrap_model_call
    def note(request: Any, handler: Any) -> Any:
        messages = request.messages
        place = max(n for n, message in enumerate(messages) if message.type == "human")
        if text := recall(messages[place].text):
            messages = [*messages[:place], HumanMessage(text), *messages[place:]]
        return handler(request.override(messages=messages))

    return note


def verify_make_note(answer: Any) -> None:
    notes = {"Is Oslo wet?": "The user owns a raincoat.", "And Bergen?": "The user was born there."}
    asked: list[str] = []

    def recall(text: str) -> str:
        require(isinstance(text, str), tr("Give recall the question's text, not the message."))
        asked.append(text)
        return notes.get(text, "")

    earlier: list[BaseMessage] = [HumanMessage("Is Oslo wet?"), AIMessage("Seldom.")]
    calls = [ToolCall(name="get_weather", args={}, id=day) for day in ("today", "tomorrow")]
    tool_round: list[BaseMessage] = [AIMessage("", tool_calls=calls)]
    tool_round += [ToolMessage("Rain.", tool_call_id=call["id"]) for call in calls]
    middleware = answer(recall)
    for before, question, after in (
        ([], "Is Oslo wet?", []),
        (earlier, "And Bergen?", []),
        (earlier, "And Bergen?", tool_round),
        (earlier, "Thank you.", []),
    ):
        turn = [HumanMessage(question), *after]
        seen = _prompt(middleware, [*before, *turn])
        require(
            asked[-1:] == [question], tr("Call recall with the text of the newest human message.")
        )
        note = [HumanMessage(notes[question])] if question in notes else []
        require(
            note or len(seen) == len(before) + len(turn),
            tr("When recall returns an empty string, add no message."),
        )
        require_equal(
            [f"{message.type}: {message.text}" for message in seen],
            [f"{message.type}: {message.text}" for message in [*before, *note, *turn]],
            tr("The prompt, in which the note is a human message just before the newest question."),
        )


EXERCISES = {
    "29.1": Exercise(
        verify_input_cost,
        input_cost,
        hints=(
            "input_tokens is the total. Take the reads and the writes from it to get the rest.",
            'details.get("cache_read") or 0 copes with a missing count and with None.',
            "Add up cache_creation, ephemeral_5m_input_tokens and ephemeral_1h_input_tokens.",
        ),
    ),
    "29.2": Exercise(
        verify_make_steps,
        make_steps,
        hints=(
            "Use wrap_model_call. The thread is whole, so you can work out every earlier cut.",
            "Start with an empty window, and add the thread's messages to it one at a time.",
            "After adding a human message, if the window is over high, trim it to low.",
        ),
    ),
    "29.3": Exercise(
        verify_make_note,
        make_note,
        hints=(
            "Start from recall_last: define it inside make_note, and return it.",
            "Find the index of the last human message, and build a new list with the note there.",
        ),
    ),
}
