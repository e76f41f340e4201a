"""The doctor's rules, one function for each code. `case.rule` says how to write one."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import OWN_ERROR, printable, quoted
from memory_kit.doctor.resending import count_copies, first_resend
from memory_kit.doctor.secrets import without_secrets
from memory_kit.plural import count
from memory_kit.threads.conversations import Conversation, mendable
from memory_kit.threads.decoding import Unread
from memory_kit.threads.deltas import delta_channels
from memory_kit.threads.reader import Unreadable
from memory_kit.threads.records import ERROR, Checkpoint

PATIENCE = timedelta(minutes=10)
GROWTH_BYTES, GROWTH_RATIO = 2_000_000, 50
_HISTORY = "This describes the thread's history, so it stays after the mend."
_PLACEHOLDER = "Previous conversation was too long to summarize."


@rule("error", "05_tools", subgraphs=True)
def unanswered_tool_call(case: Case) -> Faults:
    # A subgraph may end on a call that the graph around it answers.
    may_follow = case.state.next or case.state.unread or case.thread.head.stopped or case.root
    for chat in filter(_goes_to_a_model, case.conversations):
        for position, entry in chat.entries:
            names = [quoted(call.name) for call in entry.calls if call.result_at is None]
            if names and not (entry.at_tip and may_follow):
                yield (
                    f"Message {position} of {quoted(chat.key)} calls {_some(names)}, and no result"
                    " comes right after it, so a provider will reject the next turn. Put a"
                    f" ToolMessage straight after the call{_or_repair(case, chat)}."
                )


@rule("error", "08_remove_message", subgraphs=True)
def orphan_tool_result(case: Case) -> Faults:
    for chat in filter(_goes_to_a_model, case.conversations):
        answered = set()
        for position, entry in chat.entries:
            call_id = getattr(entry.message, "tool_call_id", None)
            if entry.called_at:
                answered.add(call_id)
            elif call_id is not None:
                what = "a tool result with no call right before it"
                what = "a second result for one tool call" if call_id in answered else what
                yield (
                    f"Message {position} of {quoted(chat.key)} is {what}, so a provider will reject"
                    f" the next turn. Remove it{_or_repair(case, chat)}, and always keep or drop a"
                    " call together with its results."
                )


@rule("error", "08_remove_message", subgraphs=True)
def stored_remove_message(case: Case) -> Faults:
    for chat in case.conversations:
        places = zip(chat.positions, chat.messages, strict=True)
        if kept := [str(position) for position, message in places if message.type == "remove"]:
            yield (
                f"{quoted(chat.key)} holds a RemoveMessage at position {_some(kept)}: its reducer"
                " stored the instruction and removed nothing. Give the key the add_messages"
                " reducer, and rewrite the list without it."
            )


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
    remedy = "Mend the cause, then retry with graph.invoke(None, config) before you send new input."
    with suppress(Unreadable):
        pairing = (unanswered_tool_call, orphan_tool_result, stored_remove_message)
        if any(fault for other in pairing for fault in other.find(case)):
            remedy = "A retry would send the same invalid history, so mend that first"
            can = any(_or_repair(case, chat) for chat in case.conversations)
            remedy += " with repair(graph, config), then send new input." if can else "."
    said = f": {printable(error, 200)}" if error else ""
    yield f"The last run ended in an error after {head.label}{said}. {remedy}"


@rule("error", "15_agent_context", subgraphs=True)
def summary_lost_history(case: Case) -> Faults:
    for chat in case.conversations:
        for position, entry in chat.entries:
            if f"\n\n{entry.message.text}".endswith(f"\n\n{_PLACEHOLDER}"):
                yield (
                    f"Message {position} of {quoted(chat.key)} should sum up the earlier messages,"
                    " and says only that they were too long to summarize. Restore them from an"
                    " older checkpoint, and give SummarizationMiddleware"
                    " trim_tokens_to_summarize=None."
                )


@rule("warning", "18_sqlite")
def unfinished_run(case: Case) -> Faults:
    if case.thread.head.stopped or not case.state.next:
        return
    # While a subgraph works, it is the one that saves checkpoints.
    busiest = max(case.family.values(), key=lambda thread: thread.head.id)
    saved = datetime.fromisoformat(case.reader.load(busiest, busiest.head, values=False)["ts"])
    if datetime.now(UTC) - saved.replace(tzinfo=saved.tzinfo or UTC) > PATIENCE:
        nodes = _some([quoted(node) for node in dict.fromkeys(case.state.next)])
        yield (
            f"Node {nodes} has been due to run after {case.thread.head.label} for over ten"
            " minutes, with no interrupt or error. If the graph has a breakpoint there"
            " (interrupt_before or interrupt_after), the thread is only paused and nothing is"
            " wrong. Otherwise the run was killed or cancelled. Either way, go on with"
            " graph.invoke(None, config) before you send new input."
        )


@rule("warning", "06_interrupts")
def abandoned_interrupt(case: Case) -> Faults:
    for parent, child in case.steps:
        if "paused" in parent.stopped.values() and case.took_input(child):
            yield (
                parent,
                f"An interrupt was waiting at {parent.label} when new input arrived, so the paused"
                " step never finished. Look at graph.get_state(config).interrupts before each"
                f" turn, and answer with Command(resume=...). {_HISTORY}",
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
            yield (
                (lost or rivals)[0],
                f"{len(rivals)} runs went on from {parent.label if parent else 'the same point'},"
                f" so the turn at {_some([c.label for c in lost])} is off the live branch and the"
                " model will not see it. Run one turn at a time on a thread, under a lock, and"
                " keep checkpoint_id out of a config that you reuse. A deliberate edit-and-resend"
                " looks the same: to mark one as a fork, call graph.update_state at the old"
                f" checkpoint and go on from the config that it returns. {_HISTORY}",
            )


@rule("warning", "02_threads", subgraphs=True)
def repeated_system_prompt(case: Case) -> Faults:
    for chat in case.conversations:
        prompts = [str(message.content) for message in chat.messages if message.type == "system"]
        turns = sum(message.type == "human" for message in chat.messages)
        copies = prompts.count(prompts[0]) if prompts else 0
        # A prompt that gives the time differs a little on each turn.
        alike = max(Counter(re.sub(r"\d+", "", text) for text in prompts).values(), default=0)
        if copies > 1 or alike >= max(turns, 3):
            yield (
                f"The system prompt is stored {max(copies, alike)} times in {quoted(chat.key)}, and"
                " every copy goes to the model. Add it when you call the model and keep it out of"
                " the state, or give it a fixed id."
            )


@rule("warning", "02_threads", subgraphs=True)
def resent_history(case: Case) -> Faults:
    for chat in case.conversations:
        if checkpoint := first_resend(case, chat):
            yield (
                checkpoint,
                f"At {checkpoint.label}, {quoted(chat.key)} took in history that it already held,"
                f" and now {count_copies(chat):,} of its {len(chat.messages):,} messages repeat"
                " an earlier turn. Send only the new message, since the thread has the rest, and"
                " remove the copies with RemoveMessage.",
            )


@rule("warning", "25_privacy")
def secret_in_metadata(case: Case) -> Faults:
    by_name: dict[str, list[Checkpoint]] = defaultdict(list)
    for (name, _), checkpoints in case.secrets.items():
        by_name[name] += checkpoints
    for name, checkpoints in sorted(by_name.items()):
        yield (
            checkpoints[0],
            f"The metadata of {count(len(checkpoints), 'checkpoint')}, from"
            f" {checkpoints[0].label} on, holds {quoted(without_secrets(name))} in plain text:"
            " strings in the config are copied there. Revoke the secret, and pass the new one in"
            f" the run's context, which is not saved. {_HISTORY}",
        )


@rule("warning", "23_storage_growth")
def storage_growth(case: Case) -> Faults:
    stored, live = sum(thread.stored for thread in case.family.values()), case.thread.head.size
    if stored < GROWTH_BYTES:
        return
    live += sum(len(repr(case.state.values.get(key))) for key in delta_channels(case.thread))
    if stored > GROWTH_RATIO * live:
        saved = sum(len(thread.checkpoints) for thread in case.family.values())
        yield (
            f"The thread stores about {stored / 1e6:,.0f} MB in {count(saved, 'checkpoint')},"
            f" over {GROWTH_RATIO} times its live state. Keep fewer messages in the state, save"
            ' less often with durability="exit", and delete old checkpoints.'
        )


@rule("warning", "26_debugging", subgraphs=True)
def not_checked(case: Case) -> Faults:
    by_reason = defaultdict(list)
    for key, reason in case.state.unread.items():
        by_reason[reason].append(quoted(key))
    for reason, keys in by_reason.items():
        yield unread(f"The value of {_some(keys)}", reason)
    for chat in case.conversations:
        if chat.strays and _goes_to_a_model(chat):
            what = f"Item {_some(list(map(str, chat.strays)))} of {quoted(chat.key)}"
            yield unread(what, "it is in no known message format")


def unread(what: str, reason: str) -> str:
    """The message of a `not-checked` finding."""
    remedy = "Look at it with graph.get_state(config), in the program that wrote it."
    if reason.startswith(OWN_ERROR):
        remedy = f"The data may well be sound, so please report this as a bug. {remedy}"
    elif "encrypted" in reason:
        remedy = "In Python, pass diagnose a saver that has the key."
    elif "damaged" in reason or "malformed" in reason:
        remedy = "Restore it from a backup, or go on from a checkpoint that can be read."
    return f"{what} was not checked: {reason}. {remedy}"


def _goes_to_a_model(chat: Conversation) -> bool:
    """False for a side list, such as one that collects only tool results."""
    roles = {message.type for message in chat.messages}
    return chat.key == "messages" or "human" in roles or {"ai", "tool"} <= roles


def _or_repair(case: Case, chat: Conversation) -> str:
    can = not case.root and mendable(case.state.values.get(chat.key))
    return " or run repair(graph, config)" if can else ""


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more
