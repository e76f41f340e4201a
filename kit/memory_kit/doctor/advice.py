"""What a finding may promise of `repair`, which has to be what `repair` does."""

from memory_kit.doctor.case import Case
from memory_kit.threads.conversations import Conversation, mendable


def goes_to_a_model(chat: Conversation) -> bool:
    """False for a side list, such as one that collects only tool results."""
    roles = {message.type for message in chat.messages}
    return chat.key == "messages" or "human" in roles or {"ai", "tool"} <= roles


def or_repair(case: Case, chat: Conversation) -> str:
    """The clause that offers `repair` for a fault in this list, or "" if it cannot mend it."""
    can = not case.root and mendable(case.state.values.get(chat.key))
    return " or run repair(graph, config)" if can else ""
