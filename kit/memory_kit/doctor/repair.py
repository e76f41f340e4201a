"""Mending a thread's tool pairing with one new checkpoint."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import EphemeralValue, LastValue
from langgraph.errors import InvalidUpdateError
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import StateSnapshot

from memory_kit.doctor.outcome import Repair
from memory_kit.errors import CourseError
from memory_kit.libraries import as_subgraph, keeps_deltas
from memory_kit.threads.conversations import mendable
from memory_kit.threads.decoding import OVERWRITE
from memory_kit.threads.messages import to_messages
from memory_kit.threads.outline import read_thread
from memory_kit.threads.snapshots import chosen_checkpoint
from memory_kit.threads.sources import saver_of
from memory_kit.threads.transcript import transcript

_NO_RESULT = "Error: no result was recorded for this call. The tool may or may not have run."
_NOT_RUN = "Error: this call was malformed, so the tool did not run."
# One call is not always enough: a task that had finished still makes the node after it due.
_GIVE_UP = (
    'give it up: call graph.update_state(config, None, as_node="__end__") until'
    " graph.get_state(config).tasks is empty, and repair again."
)
_WRITER, _PREVIOUS = "__repair__", "__previous__"


def repair(graph: Any, config: Any, dry_run: bool = False) -> Repair:
    """Mend a thread whose tool calls and results do not pair up, and show the difference.

    A call with no result gets an error result, and a late result moves up to its call. Orphaned
    results, second results and stored `RemoveMessage`s go. No other message is removed.

    It writes one checkpoint, or none with `dry_run=True`. No node runs, and none is due
    afterwards: to retry a failed tool, call `graph.invoke(None, config)` instead. A thread that is
    healthy, paused or possibly still running is left alone, and the result is then false.
    """
    if not isinstance(graph, Pregel):
        raise CourseError(
            f"repair writes through the graph, so a {type(graph).__name__} is not enough: compile"
            " your graph with a checkpointer on that database, and pass the result."
        )
    thread = read_thread(graph, config)
    if not thread.checkpoints:
        return Repair("Nothing is saved under this thread_id. Check the id and the database.")
    if chosen_checkpoint(thread, config) not in (None, thread.head):
        return Repair(
            "The config names an older checkpoint, and a repair there would drop every later turn"
            " from the conversation. Leave checkpoint_id out."
        )

    owner = _owner(graph, thread.namespace)
    # Handed its saver, a subgraph reads and writes its own namespace, as it does in a run.
    handed = as_subgraph(saver_of(graph)) if thread.namespace else {}
    place = {**config["configurable"], **thread.config()["configurable"], **handed}
    place.pop("checkpoint_id", None)
    tip: RunnableConfig = {
        "configurable": place | {"checkpoint_id": thread.head.id},
        "metadata": config.get("metadata") or {},
    }
    try:
        state = owner.get_state({"configurable": place})
        failed = any(task.error is not None for task in state.tasks)
        saved = saver_of(graph).get_tuple(state.config)
        finished = {key for _, key, _ in saved.pending_writes or ()} if saved else set()
    except InvalidUpdateError:
        # The last step's writes clash, so the run failed and none of them can be kept.
        state, failed, finished = owner.get_state(tip)._replace(interrupts=()), True, set()

    keys = owner.stream_channels_asis
    values = {keys: state.values} if isinstance(keys, str) else state.values
    if _PREVIOUS in owner.channels:
        # An @entrypoint's state is its last output. What its next turn reads is kept beside that.
        saved = saver_of(graph).get_tuple(tip)
        values = {_PREVIOUS: saved.checkpoint["channel_values"].get(_PREVIOUS)} if saved else {}
    lists = {key: found for key, value in values.items() if (found := mendable(value))}
    if reason := _why_wait(owner, state, failed, list(lists.values())):
        return Repair(reason)
    if not lists:
        return Repair(
            "The top of the state holds no list of messages in a form that repair can write."
            " Rewrite the list with graph.update_state."
        )
    after = {
        key: mended
        for key, messages in lists.items()
        if (mended := _mended(values[key], messages)) != list(values[key])
    }
    if not after:
        retry = " The last run failed for another reason: graph.invoke(None, config) retries it."
        return Repair(f"Tool calls and results pair up in {', '.join(lists)}.{retry * failed}")

    if not dry_run:
        # What finished beside a failed task is part of the state, but not yet of a checkpoint.
        kept = {key: values[key] for key in finished if key in values}
        _write(owner, tip, kept | after, end_run=bool(state.tasks))
    before = {key: values[key] for key in after}
    account = _account(state, before, dry_run)
    if failed and all(_only_awaits_results(lists[key]) for key in after):
        when = "skip the repair and call" if dry_run else "call"
        where = "" if dry_run else f" with the checkpoint_id of {thread.head.label} in the config"
        account += f" To retry the failed run instead, {when} graph.invoke(None, config){where}."
    return Repair(account, before, after, written=not dry_run)


def _owner(graph: Any, namespace: str) -> Any:
    """The graph or subgraph whose checkpoints are in a namespace."""
    if not namespace:
        return graph
    path = "|".join(part.partition(":")[0] for part in namespace.split("|") if not part.isdigit())
    for _, subgraph in graph.get_subgraphs(namespace=path, recurse=True):
        return subgraph
    raise CourseError("This graph has no subgraph at that checkpoint_ns: pass the one that does.")


def _why_wait(
    graph: Any, state: StateSnapshot, failed: bool, lists: list[list[BaseMessage]]
) -> str | None:
    """Why the run at the tip must not be ended, if it must not."""
    if state.interrupts and failed:
        # A step keeps both records, and nothing says which came last.
        return (
            "The run has both failed and asked a question, which may still be open."
            f" Go on with Command(resume=...), or {_GIVE_UP}"
        )
    if state.interrupts:
        return "The thread is paused on an interrupt. Answer it with Command(resume=...)."
    if failed or not state.tasks:
        return None
    stops = graph.interrupt_before_nodes
    if stops == "*" or set(stops) & set(state.next):
        return "The thread is paused at a breakpoint. Go on with graph.invoke(None, config)."
    awaited = any(
        entry.at_tip and call.result_at is None
        for messages in lists
        for entry in transcript(messages)
        for call in entry.calls
    )
    # update_state makes nodes due as a side effect, with no run behind them.
    edited = (state.metadata or {}).get("source") == "update"
    if edited and not awaited and not graph.interrupt_after_nodes:
        return None
    return (
        "A run has not finished: it is at a breakpoint, still going, or was cut off. Resume it"
        f" with graph.invoke(None, config), or {_GIVE_UP}"
    )


def _only_awaits_results(messages: list[BaseMessage]) -> bool:
    """Whether the history is sound but for its last calls, which a retry would answer."""
    return all(
        entry.message.type != "remove"
        and (entry.called_at or not isinstance(entry.message, ToolMessage))
        and (entry.at_tip or all(call.result_at for call in entry.calls))
        for entry in transcript(messages)
    )


def _mended(stored: Sequence[Any], messages: list[BaseMessage]) -> list[Any]:
    """The list with one result straight after each call. What stays keeps its stored form."""
    turns: list[tuple[Any, list[dict[str, Any]], list[Any]]] = []
    # Some models reuse ids, so a result belongs only to the latest message that used its id.
    latest: dict[str | None, tuple[list[dict[str, Any]], list[Any]]] = {}
    for item, message in zip(stored, messages, strict=True):
        if isinstance(message, ToolMessage):
            waiting, results = latest.get(message.tool_call_id, ([], []))
            if call := next((c for c in waiting if c["id"] == message.tool_call_id), None):
                waiting.remove(call)
                results.append(item)
        elif not isinstance(message, RemoveMessage):
            if any(call.get("id") is None for call in _calls(message)):
                message = _with_call_ids(message)
                item = _stored_like(item, message)
            waiting, results = _calls(message), []
            turns.append((item, waiting, results))
            latest |= {call["id"]: (waiting, results) for call in waiting}

    mended = []
    for item, waiting, results in turns:
        mended += [item, *results, *(_stored_like(item, _error_for(call)) for call in waiting)]
    return mended


def _calls(message: BaseMessage) -> list[dict[str, Any]]:
    if not isinstance(message, AIMessage):
        return []
    malformed = [{**call, "malformed": True} for call in message.invalid_tool_calls]
    return [*map(dict, message.tool_calls), *malformed]


def _with_call_ids(message: BaseMessage) -> BaseMessage:
    """A result names its call by id, so a call with none has to be given one."""
    named = {
        kind: [call | {"id": call.get("id") or uuid4().hex} for call in getattr(message, kind)]
        for kind in ("tool_calls", "invalid_tool_calls")
    }
    return message.model_copy(update=named)


def _error_for(call: Mapping[str, Any]) -> ToolMessage:
    text = _NOT_RUN if call.get("malformed") else _NO_RESULT
    return ToolMessage(
        text, tool_call_id=call["id"], name=call.get("name"), status="error", id=str(uuid4())
    )


def _stored_like(neighbour: Any, message: BaseMessage) -> Any:
    if not isinstance(neighbour, Mapping):
        return message
    if isinstance(message, AIMessage):
        calls = message.model_dump(include={"tool_calls", "invalid_tool_calls"})
        return {**neighbour, **{kind: made for kind, made in calls.items() if made}}
    fields = message.model_dump(include={"content", "tool_call_id", "name", "status"})
    if "id" in neighbour:
        fields["id"] = message.id
    return {"role" if "role" in neighbour else "type": "tool", **fields}


def _write(graph: Any, tip: RunnableConfig, values: Mapping[str, Any], end_run: bool) -> None:
    """Save exact values in one checkpoint that leaves no node due.

    An update as one of the graph's nodes would follow that node's edges and pass through the
    reducers. So a copy of the graph gets a node with no edges, and channels that just take a value.
    """
    writer = copy(graph)
    writer.channels, writes = dict(graph.channels), {}
    for key, value in values.items():
        if keeps_deltas(graph.channels[key]):
            writes[key] = {OVERWRITE: value}
        else:
            writer.channels[key], writes[key] = LastValue(Any, key), value
    if end_run:
        # Joins and deferred nodes would otherwise stay armed.
        triggers = (key for key in graph.trigger_to_nodes if key.startswith(("branch:", "join:")))
        writer.channels |= {key: EphemeralValue(Any) for key in triggers}
    node = NodeBuilder().write_to(**{key: lambda update, k=key: update[k] for key in writes})
    writer.nodes = {**graph.nodes, _WRITER: node.build()}
    writer.update_state(tip, writes, as_node=_WRITER)


def _account(state: StateSnapshot, before: Mapping[str, Sequence[Any]], dry_run: bool) -> str:
    said = [
        "Nothing was written. These changes would go into one new checkpoint."
        if dry_run
        else "These changes are in one new checkpoint. The older ones are as they were."
    ]
    if state.tasks:
        due = ", ".join(dict.fromkeys(task.name for task in state.tasks))
        said.append(f"The repair ends the unfinished run without running {due}.")
    if any(isinstance(m, RemoveMessage) for value in before.values() for m in to_messages(value)):
        said.append(
            "A stored RemoveMessage goes, but its target stays: give the key the add_messages"
            " reducer, then remove the target again."
        )
    return " ".join(said)
