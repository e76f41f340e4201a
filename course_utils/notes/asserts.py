"""What a failed `assert` had in its hands.

To evaluate it again could take another turn on a thread. So, as pytest does, we have each assert
leave its operands in variables that no code can name.
"""

import ast
import traceback
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from types import FrameType
from typing import Any

_KEPT = "@assert"


@dataclass(frozen=True)
class Failure:
    """The condition that did not hold, and the values of its parts by their source."""

    condition: ast.expr
    values: dict[str, Any]


class OperandKeeper(ast.NodeTransformer):
    """While `active`, rewrites `assert a == b` as `assert (x := a) == (y := b)`."""

    def __init__(self) -> None:
        self.active = False
        self._conditions: list[tuple[ast.expr, int]] = []  # each with its assert's first line

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        if self.active:
            test = node.test
            if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
                test.values = [self._keeping(part, node) for part in test.values]
            else:
                node.test = self._keeping(test, node)
        return node

    def failure(self, error: BaseException) -> Failure | None:
        """What failed, if the error came straight from one of the rewritten asserts."""
        *_, (frame, line) = (None, 0), *traceback.walk_tb(error.__traceback__)
        if not isinstance(error, AssertionError) or not frame or _KEPT not in frame.f_locals:
            return None
        number = frame.f_locals[_KEPT]
        condition, first_line = self._conditions[number]
        if not first_line <= line <= (condition.end_lineno or line):
            return None
        values: dict[str, Any] = {}
        for place, operand in enumerate(_operands(condition)):
            if (name := f"{_KEPT} {number} {place}") in frame.f_locals:
                value = frame.f_locals[name]
                # "any(...) is False" says nothing, and what it looked through says much.
                inner = dict(_variables(operand, frame)) if isinstance(value, bool) else {}
                values |= inner or {ast.unparse(operand): value}
        return Failure(condition, values)

    def _keeping(self, condition: ast.expr, statement: ast.Assert) -> ast.expr:
        number = len(self._conditions)
        self._conditions.append((deepcopy(condition), statement.lineno))
        kept = [
            _assign(f"{_KEPT} {number} {n}", part) for n, part in enumerate(_operands(condition))
        ]
        match condition:
            case ast.Compare():
                condition.left, *condition.comparators = kept
            case ast.UnaryOp(op=ast.Not()):
                condition.operand = kept[0]
            case _:
                condition = kept[0]
        # A tuple's last item, so that the condition's number is set just before it is tested.
        both = ast.Tuple([_assign(_KEPT, ast.Constant(number)), condition], ast.Load())
        return ast.copy_location(ast.Subscript(both, ast.Constant(1), ast.Load()), condition)


def forget_operands(namespace: dict[str, Any]) -> None:
    """Let go of what a cell's asserts kept."""
    for name in [name for name in namespace if name.startswith(_KEPT)]:
        del namespace[name]


def _operands(condition: ast.expr) -> list[ast.expr]:
    match condition:
        case ast.Compare():
            return [condition.left, *condition.comparators]
        case ast.UnaryOp(op=ast.Not()):
            return [condition.operand]
    return [condition]


def _assign(name: str, value: ast.expr) -> ast.expr:
    assignment = ast.NamedExpr(ast.Name(name, ast.Store()), value)
    return ast.copy_location(assignment, value) if hasattr(value, "lineno") else assignment


def _variables(node: ast.AST, frame: FrameType) -> Iterator[tuple[str, Any]]:
    """The largest parts of an expression that can be looked up again without calling anything."""
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not any(
        isinstance(part, ast.Call | ast.Await) for part in ast.walk(node)
    ):
        with suppress(Exception):  # Such as a comprehension's own variable, which is gone.
            value = eval(ast.unparse(node), frame.f_globals, frame.f_locals)
            if not callable(value):
                yield ast.unparse(node), value
                return
    for child in ast.iter_child_nodes(node):
        yield from _variables(child, frame)
