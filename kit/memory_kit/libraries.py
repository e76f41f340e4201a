"""All that the kit takes from libraries beyond LangGraph 1.0's public interface.

That is: names that only later releases have, savers that may not be installed, and private names.
"""

import sys
from contextlib import AbstractContextManager
from typing import Any, Literal

from langchain_core import exceptions

Backend = Literal[
    "memory",
    "sqlite",
    "async sqlite",
    "postgres",
    "mysql",
    "other sql",
    "mongodb",
    "redis",
    "valkey",
]
# The first that fits counts, so a class stands before its base.
_SAVERS: list[tuple[Backend, str]] = [
    ("memory", "langgraph.checkpoint.memory.InMemorySaver"),
    ("sqlite", "langgraph.checkpoint.sqlite.SqliteSaver"),
    ("async sqlite", "langgraph.checkpoint.sqlite.aio.AsyncSqliteSaver"),
    ("postgres", "langgraph.checkpoint.postgres.PostgresSaver"),
    ("other sql", "langgraph.checkpoint.postgres.base.BasePostgresSaver"),
    ("mysql", "langgraph.checkpoint.mysql.BaseSyncMySQLSaver"),
    ("other sql", "langgraph.checkpoint.mysql.base.BaseMySQLSaver"),
    ("mongodb", "langgraph.checkpoint.mongodb.MongoDBSaver"),
    ("redis", "langgraph.checkpoint.redis.base.BaseRedisSaver"),
    ("valkey", "langgraph_checkpoint_aws.checkpoint.valkey.saver.ValkeySaver"),
]

ContextOverflowError: type[Exception] = getattr(exceptions, "ContextOverflowError", ValueError)


def is_instance(value: object, path: str) -> bool:
    """`isinstance`, for a class that may not be installed. Nothing is imported.

    A value can be an instance only of a class whose module has been loaded.
    """
    module, _, name = path.rpartition(".")
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def backend_of(saver: object) -> Backend | None:
    """Which of the known savers this is, or is a subclass of."""
    return next((backend for backend, path in _SAVERS if is_instance(saver, path)), None)


def keeps_deltas(channel: object) -> bool:
    """Whether a channel has a stored form of its own, and so must be set by an overwrite."""
    kinds = ("delta.DeltaChannel", "transcript.TranscriptChannel")
    return any(is_instance(channel, f"langgraph.channels.{kind}") for kind in kinds)


def is_delta_snapshot(value: object) -> bool:
    """Whether a saver gave the wrapper, with a `.value`, of a `DeltaChannel`'s whole value."""
    return is_instance(value, "langgraph.checkpoint.serde.types._DeltaSnapshot")


def cursor_of(saver: Any) -> AbstractContextManager[Any]:
    """A Postgres or MySQL saver's cursor, taken from its connection or pool and under its lock."""
    cursor: AbstractContextManager[Any] = saver._cursor()
    return cursor


def valkey_thread_key(saver: Any, thread_id: str) -> str:
    """What the key of each of a thread's namespaces starts with."""
    return str(saver._make_thread_key(thread_id, ""))


def as_subgraph(saver: object) -> dict[str, Any]:
    """The `configurable` entry by which a run hands its saver to a subgraph."""
    return {"__pregel_checkpointer": saver}
