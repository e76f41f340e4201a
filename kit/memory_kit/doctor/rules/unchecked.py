"""The rule that owns up to what could not be read."""

from collections import defaultdict

from memory_kit.doctor.advice import goes_to_a_model
from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import OWN_ERROR, quoted, some


@rule("warning", "26_debugging", subgraphs=True)
def not_checked(case: Case) -> Faults:
    by_reason = defaultdict(list)
    for key, reason in case.state.unread.items():
        by_reason[reason].append(quoted(key))
    for reason, keys in by_reason.items():
        yield unread(f"The value of {some(keys)}", reason)
    for chat in case.conversations:
        if chat.strays and goes_to_a_model(chat):
            what = f"Item {some(list(map(str, chat.strays)))} of {quoted(chat.key)}"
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
