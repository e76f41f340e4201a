"""Exercises for lesson 23: storage growth."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from course_utils.exercises.exercise import Exercise, require, require_equal, thread
from memory_kit.translation import tr


def _desk(state: MessagesState) -> dict[str, Any]:
    if state["messages"][-1].text == "Book it.":
        interrupt("Approve the booking?")
    if state["messages"][-1].text == "Pay for it.":
        raise TimeoutError("The bank did not reply.")
    return {"messages": [AIMessage("Noted.")]}


def _builder(node: Any) -> Any:
    return StateGraph(MessagesState).add_node("desk", node).add_edge(START, "desk")


def keep_recent(conn: sqlite3.Connection, thread_id: str, keep: int) -> None:
    rows = conn.execute(
        "SELECT checkpoint_ns, checkpoint_id FROM checkpoints"
        " WHERE thread_id = ? ORDER BY checkpoint_id DESC",
        (thread_id,),
    )
    newest_first: dict[str, list[str]] = {}
    for namespace, checkpoint_id in rows:
        newest_first.setdefault(namespace, []).append(checkpoint_id)

    old = [(thread_id, id_) for ids in newest_first.values() for id_ in ids[keep:]]
    for table in ("writes", "checkpoints"):
        conn.executemany(f"DELETE FROM {table} WHERE thread_id = ? AND checkpoint_id = ?", old)
    conn.commit()


def _rows(conn: sqlite3.Connection, table: str) -> set[tuple[str, str, str]]:
    return set(conn.execute(f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM {table}"))


def verify_keep_recent(answer: Any) -> None:
    for keep in (2, 1, 4, 50):
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as conn:
            _verify_keeping(answer, conn, keep)


def _verify_keeping(answer: Any, conn: sqlite3.Connection, keep: int) -> None:
    ours = "o'brien"
    graph = _builder(_builder(_desk).compile()).compile(checkpointer=SqliteSaver(conn))
    for thread_id, text in ((ours, "Hello."), (ours, "Book it."), ("kofi", "Hello.")):
        graph.invoke({"messages": [("user", text)]}, thread(thread_id))
    checkpoints, writes = _rows(conn, "checkpoints"), _rows(conn, "writes")
    others = {row for row in checkpoints if row[0] != ours}
    wanted = others | {
        row
        for row in checkpoints
        if sum(other[:2] == row[:2] and other > row for other in checkpoints) < keep
    }

    answer(conn, ours, keep)

    left, writes_left = _rows(conn, "checkpoints"), _rows(conn, "writes")
    require(
        others <= left and others & writes <= writes_left,
        tr("Another thread lost rows. Delete only those with the given thread_id."),
    )
    require(
        {row[:2] for row in left} == {row[:2] for row in wanted},
        tr("A namespace lost all its checkpoints. Count separately for each checkpoint_ns."),
    )
    require(
        left == wanted,
        tr(
            "With keep={keep}, the thread should keep {number} checkpoints, the newest of each "
            "checkpoint_ns. You kept {kept} of those, and {extra} more.",
            keep=keep,
            number=len(wanted - others),
            kept=len(left & wanted - others),
            extra=len(left - wanted),
        ),
    )
    require(
        writes_left <= wanted, tr("The deleted checkpoints left rows behind in the writes table.")
    )
    require(
        writes_left == writes & wanted,
        tr("A kept checkpoint lost its writes, which is where a pending interrupt is stored."),
    )
    require(not conn.in_transaction, tr("The right rows are gone, but you must commit the change."))


def retire(
    graph: Any,
    thread_ids: list[str],
    cutoff: datetime,
    archive: Callable[[str, list[AnyMessage]], None],
) -> list[str]:
    deleted = []
    for thread_id in thread_ids:
        state = graph.get_state({"configurable": {"thread_id": thread_id}})
        if state.created_at is None or state.interrupts:
            continue
        if datetime.fromisoformat(state.created_at) < cutoff:
            archive(thread_id, state.values["messages"])
            graph.checkpointer.delete_thread(thread_id)
            deleted.append(thread_id)
    return deleted


class _BackdatingSaver(InMemorySaver):
    """Stamps each checkpoint with `now`, so that a check can make old threads."""

    now: datetime

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        stamped: Any = {**checkpoint, "ts": self.now.isoformat()}
        return super().put(config, stamped, metadata, new_versions)


def verify_retire(answer: Any) -> None:
    saver = _BackdatingSaver()
    graph = _builder(_desk).compile(checkpointer=saver)
    for month, thread_id, text in (
        (1, "returned", "Hello."),
        (1, "idle", "I'm Ingrid."),
        (1, "unlisted", "Hello."),
        (2, "waiting", "Book it."),
        (2, "quiet", "I'm Kofi."),
        (6, "borderline", "Hello."),
        (9, "returned", "I'm back."),
    ):
        saver.now = datetime(2024, month, 1, tzinfo=UTC)
        graph.invoke({"messages": [("user", text)]}, thread(thread_id))
    cutoff = datetime(2024, 6, 1, tzinfo=UTC)
    held = {name: graph.get_state(thread(name)).values["messages"] for name in ("idle", "quiet")}

    def exists(thread_id: str) -> bool:
        return saver.get_tuple(thread(thread_id)) is not None

    def full_archive(thread_id: str, messages: list[AnyMessage]) -> None:
        raise OSError("The archive is full.")

    hid_the_error = False
    with suppress(OSError):
        answer(graph, ["idle"], cutoff, full_archive)
        hid_the_error = True
    require(exists("idle"), tr("A thread was deleted without being archived. Archive first."))

    archived: dict[str, list[AnyMessage]] = {}

    def archive(thread_id: str, messages: list[AnyMessage]) -> None:
        archived[thread_id] = messages

    deleted = answer(graph, ["idle", "returned", "waiting", "borderline", "quiet"], cutoff, archive)
    require(exists("waiting"), tr("You deleted a thread that is waiting at an interrupt."))
    require(
        exists("returned"),
        tr("You deleted a thread that was used after the cutoff. Go by its latest checkpoint."),
    )
    require(
        exists("borderline"), tr("You deleted a thread that was saved at the cutoff, not before.")
    )
    require(exists("unlisted"), tr("You deleted a thread that is not in thread_ids."))
    require_equal(list(filter(exists, held)), [], tr("These idle threads are still in the saver."))
    require(archived == held, tr("Archive the messages of each deleted thread, and of no other."))
    require(
        isinstance(deleted, list) and sorted(deleted) == sorted(held),
        tr("The right threads are gone, but retire must return the list of their ids."),
    )
    require(not hid_the_error, tr("When archive raises, let the error out, so that someone hears."))
    skipped = False
    with suppress(TypeError, KeyError, AttributeError):
        skipped = answer(graph, ["nobody"], cutoff, archive) == []
    require(skipped, tr("Skip an id that has no thread. Its state's created_at is None."))

    saver.now = datetime(2024, 3, 1, tzinfo=UTC)
    with suppress(TimeoutError):
        graph.invoke({"messages": [("user", "Pay for it.")]}, thread("failed"))
    answer(graph, ["failed"], cutoff, archive)
    require(
        not exists("failed"),
        tr("You kept an idle thread whose last run failed. It has a next node, but no interrupts."),
    )


EXERCISES = {
    "23.1": Exercise(
        verify_keep_recent,
        keep_recent,
        hints=(
            "First find the ids to delete, then delete them. The first half can be plain Python.",
            "Select the thread's checkpoint_ns and checkpoint_id, newest first, and group the ids "
            "by namespace. In each group, ids[keep:] must go.",
            "Delete those ids from both writes and checkpoints, with ? for each value, "
            "and call conn.commit().",
        ),
    ),
    "23.2": Exercise(
        verify_retire,
        retire,
        hints=(
            "graph.get_state(config) tells you all that you need about one thread.",
            "Its created_at is an ISO string, or None if there is no such thread. "
            "Its interrupts is empty unless the thread is waiting.",
            "Compare datetime.fromisoformat(state.created_at) with cutoff. Call archive, "
            "and only then graph.checkpointer.delete_thread(thread_id).",
        ),
    ),
}
