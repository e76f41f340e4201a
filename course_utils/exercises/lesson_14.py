"""Exercises for lesson 14: middleware."""

import asyncio
import inspect
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from unittest.mock import patch

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
    before_agent,
    wrap_model_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def _layers(middleware: Any) -> list[Any]:
    require(
        isinstance(middleware, list | tuple)
        and all(isinstance(layer, AgentMiddleware) for layer in middleware),
        tr("Return a list of middleware: decorated functions, or instances of a class."),
    )
    return list(middleware)


def _agent(model: BaseChatModel, tools: list[Any], middleware: Any) -> Any:
    return create_agent(model, tools, middleware=_layers(middleware), checkpointer=InMemorySaver())


def _calling(*names: str, model_name: str = "fake") -> FakeChatModel:
    calls = [{"name": name, "args": {}, "id": f"call-{name}"} for name in names]
    return FakeChatModel(script=[AIMessage("", tool_calls=calls), "Done."], model_name=model_name)


@tool
def _book_hotel() -> str:
    """Book a hotel."""
    return "Booked." if interrupt("Book it?") else "Cancelled."


class GradedState(AgentState[None]):
    difficulty: str


def route_once(grade: Callable[[str], str], models: dict[str, BaseChatModel]) -> list[Any]:
    @before_agent(state_schema=GradedState)
    def grade_turn(state: GradedState, runtime: Any) -> dict[str, Any]:
        return {"difficulty": grade(state["messages"][-1].text)}

    @wrap_model_call
    def choose_model(request: Any, handler: Any) -> Any:
        return handler(request.override(model=models[request.state["difficulty"]]))

    return [grade_turn, choose_model]


def verify_route_once(answer: Any) -> None:
    graded: list[str] = []

    def grade(text: str) -> str:
        graded.append(text)
        return "large" if "hotel" in text else "small"

    models = {
        "small": FakeChatModel(script=["Hello."] * 9, model_name="small"),
        "large": _calling(_book_hotel.name, model_name="large"),
    }
    agent = _agent(FakeChatModel(script=["Hello."] * 9), [_book_hotel], answer(grade, models))
    said: list[str] = []

    def models_used(given: Any, name: str) -> list[str]:
        try:
            with watch() as calls:
                agent.invoke(given, thread(name))
        except KeyError as error:
            require(
                error.args != ("difficulty",),
                tr(
                    'The state has no "difficulty". The hook that grades must return it, and must '
                    "declare it with state_schema=."
                ),
            )
            raise
        require_equal(
            graded,
            said,
            tr("What grade was given. Call it once a turn, with the text of the newest message."),
        )
        return [call.model for call in calls]

    for name, text, expected in [
        ("ingrid", "Hi, I'm Ingrid.", "small"),
        ("ingrid", "Book a hotel in Oslo.", "large"),
        ("kofi", "Hi, I'm Kofi.", "small"),
    ]:
        said.append(text)
        require_equal(
            models_used({"messages": text}, name),
            [expected],
            tr(
                "The models that were called for {text!r}, which was graded {expected!r}.",
                text=text,
                expected=expected,
            ),
        )
    require(
        models_used(Command(resume=True), "ingrid") == ["large"],
        tr(
            "Ingrid's turn paused, and resumed with the grade of Kofi's. Keep the grade in the "
            "state."
        ),
    )


def guard_tools(allowed: dict[str, set[str]]) -> list[Any]:
    def permits(request: Any, name: str) -> bool:
        return name in allowed.get(request.runtime.context.role, set())

    def narrowed(request: Any) -> Any:
        return request.override(tools=[t for t in request.tools if permits(request, t.name)])

    def refusal(request: Any) -> ToolMessage | None:
        call = request.tool_call
        if permits(request, call["name"]):
            return None
        return ToolMessage("Not allowed.", tool_call_id=call["id"], status="error")

    class Guard(AgentMiddleware):
        def wrap_model_call(self, request: Any, handler: Any) -> Any:
            return handler(narrowed(request))

        async def awrap_model_call(self, request: Any, handler: Any) -> Any:
            return await handler(narrowed(request))

        def wrap_tool_call(self, request: Any, handler: Any) -> Any:
            return refusal(request) or handler(request)

        async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
            return refusal(request) or await handler(request)

    return [Guard()]


@dataclass
class _Context:
    role: str


def verify_guard_tools(answer: Any) -> None:
    for method in ("invoke", "ainvoke"):
        for role in ("guest", "pilot", "stranger"):
            _verify_role(answer, role, method)


def _insisting_on_await(name: str, hook: Any) -> Any:
    """An async wrap hook that reports a missing `await`, which LangChain would trip over later."""

    async def checked(request: Any, handler: Any) -> Any:
        pending = hook(request, handler)
        require(inspect.isawaitable(pending), tr("{name} must be an async def.", name=name))
        result = await pending
        if inspect.iscoroutine(result):
            result.close()
            raise Mistake(
                tr(
                    "{name} returned a coroutine: an await is missing before its handler.",
                    name=name,
                )
            )
        return result

    return checked


def _verify_role(answer: Any, role: str, method: str) -> None:
    allowed = {"guest": {"read_map"}, "pilot": {"read_map", "take_off"}}
    expected, ran = allowed.get(role, set()), set()

    def recorded(name: str) -> Any:
        return tool(name, description=name)(lambda: ran.add(name))

    names = ("read_map", "take_off")
    middleware = _layers(answer(allowed))
    for layer in middleware:
        for hook in ("awrap_model_call", "awrap_tool_call"):
            setattr(layer, hook, _insisting_on_await(hook, getattr(layer, hook)))
    agent = _agent(_calling(*names), [recorded(name) for name in names], middleware)
    case = tr("Under {method}, the role {role!r}", method=method, role=role)

    def run() -> Any:
        state = getattr(agent, method)({"messages": "Go."}, thread(role), context=_Context(role))
        return asyncio.run(state) if method == "ainvoke" else state

    try:
        # A notebook's own event loop is already running, so ainvoke needs another thread.
        with watch() as calls, ThreadPoolExecutor(1) as pool:
            state = pool.submit(run).result()
    except NotImplementedError as error:
        if "wrap_" not in str(error):
            raise
        raise Mistake(
            tr(
                "A wrap hook has no form for {method}. Write both forms of each, in a class.",
                method=method,
            )
        ) from None
    except KeyError as error:
        require(
            error.args != (role,), tr("{case} is not listed, and so may use nothing.", case=case)
        )
        raise
    require(
        ran <= expected,
        tr(
            "{case} ran {ran}. Hiding a tool does not forbid it: refuse the call where the tool "
            "runs.",
            case=case,
            ran=sorted(ran - expected),
        ),
    )
    require(
        ran == expected,
        tr(
            "{case} may use {expected}, but only {ran} ran.",
            case=case,
            expected=sorted(expected),
            ran=sorted(ran),
        ),
    )
    require(
        set(calls[0].tools) == expected,
        tr(
            "{case} was offered {tools}. Offer the model only {expected}.",
            case=case,
            tools=sorted(calls[0].tools),
            expected=sorted(expected),
        ),
    )
    errors = {m.tool_call_id for m in state["messages"] if m.type == "tool" and m.status == "error"}
    require(
        errors == {f"call-{name}" for name in names if name not in expected},
        tr('A refused call, and no other, must get a result with status="error".'),
    )


def safety_net() -> list[Any]:
    apologise = ToolErrorMiddleware(lambda error, request: "Sorry, the tool failed.")
    retry = ToolRetryMiddleware(
        max_retries=2, retry_on=(ConnectionError,), on_failure="error", initial_delay=0
    )
    # The first is outermost, so it sees only the errors that the retries could not cure.
    return [apologise, retry]


def verify_safety_net(answer: Any) -> None:
    _verify_failure(answer, ConnectionError, failures=2, attempts=3)
    _verify_failure(answer, ConnectionError, failures=9, attempts=3)
    _verify_failure(answer, ValueError, failures=9, attempts=1)
    _verify_failure(answer, TimeoutError, failures=9, attempts=1)
    agent = _agent(_calling(_book_hotel.name), [_book_hotel], answer())
    require(
        "__interrupt__" in agent.invoke({"messages": "Book a hotel in Oslo."}, thread("pause")),
        tr("A tool called interrupt, and the agent did not pause. A catch-all swallowed it."),
    )


def _verify_failure(answer: Any, kind: type[Exception], failures: int, attempts: int) -> None:
    started: list[float] = []
    waits: list[float] = []
    worker, real_sleep = threading.local(), time.sleep

    def sleep(seconds: float) -> None:
        if getattr(worker, "ran_the_tool", False):
            waits.append(seconds)
        else:
            real_sleep(seconds)

    @tool
    def find_ferries() -> str:
        """Find today's ferries."""
        worker.ran_the_tool = True
        started.append(time.monotonic())
        if len(started) <= failures:
            raise kind("ferry-db-7 said no")
        return "One at noon."

    agent = _agent(_calling("find_ferries"), [find_ferries], answer())
    try:
        with patch("time.sleep", sleep):
            messages = agent.invoke({"messages": "Any ferries?"}, thread("ferry"))["messages"]
    except kind as error:
        require(
            "ferry-db-7" not in str(error),
            tr(
                "The tool's {name} ended the turn. Turn it into an error result.",
                name=kind.__name__,
            ),
        )
        raise
    tried = len(started)
    require(
        tried == attempts,
        tr(
            "Attempts at a tool that raises {name}: {tried}, and it should be {attempts}. Retry "
            "only ConnectionError, twice, inside the layer that catches errors.",
            name=kind.__name__,
            tried=tried,
            attempts=attempts,
        ),
    )
    # The clock catches a sleep that was imported by name. A busy machine seldom delays every retry.
    shortest = min((later - earlier for earlier, later in pairwise(started)), default=0)
    require(
        not any(waits) and shortest < 0.4,
        tr("There was a wait between attempts. ToolRetryMiddleware waits unless initial_delay=0."),
    )
    status = "error" if failures >= attempts else "success"
    require(
        messages[2].status == status,
        tr('The last attempt\'s result needs status="{status}".', status=status),
    )
    require(
        not any("ferry-db-7" in message.text for message in messages),
        tr(
            "The exception's text reached the thread. Write your own sentence, and give "
            'ToolRetryMiddleware on_failure="error" if you use it.'
        ),
    )


EXERCISES = {
    "14.1": Exercise(
        verify_route_once,
        route_once,
        hints=(
            "You need two hooks: one that fires once a turn and can write to the state, "
            "and one that can change the model.",
            "Give before_agent the state_schema. In that hook, the user's message is "
            'the last one, so return {"difficulty": grade(state["messages"][-1].text)}.',
            'In wrap_model_call, override the model with models[request.state["difficulty"]].',
        ),
    ),
    "14.2": Exercise(
        verify_guard_tools,
        guard_tools,
        hints=(
            "Join hide_tools and enforce_role in one AgentMiddleware class, and return a list "
            "with one instance of it.",
            "It needs four methods: wrap_model_call, wrap_tool_call, awrap_model_call and "
            "awrap_tool_call. The async ones await the handler.",
        ),
    ),
    "14.3": Exercise(
        verify_safety_net,
        safety_net,
        hints=(
            "Two built-in middleware do it between them. Which must be the outer layer?",
            "Put ToolErrorMiddleware first. Give ToolRetryMiddleware max_retries=2, retry_on, "
            'initial_delay=0 and on_failure="error", so that its last error reaches the first.',
        ),
    ),
}
