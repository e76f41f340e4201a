from uuid import uuid4

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from course_utils import server
from tests.claims.small_graphs import chain, definitions, reply, said


@pytest.fixture(scope="module")
def lesson(require_server):
    require_server("redis")
    lesson = definitions("20")
    with server("redis", local=True) as running:
        lesson.url, lesson.has_modules = running.url, False
        with lesson.Redis.from_url(running.url, decode_responses=True) as lesson.client:
            yield lesson


@pytest.fixture
def brief(lesson):
    with lesson.open_saver(lesson.url, minutes=30) as saver:
        yield saver


@pytest.fixture
def config():
    return {"configurable": {"thread_id": uuid4().hex}}


def old_thread_goes_on(lesson, brief, config):
    with lesson.open_saver(lesson.url) as lasting:
        chain(reply, saver=lasting).invoke(said(), config)
    old = lesson.keys_of(config)
    chain(reply, saver=brief).invoke(said(), config)
    return {key for key in old if not key.startswith("thread:")}


def expire(lesson, config):
    lesson.client.delete(*(key for key in lesson.keys_of(config) if lesson.client.ttl(key) > 0))


def test_keys_from_before_the_ttl_outlive_their_thread_and_delete_thread(lesson, brief, config):
    old = old_thread_goes_on(lesson, brief, config)
    expire(lesson, config)
    brief.delete_thread(config["configurable"]["thread_id"])
    assert brief.get(config) is None
    assert old and lesson.keys_of(config) == old


def test_old_keys_go_too_once_they_are_given_a_countdown(lesson, brief, config):
    old_thread_goes_on(lesson, brief, config)
    for key in lesson.keys_of(config):
        lesson.client.expire(key, 30 * 60)
    lesson.let_pass(30, config)
    assert not lesson.keys_of(config)


def test_a_subgraphs_own_memory_expires_while_the_thread_is_busy_elsewhere(lesson, brief, config):
    class Notes(MessagesState):
        visits: int

    seen = []

    def count(state):
        seen.append(state.get("visits", 0))
        return {"visits": seen[-1] + 1}

    expert = StateGraph(Notes).add_node(count).add_edge(START, "count").compile(checkpointer=True)
    builder = StateGraph(MessagesState).add_node("expert", expert).add_node(reply)
    builder.add_conditional_edges(START, lambda state: state["messages"][-1].text)
    graph = builder.compile(checkpointer=brief)
    for node in ["expert", "expert", "reply", "expert"]:
        state = graph.invoke(said(node), config)
        lesson.let_pass(20, config)
    assert seen == [0, 1, 0] and len(state["messages"]) == 5


def test_a_waiting_approval_expires_with_its_thread(lesson, brief, config):
    graph = chain(lambda state: interrupt("Book?"), saver=brief)
    graph.invoke(said(), config)
    assert graph.get_state(config).interrupts
    lesson.let_pass(30, config)
    assert not graph.get_state(config).interrupts


def test_by_default_redis_saves_hourly_and_would_sync_its_log_each_second(lesson):
    assert lesson.client.config_get("save")["save"].startswith("3600 1 ")
    assert lesson.client.config_get("appendfsync") == {"appendfsync": "everysec"}
