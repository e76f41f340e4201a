"""Test, diagnose and repair a LangGraph agent's memory, and recall past conversations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "ConversationMemory",
    "CourseError",
    "FakeChatModel",
    "RecallMiddleware",
    "diagnose",
    "repair",
]

if TYPE_CHECKING:
    from memory_kit.doctor.diagnosis import diagnose
    from memory_kit.doctor.repair import repair
    from memory_kit.errors import CourseError
    from memory_kit.fake import FakeChatModel
    from memory_kit.recall import ConversationMemory
    from memory_kit.recall.middleware import RecallMiddleware
else:
    # Each name loads its module on first use, so a missing extra stops only what needs it.
    _HOMES = {
        "ConversationMemory": "recall",
        "CourseError": "errors",
        "FakeChatModel": "fake",
        "RecallMiddleware": "recall.middleware",
        "diagnose": "doctor.diagnosis",
        "repair": "doctor.repair",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
