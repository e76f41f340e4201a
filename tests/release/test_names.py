"""Each name and flag of the released docs/reference.md, called as it is documented there."""

import json
import re
from datetime import datetime
from pathlib import Path

import ipywidgets as widgets
import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, HumanMessage
from langchain_tavily import TavilySearch
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

import course_utils as cu
from course_utils.cli import main
from course_utils.errors import CourseError
from course_utils.paths import COURSE_ROOT

CONFIG = {"configurable": {"thread_id": "1"}}
BROKEN = {"configurable": {"thread_id": "broken"}}


@pytest.fixture
def graph(tmp_path):
    model = cu.get_model()
    builder = StateGraph(MessagesState).add_edge(START, "assistant")
    builder.add_node("assistant", lambda state: {"messages": [model.invoke(state["messages"])]})
    with SqliteSaver.from_conn_string(str(tmp_path / "app.db")) as saver:
        graph = builder.compile(checkpointer=saver, store=InMemoryStore())
        graph.store.put(("users", "maya"), "seat", {"text": "14A"})
        call = AIMessage("", tool_calls=[{"name": "book", "args": {}, "id": "1"}])
        graph.update_state(BROKEN, {"messages": [HumanMessage("Book it."), call]}, "assistant")
        graph.invoke({"messages": [("user", "I'm Maya.")]}, CONFIG)
        yield graph


def shows(view, words):
    """A view is HTML in a notebook and plain text under print."""
    return words in str(view) and words in view._repr_html_()


def test_every_documented_name_is_called_in_this_file(release):
    names = re.findall(r"^\| `(?:with )?(\w+)\(", Path("reference.md").read_text("utf-8"), re.M)
    ours = Path(__file__).read_text("utf-8")
    assert len(names) == 25
    assert [name for name in names if f"cu.{name}(" not in ours] == []
    assert set(names) <= set(cu.__all__)


def test_models_and_data():
    assert "fake" in str(cu.try_model(model=cu.get_model(name="fake", max_tokens=50)))
    assert cu.get_model("strong").model_name == "fake-strong"
    embeddings = cu.get_embeddings(name="lexical")
    assert len(embeddings.embed_query("tram")) == embeddings.dims
    assert cu.FakeChatModel(script=["One."]).invoke("Hi").text == "One."
    with pytest.raises(ContextOverflowError):
        cu.FakeChatModel(context_window=5).invoke("word " * 50)
    search = cu.get_search(max_results=1)
    assert isinstance(search, TavilySearch)
    assert len(search.invoke("Kyoto")["results"]) == 1
    assert cu.data_path(name="search_pages.json").is_file()
    assert (COURSE_ROOT / "examples" / "travel_assistant.py").is_file()


def test_bad_input_raises_the_released_error_class(monkeypatch):
    assert issubclass(CourseError, ValueError)
    monkeypatch.setenv("MODEL_NAME", "nobody:knows")
    for call in (cu.get_model, lambda: cu.diagnose(""), lambda: cu.FakeChatModel().invoke([])):
        with pytest.raises(CourseError):
            call()


def test_recall():
    from course_utils.recall import FORMAT, WEIGHTS, ConversationMemory, Turn, terms

    assert (ConversationMemory, terms("walking cats")) == (cu.ConversationMemory, ["walk", "cat"])
    assert FORMAT >= 1
    store, embeddings = InMemoryStore(), cu.get_embeddings("lexical")
    memory = cu.ConversationMemory(
        store=store, embeddings=embeddings, weights=WEIGHTS | {"date": 0}
    )
    said, at = HumanMessage("I live in Lisbon.", name="Maya", id="1"), datetime(2025, 1, 12)
    memory.add(user_id="maya", messages=[said], at=at)
    memory.reembed(user_id="maya")
    assert memory.recall(user_id="maya", question="Where?", max_tokens=500) == [Turn(said, at)]
    memory.forget(user_id="maya")
    assert memory.recall("maya", "Where?", 500) == []


def test_server(require_server):
    import redis

    require_server("redis")
    with cu.server(kind="redis", local=True) as running, redis.from_url(running.url) as client:
        running.kill()
        running.start()
        assert client.ping() and running.local and running.prefix
        running.stop()


def test_spawn():
    worker = cu.spawn(lambda a, b: print("ready") or a + b, 1, b=2)
    worker.wait_for("ready")
    assert (worker.result(), worker.output.strip()) == (3, "ready")
    worker.kill()


def test_views(graph, tmp_path):
    assert "assistant" in cu.draw(graph=graph, xray=True).save(tmp_path / "g.mmd").read_text()
    state = graph.get_state(CONFIG)
    assert shows(cu.show_messages(messages=state.values["messages"]), "Maya")
    assert shows(cu.show_state(graph=graph, config=CONFIG), "Maya")
    assert shows(cu.show_history(graph=graph, config=CONFIG), "c3")
    assert shows(cu.show_diff(before=[], after=state), "2 added")
    assert shows(cu.show_store(store=graph.store, prefix=("users",)), "14A")
    with cu.watch() as calls:
        graph.invoke({"messages": [("user", "What's my name?")]}, CONFIG)
    [call] = calls
    assert (len(call.messages), call.tools, call.error) == (3, [], None)
    assert (call.model, call.node, "Maya" in call.reply.text) == ("fake", "assistant", True)
    with cu.expect_error(kind=KeyError, match="seat"):
        raise KeyError("seat")
    with pytest.raises(AssertionError), cu.expect_error(KeyError):
        pass


def test_widgets(graph, tmp_path):
    for source in (graph, graph.checkpointer, tmp_path / "app.db"):
        explorer = cu.explore(source=source, store=graph.store)
        assert "Maya" in repr(explorer) and "14A" in repr(explorer)
    explorer.filter.value = "BROK"
    explorer.check.click()
    assert (explorer.threads.value, explorer.namespaces.value) == ("broken", "")
    assert explorer.slider.value == 1

    box = cu.chat_box(graph=graph, config=CONFIG, context=None)
    box.text.value = "I live in Lisbon."
    box.buttons["Send"].click()
    assert graph.get_state(CONFIG).values["messages"][2].text == "I live in Lisbon."
    box.buttons["New thread"].click()
    assert box.config != CONFIG

    shown = cu.show_slider(slider=widgets.IntSlider(), page=widgets.HTML("a page"))
    assert "a page" in shown._repr_mimebundle_()["text/html"]


def test_doctor(graph):
    report = cu.diagnose(source=graph, thread_id=None)
    [finding] = report.findings
    assert (report.threads, report.errors, list(report)) == (2, [finding], [finding])
    assert (finding.code, finding.label, finding.namespace) == ("unanswered-tool-call", "c1", "")
    assert shows(report, "unanswered-tool-call")

    plan = cu.repair(graph=graph, config=BROKEN, dry_run=True)
    assert plan and plan.changed and not plan.written and plan.reason
    assert (len(plan.before["messages"]), len(plan.after["messages"])) == (2, 3)
    assert shows(plan, "1 added") and shows(plan, "no result was recorded")
    assert cu.repair(graph, BROKEN).written
    assert not cu.repair(graph, BROKEN)
    assert not cu.diagnose(graph)


def test_exercises():
    def starter(*_):
        raise NotImplementedError

    assert shows(cu.check(id="26.1", answer=starter), "not attempted")
    assert shows(cu.hint(id="26.1"), "Hint")
    pasted = {}
    exec(str(cu.solution(id="26.1")).partition("\n\n")[2], pasted)
    assert cu.check("26.1", pasted["triage"])
    with pytest.raises(CourseError):
        cu.check("99.9", starter)


def test_commands(graph, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("EMBEDDING_MODEL", "lexical")
    place = ["--dir", str(tmp_path / "mine"), "--lang", "zh"]
    assert main(["start", *place, "--no-launch", "--", "--port", "9000"]) == 0
    assert main(["reset", "threads", *place]) == 0
    assert main(["doctor", str(tmp_path / "app.db"), "--thread", "1"]) == 0
    assert main(["doctor", str(tmp_path / "missing.db")]) == 2
    capsys.readouterr()

    assert main(["doctor", str(tmp_path / "app.db"), "--json"]) == 1
    [finding] = json.loads(capsys.readouterr().out)["findings"]
    assert set(finding) >= {"code", "severity", "thread_id", "checkpoint_id", "message", "lesson"}

    data = ["--data", str(cu.data_path("a_year_of_chats.json"))]
    assert main(["bench", *data, "--budget", "100", "--signals", "--no-answers", "--json"]) == 0
    assert "ConversationMemory" in json.dumps(json.loads(capsys.readouterr().out))
