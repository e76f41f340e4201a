"""Rules for what the stored messages say, and where they stand."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import dropwhile
from typing import Any

from langchain_core.messages import BaseMessage

from memory_kit.doctor.advice import goes_to_a_model
from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import quoted, some
from memory_kit.doctor.resending import Resends, count_copies
from memory_kit.doctor.stock_texts import failure_remedy, lost_summary
from memory_kit.translation import tr

# What a message in a dict's form carries that no provider is sent.
_BOOKKEEPING = ("response_metadata", "usage_metadata")


@rule("error", "15_agent_context", subgraphs=True)
def summary_lost_history(case: Case) -> Faults:
    for chat in case.conversations:
        for position, entry in chat.entries:
            if lost := lost_summary(entry.message.text):
                holds, remedy = lost
                yield tr(
                    "Message {position} of {key} should sum up the earlier messages, and"
                    " {holds}. Restore them from an older checkpoint, and {remedy}.",
                    position=position,
                    key=quoted(chat.key),
                    holds=holds,
                    remedy=remedy,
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
            yield tr(
                "The system prompt is stored {copies} times in {key}, and every copy goes to"
                " the model. Add it when you call the model and keep it out of the state, or"
                " give it a fixed id.",
                copies=max(copies, alike),
                key=quoted(chat.key),
            )


@rule("warning", "02_threads", subgraphs=True)
def misplaced_system_message(case: Case) -> Faults:
    for chat in filter(goes_to_a_model, case.conversations):
        rest = dropwhile(lambda placed: placed[1].message.type == "system", chat.entries)
        if late := [at for at, entry in rest if entry.message.type == "system"]:
            yield tr(
                "{key} holds a system message after the conversation has begun, at position"
                " {late}, which some providers refuse. Remove it with RemoveMessage, and put"
                " its text in the system prompt when you call the model.",
                key=quoted(chat.key),
                late=some(late),
            )


@rule("warning", "02_threads", subgraphs=True)
def empty_message(case: Case) -> Faults:
    for chat in filter(goes_to_a_model, case.conversations):
        if empty := [at for at, entry in chat.entries if not entry.calls and _blank(entry.message)]:
            yield tr(
                "{key} holds a message with no content and no tool call, at position {empty},"
                " which some providers refuse on every later turn. Remove it with"
                " RemoveMessage, and turn away blank input and blank replies before they are"
                " saved.",
                key=quoted(chat.key),
                empty=some(empty),
            )


@rule("warning", "14_middleware", subgraphs=True)
def error_stored_as_reply(case: Case) -> Faults:
    for chat in filter(goes_to_a_model, case.conversations):
        by_remedy = defaultdict(list)
        for position, entry in chat.entries:
            if entry.message.type == "ai" and (remedy := failure_remedy(entry.message.text)):
                by_remedy[remedy].append(position)
        for remedy, positions in by_remedy.items():
            yield tr(
                "{key} holds a notice of failure as the assistant's reply, at position"
                " {positions}, and the model will take it for its own words. Remove it with"
                " RemoveMessage, and {remedy}.",
                key=quoted(chat.key),
                positions=some(positions),
                remedy=remedy,
            )


@rule("warning", "02_threads", subgraphs=True)
def resent_history(case: Case) -> Faults:
    resends = Resends(case)
    for chat in case.conversations:
        if checkpoint := resends.first(chat):
            yield (
                checkpoint,
                tr(
                    "At {label}, {key} took in history that it already held, and now {copies:,} of"
                    " its {number:,} messages repeat an earlier turn. Send only the new message,"
                    " since the thread has the rest, and remove the copies with RemoveMessage.",
                    label=checkpoint.label,
                    key=quoted(chat.key),
                    copies=count_copies(chat),
                    number=len(chat.messages),
                ),
            )


def _blank(message: BaseMessage) -> bool:
    if message.type in ("tool", "function"):  # A tool may have nothing to return.
        return False
    blocks = [message.content] if isinstance(message.content, str) else message.content
    only_text = all(isinstance(block, str) or block.get("type") == "text" for block in blocks)
    return only_text and not message.text.strip() and not _extras(message.additional_kwargs)


def _extras(fields: Mapping[str, Any]) -> bool:
    """Whether anything stands beside the content, as audio, a refusal or a legacy call does."""
    return any(
        _extras(value) if key == "additional_kwargs" and isinstance(value, Mapping) else value
        for key, value in fields.items()
        if key not in _BOOKKEEPING
    )
