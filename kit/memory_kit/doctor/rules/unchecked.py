"""The rule that owns up to what could not be read."""

from collections import defaultdict

from memory_kit.doctor.advice import goes_to_a_model
from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import own_error, quoted, some
from memory_kit.threads.decoding import damaged
from memory_kit.translation import tr


@rule("warning", "26_debugging", subgraphs=True)
def not_checked(case: Case) -> Faults:
    by_reason = defaultdict(list)
    for key, reason in case.state.unread.items():
        by_reason[reason].append(quoted(key))
    for reason, keys in by_reason.items():
        yield unread(tr("The value of {keys}", keys=some(keys)), reason)
    for chat in case.conversations:
        if chat.strays and goes_to_a_model(chat):
            what = tr(
                "Item {numbers} of {key}",
                numbers=some(list(map(str, chat.strays))),
                key=quoted(chat.key),
            )
            yield unread(what, tr("it is in no known message format"))


def unread(what: str, reason: str) -> str:
    """The message of a `not-checked` finding."""
    remedy = tr("Look at it with graph.get_state(config), in the program that wrote it.")
    damage = (damaged(), tr("its metadata is damaged or too large"))
    if reason.startswith(own_error()):
        remedy = tr(
            "The data may well be sound, so please report this as a bug. {remedy}", remedy=remedy
        )
    elif "encrypted" in reason or reason == tr("it is encrypted"):
        remedy = tr("In Python, pass diagnose a saver that has the key.")
    elif "damaged" in reason or "malformed" in reason or reason in damage:
        remedy = tr("Restore it from a backup, or go on from a checkpoint that can be read.")
    return tr("{what} was not checked: {reason}. {remedy}", what=what, reason=reason, remedy=remedy)
