"""Each view, in Chinese and over Chinese data, may show names from code but no English words."""

import html
import re
from contextlib import suppress

import ipywidgets as widgets
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

import course_utils as course

NAMES = {
    *("human", "ai", "tool", "remove", "RemoveMessage", "reducer", "messages", "token", "id"),
    *("next", "input", "loop", "update", "fork", "start", "end", "image", "fake", "UTC"),
    *("FakeChatModel", "ValueError", "CourseError"),
}
SPOKEN = ("description", "tooltip", "placeholder", "titles", "_options_labels")


@pytest.fixture(autouse=True)
def chinese(monkeypatch):
    monkeypatch.setenv("COURSE_LANG", "zh")


class State(MessagesState):
    城市: str


def reply(state, *, store):
    said = state["messages"][-1].text
    store.put(("用户",), "最近", {"话": said})
    if said == "出错":
        raise ValueError("坏了")
    if said == "预订":
        interrupt("确定吗？")
    return {"messages": AIMessage("好的。"), "城市": said}


def build(node=reply, name="回复", **options):
    return StateGraph(State).add_node(name, node).add_edge(START, name).compile(**options)


def thread(name):
    return {"configurable": {"thread_id": name}}


@pytest.fixture
def graph():
    """It has a thread that is long, one that forked, one that failed and one that waits."""
    graph = build(checkpointer=InMemorySaver(), store=InMemoryStore())
    for name, said in [*[("长", "你好")] * 10, ("叉", "你好"), ("错", "出错"), ("等", "预订")]:
        with suppress(ValueError):
            graph.invoke({"messages": said}, thread(name))
    graph.update_state(list(graph.get_state_history(thread("叉")))[1].config, {"城市": "京都"})
    return graph


def visible(markup):
    generated = re.findall(r'(?:content: |data-copy=)"([^"]*)"', markup)
    text = re.sub(r'<style(?:"[^"]*"|[^">])*>.*?</style>|<[^>]*>', " ", markup, flags=re.DOTALL)
    return html.unescape(" ".join([text, *generated]))


def labels(widget):
    yield from (str(getattr(widget, name, None) or "").replace("\\", " ") for name in SPOKEN)
    if isinstance(widget, widgets.HTML | widgets.Label):
        yield visible(widget.value)
    for child in getattr(widget, "children", ()):
        yield from labels(child)


def english(view):
    if isinstance(view, widgets.Widget):
        texts = [*labels(view), visible(view._repr_mimebundle_()["text/html"])]
    else:
        texts = [visible(view._repr_html_())]
    # A finding's code, and the file name of its lesson, are names too.
    text = re.sub(r"[a-z]+(-[a-z]+)+|\d\d_[\w.]+", "", " ".join([repr(view), *texts]))
    assert re.search("[一-鿿]", text)
    return set(re.findall("[A-Za-z]{2,}", text)) - NAMES


def test_messages_and_their_changes():
    call = {"name": "搜索", "args": {}, "id": "甲"}
    messages = [
        HumanMessage("长" * 5000, name="美"),
        AIMessage([{"type": "thinking", "thinking": "嗯"}, {"type": "image"}], tool_calls=[call]),
        ToolMessage("坏了", tool_call_id="甲", status="error"),
        ToolMessage("", tool_call_id="乙"),
        AIMessage("", tool_calls=[call], invalid_tool_calls=[{**call, "args": "{", "id": "丙"}]),
        RemoveMessage("丁"),
        AIMessage("", tool_calls=[call]),
    ]
    before = {"话": [HumanMessage("旧", id="甲")], "城市": ["东京"], "旧": 1}
    after = {"话": [HumanMessage("新", id="甲")], "城市": ["东京", "京都"]}
    for view in [
        *map(course.show_messages, ([], messages, messages * 20)),
        course.show_diff(before, after),
        course.show_diff(before, before),
    ]:
        assert not english(view)


def test_calls():
    with course.watch() as calls:
        assert not english(calls)
        build(
            lambda state: {"messages": course.FakeChatModel(script=["好"]).invoke("你好")}
        ).invoke({"messages": "你好"})
    assert not english(calls) | english(calls[0])


@pytest.mark.parametrize("show", ["show_state", "show_history"])
def test_threads(graph, show):
    for name in "长叉错等无":
        assert not english(getattr(course, show)(graph, thread(name)))


def test_store_slider_and_diagram(graph):
    for view in [
        course.show_store(graph.store),
        course.show_store(graph.store, ("无",)),
        course.show_store(InMemoryStore()),
        course.show_slider(widgets.IntSlider(), widgets.HTML()),
    ]:
        assert not english(view)
    assert "运行前暂停" in course.draw(build(interrupt_before=["回复"])).mermaid


def test_chat_box(graph):
    box = course.chat_box(graph, thread("新"))
    for said in ["", "你好", "出错", "预订"]:
        box.text.value = said
        box.buttons["Send"].click()
        assert not english(box)
    box = course.chat_box(build(checkpointer=InMemorySaver(), interrupt_before="*"), thread("新"))
    for _ in range(2):
        box.text.value = "你好"
        box.buttons["Send"].click()
    assert box.buttons["Continue"].description == "继续" and not english(box)


def test_explorer(graph):
    nested = build(build(), "内层", checkpointer=graph.checkpointer, store=graph.store)
    nested.invoke({"messages": "预订"}, thread("套"))
    explorer = course.explore(graph.checkpointer, graph.store)
    explorer.check.click()
    # What a finding says is the doctor's, and names much code.
    found = {f.message for each in explorer.checkup.findings.values() for f in each}
    allowed = set(re.findall("[A-Za-z]{2,}", " ".join(found)))
    assert found and all(re.search("[一-鿿]", message) for message in found)
    for name in "长叉错等套":
        explorer.threads.value = name
        for explorer.in_full.value in (True, False):
            assert not english(explorer) - allowed
    for explorer.filter.value in ("你好", "没有的话"):
        assert not english(explorer) - allowed
    assert not english(course.explore(InMemorySaver()))
