"""Exercises for lesson 07: trimming."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    trim_messages,
)
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.exercises.exercise import Exercise, require, say, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def _turn(city: str, tools: int = 0) -> list[BaseMessage]:
    calls = [{"name": "weather", "args": {"day": n}, "id": f"{city}-{n}"} for n in range(tools)]
    results = [ToolMessage("Rain.", tool_call_id=call["id"]) for call in calls]
    tool_round = [AIMessage("Let me look.", tool_calls=calls), *results] if tools else []
    return [HumanMessage(f"How is {city}?"), *tool_round, AIMessage(f"{city} is wet.")]


def _select(answer: Any, messages: list[BaseMessage], *args: Any) -> list[BaseMessage]:
    given = list(messages)
    window = answer(given, *args)
    require(given == messages, tr("The list that you were given has changed. Build a new one."))
    require(
        isinstance(window, list) and all(isinstance(m, BaseMessage) for m in window),
        tr("Return a list of messages."),
    )
    return list(window)


def _types(messages: list[BaseMessage]) -> str:
    return f"[{', '.join(message.type for message in messages)}]"


def last_turns(messages: list[BaseMessage], n: int) -> list[BaseMessage]:
    starts = [index for index, message in enumerate(messages) if message.type == "human"]
    if len(starts) <= n:
        return list(messages)
    system = messages[:1] if messages[0].type == "system" else []
    return system + messages[starts[-n] :]


def verify_last_turns(answer: Any) -> None:
    turns = [_turn("Oslo"), _turn("Accra", tools=2), _turn("Lima"), _turn("Perth", tools=1)[:-1]]
    turns[1].insert(1, SystemMessage("The user has signed in."))
    openings: list[list[BaseMessage]] = [[], [SystemMessage("Be brief.")]]
    for system in openings:
        messages = system + [message for turn in turns for message in turn]
        for n in (1, 2, 3, 4, 9):
            window = _select(answer, messages, n)
            expected = system + [message for turn in turns[-n:] for message in turn]
            require(
                window[: len(system)] == system, tr("The system prompt was lost. Keep it first.")
            )
            require(
                window == expected,
                tr(
                    "With four turns and n={n} the window should be {expected}, and yours is "
                    "{window}. Keep the last n turns, each from its human message on.",
                    n=n,
                    expected=_types(expected),
                    window=_types(window),
                ),
            )


def without_old_tools(messages: list[BaseMessage]) -> list[BaseMessage]:
    latest = max((i for i, message in enumerate(messages) if message.type == "human"), default=0)
    earlier = [
        message
        for message in messages[:latest]
        if message.type != "tool"
        and not getattr(message, "tool_calls", None)
        and not getattr(message, "invalid_tool_calls", None)
    ]
    return earlier + messages[latest:]


def verify_without_old_tools(answer: Any) -> None:
    system, oslo, lima = SystemMessage("Be brief."), _turn("Oslo", 2), _turn("Lima", 1)
    talk = [system, oslo[0], oslo[-1], lima[0], lima[-1]]
    for latest in (_turn("Accra")[:1], _turn("Accra", 2)[:-1], _turn("Accra", 1)):
        window = _select(answer, [system, *oslo, *lima, *latest])
        require(
            window[-len(latest) :] == latest,
            tr("The latest turn must stay whole: the model has yet to read its tool results."),
        )
        earlier = window[: -len(latest)]
        require(
            all(message.type != "tool" for message in earlier),
            tr("An old tool result is still in the window. Drop each one along with its call."),
        )
        require(
            not any(getattr(message, "tool_calls", None) for message in earlier),
            tr("An old call is left unanswered. Drop the AI message that made it, too."),
        )
        require(
            earlier == talk, tr("Keep the system prompt, the questions and the replies, in order.")
        )

    broken = {"name": "weather", "args": '{"day": ', "id": "broken", "error": "Bad JSON"}
    garbled = AIMessage("", invalid_tool_calls=[broken])
    refusal = ToolMessage("Invalid JSON.", tool_call_id="broken", status="error")
    window = _select(answer, [oslo[0], garbled, refusal, oslo[-1], lima[0]])
    require(
        garbled not in window,
        tr(
            "An old malformed call has lost its result, so a provider would reject the window. A "
            "message with invalid_tool_calls calls a tool too."
        ),
    )


def build_assistant(model: BaseChatModel, instructions: str, max_tokens: int) -> Any:
    def assistant(state: MessagesState) -> dict[str, Any]:
        system = SystemMessage(instructions)
        window = trim_messages(
            [system, *state["messages"]],
            max_tokens=max_tokens,
            token_counter=count_tokens_approximately,
            start_on="human",
            include_system=True,
        )
        if not any(message.type == "human" for message in window):
            window = [system, state["messages"][-1]]
        return {"messages": [model.invoke(window)]}

    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    return builder.compile(checkpointer=InMemorySaver())


def verify_build_assistant(answer: Any) -> None:
    instructions = "You work for a ferry company. Be brief, and never promise a calm crossing."
    texts = [f"Tell me about {'the next ' * n}crossing." for n in (1, 6, 2, 9, 0, 4, 70, 3)]
    # The second turn's prompt fills the first budget to the last token.
    exact = count_tokens_approximately(
        [SystemMessage(instructions), texts[0], AIMessage("It sails at noon."), texts[1]]
    )
    for budget in (exact, 115):
        model = FakeChatModel(script=["It sails at noon."] * len(texts))
        graph, config = answer(model, instructions, budget), thread("ferry")
        require(
            getattr(graph, "checkpointer", None), tr("Return a graph compiled with a checkpointer.")
        )
        for taken, text in enumerate(texts, 1):
            with watch() as calls:
                say(graph, text, config)
            stored = graph.get_state(config).values["messages"]
            require(
                [message.type for message in stored] == ["human", "ai"] * taken,
                tr("The thread must hold every turn and no system message. Return only the reply."),
            )
            require(calls, tr("Call the model that you are given."))
            _verify_prompt(list(calls[-1].messages), stored[:-1], instructions, budget)


def _verify_prompt(
    seen: list[BaseMessage], conversation: list[BaseMessage], instructions: str, budget: int
) -> None:
    system, *window = seen
    require(
        (system.type, system.text) == ("system", instructions),
        tr("The model did not see the instructions first. Trimming drops them unless told not to."),
    )
    require(
        window and window[-1].text == conversation[-1].text,
        tr("The model did not see the newest question. Send it even when it is over the budget."),
    )
    require(
        window[0].type == "human", tr("The window begins in mid-turn. Start on a human message.")
    )
    size = count_tokens_approximately(seen)
    over = tr(
        "The prompt had {size} tokens, over the budget of {budget}.", size=size, budget=budget
    )
    if count_tokens_approximately(window) <= budget:
        over = tr("{over} The instructions count too.", over=over)
    require(size <= budget or len(window) == 1, over)
    longer = [system, *conversation[-len(window) - 2 :]]
    require(
        [m.text for m in window] == [m.text for m in conversation[-len(window) :]]
        and (len(window) == len(conversation) or count_tokens_approximately(longer) > budget),
        tr(
            "The model should see as many of the most recent turns as fit, in order. It saw "
            "{seen} of {total} messages, in {size} of {budget} tokens. With one more turn "
            "that would be {longer}.",
            seen=len(window),
            total=len(conversation),
            size=size,
            budget=budget,
            longer=count_tokens_approximately(longer),
        ),
    )


EXERCISES = {
    "07.1": Exercise(
        verify_last_turns,
        last_turns,
        hints=(
            "A turn with tools has more than two messages. What does every turn have just one of?",
            "List the positions of the human messages. The window starts at the nth from the end.",
            "Return everything if there are n turns or fewer. Otherwise slice from starts[-n], "
            "and put the system prompt, if there is one, back in front.",
        ),
    ),
    "07.2": Exercise(
        verify_without_old_tools,
        without_old_tools,
        hints=(
            "Split the list at the last human message, and filter only the part before it.",
            'A result has the type "tool". A call is an AI message whose tool_calls or '
            "invalid_tool_calls is not empty, and it may have text as well.",
        ),
    ),
    "07.3": Exercise(
        verify_build_assistant,
        build_assistant,
        hints=(
            "Trim inside the node, and return only the model's reply.",
            "Put the SystemMessage in front before you trim, so that it is counted. "
            'Then pass include_system=True and start_on="human".',
            "If no human message survives, send the system prompt and the state's last message.",
        ),
    ),
}
