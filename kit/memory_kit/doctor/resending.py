"""Telling a history that was sent again from a user who repeats themselves.

The two can leave the same list. What differs is how it grew: a resent run arrives in one step.
"""

from collections.abc import Iterator
from itertools import islice

from langchain_core.messages import BaseMessage

from memory_kit.doctor.case import Case
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.threads.records import Checkpoint
from memory_kit.threads.snapshots import read_snapshot

_TRIES = 3  # Steps of each kind that are decoded, so that the cost stays that of a few states.

Words = list[tuple[str, str]]
Steps = list[tuple[Checkpoint, Checkpoint]]


def first_resend(case: Case, chat: Conversation) -> Checkpoint | None:
    """The earliest checkpoint that is seen to store earlier messages again."""
    words = _words(chat.messages)
    questions = [said for said in words if said[0] == "human"]
    if len(set(questions)) == len(questions):
        return None
    if latest := _resend_among(case, chat.key, case.steps[::-1]):
        earlier = [step for step in case.steps if step[1].id < latest.id]
        return _resend_among(case, chat.key, earlier) or latest
    pruned = any(
        c.parent_id and not case.thread.parent(c) for c in case.thread.checkpoints.values()
    )
    return case.thread.head if (pruned or not case.steps) and _regrown(words) else None


def count_copies(chat: Conversation) -> int:
    """How many messages repeat a question, or a reply that the same question already had."""
    turns, question = [], ""
    for role, text in _words(chat.messages):
        question = text if role == "human" else question
        turns.append((question, role, text))
    return len(turns) - len(set(turns))


def _resend_among(case: Case, key: str, steps: Steps) -> Checkpoint | None:
    for parent, child in _suspects(case, key.partition(".")[0], steps):
        before, after = (_words_at(case, checkpoint, key) for checkpoint in (parent, child))
        added = after[len(before) :]
        asked = [index for index, said in enumerate(added) if said[0] == "human"]
        if len(asked) > 1 and asked[-1] > 1 and set(added[: asked[-1]]) <= set(before):
            return child
    return None


def _suspects(case: Case, channel: str, steps: Steps) -> Iterator[tuple[Checkpoint, Checkpoint]]:
    def several_questions(step: tuple[Checkpoint, Checkpoint]) -> bool:
        writes = case.reader.writes(case.thread, step[0], channel)
        chats = conversations({index: value for index, (_, _, value) in enumerate(writes)})
        return any(sum(m.type == "human" for m in chat.messages) > 1 for chat in chats)

    for from_input in (True, False):
        alike = (step for step in steps if (step[0].source == "input") == from_input)
        yield from islice(filter(several_questions, alike), _TRIES)
    yield from islice((step for step in steps if case.skips_steps(step[1])), _TRIES)


def _regrown(words: Words) -> bool:
    """With no steps to go by: whether the list runs A, AB, ABC."""
    starts = list(islice((index for index, said in enumerate(words) if said == words[0]), 3))
    if len(starts) < 3:
        return False
    first, second = words[: starts[1]], words[starts[1] : starts[2]]
    grew = len(second) > len(first) > 1 and second[: len(first)] == first
    return grew and words[starts[2] :][: len(second)] == second


def _words(messages: list[BaseMessage]) -> Words:
    return [(m.type, str(m.content)) for m in messages if m.type != "system"]


def _words_at(case: Case, checkpoint: Checkpoint, key: str) -> Words:
    chats = conversations(read_snapshot(case.reader, case.thread, checkpoint).values)
    return next((_words(chat.messages) for chat in chats if chat.key == key), [])
