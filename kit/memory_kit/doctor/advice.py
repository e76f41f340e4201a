"""Which lists `repair` takes on, so that a finding promises only what `repair` does."""

from memory_kit.doctor.case import Case
from memory_kit.threads.conversations import Conversation
from memory_kit.translation import tr


def goes_to_a_model(chat: Conversation) -> bool:
    """False for a side list, such as one that collects tool results or copies part of another."""
    if chat.key == "messages":
        return True
    roles = {message.type for message in chat.messages}
    if "human" not in roles and not {"ai", "tool"} <= roles:
        return False
    others = [other for other in chat.beside if other is not chat]
    beside_the_main_list = any(other.key == "messages" for other in others)
    if beside_the_main_list and chat.answered and not chat.called and not {"human", "ai"} <= roles:
        return False
    # An excerpt has half of a pair whose other half is in the list that it was taken from.
    return not any(
        (chat.answered - chat.called) & other.called
        or (chat.called - chat.answered) & _paired(other)
        for other in others
    )


def is_broken(chat: Conversation, tip: bool = True) -> bool:
    """Whether a provider would reject the list. With `tip=False`, its last calls may be open."""
    return goes_to_a_model(chat) and (
        len(chat.entries) < len(chat.messages)  # It holds a RemoveMessage.
        or any(
            (entry.message.type == "tool" and not entry.called_at)
            or ((tip or not entry.at_tip) and not all(call.result_at for call in entry.calls))
            for _, entry in chat.entries
        )
    )


def or_repair(case: Case, chat: Conversation) -> str:
    """The clause that offers `repair` for a fault in this list, or "" if it would not mend it."""
    can = case.keeps_state and not chat.strays and is_broken(chat, tip=not case.root)
    return tr(" or run repair(graph, config)") if can else ""


def broken_memories(case: Case) -> list[tuple[Case, Conversation]]:
    """The lists that make a retry fail in the subgraphs that keep their own memory."""
    subs = (thread for name, thread in case.family.items() if name and ":" not in name)
    cases = (Case(case.reader, thread, case.family, case) for thread in subs)
    return [(sub, c) for sub in cases for c in sub.conversations if is_broken(c, tip=False)]


def _paired(chat: Conversation) -> set[str | None]:
    return chat.called & chat.answered
