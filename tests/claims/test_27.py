from types import ModuleType

import pytest

from course_utils import ConversationMemory, get_embeddings
from course_utils.models.embeddings import LexicalEmbeddings
from tests.claims.small_graphs import cells


def searches(embeddings):
    """The lesson as far as its last strategy, on these embeddings, without the figures' asserts."""
    lesson = ModuleType("lesson_27")
    for cell in cells("27"):
        if cell.cell_type == "code" and not hasattr(lesson, "remembered"):
            exec(cell.source.partition("\nassert ")[0], vars(lesson))
            lesson.get_embeddings = lambda: embeddings
    return lesson


class Uneven(LexicalEmbeddings):
    """The same directions, at lengths that grow with the text."""

    embedded = 0

    def embed_documents(self, texts):
        self.embedded += len(texts)
        vectors = zip(texts, super().embed_documents(texts), strict=True)
        return [[value * len(text) for value in vector] for text, vector in vectors]


def test_the_length_of_a_vector_does_not_change_a_score():
    unit, uneven = (searches(kind()) for kind in (LexicalEmbeddings, Uneven))
    question = "Which night train did I take?"
    assert uneven.meaning_scores(question) == pytest.approx(unit.meaning_scores(question))


def test_a_second_memory_on_the_same_store_embeds_no_turn_again():
    lesson = searches(embeddings := Uneven())
    embeddings.embedded = 0
    assert ConversationMemory(lesson.memory.store, embeddings).recall("maya", "Any trains?", 100)
    assert embeddings.embedded == 1


def test_the_curves_are_as_described(minilm):
    lesson = searches(get_embeddings("local"))
    best = [lesson.by_meaning, lesson.hybrid, lesson.remembered]
    curves = {n: [lesson.recall(each, n) for each in best] for n in [60, 125, 250, 500, 1000, 2000]}
    assert all(max(curves[n]) == curves[n][-1] for n in [60, 125])
    assert all(max(row) - min(row) < 10 for n, row in curves.items() if n >= 250)
