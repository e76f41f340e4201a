"""What the lessons import: models, views of memory, and exercises."""

import sys
from importlib import import_module
from typing import Any

import memory_kit.translation
from course_utils import catalogue

memory_kit.translation.lookup = catalogue.translated

# Each name loads its module on first use, so a lesson pays only for what it imports.
_HOMES = {
    "data_path": "paths",
    "get_model": "models.chat",
    "get_embeddings": "models.embeddings",
    "try_model": "models.trial",
    "get_search": "models.search",
    "server": "servers.choice",
    "spawn": "servers.worker",
    "draw": "views.diagram",
    "show_messages": "views.messages",
    "show_state": "views.state",
    "show_history": "views.history",
    "show_diff": "views.diff",
    "show_store": "views.store",
    "chat_box": "views.chat.box",
    "watch": "views.calls",
    "explore": "views.explorer.widget",
    "show_slider": "views.slider",
    "show_progress": "views.progress",
    "expect_error": "views.notice",
    "check": "exercises.checker",
    "hint": "exercises.checker",
    "solution": "exercises.checker",
}
_FROM_KIT = ("FakeChatModel", "ConversationMemory", "RecallMiddleware", "diagnose", "repair")
__all__ = [*_HOMES, *_FROM_KIT]


def __getattr__(name: str) -> Any:
    if name in _FROM_KIT:
        return getattr(memory_kit, name)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# Under IPython, a lesson's cell that fails gets a note. Other notebooks are left alone.
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    import_module(f"{__name__}.notes").load_ipython_extension(_shell)
