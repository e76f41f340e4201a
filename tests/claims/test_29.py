"""What goes to Claude is checked with the real client, at a server whose rules were only read."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import anthropic
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.store.memory import InMemoryStore

from course_utils import ConversationMemory, FakeChatModel, RecallMiddleware, get_model, watch
from course_utils.exercises.lesson_29 import input_cost, make_steps
from tests import loopback
from tests.claims.small_graphs import cells, definitions, request, said

NEWEST = "claude-sonnet-5-5"


@pytest.fixture(scope="module")
def lesson():
    names = "introduction HANDBOOK questions replies tokens CACHED UNCACHED MARK"
    return definitions("29", *names.split())


@pytest.fixture(scope="module")
def full(lesson):
    return lesson.talk([])


@pytest.fixture
def server(monkeypatch):
    with loopback.serving() as server:
        for name, value in loopback.settings(server, f"anthropic:{NEWEST}").items():
            monkeypatch.setenv(name, value)
        yield server


def claude(server, **options):
    return ChatAnthropic(
        **{"model": NEWEST, **options}, base_url=server.root, api_key=loopback.KEY, max_tokens=999
    )


def converse(model, middleware, turns=8, **options):
    """The calls of a conversation that passes 2,000 tokens, up to the first that is refused."""
    agent = create_agent(model, system_prompt="Be brief.", middleware=middleware, **options)
    messages = []
    with watch() as calls:
        for day in range(turns):
            question = HumanMessage(f"Day {day}. " + "So it goes. " * (5 if day > 2 else 160))
            try:
                messages = agent.invoke({"messages": [*messages, question]})["messages"]
            except anthropic.BadRequestError as error:
                assert "bound to a different conversation" in str(error)
                break
    return list(calls)


def test_a_bill_is_reads_and_writes_and_output_and_a_short_prompt_is_plain(lesson, full):
    one, two = (lesson.tokens(call.messages) for call in full[:2])
    output = lesson.tokens([call.reply for call in full[:2]])
    prices = lesson.Prices(plain=7, read=2, write=11, output=13)
    cached = two * 11 + one * 2 + output * 13
    assert lesson.bill(full[:2], prices) == pytest.approx(cached / 1e6)
    plain = (one + two) * 7 + output * 13
    assert lesson.bill(full[:2], replace(prices, shortest=two + 1)) == pytest.approx(plain / 1e6)


def test_a_cache_that_always_expires_is_dearer_than_none(lesson, full):
    expired = lesson.Prices(read=3.75, write=3.75)
    assert lesson.bill(full, expired) > lesson.bill(full, lesson.UNCACHED)


def test_when_a_read_saves_only_half_the_window_beats_the_full_history(lesson, full):
    half = lesson.Prices(read=1.50, write=3.00)
    steps, sliding = (lesson.talk([m]) for m in (lesson.trim_in_steps, lesson.slide))
    assert lesson.bill(steps, half) < lesson.bill(sliding, half) < lesson.bill(full, half)


def test_a_full_turn_costs_as_much_as_a_window_only_past_ten_windows(lesson, monkeypatch):
    monkeypatch.setattr(lesson, "questions", lesson.questions * 3)
    full = lesson.talk([], (lesson.replies * 3)[:150])
    *_, window = lesson.costs(lesson.talk([lesson.slide], lesson.replies[:20]), lesson.CACHED)
    priced = zip(full[1:], list(lesson.costs(full, lesson.CACHED))[1:], strict=True)
    level = next(call for call, cost in priced if cost >= window)
    assert 10 < lesson.tokens(level.messages[1:]) / 2000 < 12.5


def test_the_exercise_gives_the_prompts_of_trim_in_steps(lesson):
    deleting, keeping = (
        [list(map(lesson.as_sent, call.messages)) for call in lesson.talk([m], lesson.replies[:26])]
        for m in (lesson.trim_in_steps, make_steps(2000, 500))
    )
    assert deleting == keeping
    assert [len(b) for a, b in pairwise(deleting) if len(b) < len(a)] == [8, 8]  # Three turns.


def test_recall_middleware_costs_one_turn_of_prefix(lesson):
    memory = ConversationMemory(InMemoryStore(), DeterministicFakeEmbedding(size=8))
    memory.add("maya", [HumanMessage("I like a day at a temple.")], datetime.now(UTC))
    calls = lesson.talk([RecallMiddleware(memory, lambda runtime: "maya")], lesson.replies[:4])
    for old, new in pairwise(call.messages for call in calls):
        assert "a day at a temple" in new[-2].text
        assert lesson.shared(old, new) == len(old) - 2


def test_recall_middleware_sets_no_mark_and_takes_the_lessons(lesson):
    memory = ConversationMemory(InMemoryStore(), DeterministicFakeEmbedding(size=8))
    memory.add("maya", [HumanMessage("I like a day at a temple.")], datetime.now(UTC))
    recall = RecallMiddleware(memory, lambda runtime: "maya")
    chat = [HumanMessage("Hello!"), AIMessage("Where to?"), HumanMessage("A temple.")]
    for middleware, marked in ([recall], []), ([recall, lesson.mark_before_note], ["Where to?"]):
        sent = lesson.request_after(middleware, chat).messages
        assert len(sent) == 4
        assert [m.text for m in sent if "cache_control" in str(m.content)] == marked


@pytest.mark.parametrize("ttl", ["5m", "1h"])
def test_the_three_marks_reach_the_wire(lesson, server, ttl):
    caching = AnthropicPromptCachingMiddleware(ttl=ttl)
    converse(claude(server), [caching], turns=1, tools=[lesson.get_fare])
    (body,) = server.requests
    marks = [part["cache_control"] for part in (body["tools"][-1], body["system"][-1], body)]
    assert marks == [{"type": "ephemeral", "ttl": ttl}] * 3


def test_a_prompt_changed_after_the_middleware_loses_its_mark(lesson):
    order = [lesson.with_clock, AnthropicPromptCachingMiddleware()]
    before, after = (lesson.request_after(each, ["Hi"]) for each in (order, order[::-1]))
    assert "cache_control" in str(before.system_message.content)
    assert "cache_control" not in str(after.system_message.content)


def test_on_another_model_the_middleware_only_warns():
    agent = create_agent(FakeChatModel(), middleware=[AnthropicPromptCachingMiddleware()])
    with pytest.warns(UserWarning, match="only supports Anthropic"):
        assert len(agent.invoke(said())["messages"]) == 2


def test_only_the_fourth_mark_ends_a_prefix_that_comes_again(lesson, server):
    middleware = [lesson.recall_last, lesson.mark_before_note, AnthropicPromptCachingMiddleware()]
    converse(get_model(), middleware, turns=4, tools=[lesson.get_fare])

    def blocks(body):
        found = [block for message in body["messages"] for block in as_blocks(message["content"])]
        return [block.get("text") or block["signature"] for block in found], found

    def as_blocks(content):
        return [{"text": content}] if isinstance(content, str) else content

    assert len(server.requests) == 4
    for old, new in pairwise(server.requests[1:]):
        assert json.dumps(old).count("cache_control") == 4
        (was, raw), (now, _) = blocks(old), blocks(new)
        (end,) = (n + 1 for n, block in enumerate(raw) if "cache_control" in block)
        assert now[:end] == was[:end]
        assert now[: len(was)] != was


@pytest.mark.parametrize("by_lifetime", [False, True])
def test_usage_counts_all_input_and_gives_writes_in_one_of_two_forms(lesson, server, by_lifetime):
    usage = {"input_tokens": 10, "output_tokens": 150}
    usage |= {"cache_read_input_tokens": 5800, "cache_creation_input_tokens": 190}
    lifetimes = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 90}
    usage |= {"cache_creation": lifetimes} if by_lifetime else {}
    content = [{"type": "text", "text": "Hi."}]
    reply = {"id": "1", "type": "message", "role": "assistant", "model": NEWEST, "content": content}
    server.canned = 200, reply | {"usage": usage}

    reported = claude(server).invoke("Hi").usage_metadata

    writes = {"cache_creation": 0, **lifetimes} if by_lifetime else {"cache_creation": 190}
    assert reported["input_tokens"] == 6000
    assert reported["input_token_details"] == {"cache_read": 5800, **writes}
    dollars = (10 * 3 + 5800 * 0.3 + 190 * 3.75) / 1e6
    assert input_cost(reported, lesson.CACHED) == pytest.approx(dollars)


def test_deepseeks_count_of_hits_is_only_in_the_response_metadata(server):
    usage = {"prompt_tokens": 90, "completion_tokens": 1, "prompt_cache_hit_tokens": 64}
    choice = {"index": 0, "message": {"role": "assistant", "content": "Hi."}}
    server.canned = 200, {"choices": [choice], "usage": usage}
    reply = ChatOpenAI(model="any", base_url=server.url, api_key=loopback.KEY).invoke("Hi")
    assert "cache_read" not in reply.usage_metadata["input_token_details"]
    assert reply.response_metadata["token_usage"]["prompt_cache_hit_tokens"] == 64


@pytest.mark.parametrize("name", ["slide", "trim_in_steps", "with_clock", "recall_last", "summary"])
def test_the_server_refuses_the_very_call_that_stale_points_to(lesson, server, name):
    summary = SummarizationMiddleware(
        FakeChatModel(), trigger=("tokens", 2000), keep=("messages", 3)
    )
    calls = converse(claude(server), [getattr(lesson, name, summary)])
    *accepted, refused = [call for call in calls if call.node == "model"]
    assert refused.error
    counts = lesson.stale([*accepted, replace(refused, reply=AIMessage("", id="refused"))])
    assert counts[-1] and not any(counts[:-1])
    assert len(accepted) == 1 or name not in ("with_clock", "recall_last")


@pytest.mark.parametrize("cut", [False, True])
def test_appending_and_the_mended_cut_are_accepted_with_their_thinking(lesson, server, cut):
    calls = converse(claude(server), [lesson.trim_thinking_too] if cut else [])
    assert [call.error for call in calls] == [None] * 8
    assert (len(calls[-1].messages) < 16) == cut
    assert server.requests[-1]["messages"][-2]["content"][0]["type"] == "thinking"


def test_the_mended_trim_does_not_cut_in_a_tool_round(lesson):
    long = [HumanMessage("So it goes. " * 700), AIMessage("Yes."), HumanMessage("And Nara?")]
    tool_round = [request("get_fare"), ToolMessage("720 yen", tool_call_id="call")]
    assert lesson.trim_thinking_too.before_model({"messages": long}, None)
    assert lesson.trim_thinking_too.before_model({"messages": long + tool_round}, None) is None


@pytest.mark.parametrize("mend", ["no thinking", "the lesson's snippet", "get_model"])
def test_a_recalled_note_is_accepted_with_each_mend(lesson, server, mend):
    @wrap_model_call
    def strip(request, handler):
        messages = [lesson.without_thinking(message) for message in request.messages]
        return handler(request.override(messages=messages))

    text = "\n".join(cell.source for cell in cells("29"))
    snippet = re.search(r"```python\nChatAnthropic(\(.*?)```", text, re.DOTALL)[1]
    model, extra = {
        "no thinking": (claude(server), [strip]),
        "the lesson's snippet": (claude(server, **eval(f"dict{snippet}")), []),
        "get_model": (get_model(), []),
    }[mend]
    calls = converse(model, [lesson.recall_last, *extra], turns=3)
    assert [call.error for call in calls] == [None] * 3
    assert len(server.requests) == 3
