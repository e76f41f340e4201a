"""Exercises for lesson 12: tools that remember."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, interrupt

from course_utils.exercises.exercise import Exercise, Mistake, require, thread
from course_utils.exercises.lesson_10 import LoopGuardStore
from memory_kit.translation import tr


@dataclass
class _Context:
    user_id: str


class _State(MessagesState):
    budget: int


def _tool_graph(*tools: BaseTool) -> Any:
    builder = StateGraph(_State, context_schema=_Context).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "tools")
    return builder.compile(checkpointer=InMemorySaver(), store=LoopGuardStore())


def _request(called: BaseTool, **args: Any) -> dict[str, Any]:
    call = {"name": called.name, "args": args, "id": str(uuid4())}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def _require_arguments(given: Any, *names: str) -> None:
    require(isinstance(given, BaseTool), tr("A tool is a function decorated with @tool."))
    require(
        set(given.args) == set(names),
        tr(
            "The model should fill in {names} for {name}, not {args}. Take everything else from a "
            "parameter annotated with ToolRuntime.",
            names=list(names),
            name=given.name,
            args=list(given.args),
        ),
    )


def make_wish_tools() -> list[BaseTool]:
    @tool
    def add_wish(city: str, runtime: ToolRuntime[Any]) -> str:
        """Add a city to the user's wish list."""
        assert runtime.store is not None
        namespace = ("users", runtime.context.user_id, "wishes")
        # One item for each city, so that parallel calls cannot overwrite each other.
        runtime.store.put(namespace, city, {"city": city})
        return f"Added {city}."

    @tool
    def list_wishes(runtime: ToolRuntime[Any]) -> str:
        """List the cities on the user's wish list."""
        assert runtime.store is not None
        namespace = ("users", runtime.context.user_id, "wishes")
        cities: list[str] = []
        while page := runtime.store.search(namespace, offset=len(cities)):
            cities += [item.value["city"] for item in page]
        return ", ".join(cities) or "The wish list is empty."

    return [add_wish, list_wishes]


def verify_make_wish_tools(answer: Any) -> None:
    tools = answer()
    require(isinstance(tools, list | tuple) and len(tools) == 2, tr("Return a list of two tools."))
    add, show = tools
    require(
        getattr(add, "args", None) or "city" not in getattr(show, "args", {}),
        tr("The tools are in the wrong order: the one that adds a city comes first."),
    )
    _require_arguments(add, "city")
    _require_arguments(show)
    graph = _tool_graph(add, show)

    def run(user_id: str, called: BaseTool, **args: str) -> str:
        state = graph.invoke(
            _request(called, **args), thread(str(uuid4())), context=_Context(user_id)
        )
        return str(state["messages"][-1].text)

    run("ingrid", add, city="Accra")
    require(
        "Accra" not in run("kofi", show), tr("Kofi saw Ingrid's wish. Use the context's user_id.")
    )
    require(
        "Accra" in run("ingrid", show) and graph.store.search(()),
        tr("Ingrid's wish must reach her next thread by way of runtime.store."),
    )
    run("kofi", add, city="Bergen")
    run("ingrid", add, city="Quito")
    listed = run("ingrid", show)
    require("Bergen" not in listed, tr("Ingrid saw Kofi's wish. Use the context's user_id."))
    require(
        "Accra" in listed and "Quito" in listed,
        tr("Two wishes became one. A put under the same key replaces the whole value."),
    )
    more = [f"Town {number:02}" for number in range(34)]
    for city in more:
        run("ingrid", add, city=city)
    listed = run("ingrid", show)
    require(
        all(city in listed for city in ["Accra", "Quito", *more]),
        tr("Some of Ingrid's 36 wishes are missing. By default, search stops at ten items."),
    )


def make_spend_tool() -> BaseTool:
    @tool
    def spend(euros: int, runtime: ToolRuntime[Any]) -> Any:
        """Take an amount off the trip's budget."""
        left = runtime.state["budget"] - euros
        if left < 0:
            return ToolMessage("Over budget.", tool_call_id=runtime.tool_call_id, status="error")
        result = ToolMessage(f"{left} euros are left.", tool_call_id=runtime.tool_call_id)
        return Command(update={"budget": left, "messages": [result]})

    return spend


def verify_make_spend_tool(answer: Any) -> None:
    spend = answer()
    _require_arguments(spend, "euros")
    graph, config = _tool_graph(spend), thread("trip")
    budget = 500
    graph.update_state(config, {"budget": budget}, as_node="tools")
    for euros, left in [(130, 370), (371, 370), (370, 0)]:
        try:
            state = graph.invoke(_request(spend, euros=euros), config, context=_Context("ingrid"))
        except ValueError as error:
            if "ToolMessage" not in str(error):
                raise
            raise Mistake(
                tr(
                    "The call got no result. Put a ToolMessage with runtime.tool_call_id in the "
                    'update, under "messages".'
                )
            ) from error
        asked = tr("Asked to spend {euros} of {budget} euros", euros=euros, budget=budget)
        result = state["messages"][-1]
        require(
            state["budget"] == left,
            tr(
                "{asked}, the tool should leave a budget of {left}, not {budget}. Return a "
                "Command to change it, and only when it covers the amount.",
                asked=asked,
                left=left,
                budget=state["budget"],
            ),
        )
        status = "error" if euros > budget else "success"
        require(
            result.status == status,
            tr('{asked}, the result needs status="{status}".', asked=asked, status=status),
        )
        require(
            status == "error" or str(left) in result.text,
            tr("{asked}, the result must say that {left} are left.", asked=asked, left=left),
        )
        budget = left


def approve(graph: Any, thread_id: str, context: Any, owners: dict[str, str]) -> None:
    if owners.get(thread_id) != context.user_id:
        raise PermissionError("This is not your conversation.")
    config = {"configurable": {"thread_id": thread_id}}
    # The checkpoint holds no context, so we pass it again.
    graph.invoke(Command(resume="yes"), config, context=context)


def verify_approve(answer: Any) -> None:
    resumed = []

    @tool
    def cancel_trip(runtime: ToolRuntime[Any]) -> str:
        """Cancel the user's trip."""
        resumed.append((interrupt("Cancel the trip?"), runtime.context))
        return "Done."

    graph, owners = _tool_graph(cancel_trip), {"a": "ingrid", "b": "kofi", "d": "kofi2"}
    for thread_id in "abcd":
        graph.invoke(_request(cancel_trip), thread(thread_id), context=_Context("ingrid"))
    for thread_id, whose in [
        ("a", tr("Ingrid's thread")),
        ("c", tr("a thread with no owner")),
        ("d", tr("the thread of the user 'kofi2'")),
    ]:
        try:
            answer(graph, thread_id, _Context("kofi"), owners)
        except PermissionError:
            require(
                not resumed,
                tr("Kofi was refused too late: {whose} had already resumed.", whose=whose),
            )
        except KeyError as error:
            raise Mistake(
                tr("For {whose}, raise PermissionError and not KeyError.", whose=whose)
            ) from error
        else:
            raise Mistake(
                tr("Kofi tried to approve {whose}, and got no PermissionError.", whose=whose)
            )
    answer(graph, "a", _Context("ingrid"), owners)
    require(
        [reply for reply, _ in resumed] == ["yes"] and not graph.get_state(thread("a")).next,
        tr('Ingrid approved her own thread. Resume it with Command(resume="yes").'),
    )
    require(
        resumed[0][1] == _Context("ingrid"),
        tr("The tool resumed without Ingrid's context. It is not saved, so pass it again."),
    )


EXERCISES = {
    "12.1": Exercise(
        verify_make_wish_tools,
        make_wish_tools,
        hints=(
            "Give both tools a parameter runtime: ToolRuntime[Any], for the store and the context.",
            "Put runtime.context.user_id in the namespace, and use the city as the key.",
            "search returns ten items unless you pass a limit. Page with offset to get them all.",
        ),
    ),
    "12.2": Exercise(
        verify_make_spend_tool,
        make_spend_tool,
        hints=(
            'Read runtime.state["budget"]. Assigning to it changes nothing: return a Command.',
            'The update needs two keys, "budget" and "messages", as in set_destination.',
            'To refuse, return ToolMessage(text, tool_call_id=..., status="error") by itself.',
        ),
    ),
    "12.3": Exercise(
        verify_approve,
        approve,
        hints=(
            "Compare owners.get(thread_id) with context.user_id before you touch the graph.",
            'Resume with graph.invoke(Command(resume="yes"), config, context=context).',
        ),
    ),
}
