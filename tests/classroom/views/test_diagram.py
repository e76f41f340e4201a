from xml.etree import ElementTree

import pytest
from langgraph.graph import END, START, MessagesState, StateGraph

from course_utils import draw
from memory_kit.errors import CourseError


def chain(*names):
    builder = StateGraph(MessagesState)
    for before, name in zip([START, *names], names, strict=False):
        builder.add_node(name, lambda state: None).add_edge(before, name)
    return builder


def test_plain_text_lists_the_edges_of_a_graph_compiled_or_not():
    builder = chain("chat").add_conditional_edges(
        "chat", lambda state: "done", {"again": "chat", "done": END}
    )
    assert draw(builder) == draw(builder.compile())
    assert repr(draw(builder)).splitlines() == [
        "__start__ --> chat",
        "chat -.-> chat  (again)",
        "chat -.-> __end__  (done)",
    ]


@pytest.mark.parametrize(
    "name",
    ['say "hi"', "<script>x</script>", "你好", "PII[email].before_model", "end", "*a* `b` $$c$$"],
)
def test_any_node_name_reaches_the_picture_as_text(name, tmp_path):
    pytest.importorskip("mermaid_render")
    svg = ElementTree.parse(draw(chain(name)).save(tmp_path / "g.svg")).getroot()
    assert name in "".join(svg.itertext())


def test_xray_opens_a_subgraph():
    builder = StateGraph(MessagesState).add_node("team", chain("a", "b").compile())
    builder.add_edge(START, "team")
    assert "subgraph" not in draw(builder).mermaid
    assert '["team"]' in draw(builder, xray=True).mermaid
    assert "team:a --> team:b" in draw(builder, xray=True).text


def test_a_static_interrupt_is_marked():
    assert "pay (pauses before)" in draw(chain("pay").compile(interrupt_before=["pay"])).mermaid


def test_a_picture_comes_with_the_mermaid_source(tmp_path):
    pytest.importorskip("mermaid_render")
    diagram = draw(chain("a"))
    assert set(diagram._repr_mimebundle_()) == {"text/vnd.mermaid", "image/png", "text/plain"}
    assert diagram.save(tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_without_the_png_extra_only_pictures_are_missing(monkeypatch, tmp_path):
    monkeypatch.setattr("course_utils.views.diagram.find_spec", lambda name: None)
    diagram = draw(chain("a"))
    assert set(diagram._repr_mimebundle_()) == {"text/vnd.mermaid", "text/plain"}
    assert diagram.save(tmp_path / "g.mmd").read_text() == diagram.mermaid
    with pytest.raises(CourseError, match="`png` extra"):
        diagram.save(tmp_path / "g.png")


@pytest.mark.parametrize(("name", "remedy"), [("g.jpg", "end the name"), ("no/g.mmd", "folder")])
def test_a_bad_path_gets_the_remedy(name, remedy, tmp_path):
    with pytest.raises(CourseError, match=remedy):
        draw(chain("a")).save(tmp_path / name)


@pytest.mark.parametrize(
    ("graph", "cause"),
    [(None, "Cannot draw"), (chain("x" * 60_000), "too large"), (chain(), "entrypoint")],
)
def test_what_cannot_be_drawn_is_refused(graph, cause):
    with pytest.raises(CourseError, match=cause):
        draw(graph)
