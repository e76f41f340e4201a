"""The kit's recall, under the name that the course's programs import."""

from memory_kit.recall import FORMAT, WEIGHTS, ConversationMemory, Scores, Turn, terms

__all__ = ["FORMAT", "WEIGHTS", "ConversationMemory", "Scores", "Turn", "terms"]
