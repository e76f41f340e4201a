from datetime import date, datetime, timedelta, timezone
from math import exp

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.store.memory import InMemoryStore

from memory_kit.recall import ConversationMemory, terms
from memory_kit.recall.cache import Mirror
from memory_kit.recall.dates import periods
from memory_kit.recall.records import unit
from memory_kit.recall.shelf import Shelf
from memory_kit.recall.signals import WEIGHTS, Signals

MARCH = datetime(2026, 3, 4)


class AboutTea(Embeddings):
    """A text is about tea, or it is not."""

    def __init__(self):
        self.seen = []

    def embed_query(self, text):
        return [1.0, 0.0] if "tea" in text else [0.0, 1.0]

    def embed_documents(self, texts):
        self.seen += texts
        return list(map(self.embed_query, texts))


def remembering(conversations):
    memory = ConversationMemory(InMemoryStore(), AboutTea())
    for at, texts in conversations.items():
        memory.add(
            "u", [HumanMessage(t, name=("Ann", "Bob")[n % 2]) for n, t in enumerate(texts)], at
        )
    return memory


def signal(name, question, conversations):
    memory = remembering(conversations)
    index = Mirror().catch_up(Shelf(memory.store, "u"), "AboutTea")
    return Signals(index, question, memory.embeddings).values[name].tolist()


@pytest.mark.parametrize(
    ("turns", "short_by", "expected"),
    [(1, 1, []), (1, 0, ["tea"]), (2, 1, ["tea"]), (2, 0, ["jam", "tea"])],
)
def test_a_turn_that_exactly_fills_the_budget_is_recalled(turns, short_by, expected):
    budget = turns * count_tokens_approximately([HumanMessage("tea", name="Ann")]) - short_by
    recalled = remembering({MARCH: ["jam", "tea"]}).recall("u", "tea", budget)
    assert [turn.message.text for turn in recalled] == expected


def test_a_word_counts_for_two_turns_on_either_side_within_its_conversation():
    days = {MARCH: ["tea", *["jam"] * 6, "tea"], datetime(2026, 3, 5): ["jam"]}
    scores = signal("nearby words", "tea", days)
    assert [turn for turn, score in enumerate(scores) if score > 0] == [0, 1, 2, 5, 6, 7]


def test_a_reply_is_the_turn_after_a_like_question_in_the_same_conversation():
    days = {MARCH: ["jam", "tea?", "jam", "jam", "tea?"], datetime(2026, 3, 5): ["jam"]}
    assert [turn for turn, score in enumerate(signal("reply", "tea", days)) if score > 0] == [2]


def test_a_date_fades_over_two_days_before_it_and_a_week_after():
    days = {datetime(2026, 3, day): ["jam"] for day in (2, 4, 11)}
    assert signal("date", "on 4 March", days) == pytest.approx([exp(-1), 1, exp(-1)])


@pytest.mark.parametrize(
    ("question", "first", "last"),
    [
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("in January", "2024-01-01", "2024-01-31"),
        ("in February", "2024-02-01", "2024-02-29"),
        ("in February 2023", "2023-02-01", "2023-02-28"),
        ("12月5日", "2024-12-05", "2024-12-05"),
    ],
)
def test_a_named_period_runs_from_its_first_day_to_its_last(question, first, last):
    days = tuple(date.fromisoformat(day).toordinal() for day in (first, last))
    assert periods(question, {2024}) == [days]


@pytest.mark.parametrize("question", ["0月", "13月"])
def test_a_month_that_does_not_exist_names_no_period(question):
    assert periods(question, {2024}) == []


def test_terms_drop_stop_words_and_lone_letters_but_keep_digits():
    assert terms("The 2 TV shows, x 绿茶，好") == ["2", "tv", "show", "绿", "茶", "好", "绿茶"]


@pytest.mark.parametrize(
    ("text", "embedded"),
    [
        ("Wow, thank you! I like green tea.", ["I like green tea."]),
        ("好啊！我爱绿茶。", ["我爱绿茶。"]),
        ("Wow! Thanks!", ["Wow! Thanks!"]),
        ("", ["…"]),
    ],
)
def test_a_sentence_of_three_words_or_fewer_is_embedded_only_if_there_is_no_other(text, embedded):
    assert remembering({MARCH: [text]}).embeddings.seen == embedded


def test_a_long_conversation_has_each_sentence_embedded_once():
    texts = [f"Turn {number}" for number in range(258)]
    assert remembering({MARCH: texts}).embeddings.seen == texts  # in order of length


def test_conversations_in_different_time_zones_come_back_in_the_order_they_happened():
    beijing = MARCH.replace(hour=9, tzinfo=timezone(timedelta(hours=8)))
    memory = remembering({MARCH.replace(hour=2): ["second"], beijing: ["first"]})
    assert [turn.message.text for turn in memory.recall("u", "tea", 100)] == ["first", "second"]


def test_a_turn_that_shares_a_word_with_the_question_stands_out():
    assert signal("words", "plum", {MARCH: ["jam", "plums"]}) == pytest.approx(
        [-0.1, 0.1], abs=1e-3
    )


def test_the_last_turn_is_not_next_to_the_first():
    scores = signal("nearby words", "tea", {MARCH: [*["jam"] * 5, "tea"]})
    assert scores[:3] == [min(scores)] * 3


def test_each_vector_is_scaled_by_its_own_length():
    assert unit(np.array([[3.0, 4.0], [0.0, 2.0]])) == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))


def test_a_repeat_costs_the_budget_once_and_its_last_copy_is_shown():
    asked = {
        datetime(2026, 4, day): ["Which tea do I like?" + "!" * (day % 2)] for day in range(1, 21)
    }
    recalled = remembering({MARCH: ["Green tea."], **asked}).recall("u", "Which tea?", 100)
    assert [(turn.at.month, turn.at.day) for turn in recalled] == [(3, 4), (4, 20)]


def test_exchanges_saved_one_at_a_time_rank_as_their_whole_conversation():
    said = ["jam", "tea?", "jam today", "toast", "plum", "tea", "bread", "fig"]
    apart = {MARCH + timedelta(minutes=7 * n): said[2 * n : 2 * n + 2] for n in range(4)}
    later = {datetime(2026, 3, 5): ["pear"]}
    for name in WEIGHTS:
        assert signal(name, "tea", apart | later) == signal(name, "tea", {MARCH: said} | later)


def test_a_long_reply_is_found_when_asked_for_and_otherwise_leaves_room():
    memory = remembering({})
    for topic in ("tea", "jam", "bread"):
        asked, reply = f"I want some {topic} at home.", f"Try the {topic} from the market. " * 60
        memory.add("u", [HumanMessage(asked), AIMessage(reply)], MARCH)
    budget = count_tokens_approximately([AIMessage("Try the tea from the market. " * 60)])
    [turn] = memory.recall("u", "What did you recommend for my tea?", budget)
    assert turn.message.text.startswith("Try the tea")
    assert {
        t.message.type for t in memory.recall("u", "Can you tell me about my tea?", budget)
    } == {"human"}


def test_a_reply_is_found_by_the_question_that_it_answered():
    memory = remembering({})
    for topic, reply in [
        ("jam", "Try Hartley's."),
        ("tea", "Try Twinings."),
        ("buns", "Try Gail's."),
    ]:
        memory.add("u", [HumanMessage(f"Which {topic} is best?"), AIMessage(reply)], MARCH)
    replies = [t.message for t in memory.search("u", "What did you recommend for tea?")]
    assert next(m.text for m in replies if m.type == "ai") == "Try Twinings."
