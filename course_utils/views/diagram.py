"""A graph as a Mermaid diagram, drawn on this machine."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.runnables.graph import Graph, Node

from memory_kit.errors import CourseError
from memory_kit.translation import tr

_ENDS = ("__start__", "__end__")
_MAX_EDGES, _MAX_CHARS = 500, 50_000
# Fills and text colours are both fixed, so that nodes read the same in either theme.
_STYLES = (
    "classDef step fill:#e8f0fe,stroke:#4285f4,color:#174ea6",
    "classDef terminal fill:#eceff1,stroke:#90a4ae,color:#37474f",
)


@dataclass(frozen=True, repr=False)
class Diagram:
    """A picture in a notebook, a list of edges under `print`. `.mermaid` is its source."""

    mermaid: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = {"text/vnd.mermaid": self.mermaid, "text/plain": self.text}
        if find_spec("mermaid_render"):
            # A picture that is too large to render must not cost the learner the diagram.
            with suppress(ValueError):
                bundle["image/png"] = b64encode(self._picture("png", scale=1)).decode()
        return bundle

    def save(self, path: str | Path) -> Path:
        """Write a .png, .svg or .mmd file, and return its path. Pictures need the `png` extra."""
        path = Path(path)
        kind = path.suffix.lower().lstrip(".")
        if kind not in ("png", "svg", "mmd"):
            raise CourseError(
                tr("Cannot save {name!r}: end the name in .png, .svg or .mmd.", name=path.name)
            )
        if kind != "mmd" and not find_spec("mermaid_render"):
            raise CourseError(
                tr(
                    "Saving a .{kind} needs mermaid-render: install the `png` extra, or save a"
                    " .mmd.",
                    kind=kind,
                )
            )
        content = self.mermaid.encode() if kind == "mmd" else self._picture(kind)
        try:
            path.write_bytes(content)
        except OSError as error:
            raise CourseError(
                tr(
                    "Cannot write {path!r} ({strerror}): choose a folder that exists and that you"
                    " can write to.",
                    path=str(path),
                    strerror=error.strerror,
                )
            ) from None
        return path

    def _picture(self, kind: str, scale: int = 2) -> bytes:
        from mermaid_render import convert  # type: ignore[import-untyped]

        return bytes(convert(self.mermaid, format=kind, scale=scale))


def draw(graph: Any, xray: bool | int = False) -> Diagram:
    """Draw a graph, compiled or not. Dotted arrows are conditional edges.

    `xray=True` opens up subgraphs. `draw(graph).save("g.png")` writes a file; so do .svg and .mmd.
    It draws the same nodes and edges as `graph.get_graph().draw_mermaid()`, but takes any node
    name and reads well in the dark theme. Unlike `draw_mermaid_png()`, it calls no web service.
    """
    if hasattr(graph, "compile"):
        try:
            graph = graph.compile()
        except ValueError as error:
            raise CourseError(
                tr("Finish the graph before you draw it ({error}).", error=error)
            ) from None
    if not (isinstance(graph, Graph) or hasattr(graph, "get_graph")):
        raise CourseError(
            tr(
                "Cannot draw a value of type {name}: pass a StateGraph, a compiled graph or an"
                " agent.",
                name=type(graph).__name__,
            )
        )
    shape = graph if isinstance(graph, Graph) else graph.get_graph(xray=xray)
    place = {key: number for number, key in enumerate(shape.nodes)}
    ids = {key: f"n{number}" for key, number in place.items()}
    lines = list(_nodes(list(shape.nodes.values()), ids, 0))
    edges = []
    for edge in sorted(shape.edges, key=lambda e: (place[e.source], place[e.target], str(e.data))):
        arrow = "-.->" if edge.conditional else "-->"
        label = "" if edge.data is None else f"|{_quoted(str(edge.data))}|"
        lines.append(f"{ids[edge.source]} {arrow}{label} {ids[edge.target]}")
        source, target = (":".join(_path(shape.nodes[end])) for end in (edge.source, edge.target))
        edges.append(f"{source} {arrow} {target}" + (f"  ({edge.data})" if label else ""))
    mermaid = "\n  ".join(["flowchart TD", *lines, *_STYLES]) + "\n"
    text = "\n".join(edges)
    if len(edges) > _MAX_EDGES or max(len(mermaid), len(text)) > _MAX_CHARS:
        raise CourseError(
            tr(
                "This graph is too large for Mermaid, which draws up to {max_edges} edges and"
                " {max_chars:,} characters: draw one subgraph at a time, or shorten the names.",
                max_edges=_MAX_EDGES,
                max_chars=_MAX_CHARS,
            )
        )
    return Diagram(mermaid, text)


def _path(node: Node) -> list[str]:
    # The id of a subgraph's node is "outer:inner", and LangGraph allows no other colon in a name.
    return [*node.id.split(":")[:-1], node.name.split(":")[-1]]


def _nodes(nodes: list[Node], ids: dict[str, str], depth: int) -> Iterator[str]:
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        name, *inner = _path(node)[depth:]
        if inner:
            groups.setdefault(name, []).append(node)
        elif name in _ENDS:
            yield f"{ids[node.id]}([{_quoted(name)}]):::terminal"
        else:
            pause = (node.metadata or {}).get("__interrupt")
            label = _pausing(name, pause) if pause else name
            yield f"{ids[node.id]}({_quoted(label)}):::step"
    for name, members in groups.items():
        group = f"{ids[members[0].id]}_{depth}"
        yield f"subgraph {group} [{_quoted(name)}]"
        yield from (f"  {line}" for line in _nodes(members, ids, depth + 1))
        yield "end"
        yield f"style {group} fill:#80808018,stroke:#90a4ae"


def _pausing(name: str, when: str) -> str:
    if when == "before":
        return tr("{node} (pauses before)", node=name)
    if when == "after":
        return tr("{node} (pauses after)", node=name)
    return tr("{node} (pauses before and after)", node=name)


def _quoted(label: str) -> str:
    # Mermaid reads HTML, Markdown and maths even between quotes, so punctuation goes by number.
    special = r"[^\w .,()-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)[.)]"
    return '"' + (re.sub(special, lambda found: f"#{ord(found[0])};", label) or " ") + '"'
