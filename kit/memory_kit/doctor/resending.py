"""Telling a history that was sent again from a user who repeats themselves.

The two can leave the same list. What differs is how it grew: a resent run arrives in one step.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

from langchain_core.messages import BaseMessage

from memory_kit.doctor.case import Case
from memory_kit.threads.conversations import Conversation, conversations
from memory_kit.threads.records import Checkpoint
from memory_kit.threads.snapshots import read_snapshot

_TRIES = 3  # Steps of each kind that are decoded, so that the cost stays that of a few states.

Words = list[tuple[str, int]]  # Each message's role, and the hash of what it says.
Steps = list[tuple[Checkpoint, Checkpoint]]


class Resends:
    """Looks into the steps of one case. Its lists share each reading of a step."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._words_at = cache(partial(_words_at, case))
        self._several_questions = cache(partial(_several_questions, case))

    def first(self, chat: Conversation) -> Checkpoint | None:
        """The earliest checkpoint that is seen to store earlier messages again."""
        case, words = self._case, _words(chat.messages)
        questions = [said for said in words if said[0] == "human"]
        if len(set(questions)) == len(questions):
            return None
        if latest := self._among(chat.key, case.steps[::-1]):
            earlier = [step for step in case.steps if step[1].id < latest.id]
            return self._among(chat.key, earlier) or latest
        pruned = any(
            c.parent_id and not case.thread.parent(c) for c in case.thread.checkpoints.values()
        )
        return case.thread.head if (pruned or not case.steps) and _regrown(words) else None

    def _among(self, key: str, steps: Steps) -> Checkpoint | None:
        for parent, child in self._suspects(key.partition(".")[0], steps):
            before, after = (self._words_at(c.id).get(key, []) for c in (parent, child))
            added = after[len(before) :]
            asked = [index for index, said in enumerate(added) if said[0] == "human"]
            if len(asked) > 1 and asked[-1] > 1 and set(added[: asked[-1]]) <= set(before):
                return child
        return None

    def _suspects(self, channel: str, steps: Steps) -> Iterator[tuple[Checkpoint, Checkpoint]]:
        for from_input in (True, False):
            alike = (step for step in steps if (step[0].source == "input") == from_input)
            yield from islice(
                (step for step in alike if self._several_questions(step[0].id, channel)), _TRIES
            )
        yield from islice((step for step in steps if self._case.skips_steps(step[1])), _TRIES)


def count_copies(chat: Conversation) -> int:
    """How many messages repeat a question, or a reply that the same question already had."""
    turns, question = [], 0
    for role, text in _words(chat.messages):
        question = text if role == "human" else question
        turns.append((question, role, text))
    return len(turns) - len(set(turns))


def _regrown(words: Words) -> bool:
    """With no steps to go by: whether the list runs A, AB, ABC."""
    starts = list(islice((index for index, said in enumerate(words) if said == words[0]), 3))
    if len(starts) < 3:
        return False
    first, second = words[: starts[1]], words[starts[1] : starts[2]]
    grew = len(second) > len(first) > 1 and second[: len(first)] == first
    return grew and words[starts[2] :][: len(second)] == second


def _words(messages: list[BaseMessage]) -> Words:
    return [(m.type, hash(str(m.content))) for m in messages if m.type != "system"]


def _words_at(case: Case, checkpoint_id: str) -> dict[str, Words]:
    state = read_snapshot(case.reader, case.thread, case.thread.checkpoints[checkpoint_id])
    return {chat.key: _words(chat.messages) for chat in conversations(state.values)}


def _several_questions(case: Case, checkpoint_id: str, channel: str) -> bool:
    writes = case.reader.writes(case.thread, case.thread.checkpoints[checkpoint_id], channel)
    chats = conversations({index: value for index, (_, _, value) in enumerate(writes)})
    return any(sum(m.type == "human" for m in chat.messages) > 1 for chat in chats)
