"""Write docs/api-index.md and its Chinese twin: from each API name to the lessons that have it."""

import ast
import inspect
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from langchain.agents.middleware import ModelRequest, SummarizationMiddleware
from langchain_core.messages import trim_messages
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, StateSnapshot

from course_utils.paths import COURSE_ROOT, EDITIONS, lesson_paths
from tools import translation

LIBRARIES = ("langchain", "langgraph", "langmem", "deepagents")
OWN = ("course_utils", "memory_kit")
# A plain word such as `next` or `limit` counts as API only if one of these has it.
OWNERS = (Pregel, StateGraph, StateSnapshot, Command, BaseStore, SqliteSaver, ModelRequest)
OWNERS_OF_ARGUMENTS = (SummarizationMiddleware, trim_messages, InMemoryStore)
# The keys of a config or of a result, which are written as strings.
KEY = re.compile(r"__\w+__|configurable|recursion_limit|(thread|checkpoint)_(id|ns)")

WORDS = {
    "en": {
        "head": "# API index\n\n"
        "From a name to its lessons. **Taught in** is the first lesson to use and explain it. "
        "**Also in** lists the others that use it in code or name it in the text.",
        "library": "## Classes and functions\n\n| Name | From | Taught in | Also in |",
        "member": "## Methods, hooks and attributes\n\n| Name | Taught in | Also in |",
        "argument": "## Arguments and keys\n\n| Name | Taught in | Also in |",
        "own": "## The course and the kit\n\n| Name | From | Taught in | Also in |",
        "many": "{} more lessons",
        "comma": ", ",
    },
    "zh": {
        "head": "# API 索引\n\n"
        "按名称查课程。**讲解**是第一次用到并讲解它的那一课，**另见**是在代码里用到或在正文里提到它的其他各课。",
        "library": "## 类和函数\n\n| 名称 | 来自 | 讲解 | 另见 |",
        "member": "## 方法、钩子和属性\n\n| 名称 | 讲解 | 另见 |",
        "argument": "## 参数和键\n\n| 名称 | 讲解 | 另见 |",
        "own": "## 课程和工具包\n\n| 名称 | 来自 | 讲解 | 另见 |",
        "many": "另外 {} 课",
        "comma": "、",
    },
}


@dataclass
class Entry:
    kind: str
    module: str = ""
    used: set[str] = field(default_factory=set)
    weights: Counter[str] = field(default_factory=Counter)

    def taught(self) -> str:
        """The first lesson that uses the name and talks about it, other than in passing."""
        both = {n: weight for n, weight in self.weights.items() if n in self.used}
        return min([n for n in both if 4 * both[n] >= max(both.values())] or self.used)


def _cells(path: Path, kind: str) -> list[str]:
    cells = json.loads(path.read_text("utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == kind]


def _is_compound(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+(_[a-z]+)+", name))


@cache
def _plain_words() -> tuple[set[str], set[str]]:
    """The names of the central classes' members, and of their arguments."""
    members = {n: getattr(owner, n) for owner in OWNERS for n in dir(owner) if n[0] != "_"}
    methods = [member for member in members.values() if inspect.isfunction(member)]
    callables: list[Any] = [*OWNERS, *OWNERS_OF_ARGUMENTS, *methods]
    signatures = map(inspect.signature, callables)
    # Dictionaries have these too, and their calls would bury the store's.
    return members.keys() - dir(dict), {name for x in signatures for name in x.parameters}


def _used(code: list[str]) -> Iterator[tuple[str, str, str]]:
    """The name, kind and module of what a lesson's code takes from elsewhere."""
    plain = (re.sub(r"(?m)^%%.*|^\s*[%!]\w.*", "", source) for source in code)
    nodes = [node for source in plain for node in ast.walk(ast.parse(source))]
    members, arguments = _plain_words()
    for node in nodes:
        match node:
            case ast.ImportFrom(module=str(module)) if module.startswith(LIBRARIES + OWN):
                kind = "own" if module.startswith(OWN) else "library"
                yield from ((alias.name, kind, module) for alias in node.names)
            case ast.Attribute(value=ast.Name(id=owner)) if owner in sys.stdlib_module_names:
                pass
            case ast.Attribute(value=ast.Name(id=owner), attr=name) if owner in LIBRARIES:
                yield name, "library", owner
            case ast.Attribute(attr=name) if name in members or _is_compound(name):
                yield name, "member", ""
            case ast.keyword(arg=str(name)) if name in arguments or _is_compound(name):
                yield name, "argument", ""
            case ast.Constant(value=str(name)) if KEY.fullmatch(name):
                yield name, "argument", ""
            case ast.ClassDef(bases=[_, *_], body=body):
                hooks = (x for x in body if isinstance(x, ast.FunctionDef | ast.AsyncFunctionDef))
                yield from ((x.name, "member", "") for x in hooks if _is_compound(x.name))


def _named(texts: list[str]) -> Counter[str]:
    """How much a lesson's text makes of each name. A heading or the recap counts for more."""
    weights: Counter[str] = Counter()
    for text in texts:
        for line in text.splitlines():
            weight = 3 if line.startswith("#") or text.startswith("## Recap") else 1
            spans = re.findall(r"`([^`]+)`", line)
            if line.startswith("#"):
                spans += re.findall(r"\w+_\w+|[A-Z][a-z]+[A-Z]\w+", line)
            for name in set(re.findall(r"[A-Za-z_]\w+", " ".join(spans))):
                weights[name] += weight
    return weights


def entries(paths: list[Path]) -> dict[tuple[str, str], Entry]:
    """Every import, and each member or argument that a lesson both uses and names in its text."""
    found: dict[tuple[str, str], Entry] = {}
    named = {path.name[:2]: _named(_cells(path, "markdown")) for path in paths}
    for path in paths:
        for name, kind, module in _used(_cells(path, "code")):
            found.setdefault((name, kind), Entry(kind, module)).used.add(path.name[:2])
    for (name, _), entry in found.items():
        # In prose, a plain word such as `next` is this name only where the code has it too.
        lessons = entry.used if name.isalpha() and name.islower() else named
        entry.weights.update({n: named[n][name] for n in lessons if named[n][name]})
        if entry.module:
            entry.weights.update(entry.used)  # An import is a mention too.
    return {k: e for k, e in found.items() if e.module or e.used & e.weights.keys()}


def page(lang: str, found: dict[tuple[str, str], Entry]) -> str:
    words, edition = WORDS[lang], EDITIONS[lang]
    folder = Path(*[".."] * (1 + len(edition.parts)), "notebooks", edition).as_posix()
    paths = {path.name[:2]: path for path in lesson_paths(lang)}
    titles = {n: _cells(p, "markdown")[0].splitlines()[0].lstrip("# ") for n, p in paths.items()}
    rows = defaultdict(list)
    for (name, kind), entry in sorted(found.items(), key=lambda x: (x[0][0].lower(), x[0])):
        first = entry.taught()
        others = sorted((entry.used | entry.weights.keys()) - {first})
        also = words["comma"].join(f"[{n}]({folder}/{paths[n].name})" for n in others)
        columns = [
            f"`{name}`",
            *([f"`{entry.module}`"] if entry.module else []),
            f"[{titles[first]}]({folder}/{paths[first].name})",
            words["many"].format(len(others)) if 2 * len(others) > len(paths) else also,
        ]
        rows[kind].append(f"| {' | '.join(columns)} |")
    parts = [words["head"]]
    for kind in ("library", "member", "argument", "own"):
        rule = "|---" * (words[kind].count("|") - 1) + "|"
        parts.append("\n".join([words[kind], rule, *rows[kind]]))
    return "\n\n".join([*parts, "<!-- Written by python -m tools.api_index -->\n"])


def pages() -> dict[Path, str]:
    """Where each edition's index goes, and its text."""
    found = entries(lesson_paths())
    return {COURSE_ROOT / "docs" / EDITIONS[x] / "api-index.md": page(x, found) for x in EDITIONS}


def main() -> None:
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
    translation.is_current(COURSE_ROOT / "docs" / EDITIONS["zh"] / "api-index.md", accept=True)


if __name__ == "__main__":
    main()
