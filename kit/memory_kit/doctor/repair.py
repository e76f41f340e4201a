"""Mending a thread's tool pairing: what to change in each of its graphs, and whether to now."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from langgraph.pregel import Pregel

from memory_kit.doctor.advice import goes_to_a_model, is_broken
from memory_kit.doctor.findings import quoted
from memory_kit.doctor.mending import mended
from memory_kit.doctor.outcome import Repair
from memory_kit.doctor.recovering import StoppedRuns
from memory_kit.doctor.tips import Tip
from memory_kit.errors import CourseError
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.threads.outline import read_thread
from memory_kit.threads.snapshots import chosen_checkpoint
from memory_kit.threads.sources import open_source, saver_of
from memory_kit.translation import tr


@dataclass
class _Rewrite:
    """A list of messages, and what it is to become."""

    tip: Tip
    chat: Conversation
    after: list[Any]


def repair(graph: Any, config: Any, dry_run: bool = False) -> Repair:
    """Mend a thread whose tool calls and results do not pair up, and show the difference.

    A call with no result gets the one that its run saved, or else an error result. A misplaced
    result moves to its call. Orphaned results, second results and stored `RemoveMessage`s go.
    Nothing else is removed. Subgraphs that keep their own memory are mended too.

    It writes one checkpoint for each graph that it changes, or none with `dry_run=True`. No node
    runs, and none is due afterwards: to retry a failed tool, call `graph.invoke(None, config)`
    instead. A thread that is healthy, paused or possibly still running is left alone, and the
    result is then false.
    """
    if not isinstance(graph, Pregel):
        raise CourseError(
            tr(
                "repair writes through the graph, so a {name} is not enough: compile your graph"
                " with a checkpointer on that database, and pass the result.",
                name=type(graph).__name__,
            )
        )
    thread = read_thread(graph, config)
    if not thread.checkpoints:
        return Repair(tr("Nothing is saved under this thread_id. Check the id and the database."))
    if chosen_checkpoint(thread, config) not in (None, thread.head):
        return Repair(
            tr(
                "The config names an older checkpoint, and a repair there would drop every later"
                " turn from the conversation. Leave checkpoint_id out."
            )
        )
    saver = saver_of(graph)
    runs = StoppedRuns(graph, saver, config, open_source(saver).family(thread.id))
    below = f"{thread.namespace}|" if thread.namespace else ""
    names = [name for name in runs.family if name and name.startswith(below) and ":" not in name]
    top = runs.tip_of(thread)
    tips = [top, *(runs.tip_of(runs.family[name]) for name in sorted(names))]
    if reason := _why_wait(top, tips):
        return Repair(reason)

    broken = [
        (tip, chat)
        for tip in tips
        for chat in tip.chats
        if is_broken(chat, tip=_owes_results(tip, chat, top))
    ]
    unfit = " ".join(filter(None, (_why_unfit(tip, chat, top) for tip, chat in broken)))
    if all(_why_unfit(tip, chat, top) for tip, chat in broken):
        return Repair(unfit or _all_is_well(top, tips, runs))

    for tip in reversed(tips):
        runs.note(tip.chats)
    rewrites = [rewrite for tip in tips for rewrite in _rewrites(tip, top, runs)]
    if not dry_run:
        if any(tip.has_moved_on() for tip in tips):
            return Repair(tr("A run wrote to the thread just now. Let it end, and repair again."))
        # The graph goes last: should a write fail, its run is still there to be repaired again.
        for tip in reversed(tips):
            own = [rewrite for rewrite in rewrites if rewrite.tip is tip]
            if own or (tip.due and (tip is top or tip.pending)):
                tip.save(_changed_values(tip, own))
    before = {_name(r.tip, r.chat, top): r.chat.stored for r in rewrites}
    after = {_name(r.tip, r.chat, top): r.after for r in rewrites}
    said = [*_account(top, rewrites, dry_run), unfit]
    if top.failed and not any(is_broken(chat, tip=False) for _, chat in broken):
        if dry_run:
            said.append(
                tr(
                    "To retry the failed run instead, skip the repair and call graph.invoke(None,"
                    " config)."
                )
            )
        elif all(rewrite.tip is top for rewrite in rewrites):
            said.append(
                tr(
                    "To retry the failed run instead, call graph.invoke(None, config) with the"
                    " checkpoint_id of {label} in the config.",
                    label=thread.head.label,
                )
            )
    return Repair(" ".join(filter(None, said)), before, after, written=not dry_run)


def _why_wait(tip: Tip, tips: list[Tip]) -> str | None:
    """Why the run at the tip must not be ended, if it must not."""
    state, graph = tip.state, tip.graph
    if not state:
        raise CourseError(
            tr(
                "This graph has no subgraph at that checkpoint_ns. Leave checkpoint_ns out: repair"
                " finds each subgraph that keeps its own memory."
            )
        )
    if tip.waits_elsewhere:
        return tr(
            "The run waits at a node that this graph does not have. Pass the graph that wrote"
            " the thread, or {give_up}",
            give_up=_give_up(),
        )
    if state.interrupts and tip.failed:
        # A step keeps both records, and nothing says which came last.
        return tr(
            "The run has both failed and asked a question, which may still be open. Go on with"
            " Command(resume=...), or {give_up}",
            give_up=_give_up(),
        )
    if state.interrupts:
        return tr("The thread is paused on an interrupt. Answer it with Command(resume=...).")
    if tip.failed or not state.tasks:
        return None
    stops = graph.interrupt_before_nodes
    if stops == "*" or set(stops) & set(state.next):
        return tr("The thread is paused at a breakpoint. Go on with graph.invoke(None, config).")
    awaited = any(_open_calls(chat) for chat in filter(goes_to_a_model, tip.chats))
    awaited |= any(sub.due or sub.thread.head.stopped for sub in tips if sub is not tip)
    # update_state makes nodes due as a side effect, with no run behind them.
    edited = (state.metadata or {}).get("source") == "update"
    if edited and not awaited and not graph.interrupt_after_nodes:
        return None
    return tr(
        "A run has not finished: it is at a breakpoint, still going, or was cut off. Resume it"
        " with graph.invoke(None, config), or {give_up}",
        give_up=_give_up(),
    )


def _give_up() -> str:
    # One call is not always enough: a task that had finished still makes the node after it due.
    return tr(
        'give it up: call graph.update_state(config, None, as_node="__end__") until'
        " graph.get_state(config).tasks is empty, and repair again."
    )


def _open_calls(chat: Conversation) -> set[str | None]:
    last = (call for _, entry in chat.entries if entry.at_tip for call in entry.calls)
    return {call.id for call in last if not call.result_at}


def _owes_results(tip: Tip, chat: Conversation, top: Tip) -> bool:
    """Whether a list's last calls need results. A subgraph may leave them to the graph outside."""
    if tip is top or (top.failed and tip.failed):
        return True
    answered = any(_open_calls(chat) & outer.answered for outer in top.chats)
    return bool(tip.due or tip.thread.head.stopped) and not answered


def _why_unfit(tip: Tip, chat: Conversation, top: Tip) -> str:
    if chat.strays:
        why = tr(
            "item {number} is in no known format, and may be a call or a result",
            number=chat.strays[0],
        )
    elif not tip.can_set(chat.path[0]):
        why = tr("its channel has a stored form of its own")
        if not tip.graph:
            why = tr("{why}, and this graph does not lead to the subgraph's code", why=why)
    else:
        return ""
    name = quoted(_name(tip, chat, top))
    return tr(
        "{name} stays as it is, since {why}. Rewrite it with graph.update_state.",
        name=name,
        why=why,
    )


def _all_is_well(top: Tip, tips: list[Tip], runs: StoppedRuns) -> str:
    names = [_name(tip, c, top) for tip in tips for c in filter(goes_to_a_model, tip.chats)]
    said = tr("Tool calls and results pair up in {names}.", names=", ".join(names))
    said = said if names else tr("The state holds no conversation.")
    if not top.failed:
        return said
    for sub in runs.inside(top.thread, top.thread.head):
        chats = conversations(runs.tip_of(sub).saved_values)
        if sub.head.stopped and any(is_broken(chat, tip=False) for chat in chats):
            return tr(
                "{said} The last run failed in a subgraph whose own history is invalid, so a"
                " retry would fail too. Send new input: that subgraph starts afresh on each"
                " call.",
                said=said,
            )
    return tr(
        "{said} The last run failed for another reason: graph.invoke(None, config) retries it.",
        said=said,
    )


def _rewrites(tip: Tip, top: Tip, runs: StoppedRuns) -> Iterable[_Rewrite]:
    originals = {chat.path: chat for chat in tip.chats}
    for chat in conversations(_with_subgraph_work(tip, runs)):
        # An empty list has no original, and a subgraph may have begun it.
        old = originals.get(chat.path) or Conversation(chat.key, [], [], [], chat.path)
        owes = _owes_results(tip, chat, top)
        after = chat.stored
        if not _why_unfit(tip, chat, top) and is_broken(chat, owes):
            after = mended(chat, runs.result, owes)
            runs.note(conversations({chat.key: after}))
        if after is not old.stored:
            yield _Rewrite(tip, old, after)


def _with_subgraph_work(tip: Tip, runs: StoppedRuns) -> dict[str, Any]:
    """The state, with the messages that stopped subgraph nodes had yet to hand back."""
    values = dict(tip.values)
    for task in tip.state.tasks if tip.state else ():
        graph = getattr(tip.graph.nodes.get(task.name), "bound", None)
        thread = runs.family.get(f"{tip.thread.namespace}|{task.name}:{task.id}".lstrip("|"))
        if task.result or not (thread and isinstance(graph, Pregel)):
            continue
        inner = _with_subgraph_work(Tip(graph, tip.saver, thread, tip.config), runs)
        for chat in conversations(inner):
            own = values.get(chat.key)
            shared = chat.key in graph.output_channels and tip.can_set(chat.key)
            if shared and isinstance(own, list) and (new := _missing_from(own, chat.stored)):
                values[chat.key] = [*own, *new]
    return values


def _missing_from(own: list[Any], other: list[Any]) -> list[Any]:
    if other[: len(own)] == own:
        return other[len(own) :]
    ids = {getattr(item, "id", None) for item in own}
    return [m for m in other if (m.id not in ids if getattr(m, "id", None) else m not in own)]


def _changed_values(tip: Tip, rewrites: list[_Rewrite]) -> dict[str, Any]:
    values = tip.values
    for rewrite in rewrites:
        values = _replaced(values, rewrite.chat.path, rewrite.after)
    return {key: values[key] for key in (rewrite.chat.path[0] for rewrite in rewrites)}


def _replaced(holder: Any, path: Sequence[Any], value: Any) -> Any:
    """A copy of a dict, model or dataclass with another value at a path."""
    if not path:
        return value
    if isinstance(holder, Mapping):
        return {**holder, path[0]: _replaced(holder[path[0]], path[1:], value)}
    holder = copy(holder)
    inner = _replaced(getattr(holder, path[0]), path[1:], value)
    object.__setattr__(holder, path[0], inner)  # It may be frozen.
    return holder


def _name(tip: Tip, chat: Conversation, top: Tip) -> str:
    return chat.key if tip is top else f"{tip.thread.namespace}/{chat.key}"


def _account(top: Tip, rewrites: list[_Rewrite], dry_run: bool) -> Iterable[str]:
    tips = {rewrite.tip.thread.namespace: rewrite.tip for rewrite in rewrites}
    where = tr("one new checkpoint")
    if any(tip is not top for tip in tips.values()):
        where = tr("one new checkpoint for each graph")
    if dry_run:
        yield tr("Nothing was written. These changes would go into {where}.", where=where)
    else:
        yield tr("These changes are in {where}. The older ones are as they were.", where=where)
    if top.due:
        unfinished = dict.fromkeys(top.state.next if top.state else ()) or top.due
        yield tr(
            "The repair ends the unfinished run without running {unfinished}.",
            unfinished=", ".join(unfinished),
        )
    if lost := sorted({key for tip in (top, *tips.values()) for key in tip.lost}):
        yield tr(
            "What the last step wrote to {keys} cannot be applied, and stays in the pending"
            " writes of the checkpoint before.",
            keys=", ".join(map(quoted, lost)),
        )
    if any(message.type == "remove" for r in rewrites for message in r.chat.messages):
        yield tr(
            "A stored RemoveMessage goes, but its target stays: give the key the add_messages"
            " reducer, then remove the target again."
        )
