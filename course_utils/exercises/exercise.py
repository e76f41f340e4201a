"""What a lesson's module needs to define an exercise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.views.wording import describe, harmless
from memory_kit.translation import tr


@dataclass(frozen=True)
class Exercise:
    """`verify` runs an answer and raises `Mistake` if it misbehaves. `solution` is one that passes.

    The learner is shown the solution's source, with the imports and definitions that it uses.
    """

    verify: Callable[[Any], None]
    solution: Callable[..., Any]
    hints: tuple[str, ...]


class Mistake(Exception):
    """What an answer got wrong, in the lesson's terms."""


def require(holds: object, mistake: str) -> None:
    """Stop the check with `mistake` unless the answer has the property."""
    if not holds:
        raise Mistake(mistake)


def require_equal(got: Any, expected: Any, what: str) -> None:
    """Where the cause cannot be known: say `what` was looked at, and show both values."""
    if got != expected:
        raise Mistake(
            tr(
                "{what}\nExpected: {expected}\nGot: {got}",
                what=what,
                expected=shown(expected),
                got=shown(got),
            )
        )


def shown(value: Any) -> str:
    """A value on one short line."""
    text = " ".join(harmless(describe(value)[:3000]).split())
    return text if len(text) <= 400 else f"{text[:400]}…"


def thread(thread_id: str) -> RunnableConfig:
    """A config for one thread. The low step limit makes an answer that loops fail quickly."""
    return {"configurable": {"thread_id": thread_id}, "recursion_limit": 50}


def chat_graph(model: BaseChatModel) -> Any:
    """The graph of lesson 02: one node, named "assistant", and a checkpointer."""
    builder = StateGraph(MessagesState)
    builder.add_node("assistant", lambda state: {"messages": [model.invoke(state["messages"])]})
    return builder.add_edge(START, "assistant").compile(checkpointer=InMemorySaver())


def say(graph: Any, text: str, config: RunnableConfig) -> AIMessage:
    """Take one turn in a chat graph, and return the reply."""
    last = graph.invoke({"messages": [{"role": "user", "content": text}]}, config)["messages"][-1]
    if not isinstance(last, AIMessage):
        raise Mistake(
            tr(
                "After the user said {text!r}, the thread did not end with a model's reply.",
                text=text,
            )
        )
    return last
