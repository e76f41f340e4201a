"""Every view keeps text as text, and stays small."""

import subprocess
import sys
from html import unescape

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from course_utils import explore, show_diff, show_history, show_messages, show_state, watch

SCRIPT = '<script>alert("[x]")</script>'


def every_view(state, node="node", thread="1"):
    builder = StateGraph(dict).add_node(node, lambda _: state).add_edge(START, node)
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": thread}}
    graph.invoke({}, config)
    views = [show_state(graph, config), show_history(graph, config), show_diff({}, state)]
    if "messages" in state:
        with watch() as calls:
            FakeListChatModel(responses=["ok"]).invoke(state["messages"])
        views += [show_messages(state["messages"]), calls, calls[-1]]
    bundle = explore(graph)._repr_mimebundle_()
    return [(v._repr_html_(), repr(v)) for v in views] + [
        (bundle["text/html"], bundle["text/plain"])
    ]


def size(html, text):
    return len(html.encode()) + len(text.encode())


def test_markup_stays_text_wherever_it_appears():
    call = {"name": SCRIPT, "args": {SCRIPT: SCRIPT}, "id": SCRIPT}
    message = AIMessage(SCRIPT + " " * 600 + SCRIPT, tool_calls=[call], name=SCRIPT, id="<script>")
    for html, text in every_view({"messages": [message], SCRIPT: SCRIPT}, SCRIPT, SCRIPT):
        assert "<script" not in html
        assert SCRIPT in unescape(html)
        assert SCRIPT in text
        assert "mathjax_ignore" in html


def test_control_characters_are_spelled_out():
    assert "\\x1b[2J\\ud83d" in show_diff({}, {"\x1b[2J\ud83d": 1}).text


def test_a_value_that_holds_itself_is_cut_short():
    loop = []
    loop.append(loop)
    assert "loop  […]" in show_diff({}, {"loop": loop}).text


@pytest.mark.slow
@pytest.mark.parametrize(
    "state",
    [
        lambda: {"messages": [HumanMessage("<" * 10_000_000)]},
        lambda: {"messages": [HumanMessage("好&" * 100) for _ in range(5000)]},
        lambda: {"messages": [HumanMessage(["&" * 500] * 100)] * 100},
        lambda: {f"{n}{'<' * 300}": "'" * 1000 for n in range(3000)},
        lambda: {f"chat{n}": [("user", "&" * 300)] * 30 for n in range(100)},
    ],
    ids=["10 MB", "5000 messages", "many blocks", "many keys", "many transcripts"],
)
def test_large_states_fold_and_say_so(state):
    for html, text in every_view(state()):
        assert size(html, text) < 500_000
        assert "left out" in html
        assert "left out" in text


def test_what_is_shown_folded_and_left_out_adds_up():
    text = show_messages("x" * 10_000).text
    assert " " + "x" * 500 + "… [3,500 characters folded · 6,000 characters left out]" in text
    text = show_messages(["x"] * 5000).text
    assert text.count(" human ") == 60
    assert "4,940 messages left out" in text


@pytest.mark.slow
def test_a_long_history_keeps_its_start_and_its_head():
    builder = StateGraph(int).add_node("add", lambda n: n + 1).add_edge(START, "add")
    builder.add_conditional_edges("add", lambda n: "add" if n < 2000 else "__end__")
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke(0, config)
    view = show_history(graph, config)
    assert size(view.html, view.text) < 500_000
    assert "1,942 checkpoints left out" in view.text
    assert view.text.endswith("[head]\n│   ~ value  1999 → 2000")
    assert len(explore(graph).page.value) < 10_000


def test_thousands_of_calls_fold():
    model = FakeListChatModel(responses=["ok"])
    with watch() as calls:
        for _ in range(2000):
            model.invoke("&" * 4000)
    assert size(calls._repr_html_(), repr(calls)) < 500_000
    assert "calls left out" in repr(calls)


@pytest.mark.slow
def test_importing_the_views_loads_no_display_library():
    code = (
        "import sys, langgraph.graph; before = set(sys.modules)\n"
        "from course_utils import draw, show_history, show_state, watch\n"
        "heavy = {'jinja2', 'ipywidgets', 'IPython', 'mermaid_render'}\n"
        "print(heavy & (set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
