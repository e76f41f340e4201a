"""Exercises for lesson 18: SQLite."""

import operator
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from course_utils.exercises.exercise import Exercise, Mistake, require, say, thread
from course_utils.views.calls import watch
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def open_chat(model: BaseChatModel, path: str) -> Any:
    def assistant(state: MessagesState) -> dict[str, Any]:
        return {"messages": [model.invoke(state["messages"])]}

    # No `with`: the connection must stay open for as long as the graph is in use.
    connection = sqlite3.connect(path, check_same_thread=False)
    builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
    return builder.compile(checkpointer=SqliteSaver(connection))


def _turn_in_another_thread(graph: Any, text: str) -> None:
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(say, graph, text, thread("desk")).result()
    except sqlite3.ProgrammingError as error:
        if "same thread" in str(error):
            raise Mistake(
                tr("The connection refused another Python thread. Pass check_same_thread=False.")
            ) from None
        if "closed" in str(error):
            raise Mistake(
                tr(
                    "The connection was closed before the first turn. It must outlive your "
                    "function."
                )
            ) from None
        raise


def verify_open_chat(answer: Any) -> None:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as connections:
        path = str(Path(folder) / "chat.db")

        def opened() -> Any:
            graph = answer(FakeChatModel(), path)
            require(
                isinstance(getattr(graph, "checkpointer", None), SqliteSaver),
                tr("Return a graph that is compiled with a SqliteSaver."),
            )
            connections.callback(graph.checkpointer.conn.close)
            return graph

        _turn_in_another_thread(opened(), "My name is Ingrid.")
        with SqliteSaver.from_conn_string(path) as saver:
            require(
                saver.get_tuple(thread("desk")),
                tr("The turn is not in the file. Connect to the path that you are given."),
            )
        with watch() as calls:
            say(opened(), "What is my name?", thread("desk"))
        require(
            calls and any("Ingrid" in message.text for message in calls[-1].messages),
            tr(
                "The second graph did not show the model what the first was told. Keep what is in "
                "the file, and pass the model all the messages."
            ),
        )


def recover(graph: Any, path: str) -> list[str]:
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT DISTINCT thread_id FROM checkpoints").fetchall()

    recovered = []
    for (thread_id,) in rows:
        config = {"configurable": {"thread_id": thread_id}}
        snapshot = graph.get_state(config)
        if snapshot.tasks and not snapshot.interrupts:
            graph.invoke(None, config, durability="sync")
            recovered.append(thread_id)
    return recovered


class _Order(TypedDict):
    done: Annotated[list[str], operator.add]


_STEPS = ["reserve", "pay", "notify"]


def _order_graph(saver: SqliteSaver, runs: list[tuple[str, str]]) -> Any:
    def step(name: str) -> Any:
        def run(state: _Order, config: RunnableConfig) -> dict[str, Any]:
            thread_id = config["configurable"]["thread_id"]
            runs.append((thread_id, name))
            if (thread_id, name) == ("paused", "pay"):
                interrupt("Pay?")
            return {"done": [name]}

        return name, run

    builder = StateGraph(_Order).add_sequence([step(name) for name in _STEPS])
    return builder.add_edge(START, _STEPS[0]).compile(checkpointer=saver)


def _cut_short(graph: Any, thread_id: str, node: str, *, writes_saved: bool) -> None:
    """Leave the rows that a kill would leave during `node`, or just after its writes."""
    history = list(graph.get_state_history(thread(thread_id)))
    last = next(snapshot for snapshot in history if snapshot.next == (node,))
    where = (thread_id, last.config["configurable"]["checkpoint_id"])
    with graph.checkpointer.cursor() as cursor:
        cursor.execute("DELETE FROM checkpoints WHERE thread_id = ? AND checkpoint_id > ?", where)
        cursor.execute("DELETE FROM writes WHERE thread_id = ? AND checkpoint_id > ?", where)
        if not writes_saved:
            cursor.execute("DELETE FROM writes WHERE thread_id = ? AND checkpoint_id = ?", where)


def verify_recover(answer: Any) -> None:
    runs: list[tuple[str, str]] = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = str(Path(folder) / "orders.db")
        with SqliteSaver.from_conn_string(path) as saver:
            graph = _order_graph(saver, runs)
            for thread_id in ("finished", "paused", "mid-step", "between-steps", "just-begun"):
                graph.invoke({"done": []}, thread(thread_id))
            _cut_short(graph, "mid-step", "pay", writes_saved=False)
            _cut_short(graph, "just-begun", START, writes_saved=False)
            _cut_short(graph, "between-steps", "pay", writes_saved=True)
            runs.clear()
            recovered = answer(graph, path)

    def ran(thread_id: str) -> list[str]:
        return [name for owner, name in runs if owner == thread_id]

    require(
        not ran("paused"), tr("You ran a thread that is waiting for a person. Look at interrupts.")
    )
    require(
        all(name != "reserve" for owner, name in runs if owner != "just-begun"),
        tr("A saved step ran again. Any input starts a new run: carry on with None."),
    )
    require(
        ran("mid-step") == ["pay", "notify"],
        tr("A run that was killed in the middle of a step is still unfinished."),
    )
    require(
        ran("between-steps") == ["notify"],
        tr(
            "You missed a run that died after a node's writes were saved, but before the "
            "checkpoint. Its next is empty, so look at its tasks."
        ),
    )
    require(
        ran("just-begun") == _STEPS,
        tr(
            "You missed a run that died just after its first checkpoint, before any writes were "
            "saved."
        ),
    )
    require(
        isinstance(recovered, list)
        and sorted(recovered) == ["between-steps", "just-begun", "mid-step"],
        tr(
            "Return the ids of just the threads that you finished, once each, not {recovered!r}.",
            recovered=recovered,
        ),
    )


EXERCISES = {
    "18.1": Exercise(
        verify_open_chat,
        open_chat,
        hints=(
            "A with block closes its connection when you return. What else makes a SqliteSaver?",
            "Call sqlite3.connect yourself, with check_same_thread=False, "
            "and compile with SqliteSaver(connection).",
        ),
    ),
    "18.2": Exercise(
        verify_recover,
        recover,
        hints=(
            "List the threads with SQL, and then ask the graph for a snapshot of each.",
            "A run was cut short if its snapshot has tasks and no interrupts.",
            "graph.invoke(None, config) carries on from the last checkpoint.",
        ),
    ),
}
