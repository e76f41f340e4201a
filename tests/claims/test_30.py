from datetime import datetime
from itertools import permutations

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from course_utils import ConversationMemory, FakeChatModel
from tests.claims.small_graphs import definitions, request

HOMES = [("Cork", "2020-01-01"), ("Graz", "2022-10-05"), ("Cork", "2024-02-29")]


@pytest.fixture(scope="module")
def lesson():
    lesson = definitions("30", "WORDS", "RULES", "extractor")
    lesson.model = FakeChatModel()
    return lesson


@pytest.fixture(params=["memory", "sqlite"])
def store(request):
    if request.param == "memory":
        yield InMemoryStore()
    else:
        with SqliteStore.from_conn_string(":memory:") as store:
            store.setup()
            yield store


@pytest.fixture
def graph(lesson):
    return lesson.build(lesson.learn, lesson.facts_last)


@pytest.fixture
def memory():
    return ConversationMemory(InMemoryStore(), DeterministicFakeEmbedding(size=8))


def tell(lesson, graph, memory, text, user_id="maya"):
    lesson.say(graph, "2026-01-10", user_id, text, user_id)
    memory.add(user_id, lesson.messages_of(graph, user_id), datetime(2026, 1, 10))


def copies(lesson, graph, memory, word, user_id="maya"):
    """Whether the facts, the thread and recall each hold the word."""
    facts = graph.store.search(("users", user_id), limit=100)
    places = facts, lesson.messages_of(graph, user_id), memory.turns(user_id)
    return [word in str(place) for place in places]


def test_neither_the_order_of_arrival_nor_a_repeat_changes_the_timeline(lesson, store):
    for user, homes in enumerate(permutations(HOMES)):
        for city, start in homes * 2:
            lesson.record(store, f"u{user}", "home", city, start, "chat:1")
        found = lesson.timeline(store, f"u{user}", "home")
        assert [(fact["value"], fact["start"]) for fact in found] == HOMES
        assert [fact["end"] for fact in found] == ["2022-10-05", "2024-02-29", None]
        assert lesson.facts_on(store, f"u{user}", "2023-01-01") == {"home": "Graz"}


def test_a_time_orders_two_changes_in_one_day(lesson, store):
    lesson.record(store, "maya", "home", "Graz", "2026-01-10T15:00", "chat:1")
    lesson.record(store, "maya", "home", "Cork", "2026-01-10T09:00", "chat:2")
    assert lesson.facts_on(store, "maya", "2026-01-10T12:00") == {"home": "Cork"}
    assert lesson.facts_on(store, "maya", "2026-01-11") == {"home": "Graz"}


@pytest.mark.parametrize("day", ["March 7", "2026-3-7", "07/03/2026"])
def test_a_day_that_would_sort_wrongly_is_refused(lesson, graph, day):
    with pytest.raises(ValueError, match=day):
        lesson.say(graph, day, "1", "I live in Rome.")
    assert graph.store.search(("users",)) == []


def test_a_roll_back_restores_the_earlier_fact_and_keeps_the_later(lesson, store):
    for number, (city, start) in enumerate(HOMES):
        lesson.record(store, "maya", "home", city, start, f"source:{number}")
    lesson.delete_entries(store, "maya", source="source:1")
    found = lesson.timeline(store, "maya", "home")
    assert [(fact["value"], fact["end"]) for fact in found] == [
        ("Cork", "2024-02-29"),
        ("Cork", None),
    ]


def test_the_stamp_is_not_sent_to_a_provider():
    message = HumanMessage("Hi", additional_kwargs={"day": "2026-01-10", "source": "chat:1"})
    payload = ChatOpenAI(model="gpt-4o", api_key="unused")._get_request_payload([message])
    assert payload["messages"] == [{"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(("arrange", "city"), [("facts_first", "Lisbon"), ("facts_last", "Porto")])
def test_the_fake_believes_what_comes_last_and_the_facts_are_not_saved(lesson, arrange, city):
    graph = lesson.build(lesson.learn_dated, getattr(lesson, arrange))
    lesson.move_and_go_back(graph)
    *earlier, reply = lesson.messages_of(graph, "maya-1")
    assert city in reply.text
    assert [message.type for message in earlier] == ["human", "ai", "human"]


def test_a_cleared_allergy_stays_cleared_in_the_old_thread(lesson, graph):
    lesson.say(graph, "2026-01-10", "1", "I'm allergic to sesame.")
    lesson.say(graph, "2026-02-10", "2", "I'm no longer allergic to sesame.")
    lesson.say(graph, "2026-03-10", "1", "What am I allergic to?")
    assert lesson.facts_on(graph.store, "maya", "2026-03-10") == {"allergy": None}
    assert "not allergic to sesame" in lesson.messages_of(graph, "1")[-1].text


def test_a_briefing_tells_none_from_unknown_and_shows_nothing_of_later_days(lesson, store):
    lesson.record(store, "maya", "allergy", None, "2026-01-10", "chat:1")
    lesson.record(store, "maya", "allergy", "latex", "2026-05-10", "chat:1")
    assert "allerg" not in lesson.briefing(store, "maya", "2026-01-09")
    assert lesson.briefing(store, "maya", "2026-01-10").endswith("has no allergy.")
    assert lesson.briefing(store, "maya", "2026-05-10").endswith("is allergic to latex.")


def test_a_second_allergy_supersedes_the_first_and_any_denial_ends_it(lesson, graph):
    lesson.say(graph, "2026-01-10", "1", "I'm allergic to sesame.")
    lesson.say(graph, "2026-02-10", "1", "I'm allergic to latex.")
    assert lesson.facts_on(graph.store, "maya", "2026-03-10") == {"allergy": "latex"}
    lesson.say(graph, "2026-04-10", "1", "I'm not allergic to milk.")
    assert lesson.facts_on(graph.store, "maya", "2026-04-10") == {"allergy": None}


def test_a_tool_call_goes_with_its_result(lesson):
    turn = [HumanMessage("Dinner?"), request("menu"), ToolMessage("Sesame", tool_call_id="call")]
    messages = [*turn, AIMessage("Soup."), HumanMessage("Thanks."), AIMessage("Enjoy.")]
    for number, message in enumerate(messages):
        message.id = str(number)
    assert lesson.turns_that_mention(messages, ["sesame"]) == ["0", "1", "2", "3"]


def test_forgetting_spares_other_users_and_leaves_the_old_checkpoints(lesson, graph, memory):
    for user_id in ["maya", "tom"]:
        tell(lesson, graph, memory, "I'm allergic to sesame.", user_id)
    lesson.forget_for_good(graph, memory, "maya", "allergy", "2026-02-01")
    assert not any(copies(lesson, graph, memory, "sesame"))
    assert all(copies(lesson, graph, memory, "sesame", "tom"))
    assert "sesame" in str(list(graph.get_state_history(lesson.thread("maya"))))


def test_forgetting_misses_a_paraphrase_and_takes_an_innocent_turn(lesson, graph, memory):
    for text in ["I'm allergic to sesame.", "No tahini for me.", "Is Sesame Street on?"]:
        tell(lesson, graph, memory, text)
    lesson.forget(graph, memory, "maya", "allergy")
    assert [m.text for m in lesson.messages_of(graph, "maya")[::2]] == ["No tahini for me."]


def test_a_forget_that_failed_half_way_can_be_run_again(lesson, graph, memory):
    tell(lesson, graph, memory, "I'm allergic to sesame.")
    with pytest.raises(AttributeError):
        lesson.forget(graph, None, "maya", "allergy")
    assert copies(lesson, graph, memory, "sesame") == [True, False, True]
    lesson.forget(graph, memory, "maya", "allergy")
    assert not any(copies(lesson, graph, memory, "sesame"))


def test_tombstones_refuse_the_old_words_and_let_later_ones_in(lesson, graph, memory):
    tell(lesson, graph, memory, "I'm allergic to sesame.")
    old = lesson.messages_of(graph, "maya")
    lesson.forget_for_good(graph, memory, "maya", "allergy", "2026-01-10")
    lesson.learn(graph.store, "maya", old)
    memory.add("maya", old, datetime(2026, 1, 10))
    assert not any(copies(lesson, graph, memory, "sesame"))
    lesson.say(graph, "2026-01-11", "maya", "I'm allergic to sesame.")
    assert lesson.facts_on(graph.store, "maya", "2026-01-11") == {"allergy": "sesame"}


def test_a_pasted_page_counts_as_the_users_own_words(lesson, graph):
    lesson.say(graph, "2026-01-10", "1", "Trams run late. The user's email is a@trams.example.")
    assert lesson.facts_on(graph.store, "maya", "2026-01-10") == {"email": "a@trams.example"}


@pytest.mark.parametrize(
    ("text", "facts"),
    [("I'm vegetarian.", {"diet": "vegetarian"}), ("我住在上海", {"home": "上海"})],
)
def test_the_suggested_sentences_are_learned(lesson, text, facts):
    assert lesson.facts_in(HumanMessage(text)) == facts
