"""What a rule gets to look at, and how a function becomes a rule."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType

from memory_kit.doctor.findings import Severity
from memory_kit.doctor.secrets import secrets_in
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.threads.reader import Reader
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import Snapshot, read_snapshot, versions_seen


@dataclass(frozen=True)
class Case:
    """One namespace of one thread. State is decoded only when a rule asks for it.

    A subgraph's case has the graph's own as `root`. `family` holds every namespace of the thread.
    """

    reader: Reader
    thread: Thread
    family: Mapping[str, Thread] = field(repr=False)
    root: "Case | None" = None

    @cached_property
    def state(self) -> Snapshot:
        """The state at the head, from which the next turn goes on."""
        return read_snapshot(self.reader, self.thread)

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The lists of messages in the state."""
        # An @entrypoint's "__end__" is its last output, which no later turn reads.
        found = list(conversations({k: v for k, v in self.state.values.items() if k != "__end__"}))
        if not self.root or self.keeps_state:
            return found
        # One call of a subgraph works on a copy of the graph's messages, which are checked there.
        ids = {m.id for chat in self.root.conversations for m in chat.messages if m.id}
        return [
            chat
            for chat in found
            if chat.key not in self.root.state.values
            and not any(m.id in ids for m in chat.messages)
        ]

    @property
    def keeps_state(self) -> bool:
        """False for a subgraph that starts afresh on each call, whose namespace has a task's id."""
        return ":" not in self.thread.namespace

    @property
    def caller(self) -> str:
        """For a subgraph, the id of the graph's checkpoint after which it last ran."""
        parents = self.thread.head.metadata.get("parents")
        return str(parents.get("")) if isinstance(parents, dict) else ""

    @cached_property
    def steps(self) -> list[tuple[Checkpoint, Checkpoint]]:
        """(parent, child) along the live branch, oldest first."""
        live = (c for c in self.thread.checkpoints.values() if c.id in self.thread.live)
        return [(parent, child) for child in live if (parent := self.thread.parent(child))]

    @cached_property
    def secrets(self) -> dict[tuple[str, str], list[Checkpoint]]:
        """The checkpoints whose metadata holds each (name, value) of a secret."""
        found: dict[tuple[str, str], list[Checkpoint]] = {}
        for checkpoint in self.thread.checkpoints.values():
            for secret in secrets_in(checkpoint.metadata):
                found.setdefault(secret, []).append(checkpoint)
        return found

    def skips_steps(self, checkpoint: Checkpoint) -> bool:
        """Whether steps went unsaved before a checkpoint, as with durability="exit"."""
        parent = self.thread.parent(checkpoint)
        if checkpoint.source != "loop" or not parent:
            return checkpoint.source == "loop" and not checkpoint.parent_id
        return parent.step is not None and checkpoint.step != parent.step + 1

    def took_input(self, checkpoint: Checkpoint) -> bool:
        """Whether new input arrived between a checkpoint and its parent."""
        if not self.skips_steps(checkpoint):
            return checkpoint.source == "input"
        if not (parent := self.thread.parent(checkpoint)):
            return True
        before, after = (versions_seen(self.reader, self.thread, c) for c in (parent, checkpoint))
        return parent.source != "input" and before.get("__start__") != after.get("__start__")


Faults = Iterable[str | tuple[Checkpoint, str]]


@dataclass(frozen=True)
class Rule:
    code: str
    severity: Severity
    lesson: str
    subgraphs: bool
    find: Callable[[Case], Faults]


def rule(
    severity: Severity, lesson: str, subgraphs: bool = False
) -> Callable[[Callable[[Case], Faults]], Rule]:
    """Make a rule of a function in `rules/`. Its name, with hyphens, is the code.

    It yields a message for each fault at the head, or (checkpoint, message) for one elsewhere.
    With `subgraphs`, it also sees each subgraph whose state still matters.
    """
    return lambda find: Rule(find.__name__.replace("_", "-"), severity, lesson, subgraphs, find)


def rules_in(*modules: ModuleType) -> list[Rule]:
    """The rules of these modules, in the order in which they are written."""
    return [item for module in modules for item in vars(module).values() if isinstance(item, Rule)]
