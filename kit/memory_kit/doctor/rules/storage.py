"""Rules for what the checkpoints keep: secrets, and ever more bytes."""

from collections import defaultdict
from itertools import pairwise
from statistics import median

from memory_kit.doctor.case import Case, Faults, rule
from memory_kit.doctor.findings import quoted, stays_in_history
from memory_kit.doctor.secrets import without_secrets
from memory_kit.plural import count
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.translation import tr

GROWTH_BYTES, GROWTH_RATIO = 2_000_000, 50


@rule("warning", "25_privacy")
def secret_in_metadata(case: Case) -> Faults:
    by_name: dict[str, list[Checkpoint]] = defaultdict(list)
    for (name, _), checkpoints in case.secrets.items():
        by_name[name] += checkpoints
    for name, checkpoints in sorted(by_name.items()):
        yield (
            checkpoints[0],
            tr(
                "The metadata of {checkpoints}, from {label} on, holds {name} in plain text:"
                " strings in the config are copied there. Revoke the secret, and pass the new one"
                " in the run's context, which is not saved. {stays_in_history}",
                checkpoints=count(len(checkpoints), "checkpoint"),
                label=checkpoints[0].label,
                name=quoted(without_secrets(name)),
                stays_in_history=stays_in_history(),
            ),
        )


@rule("warning", "23_storage_growth")
def storage_growth(case: Case) -> Faults:
    stored = sum(thread.stored for thread in case.family.values())
    if stored < GROWTH_BYTES:
        return
    lasting = [thread for name, thread in case.family.items() if ":" not in name]
    live = sum(thread.head.size for thread in lasting)
    if stored > GROWTH_RATIO * live and any(map(_keeps_growing, lasting)):
        saved = sum(len(thread.checkpoints) for thread in case.family.values())
        yield tr(
            "The thread stores about {size:,.0f} MB in {checkpoints}, over {growth_ratio}"
            " times its live state, and each turn takes more room than the last. Keep fewer"
            ' messages in the state, save less often with durability="exit", and delete old'
            " checkpoints.",
            size=stored / 1000000.0,
            checkpoints=count(saved, "checkpoint"),
            growth_ratio=GROWTH_RATIO,
        )


def _keeps_growing(thread: Thread) -> bool:
    """Whether the state is still on the rise, which makes storage quadratic.

    A bounded state levels off, wavers, or climbs back to where it was before its last summary.
    Medians keep one large message, or a DeltaChannel's snapshot, from passing for a trend.
    """
    sizes = [c.size for c in thread.checkpoints.values() if c.id in thread.live]
    if (total := len(sizes)) < 10:
        return False
    tenths = [median(sizes[total * n // 10 : total * (n + 1) // 10]) for n in range(10)]
    rising = all(later > 1.01 * earlier for earlier, later in pairwise(tenths[5:]))
    just_cut = sizes[-1] < tenths[-2]
    return rising and tenths[-1] > 1.1 * max(tenths[:5]) and not just_cut
