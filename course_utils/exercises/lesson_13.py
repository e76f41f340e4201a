"""Exercises for lesson 13: create_agent."""

import operator
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import uuid4

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, say, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def _calls(name: str, *arguments: dict[str, Any]) -> AIMessage:
    calls = [{"name": name, "args": args, "id": uuid4().hex} for args in arguments]
    return AIMessage("", tool_calls=calls)


def _require_results(state: dict[str, Any], signature: str) -> None:
    for message in state["messages"]:
        require(
            message.type != "tool" or message.status != "error",
            tr(
                "The model called {signature}, and the result was an error: {text}",
                signature=signature,
                text=message.text,
            ),
        )


@dataclass
class Context:
    user_id: str


def build_agent(model: BaseChatModel, store: BaseStore, instructions: str) -> Any:
    @tool
    def save_seat(seat: str, runtime: ToolRuntime[Context]) -> str:
        """Save the kind of seat that the user prefers."""
        assert runtime.store is not None, "pass store= to create_agent"
        runtime.store.put(("users", runtime.context.user_id), "seat", {"seat": seat})
        return "Saved."

    return create_agent(
        model,
        tools=[save_seat],
        system_prompt=instructions,
        context_schema=Context,
        checkpointer=InMemorySaver(),
        store=store,
    )


def verify_build_agent(answer: Any) -> None:
    seats, store = {"ingrid": "window", "kofi": "aisle"}, InMemoryStore()
    script: list[str | AIMessage] = []
    for seat in seats.values():
        script += [_calls("save_seat", {"seat": seat}), "Done."]
    agent = answer(FakeChatModel(script=script), store, "Be cheerful.")
    require(getattr(agent, "checkpointer", None), tr("Return an agent that has a checkpointer."))

    for user, seat in seats.items():
        with watch() as calls:
            state = agent.invoke(
                {"messages": f"I prefer the {seat}."},
                thread(uuid4().hex),
                context={"user_id": user},
            )
        _require_results(state, "save_seat(seat)")
        first = calls[0].messages[0]
        require(
            (first.type, first.text) == ("system", "Be cheerful."),
            tr("The model did not see the instructions first. Pass them as system_prompt."),
        )
        item = store.get(("users", user), "seat")
        require(
            item and item.value == {"seat": seat},
            tr(
                "The store should hold {{'seat': {seat!r}}} under ('users', {user!r}) and the key "
                "'seat'. Use the store that you are given, and the user_id from the context.",
                seat=seat,
                user=user,
            ),
        )


class BudgetState(AgentState[None]):
    spent: Annotated[int, operator.add]


def build_budget_agent(model: BaseChatModel) -> Any:
    @tool
    def add_expense(euros: int, runtime: ToolRuntime) -> Command[Any]:
        """Record an expense, in euros."""
        result = ToolMessage("Recorded.", tool_call_id=runtime.tool_call_id)
        # The reducer does the adding, so parallel calls need not know of each other.
        return Command(update={"spent": euros, "messages": [result]})

    return create_agent(
        model, tools=[add_expense], state_schema=BudgetState, checkpointer=InMemorySaver()
    )


def verify_build_budget_agent(answer: Any) -> None:
    turns = [("a", [40], 40), ("a", [15, 15, 7], 77), ("b", [9], 9)]
    script: list[str | AIMessage] = []
    for _, amounts, _ in turns:
        script += [_calls("add_expense", *({"euros": euros} for euros in amounts)), "Done."]
    agent = answer(FakeChatModel(script=script))
    require(getattr(agent, "checkpointer", None), tr("Return an agent that has a checkpointer."))

    for name, amounts, total in turns:
        try:
            say(agent, "Record these expenses.", thread(name))
        except InvalidUpdateError:
            raise Mistake(
                tr("Parallel calls wrote one key in one step. Give it a reducer.")
            ) from None
        state = agent.get_state(thread(name)).values
        _require_results(state, "add_expense(euros)")
        require(
            state.get("spent"),
            tr(
                "Nothing was written to spent. Declare it in a state_schema, and have the tool "
                "return a Command that updates it."
            ),
        )
        require(
            state["spent"] == total,
            tr(
                "After the expenses {amounts}, thread {name!r} should have spent {total}, not "
                "{spent!r}. Return only the new amount, and let the reducer add it.",
                amounts=amounts,
                name=name,
                total=total,
                spent=state["spent"],
            ),
        )
        require(
            isinstance(state["spent"], int),
            tr(
                "spent must be an integer, and it is {spent!r}. Annotate euros as int.",
                spent=state["spent"],
            ),
        )


def take_turn(agent: Any, text: str, config: RunnableConfig, max_nights: int) -> str:
    state = agent.invoke({"messages": text}, config)
    while "__interrupt__" in state:
        requests = state["__interrupt__"][0].value["action_requests"]
        decisions = [
            {"type": "approve" if request["args"]["nights"] <= max_nights else "reject"}
            for request in requests
        ]
        state = agent.invoke(Command(resume={"decisions": decisions}), config)
    return str(state["messages"][-1].text)


def verify_take_turn(answer: Any) -> None:
    booked = []

    @tool
    def book_hotel(city: str, nights: int) -> str:
        """Book a hotel in a city."""
        booked.append(city)
        return "Booked."

    script: list[str | AIMessage] = [
        _calls("book_hotel", {"city": "Oslo", "nights": 9}, {"city": "Bergen", "nights": 4}),
        _calls("book_hotel", {"city": "Bodø", "nights": 1}),
        "Your trip is ready.",
        "You are welcome.",
    ]
    agent = create_agent(
        FakeChatModel(script=script),
        tools=[book_hotel],
        middleware=[HumanInTheLoopMiddleware({"book_hotel": True})],
        checkpointer=InMemorySaver(),
    )
    config = thread("norway")
    try:
        reply = answer(agent, "Book my trip to Norway.", config, 4)
    except ValueError as error:
        require(
            "Number of human decisions" not in str(error),
            tr("One pause held two requests. Send one decision for each, in the same order."),
        )
        raise
    snapshot = agent.get_state(config)
    require(
        snapshot.values, tr("The thread is empty. Send the text to the agent, with the config.")
    )
    require(
        not snapshot.next, tr("The agent is still paused. Keep resuming until the turn is over.")
    )
    require(
        booked == ["Bergen", "Bodø"],
        tr(
            "With max_nights=4, Bergen (4 nights) and Bodø (1) should be booked, and Oslo (9) "
            "not. Your policy booked {booked}.",
            booked=booked,
        ),
    )
    results = [message for message in snapshot.values["messages"] if message.type == "tool"]
    require(
        sum(result.status == "error" for result in results) == 1,
        tr('Oslo was not booked, but its result counts as a success. Refuse with "reject".'),
    )
    require_equal(reply, "Your trip is ready.", tr("Return the text of the final reply."))
    require(
        answer(agent, "Thanks!", config, 4) == "You are welcome.",
        tr("A turn with no pause must return its reply too."),
    )


EXERCISES = {
    "13.1": Exercise(
        verify_build_agent,
        build_agent,
        hints=(
            "Start from the lesson's assistant. Which of its arguments do you still need?",
            "Define a dataclass with a user_id, and pass it as context_schema. "
            "The tool takes seat and runtime: ToolRuntime[Context], and needs a docstring.",
            'In the tool: runtime.store.put(("users", runtime.context.user_id), "seat", ...). '
            "Pass system_prompt, checkpointer and store to create_agent.",
        ),
    ),
    "13.2": Exercise(
        verify_build_budget_agent,
        build_budget_agent,
        hints=(
            "Parallel calls all read the same old total. So who should do the adding?",
            "operator.add works on integers too: spent: Annotated[int, operator.add].",
            'Return Command(update={"spent": euros, "messages": [result]}), where result is a '
            "ToolMessage with runtime.tool_call_id.",
        ),
    ),
    "13.3": Exercise(
        verify_take_turn,
        take_turn,
        hints=(
            'Resuming returns a state, which may be paused again. Loop while "__interrupt__" '
            "is in it.",
            'The requests are state["__interrupt__"][0].value["action_requests"], and each has '
            '"args". Resume with Command(resume={"decisions": [...]}), one decision for each.',
        ),
    ),
}
