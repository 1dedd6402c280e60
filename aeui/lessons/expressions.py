"""A lesson's conditions and text templates, evaluated by simpleeval within a whitelist."""

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from math import nan
from typing import Any

from simpleeval import SimpleEval

from aeui.panels.style import format_quantity

type NameResolver = Callable[[str], float | str]

MAX_EXPRESSION_LENGTH = 200  # characters
PLACEHOLDER_PATTERN = re.compile(r"\{([^{}]*?)(:%)?\}")


def _restrict_to_numbers(function: Callable[..., float]) -> Callable[..., float]:
    """Raise TypeError for a string operand, which `+` would concatenate and `*` would repeat."""
    return lambda *operands: function(*(operand + 0.0 for operand in operands))


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _restrict_to_numbers(operator.add),
    ast.Sub: _restrict_to_numbers(operator.sub),
    ast.Mult: _restrict_to_numbers(operator.mul),
    ast.Div: _restrict_to_numbers(lambda dividend, divisor: dividend / divisor if divisor else nan),
    ast.USub: _restrict_to_numbers(operator.neg),
    ast.Not: operator.not_,
}
COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
FUNCTIONS = {"abs": _restrict_to_numbers(abs)}


def _is_allowed(node: ast.expr) -> bool:
    match node:
        case ast.Constant(int() | float() | str()) | ast.Name() | ast.BoolOp():
            return True
        case ast.BinOp(op=operation) | ast.UnaryOp(op=operation):
            return type(operation) in OPERATORS
        case ast.Compare(ops=operations):
            return all(type(operation) in COMPARISONS for operation in operations)
        case ast.Call(ast.Name(name), [_], []):
            return name in FUNCTIONS
    return False


@lru_cache(maxsize=1024)
def _parse_expression(expression: str) -> ast.expr:
    """Return the syntax tree, or raise ValueError if any node is outside the whitelist."""
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ValueError(
            f"an expression has {len(expression)} characters; the limit is {MAX_EXPRESSION_LENGTH}"
        )
    try:
        tree = ast.parse(expression.strip(), mode="eval").body
    except SyntaxError:
        raise ValueError(f"'{expression}' is not an expression") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and not _is_allowed(node):
            raise ValueError(f"'{ast.unparse(node)}' is not allowed in an expression")
    return tree


class _EagerEvaluator(SimpleEval):
    """Evaluates every operand, so that one evaluation validates the whole expression.

    With short-circuiting, an unknown name or a type error could pass the check at load time and
    fail only for some results of training.
    """

    def __init__(self, resolve_name: NameResolver) -> None:
        super().__init__(OPERATORS, FUNCTIONS, names=lambda node: resolve_name(node.id))

    def _eval_boolop(self, node: ast.BoolOp) -> bool:
        values = [self._eval(operand) for operand in node.values]
        return all(values) if isinstance(node.op, ast.And) else any(values)

    def _eval_compare(self, node: ast.Compare) -> bool:
        values = [self._eval(operand) for operand in (node.left, *node.comparators)]
        results = [COMPARISONS[type(op)](*values[i : i + 2]) for i, op in enumerate(node.ops)]
        return all(results)


def evaluate_expression(expression: str, resolve_name: NameResolver) -> float | str:
    """Allow numbers, strings, names, + - * /, abs(), comparisons, `and`, `or` and `not`.

    Raise ValueError for anything else.
    """
    tree = _parse_expression(expression)
    try:
        return _EagerEvaluator(resolve_name).eval(expression, previously_parsed=tree)
    except TypeError:
        raise ValueError(f"'{expression}' uses a word as a number") from None


def evaluate_condition(condition: str, resolve_name: NameResolver) -> bool:
    """An empty condition is true."""
    return not condition or bool(evaluate_expression(condition, resolve_name))


def render_template(template: str, resolve_name: NameResolver) -> str:
    """Replace each `{expression}` by its value, and each `{expression:%}` by a percentage."""

    def render_placeholder(match: re.Match[str]) -> str:
        return format_value(evaluate_expression(match[1], resolve_name), bool(match[2]))

    return PLACEHOLDER_PATTERN.sub(render_placeholder, template)


def format_value(value: float | str, as_percentage: bool = False) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else format_quantity(value, as_percentage)


def list_names(expression: str) -> list[str]:
    """Return each measure or setting that `expression` names, once, from left to right."""
    nodes = [node for node in ast.walk(_parse_expression(expression)) if isinstance(node, ast.Name)]
    nodes.sort(key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.id for node in nodes if node.id not in FUNCTIONS))


def split_conjunction(condition: str) -> list[str]:
    """Return the clauses that `and` joins at the top level; none for an empty condition."""
    match _parse_expression(condition) if condition else None:
        case None:
            return []
        case ast.BoolOp(ast.And(), clauses):
            return list(map(ast.unparse, clauses))
        case tree:
            return [ast.unparse(tree)]


def split_comparison(condition: str) -> tuple[str, str] | None:
    """Return the operands of `condition`, if it is a single comparison."""
    match _parse_expression(condition):
        case ast.Compare(left, [_], [right]):
            return ast.unparse(left), ast.unparse(right)
    return None
