"""The newest state of one graph or subgraph: reading it whole, and saving one checkpoint on it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.channels import AnyValue, BinaryOperatorAggregate, EphemeralValue, LastValue, Topic
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import NodeBuilder, Pregel
from langgraph.types import StateSnapshot

from memory_kit.errors import CourseError
from memory_kit.libraries import as_subgraph, keeps_deltas
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.threads.decoding import OVERWRITE
from memory_kit.threads.deltas import delta_channels
from memory_kit.threads.reader import Unreadable
from memory_kit.threads.records import Checkpoint, Thread
from memory_kit.threads.snapshots import read_snapshot
from memory_kit.threads.sources import open_source
from memory_kit.translation import tr

_WRITER, _PREVIOUS, _NO_WRITES = "__repair__", "__previous__", "__no_writes__"
_TRIGGERS = ("branch:", "join:", "start:", "__start__", "__pregel_tasks")
# These save their value as it is. Another channel may have a stored form of its own.
_PLAIN = (LastValue, BinaryOperatorAggregate, Topic, AnyValue, EphemeralValue)


class _Unmoved(LastValue[Any]):
    def update(self, values: Sequence[Any]) -> bool:
        return False


class Tip:
    """A namespace's head, or the end of an older run `at` another checkpoint.

    `graph` is None for a subgraph whose code is out of reach.
    """

    def __init__(
        self,
        graph: Any,
        saver: BaseCheckpointSaver[Any],
        thread: Thread,
        config: Mapping[str, Any],
        at: Checkpoint | None = None,
    ) -> None:
        self.graph, self.saver, self.thread, self.config = graph, saver, thread, config
        self._at = at or thread.head
        # Handed its saver, a subgraph reads and writes its own namespace, as it does in a run.
        handed = as_subgraph(saver) if thread.namespace else {}
        place = {**config["configurable"], **thread.config()["configurable"], **handed}
        place.pop("checkpoint_id", None)
        self._newest: RunnableConfig = {"configurable": place}
        self._head: RunnableConfig = {
            "configurable": place | {"checkpoint_id": self._at.id},
            "metadata": config.get("metadata") or {},
        }
        if not (saved := saver.get_tuple(thread.config(self._at))):
            raise CourseError(tr("The thread was deleted while repair was reading it."))
        self._saved, self._stored = saved, saved.checkpoint["channel_values"]
        self._refused: list[str] = []  # Keys whose last writes their channel does not take.
        self.pending = [
            (key, value) for _, key, value in saved.pending_writes or () if _is_state(key)
        ]
        known = graph.channels if graph else {}
        # Stored keys that the graph does not declare, and that its own checkpoint would drop.
        self._foreign = {
            key: value
            for key, value in self._stored.items()
            if key not in known and not key.startswith(_TRIGGERS)
        }

    @cached_property
    def saved_values(self) -> dict[str, Any]:
        """The checkpoint's own state, by channel, with none of the writes that came after it."""
        return self._by_channel(self.graph.get_state(self._head) if self.graph else None)

    @cached_property
    def _rebuilt(self) -> dict[str, Any]:
        """The messages of each `DeltaChannel`, which only a reader gets without the graph."""
        with suppress(Unreadable):
            values = read_snapshot(open_source(self.saver), self.thread, self._at).values
            return {key: values[key] for key in delta_channels(self.thread) if key in values}
        return {}

    @cached_property
    def state(self) -> StateSnapshot | None:
        """As `get_state` has it, with the work of the tasks that finished."""
        if not self.graph:
            return None
        with suppress(Exception):
            return self._state_without(())
        # Writes that ended the run fail again here. Only the keys that they went to need go back.
        written = {key for key, _ in self.pending if key in self.graph.channels}
        before = self.graph.get_state(self._head)
        for key in sorted(written):
            try:
                self._state_without(written - {key})
            except Exception:
                self._refused.append(key)
        state = self._state_without(self._refused)
        if not isinstance(state.values, Mapping):
            return state._replace(values=before.values, interrupts=())
        old = {key: before.values[key] for key in self._refused if key in before.values}
        return state._replace(values={**state.values, **old}, interrupts=())

    def _state_without(self, keys: Iterable[str]) -> StateSnapshot:
        reader = copy(self.graph)
        reader.channels = {**self.graph.channels, **{key: _Unmoved(Any, key) for key in keys}}
        state: StateSnapshot = reader.get_state(self._newest)
        return state

    def _by_channel(self, state: StateSnapshot | None) -> dict[str, Any]:
        if _PREVIOUS in self._stored or (self.graph and _PREVIOUS in self.graph.channels):
            # An @entrypoint's state is its last output. What its next turn reads is beside that.
            return {_PREVIOUS: self._stored.get(_PREVIOUS)}
        if not state:
            return {**self._foreign, **self._rebuilt}
        keys = self.graph.stream_channels_asis
        return {
            **self._foreign,
            **({keys: state.values} if isinstance(keys, str) else state.values),
        }

    @cached_property
    def values(self) -> dict[str, Any]:
        """What the next turn reads, by channel."""
        return self._by_channel(self.state)

    @cached_property
    def chats(self) -> list[Conversation]:
        return list(conversations(self.values))

    @property
    def due(self) -> list[str]:
        """The nodes of the step that has not been completed."""
        return list(dict.fromkeys(task.name for task in self.state.tasks)) if self.state else []

    @property
    def failed(self) -> bool:
        tasks = self.state.tasks if self.state else ()
        return bool(self._refused) or any(task.error is not None for task in tasks)

    @property
    def waits_elsewhere(self) -> bool:
        """Whether the run is paused or pending at a node that the graph does not have."""
        if self.due:
            return False
        if stopped := self._at.stopped.values():
            return "paused" in stopped
        written = self._saved.checkpoint.get("updated_channels") or ()
        nodes = [key.rpartition(":")[2] for key in written if key.startswith("branch:to:")]
        nodes += [send.node for send in self._stored.get("__pregel_tasks", ())]
        return any(node not in self.graph.nodes for node in nodes)

    @property
    def lost(self) -> list[str]:
        """The keys whose last writes cannot go into a checkpoint."""
        known = self.graph.channels if self.due else {}
        return sorted({key for key, _ in self.pending if key not in known or key in self._refused})

    def can_set(self, key: str) -> bool:
        """Whether a key's stored form is known, so that it can be given an exact value."""
        if not self.graph:
            return key not in self._rebuilt
        channel = self.graph.channels.get(key)
        plain = any(getattr(type(channel), "checkpoint", None) is k.checkpoint for k in _PLAIN)
        return channel is None or plain or keeps_deltas(channel)

    def has_moved_on(self) -> bool:
        """Whether a checkpoint or a write has been saved since this was read."""
        now, then = self.saver.get_tuple(self.thread.config()), self._saved
        writes = [len(saved.pending_writes or ()) for saved in (now or then, then)]
        return not now or now.checkpoint["id"] != self.thread.head.id or writes[0] != writes[1]

    def save(self, changed: Mapping[str, Any]) -> None:
        """Save exact values, and the finished work, in one checkpoint that leaves no node due.

        An update as one of the graph's nodes would follow its edges and pass through the reducers.
        So a copy of the graph gets a node with no edges, and channels that just take a value.
        """
        writer = copy(self.graph) if self.graph else _bare_graph()
        writer.channels = {**writer.channels, **{key: LastValue(Any, key) for key in self._foreign}}
        finished = [(key, value) for key, value in self.pending if key not in self.lost]
        kept = {key: self.values[key] for key, _ in finished if key in self.values}
        writes = [(key, value) for key, value in finished if not self.can_set(key)]
        for key, value in {**kept, **changed}.items():
            if keeps_deltas(writer.channels[key]):
                writes.append((key, {OVERWRITE: value}))
            elif self.can_set(key):
                writer.channels[key] = LastValue(Any, key)
                writes.append((key, value))
        if self.due:
            # Joins and deferred nodes would otherwise stay armed.
            armed = (key for key in writer.trigger_to_nodes if key.startswith(("branch:", "join:")))
            writer.channels |= {key: EphemeralValue(Any) for key in armed}
        node = NodeBuilder()
        for key, value in writes or [(_NO_WRITES, None)]:
            node.write_to(**{key: lambda _, value=value: value})
        writer.nodes = {**writer.nodes, _WRITER: node.build()}
        writer.update_state(self._head, {}, as_node=_WRITER)


def owner_of(graph: Any, thread: Thread) -> Any:
    """The graph or subgraph whose checkpoints these are, or None if `graph` does not lead to it."""
    if not thread.namespace:
        return graph
    parts = [part.partition(":")[0] for part in thread.namespace.split("|")]
    path = "|".join(part for part in parts if not part.isdigit())
    for _, subgraph in graph.get_subgraphs(namespace=path, recurse=True):
        # LangGraph knows one subgraph for each node, which need not be the only one that it calls.
        keeps_state = ":" not in thread.namespace
        if isinstance(subgraph, Pregel) and (subgraph.checkpointer is True or not keeps_state):
            return subgraph
    return None


def _is_state(channel: str) -> bool:
    return channel == "__root__" or not channel.startswith(("__", *_TRIGGERS))


def _bare_graph() -> Any:
    return Pregel(nodes={}, channels={}, input_channels=[], output_channels=[], auto_validate=False)
