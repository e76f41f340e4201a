"""Rules for how runs ended: failed, stuck, talked over or overtaken."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memory_kit.doctor.advice import broken_memories, goes_to_a_model, or_repair
from memory_kit.doctor.case import Case, Faults, rule, rules_in
from memory_kit.doctor.findings import printable, quoted, some, stays_in_history
from memory_kit.doctor.looping import Loop, loop_in
from memory_kit.doctor.rules import pairing
from memory_kit.doctor.secrets import without_secrets
from memory_kit.threads.conversations import conversations
from memory_kit.threads.decoding import Unread
from memory_kit.threads.reader import Unreadable
from memory_kit.threads.records import ERROR
from memory_kit.translation import tr

PATIENCE = timedelta(minutes=10)


@rule("error", "05_tools")
def failed_run(case: Case) -> Faults:
    head = case.thread.head
    stopped = case.thread.stopped(head, case.family)
    failed = {task for task, how in stopped.items() if how == "failed"}
    if not failed:
        return
    writes = case.reader.writes(case.thread, head, ERROR)
    errors = [str(e) for task, _, e in writes if task in failed and not isinstance(e, Unread)]
    # The tasks that ran beside the one that failed are cancelled, and say only that.
    error = min(errors, key=lambda text: (text.startswith("CancelledError"), text), default="")
    error = without_secrets(error[:10_000], (value for _, value in case.secrets))
    remedy = tr(
        "Mend the cause, then retry with graph.invoke(None, config) before you send new input."
    )
    if error.startswith("GraphRecursionError"):
        remedy = tr("A graph inside a node ran out of steps. Find out why before you retry.")
    with suppress(Unreadable):
        inner = broken_memories(case)
        if inner or any(fault for other in rules_in(pairing) for fault in other.find(case)):
            chats = [*inner, *((case, chat) for chat in case.conversations)]
            if any(or_repair(*chat) for chat in chats):
                remedy = tr(
                    "A retry would send the same invalid history, so mend that first with"
                    " repair(graph, config), then send new input."
                )
            else:
                remedy = tr("A retry would send the same invalid history, so mend that first.")
    if error:
        yield tr(
            "The last run ended in an error after {label}: {error}. {remedy}",
            label=head.label,
            error=printable(error, 200),
            remedy=remedy,
        )
    else:
        yield tr(
            "The last run ended in an error after {label}. {remedy}",
            label=head.label,
            remedy=remedy,
        )


@rule("warning", "14_middleware", subgraphs=True)
def tool_loop(case: Case) -> Faults:
    for key, loop in _loops(case):
        yield tr(
            "The last turn of {key} called {tool} {times:,} times with the same arguments."
            " Make the tool's result tell the model what to do next, and cap the turn with"
            " ToolCallLimitMiddleware or ModelCallLimitMiddleware. Do that before you resume"
            " the run, or the loop will go on.",
            key=quoted(key),
            tool=quoted(loop.tool),
            times=loop.times,
        )


@rule("warning", "18_sqlite")
def unfinished_run(case: Case) -> Faults:
    if case.thread.head.stopped or not case.state.next:
        return
    if any(_loops(case)):  # To go on would be the wrong advice.
        return
    # While a subgraph works, it is the one that saves checkpoints.
    busiest = max(case.family.values(), key=lambda thread: thread.head.id)
    saved = datetime.fromisoformat(case.reader.load(busiest, busiest.head, values=False)["ts"])
    if datetime.now(UTC) - saved.replace(tzinfo=saved.tzinfo or UTC) > PATIENCE:
        nodes = some([quoted(node) for node in dict.fromkeys(case.state.next)])
        yield tr(
            "Node {nodes} has been due to run after {label} for over ten minutes, with no"
            " interrupt or error. If the graph has a breakpoint there (interrupt_before or"
            " interrupt_after), the thread is only paused and nothing is wrong. Otherwise the"
            " run was killed or cancelled. Either way, go on with graph.invoke(None, config)"
            " before you send new input.",
            nodes=nodes,
            label=case.thread.head.label,
        )


@rule("warning", "06_interrupts")
def abandoned_interrupt(case: Case) -> Faults:
    for parent, child in case.steps:
        if "paused" in parent.stopped.values() and case.took_input(child):
            yield (
                parent,
                tr(
                    "An interrupt was waiting at {label} when new input arrived, so the paused"
                    " step never finished. Look at graph.get_state(config).interrupts before each"
                    " turn, and answer with Command(resume=...). {stays_in_history}",
                    label=parent.label,
                    stays_in_history=stays_in_history(),
                ),
            )


@rule("warning", "22_serving")
def lost_turn(case: Case) -> Faults:
    children = defaultdict(list)
    for checkpoint in case.thread.checkpoints.values():
        if checkpoint.source in ("input", "loop"):  # A fork or an update is deliberate.
            children[checkpoint.parent_id].append(checkpoint)
    for rivals in children.values():
        if len(rivals) > 1 and any(map(case.took_input, rivals)):
            lost = [rival for rival in rivals if rival.id not in case.thread.live]
            parent = case.thread.parent(rivals[0])
            start = parent.label if parent else tr("the same point")
            labels = some([c.label for c in lost])
            yield (
                (lost or rivals)[0],
                tr(
                    "{number} runs went on from {start}, so the turn at {labels} is off the live"
                    " branch and the model will not see it. Run one turn at a time on a thread,"
                    " under a lock, and keep checkpoint_id out of a config that you reuse. A"
                    " deliberate edit-and-resend looks the same: to mark one as a fork, call"
                    " graph.update_state at the old checkpoint and go on from the config that it"
                    " returns. {stays_in_history}",
                    number=len(rivals),
                    start=start,
                    labels=labels,
                    stays_in_history=stays_in_history(),
                ),
            )


def _loops(case: Case) -> Iterator[tuple[str, Loop]]:
    chats = case.conversations
    if case.root and case.caller == case.root.thread.head.id:
        # This call has not returned, so what it added to the graph's messages is only here.
        chats = list(conversations(case.state.values))
    paused = "paused" in case.thread.head.stopped.values()
    for chat in filter(goes_to_a_model, chats):
        if loop := loop_in(chat, paused):
            yield chat.key, loop
