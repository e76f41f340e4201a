"""A lesson's own definitions without a kernel, and small graphs to try its claims on."""

import ast
import warnings
from types import ModuleType

import nbformat
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph

from course_utils.paths import lesson_paths

THREAD = {"configurable": {"thread_id": "maya-1"}}
DEFINING = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


def cells(number):
    (path,) = (path for path in lesson_paths() if path.name.startswith(number))
    return nbformat.read(path, 4).cells


def definitions(number, *variables):
    """The lesson's first cell, functions and classes, and its assignments to `variables`."""
    lesson = ModuleType(f"lesson_{number}")
    first, *rest = (cell.source for cell in cells(number) if cell.cell_type == "code")
    body = ast.parse(first).body + [
        statement
        for statement in ast.parse("\n".join(rest)).body
        if isinstance(statement, DEFINING)
        or (isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) in variables)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        exec(compile(ast.Module(body, []), lesson.__name__, "exec"), vars(lesson))
    return lesson


def chain(*nodes, saver=None):
    """A graph that runs `nodes` in order, under the names n0, n1 and so on."""
    named = [(f"n{i}", node) for i, node in enumerate(nodes)]
    builder = StateGraph(MessagesState).add_sequence(named).add_edge(START, "n0")
    return builder.compile(checkpointer=saver)


def reply(state):
    return {"messages": [AIMessage("Noted.")]}


def said(text="Hello"):
    return {"messages": [HumanMessage(text)]}


def request(name, id="call", **args):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": id}])


def tool_round(id):
    return [request("get_weather", id), ToolMessage("Sunny", tool_call_id=id)]


def types(messages):
    return [message.type for message in messages]
