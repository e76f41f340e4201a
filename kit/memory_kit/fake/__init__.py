"""A rule-based chat model that knows only what its prompt says."""

from memory_kit.fake.model import FakeChatModel

__all__ = ["FakeChatModel"]
