"""Finding the past turns that answer a question, in any LangGraph store, with no chat model."""

from memory_kit.errors import needing

with needing("recall", "numpy bm25s pystemmer"):
    from memory_kit.recall.memory import ConversationMemory, off_the_loop
    from memory_kit.recall.records import FORMAT, Scores, Turn
    from memory_kit.recall.signals import WEIGHTS
    from memory_kit.recall.vocabulary import terms

__all__ = ["FORMAT", "WEIGHTS", "ConversationMemory", "Scores", "Turn", "off_the_loop", "terms"]
