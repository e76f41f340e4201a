"""Exercises for lesson 05: tools."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call
from langchain_core.tools import BaseTool, ToolException, tool

from course_utils.exercises.exercise import Exercise, Mistake, require
from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def _call(id: str, name: str = "count_seats", **args: Any) -> ToolCall:
    return tool_call(name=name, args=args, id=id)


def _request(*calls: ToolCall, malformed: str) -> AIMessage:
    broken = invalid_tool_call(name="count_seats", args='{"city": ', id=malformed, error="Bad JSON")
    return AIMessage("", tool_calls=list(calls), invalid_tool_calls=[broken])


def make_converter(rates: dict[str, float]) -> BaseTool:
    @tool
    def convert_euros(euros: float, currency: str) -> float:
        """Convert euros into another currency, given by a code such as JPY."""
        if currency not in rates:
            raise ToolException(f"Unknown currency. Use one of: {', '.join(rates)}.")
        return euros * rates[currency]

    convert_euros.handle_tool_error = True
    return convert_euros


def verify_make_converter(answer: Any) -> None:
    converter = answer({"NOK": 11.5, "GHS": 16.0})
    require(isinstance(converter, BaseTool), tr("Return a tool: a function decorated with @tool."))
    require(
        set(converter.args) == {"euros", "currency"},
        tr(
            "The tool's arguments must be euros and currency, not {args}.",
            args=list(converter.args),
        ),
    )
    for euros, currency, expected in [(10, "NOK", 115.0), (2.5, "GHS", 40.0), (0.5, "NOK", 5.75)]:
        amount = converter.invoke({"euros": euros, "currency": currency})
        require(
            amount == expected,
            tr(
                "{euros} euros in {currency} should be the number {expected}, not {amount!r}.",
                euros=euros,
                currency=currency,
                expected=expected,
                amount=amount,
            ),
        )
    try:
        result = converter.invoke(_call("a", converter.name, euros=1, currency="CHF"))
    except Exception as error:
        raise Mistake(
            tr(
                "An unknown currency raised {name}, which leaves the call unanswered. Raise "
                "ToolException, and set handle_tool_error on the tool.",
                name=type(error).__name__,
            )
        ) from error
    require(
        result.status == "error",
        tr("An unknown currency was reported as a success. Raise ToolException; do not return it."),
    )
    require(
        "NOK" in result.text and "GHS" in result.text,
        tr("The error must name the known currencies, so that the model can try again."),
    )


def answer_calls(request: AIMessage, tools: list[BaseTool]) -> list[ToolMessage]:
    by_name = {each.name: each for each in tools}
    results = [
        ToolMessage("Invalid JSON. Try again.", tool_call_id=broken["id"], status="error")
        for broken in request.invalid_tool_calls
    ]
    for call in request.tool_calls:
        # One try for each call, so that a failure does not cost the others their results.
        try:
            results.append(by_name[call["name"]].invoke(call))
        except Exception as error:
            results.append(ToolMessage(repr(error), tool_call_id=call["id"], status="error"))
    return results


def verify_answer_calls(answer: Any) -> None:
    ran = []

    @tool
    def count_seats(city: str) -> str:
        """Count the free seats on the train to a city."""
        ran.append(city)
        if city == "Accra":
            raise TimeoutError("No reply.")
        if city == "Atlantis":
            raise ToolException("No such station.")
        return f"4 seats to {city}"

    count_seats.handle_tool_error = True

    calls = [_call("crash", city="Accra"), _call("good", city="Bergen"), _call("unknown", "fly")]
    try:
        results = answer(_request(*calls, malformed="broken"), [count_seats])
    except (TimeoutError, KeyError) as error:
        raise Mistake(
            tr(
                "A {name} escaped, so no call got a result. Turn a crash or an unknown tool into "
                "an error result.",
                name=type(error).__name__,
            )
        ) from error
    require(
        isinstance(results, list) and all(isinstance(each, ToolMessage) for each in results),
        tr(
            "Return a list of ToolMessages. A tool makes one when you invoke it with the whole "
            "call."
        ),
    )
    for id, what, status in [
        ("good", tr("The good call"), "success"),
        ("crash", tr("The call whose tool raised"), "error"),
        ("unknown", tr("The call to an unknown tool"), "error"),
        ("broken", tr("The malformed call, in invalid_tool_calls,"), "error"),
    ]:
        own = [each for each in results if each.tool_call_id == id]
        require(
            len(own) == 1,
            tr("{what} needs one result, and has {number}.", what=what, number=len(own)),
        )
        require(
            own[0].status == status,
            tr('{what} needs a result with status="{status}".', what=what, status=status),
        )
        require(
            status == "error" or own[0].text == "4 seats to Bergen",
            tr("{what} must get what its tool returned.", what=what),
        )
    require(len(results) == 4, tr("Four calls need 4 results, not {number}.", number=len(results)))
    require(
        sorted(ran) == ["Accra", "Bergen"],
        tr("Run each call once. The tool ran for {ran}.", ran=ran),
    )

    alone = answer(_request(malformed="alone"), [count_seats])
    require(
        [each.tool_call_id for each in alone or []] == ["alone"],
        tr("A request whose only call is malformed needs one result too."),
    )
    refused = answer(AIMessage("", tool_calls=[_call("lost", city="Atlantis")]), [count_seats])
    require(
        [each.status for each in refused] == ["error"],
        tr(
            'A tool raised an error that it handles itself, and its result needs status="error". '
            "Invoke the tool with the whole call, and keep the ToolMessage that it returns."
        ),
    )


def close_calls(messages: list[BaseMessage]) -> list[BaseMessage]:
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    closed: list[BaseMessage] = []
    for message in messages:
        closed.append(message)
        if isinstance(message, AIMessage):
            ids = [call["id"] for call in message.tool_calls]
            ids += [call["id"] for call in message.invalid_tool_calls]
            closed += [
                ToolMessage("The tool did not finish.", tool_call_id=call_id, status="error")
                for call_id in ids
                if call_id not in answered
            ]
    return closed


def verify_close_calls(answer: Any) -> None:
    history: list[BaseMessage] = [
        HumanMessage("Are there seats to Bergen or Oslo?"),
        AIMessage("", tool_calls=[_call("a", city="Bergen"), _call("b", city="Oslo")]),
        ToolMessage("4 seats", tool_call_id="a"),
        HumanMessage("Hello?"),
        _request(malformed="c"),
        HumanMessage("Try Lima and Quito."),
        _request(_call("e", city="Lima"), malformed="f"),
        HumanMessage("Try Oslo again."),
        AIMessage("", tool_calls=[_call("d", city="Oslo")]),
    ]
    given = list(history)
    closed = answer(given)
    require(
        given == history, tr("Build a new list. The one that you are given belongs to the state.")
    )
    require(
        isinstance(closed, list) and [each for each in closed if each in history] == history,
        tr("Return a list with all the original messages, in their order."),
    )
    added = [each for each in closed if each not in history]
    require(
        all(isinstance(each, ToolMessage) and each.status == "error" for each in added),
        tr('Add only ToolMessages, each with status="error".'),
    )
    ids = {each.tool_call_id for each in added}
    require("a" not in ids, tr("A call that already had a result was given a second one."))
    require("b" in ids, tr("The first request, which has one of its two results, is still open."))
    require("c" in ids, tr("A malformed call is still open. Look in invalid_tool_calls too."))
    require("d" in ids, tr("The call in the very last message is still open."))
    require(
        {"e", "f"} <= ids,
        tr("One request had two open calls, one valid and one malformed. Each needs a result."),
    )
    try:
        FakeChatModel().invoke(closed)
    except CourseError as error:
        raise Mistake(tr("The model still rejects the list: {error}", error=error)) from error


EXERCISES = {
    "05.1": Exercise(
        verify_make_converter,
        make_converter,
        hints=(
            "Define a @tool function inside make_converter, with type hints and a docstring.",
            "A tool that returns has succeeded. See how the lesson's web_search fails.",
            "Raise ToolException with the keys of rates in its text, and set "
            "handle_tool_error = True on the tool before you return it.",
        ),
    ),
    "05.2": Exercise(
        verify_answer_calls,
        answer_calls,
        hints=(
            "The calls are in two lists: request.tool_calls and request.invalid_tool_calls.",
            "For each valid call, find its tool and invoke it inside one try. On failure, add "
            'ToolMessage(text, tool_call_id=call["id"], status="error").',
        ),
    ),
    "05.3": Exercise(
        verify_close_calls,
        close_calls,
        hints=(
            "First collect the tool_call_id of every result that the list already has.",
            "Copy the messages one by one. Straight after each AIMessage, add a result for each "
            "of its calls, valid or not, whose id you did not collect.",
        ),
    ),
}
