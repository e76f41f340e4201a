"""The shape of a thread: its checkpoints, their tree, and what was written after each."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig

ERROR, INTERRUPT, RESUME = "__error__", "__interrupt__", "__resume__"
SENDS = "__pregel_tasks"


@dataclass(frozen=True)
class Write:
    """A task's write after a checkpoint. `Reader.writes` gives its value."""

    task_id: str
    channel: str
    size: int = 0  # 0 where the saver does not tell.


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's place in its thread. Labels run c1, c2... in order of creation.

    `size` is the bytes of its state. `problem` says why it cannot be read, if that is known without
    loading it. `metadata` is as stored, so it can hold secrets.
    """

    id: str
    label: str
    parent_id: str | None
    metadata: Mapping[str, Any] = field(repr=False)
    size: int
    writes: tuple[Write, ...]
    problem: str = ""

    @property
    def step(self) -> int | None:
        step = self.metadata.get("step")
        return step if isinstance(step, int) else None

    @property
    def source(self) -> str:
        """One of input, loop, update, fork and unknown."""
        source = self.metadata.get("source")
        return source if source in ("input", "loop", "update", "fork") else "unknown"

    @cached_property
    def stopped(self) -> Mapping[str, str]:
        """The tasks that stopped here and never finished: "failed" or "paused", by task id."""
        channels = defaultdict(set)
        for write in self.writes:
            channels[write.task_id].add(write.channel)
        # A retry leaves the earlier attempt's marks in place. Any other write shows that the task
        # finished, and an interrupt with no answer came after the error beside it.
        return {
            task: "paused" if ERROR not in marks or marks == {ERROR, INTERRUPT} else "failed"
            for task, marks in channels.items()
            if marks <= {ERROR, INTERRUPT, RESUME} and marks != {RESUME}
        }


@dataclass(frozen=True)
class Thread:
    """One namespace of a thread: its checkpoints by id, oldest first. An unknown one has none.

    `stored` is the bytes of all its checkpoints and writes, before any compression.
    """

    id: str
    namespace: str
    checkpoints: Mapping[str, Checkpoint]
    stored: int = 0

    @property
    def head(self) -> Checkpoint:
        """The newest checkpoint, from which the next turn goes on."""
        return self.checkpoints[max(self.checkpoints)]

    @cached_property
    def live(self) -> frozenset[str]:
        """The ids of the head and its ancestors."""
        return self.ancestry(self.head)

    def ancestry(self, start: Checkpoint) -> frozenset[str]:
        """The ids of a checkpoint and its ancestors."""
        ids: set[str] = set()
        checkpoint: Checkpoint | None = start
        while checkpoint and checkpoint.id not in ids:
            ids.add(checkpoint.id)
            checkpoint = self.parent(checkpoint)
        return frozenset(ids)

    def parent(self, checkpoint: Checkpoint) -> Checkpoint | None:
        return self.checkpoints.get(checkpoint.parent_id or "")

    def stopped(self, checkpoint: Checkpoint, family: Mapping[str, "Thread"]) -> dict[str, str]:
        """`checkpoint.stopped`, corrected by what the subgraphs in `family` recorded."""
        # An answer to a subgraph's interrupt is recorded there, so only it shows a later failure.
        broken = [
            name
            for name, sub in (family.items() if checkpoint.stopped else ())
            if len(name) > len(self.namespace) and "failed" in sub.head.stopped.values()
        ]
        return {
            task: "failed" if any(task in name for name in broken) else how
            for task, how in checkpoint.stopped.items()
        }

    def config(self, checkpoint: Checkpoint | None = None) -> RunnableConfig:
        place = {"thread_id": self.id, "checkpoint_ns": self.namespace}
        return {"configurable": place | ({"checkpoint_id": checkpoint.id} if checkpoint else {})}

    def tree(self) -> list[tuple[Checkpoint, int]]:
        """Each checkpoint with its depth: 0 on the live branch, side branches after their fork."""
        children: dict[str | None, list[Checkpoint]] = defaultdict(list)
        for checkpoint in self.checkpoints.values():
            parent = self.parent(checkpoint)
            children[parent.id if parent else None].append(checkpoint)

        def branches(parent_id: str | None, depth: int) -> list[tuple[Checkpoint, int]]:
            main_first = sorted(children[parent_id], key=lambda c: c.id in self.live)[::-1]
            return [(child, depth + (i > 0)) for i, child in enumerate(main_first)]

        order, stack = [], branches(None, 0)
        while stack:
            checkpoint, depth = stack.pop()
            order.append((checkpoint, depth))
            stack += branches(checkpoint.id, depth)
        return order
