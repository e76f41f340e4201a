"""Rules for the histories that `repair` mends: calls, their results, and removals."""

from memory_kit.doctor.advice import goes_to_a_model, or_repair
from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import quoted, some
from memory_kit.translation import tr


@rule("error", "05_tools", subgraphs=True)
def unanswered_tool_call(case: Case) -> Faults:
    # A subgraph may end on a call that the graph around it answers.
    may_follow = case.state.next or case.state.unread or case.thread.head.stopped or case.root
    for chat in filter(goes_to_a_model, case.conversations):
        for position, entry in chat.entries:
            names = [quoted(call.name) for call in entry.calls if call.result_at is None]
            if names and not (entry.at_tip and may_follow):
                yield tr(
                    "Message {position} of {key} calls {names}, and no result comes right after"
                    " it, so a provider will reject the next turn. Put a ToolMessage straight"
                    " after the call{or_repair}.",
                    position=position,
                    key=quoted(chat.key),
                    names=some(names),
                    or_repair=or_repair(case, chat),
                )


@rule("error", "08_remove_message", subgraphs=True)
def orphan_tool_result(case: Case) -> Faults:
    for chat in filter(goes_to_a_model, case.conversations):
        answered = set()
        for position, entry in chat.entries:
            call_id = getattr(entry.message, "tool_call_id", None)
            if entry.called_at:
                answered.add(call_id)
            elif call_id is not None:
                what = tr("a tool result with no call right before it")
                what = tr("a second result for one tool call") if call_id in answered else what
                yield tr(
                    "Message {position} of {key} is {what}, so a provider will reject the next"
                    " turn. Remove it{or_repair}, and always keep or drop a call together with"
                    " its results.",
                    position=position,
                    key=quoted(chat.key),
                    what=what,
                    or_repair=or_repair(case, chat),
                )


@rule("error", "08_remove_message", subgraphs=True)
def stored_remove_message(case: Case) -> Faults:
    for chat in case.conversations:
        places = zip(chat.positions, chat.messages, strict=True)
        if kept := [str(position) for position, message in places if message.type == "remove"]:
            yield tr(
                "{key} holds a RemoveMessage at position {kept}: its reducer stored the"
                " instruction and removed nothing. Give the key the add_messages reducer, and"
                " rewrite the list without it.",
                key=quoted(chat.key),
                kept=some(kept),
            )
