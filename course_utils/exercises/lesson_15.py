"""Exercises for lesson 15: an agent's context."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately, trim_messages
from langgraph.store.memory import InMemoryStore

from course_utils.exercises.exercise import Exercise, require, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


@dataclass
class Context:
    user_id: str


def _agent(model: BaseChatModel, middleware: Any, **options: Any) -> Any:
    require(isinstance(middleware, AgentMiddleware), tr("Return one piece of middleware."))
    return create_agent(model, middleware=[middleware], **options)


def _chat(turns: int, sentences: int = 1) -> list[BaseMessage]:
    """A conversation that opens with a fact, has `turns` more turns, and ends on a question."""
    messages = [HumanMessage("I'm allergic to shellfish."), AIMessage("I see.")]
    for day in range(turns):
        messages += [HumanMessage(f"Is day {day} wet?"), AIMessage("Rain is likely. " * sentences)]
    return [*messages, HumanMessage("What am I allergic to?")]


def _texts(messages: Any) -> list[str]:
    return [message.text for message in messages if message.type != "system"]


def make_window(max_tokens: int) -> Any:
    @wrap_model_call
    def window(request: Any, handler: Any) -> Any:
        messages = request.messages
        kept = trim_messages(
            messages,
            max_tokens=max_tokens,
            token_counter=count_tokens_approximately,
            start_on="human",
        )
        if not kept:
            start = max(index for index, message in enumerate(messages) if message.type == "human")
            kept = messages[start:]
        return handler(request.override(messages=kept))

    return window


def verify_make_window(answer: Any) -> None:
    chat = _chat(6)
    call = {"name": "read_menu", "args": {}, "id": "menu"}
    tool_round = [AIMessage("", tool_calls=[call]), ToolMessage("Soup. " * 99, tool_call_id="menu")]
    packing = [HumanMessage("Pack these:\n" + "a warm coat\n" * 40), *chat[-2:]]
    # The budget ends on a reply, so a window that ignores turns shows itself.
    for messages, budget, expected in (
        (chat, count_tokens_approximately(chat[-6:]), chat[-5:]),
        (chat, 1000, chat),
        (packing, 80, chat[-1:]),
        ([*chat, *tool_round], 60, [chat[-1], *tool_round]),
    ):
        agent = _agent(FakeChatModel(), answer(budget), system_prompt="Be brief.")
        with watch() as calls:
            try:
                state = agent.invoke({"messages": messages}, thread("window"))
            except ValueError:
                # A prompt that the model rejects is better explained by the checks below.
                if not calls or _texts(calls[-1].messages) == _texts(expected):
                    raise
                state = None
        seen = _texts(calls[-1].messages)
        require(
            state is None or _texts(state["messages"][:-1]) == _texts(messages),
            tr("The thread lost messages. Change only the request, in wrap_model_call."),
        )
        require(seen, tr("The window was empty. When nothing fits, show the current turn anyway."))
        require(
            _texts(calls[-1].messages[:2]) == seen[:1] and calls[-1].messages[1].type == "human",
            tr("After the system prompt, the window must start on a human message."),
        )
        require(
            seen == _texts(expected),
            tr(
                "With a budget of {budget} tokens the model should see the last {expected} "
                "messages, but it saw {seen}.",
                budget=budget,
                expected=len(expected),
                seen=len(seen),
            ),
        )


def make_summariser(model: BaseChatModel) -> Any:
    return SummarizationMiddleware(
        model,
        trigger=[("fraction", 0.5), ("messages", 40)],
        keep=("messages", 5),
        trim_tokens_to_summarize=None,
    )


def verify_make_summariser(answer: Any) -> None:
    long_chat = _chat(10, sentences=700)
    tokens = count_tokens_approximately(long_chat)
    for messages, window, due, case in (
        (long_chat, int(tokens / 0.55), True, tr("filled 55% of the context window")),
        (long_chat, int(tokens / 0.45), False, tr("filled only 45% of the context window")),
        ([HumanMessage("Hello!"), *_chat(18)], 32_000, True, tr("had 40 short messages")),
        (_chat(18), 32_000, False, tr("had only 39 short messages")),
    ):
        model = FakeChatModel(context_window=window)
        with watch() as calls:
            state = _agent(model, answer(model)).invoke({"messages": messages}, thread("summary"))
        stored = _texts(state["messages"][:-1])
        if not due:
            require(
                stored == _texts(messages),
                tr("It summarised too soon: the thread {case}.", case=case),
            )
            continue
        require(
            len(stored) < len(messages),
            tr(
                "The thread {case}, and was not summarised. Check both trigger and keep.", case=case
            ),
        )
        require(
            stored[1:] == _texts(messages[-5:]),
            tr(
                "Five messages should follow the summary, not {number}. Check keep.",
                number=len(stored) - 1,
            ),
        )
        require(
            any("shellfish" in message.text for message in calls[0].messages),
            tr(
                "The summariser was never shown the first message. Turn off the 4,000-token limit "
                "with None, and keep {messages} in any prompt of your own."
            ),
        )


def make_recall() -> Any:
    @dynamic_prompt
    def recall(request: Any) -> str:
        namespace = ("users", request.runtime.context.user_id, "facts")
        items = request.runtime.store.search(namespace, limit=200)
        facts = [f"- {item.value['text']}" for item in items]
        instructions = request.system_prompt or ""
        return "\n".join([instructions, "What you know about the user:", *facts])

    return recall


def verify_make_recall(answer: Any) -> None:
    store = InMemoryStore()
    memories: dict[str, list[str]] = {"ingrid": [], "kofi": [], "newcomer": []}
    recall = answer()
    for user, facts, instructions in (
        ("ingrid", ["The user loves jazz."], "Quote prices in kroner."),
        ("kofi", [f"The user has walked trail {n}." for n in range(200)], "Be brief."),
        ("ingrid", ["The user lives in Bergen."], None),
        ("newcomer", [], "Be brief."),
    ):
        for fact in facts:
            store.put(("users", user, "facts"), fact, {"text": fact})
        if memories[user]:
            store.put(("users", user, "drafts"), "1", {"text": "Dear Aunt Sigrid"})
        memories[user] += facts
        agent = _agent(
            FakeChatModel(), recall, system_prompt=instructions, context_schema=Context, store=store
        )
        with watch() as calls:
            state = agent.invoke({"messages": ["Hello!"]}, thread(user), context=Context(user))
        require(
            len(state["messages"]) == 2,
            tr("The thread should hold only the question and the reply. Use dynamic_prompt."),
        )
        prompt = " ".join(m.text for m in calls[-1].messages if m.type == "system")
        others = [fact for other, known in memories.items() if other != user for fact in known]
        require(
            not any(fact in prompt for fact in others),
            tr("The prompt holds another user's memories. Take the user_id from the context."),
        )
        require(
            "Sigrid" not in prompt,
            tr(
                'The prompt holds an item that is no memory. Search ("users", user_id, "facts") '
                "only."
            ),
        )
        shown = sum(fact in prompt for fact in memories[user])
        require(
            shown == len(memories[user]),
            tr(
                "The system prompt holds {shown} of the user's {number} memories. Search on every "
                "call, and mind the limit.",
                shown=shown,
                number=len(memories[user]),
            ),
        )
        require(
            (instructions or "") in prompt,
            tr("The agent's own instructions are gone. Begin with request.system_prompt."),
        )
        require(
            "None" not in prompt, tr('With no system_prompt, the model was shown the word "None".')
        )


EXERCISES = {
    "15.1": Exercise(
        verify_make_window,
        make_window,
        hints=(
            "Define a @wrap_model_call function inside make_window, and return it.",
            'With start_on="human", trim_messages returns [] when the current turn does not fit.',
            "In that case find the index of the last human message, and take the list from there.",
        ),
    ),
    "15.2": Exercise(
        verify_make_summariser,
        make_summariser,
        hints=(
            "A list of triggers fires when any one of them is reached. One can be a fraction.",
            "Set keep too, and trim_tokens_to_summarize=None so that nothing is hidden.",
        ),
    ),
    "15.3": Exercise(
        verify_make_recall,
        make_recall,
        hints=(
            "Start from with_memories: define it inside make_recall, and return it.",
            'Pass limit=200 to search, and begin the text with request.system_prompt or "".',
        ),
    ),
}
