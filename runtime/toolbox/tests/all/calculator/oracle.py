"""Prints CPython's value for each line of input, or "refused".

It goes a step at a time, to refuse what the calculator does: infinities, complex numbers and huge integers.
"""

import ast
import math
import operator
import sys
from typing import Any

MAX_BITS = 1 << 16
OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
NAMES = {name: getattr(math, name) for name in ("pi", "e", "sqrt", "log", "exp", "sin", "cos", "tan", "floor", "ceil")}
NAMES.update(abs=abs, round=round, max=max, min=min)


def step(node: ast.expr) -> Any:
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return NAMES[node.id]
        case ast.UnaryOp():
            return OPERATORS[type(node.op)](value(node.operand))
        case ast.BinOp():
            a, b = value(node.left), value(node.right)
            exact_power = isinstance(node.op, ast.Pow) and isinstance(a, int) and isinstance(b, int)
            if exact_power and abs(a) > 1 and b > 0 and (a.bit_length() - 1) * b > MAX_BITS:
                raise OverflowError
            return OPERATORS[type(node.op)](a, b)
        case ast.Call():
            return step(node.func)(*map(value, node.args))
    raise SyntaxError


def value(node: ast.expr) -> Any:
    result = step(node)
    if isinstance(result, int) and result.bit_length() <= MAX_BITS:
        return result
    if isinstance(result, float) and math.isfinite(result):
        return result
    raise OverflowError


sys.set_int_max_str_digits(0)
for line in sys.stdin:
    try:
        print(repr(value(ast.parse(line.strip(), mode="eval").body)))
    except (ArithmeticError, KeyError, SyntaxError, TypeError, ValueError):
        print("refused")
