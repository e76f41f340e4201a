"""The rules for what messages say: each fault in its several forms, and its healthy look-alikes."""

import warnings
from contextlib import suppress

import pytest
from langchain.agents import create_agent, middleware
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import create_react_agent

from memory_kit import FakeChatModel, diagnose
from tests.kit.doctor.patients import SECRET, book, call, keep, result, say
from tests.kit.versions import LANGCHAIN_1_0, needs_later_langchain, summarising

CONFIG = {"configurable": {"thread_id": "1"}}
HI, HELLO, PROMPT = ("user", "Hi"), ("assistant", "Hello"), ("system", "Be brief.")
NOTE = ("system", "Speak French.")
SUMMARY = "Here is a summary of the conversation to date:\n\n"
DEEP = (
    "You are in the middle of a conversation that has been summarized.\n\n<summary>\n{}\n</summary>"
)
FAILED = "Model call failed after 2 attempts with RateLimitError: 429"
IMAGE = {"type": "image", "url": "https://example.com/ticket.png"}

FAULTS = {
    "misplaced-system-message": [
        [PROMPT, HI, HELLO, NOTE, HI],
        [HI, NOTE, HELLO],
        [HI, call(), result(), {"role": "developer", "content": "Hurry."}],
    ],
    "empty-message": [
        [HumanMessage(""), HELLO],
        [("user", " \n"), HELLO],
        [HumanMessage([]), HELLO],
        [HumanMessage([{"type": "text", "text": ""}]), HELLO],
        [HI, AIMessage("", additional_kwargs={"refusal": None}), HI],
        [HI, {"role": "assistant", "content": None}],
        [HI, message_to_dict(AIMessage("", response_metadata={"finish_reason": "length"}))],
    ],
    "error-stored-as-reply": [
        [HI, ("assistant", FAILED), HI, ("assistant", FAILED), HI, HELLO],
        [HI, AIMessage([{"type": "text", "text": FAILED}])],
    ],
    "summary-lost-history": [
        [("user", f"{SUMMARY}Error generating summary: 429 Too Many Requests\n\nSlow down."), HI],
        [("system", f"{SUMMARY}Error generating summary: timed out"), HI],
        [("user", DEEP.format("Error generating summary: 429")), HI],
        [("user", DEEP.format("Previous conversation was too long to summarize.")), HI],
    ],
}
HEALTHY = {
    "two prompts at the start": [PROMPT, NOTE, HI, HELLO],
    "a log that goes to no model": [HELLO, NOTE],
    "a picture with no words": [HumanMessage([{"type": "text", "text": ""}, IMAGE]), HELLO],
    "a tool with nothing to return": [HI, call(), ToolMessage("", tool_call_id="1"), HELLO],
    "a reply that only thinks": [HI, AIMessage([{"type": "reasoning", "id": "r1"}])],
    "a spoken reply": [HI, AIMessage("", additional_kwargs={"audio": {"id": "a1"}})],
    "a spoken reply, dumped": [HI, dumpd(AIMessage("", additional_kwargs={"audio": {"id": "a"}}))],
    "a legacy call": [HI, {"role": "assistant", "content": None, "function_call": {"name": "f"}}],
    "a user who pastes the notice": [("user", FAILED), HELLO],
    "a tool that reads it in a log": [HI, call(), ToolMessage(FAILED, tool_call_id="1"), HELLO],
    "a reply that quotes it": [HI, ("assistant", f'The log says "{FAILED}".')],
    "a reply that explains it": [HI, ("assistant", "Model call failed after 2 attempts means...")],
    "an apology": [HI, ("assistant", "Sorry, need more steps to process this request. Go on?")],
    "a summary about the error": [("user", f"{SUMMARY}Mei saw Error generating summary: 429.")],
    "a user who pastes that error": [("user", "Error generating summary: 429"), HELLO],
    "a summary of nothing": [("user", f"{SUMMARY}No previous conversation history."), HI],
    "a sound summary in tags": [("user", DEEP.format("Mei lives in Oslo.")), HI],
}


class Down(FakeChatModel):
    def _generate(self, *args, **kwargs):
        raise ConnectionError(f"429, key {SECRET}")


def codes_of(chat):
    keep(saver := InMemorySaver(), CONFIG, chat)
    return [finding.code for finding in diagnose(saver)]


def agent(model, *layers):
    return create_agent(model, [book], middleware=layers, checkpointer=InMemorySaver())


def only_finding(graph, code):
    [finding] = diagnose(graph)
    assert finding.code == code
    assert SECRET not in finding.message
    return finding.message


@pytest.mark.parametrize(("code", "chat"), [(c, chat) for c in FAULTS for chat in FAULTS[c]])
def test_a_fault_is_found_once_in_each_of_its_forms(code, chat):
    assert codes_of(chat) == [code]


@pytest.mark.parametrize("chat", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_look_alike_raises_no_alarm(chat):
    assert codes_of(chat) == []


@needs_later_langchain
@pytest.mark.parametrize("retries", [0, 1])
def test_the_retry_middlewares_failure_is_found_and_the_advice_keeps_it_out(retries):
    options = {"max_retries": retries, "initial_delay": 0}
    say(graph := agent(Down(), middleware.ModelRetryMiddleware(**options)), CONFIG, "Hi")
    assert 'on_failure="error"' in only_finding(graph, "error-stored-as-reply")
    graph = agent(Down(), middleware.ModelRetryMiddleware(**options, on_failure="error"))
    with pytest.raises(ConnectionError):
        say(graph, CONFIG, "Hi")
    assert [finding.code for finding in diagnose(graph)] == ["failed-run"]


@pytest.mark.parametrize("scope", ["run_limit", "thread_limit"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ModelCallLimitMiddleware", {}),
        ("ToolCallLimitMiddleware", {"exit_behavior": "end"}),
        ("ToolCallLimitMiddleware", {"exit_behavior": "end", "tool_name": "book"}),
    ],
)
def test_a_limits_notice_is_found_and_its_middleware_named(name, options, scope):
    limit = getattr(middleware, name)(**options, **{scope: 1})
    say(graph := agent(FakeChatModel(script=[call("1"), call("2")]), limit), CONFIG, "Go")
    assert name in only_finding(graph, "error-stored-as-reply")


def test_a_limit_that_lets_the_model_reply_is_healthy():
    limit = middleware.ToolCallLimitMiddleware(run_limit=1)
    say(graph := agent(FakeChatModel(script=[call("1"), call("2"), "Done."]), limit), CONFIG, "Go")
    assert not diagnose(graph)


def test_the_older_agents_notice_is_found():
    with warnings.catch_warnings(action="ignore"):  # It is deprecated, and still widely run.
        model = FakeChatModel(script=[call("1"), call("2")])
        graph = create_react_agent(model, [book], checkpointer=InMemorySaver())
    say(graph, CONFIG | {"recursion_limit": 4}, "Go")
    assert "recursion_limit" in only_finding(graph, "error-stored-as-reply")


def test_a_failed_summary_loses_the_history_on_langchain_1_0_and_fails_the_run_later(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    graph = agent(FakeChatModel(), summarising(Down(), trigger=3, keep=1))
    with suppress(ConnectionError):
        say(graph, CONFIG, "My name is Mei.", "Who am I?")
    code = "summary-lost-history" if LANGCHAIN_1_0 else "failed-run"
    assert [finding.code for finding in diagnose(graph)] == [code]


def test_an_empty_summary_has_lost_the_history():
    graph = agent(FakeChatModel(), summarising(FakeChatModel(script=[" "]), trigger=3, keep=1))
    say(graph, CONFIG, "My name is Mei.", "Who am I?")
    assert "holds no summary" in only_finding(graph, "summary-lost-history")
