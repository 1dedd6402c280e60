"""A function's source, reduced to the statements that a trace executed."""

import ast
from collections.abc import Container
from textwrap import dedent

INDENT = "    "


def prune_function(
    source_lines: list[str], function: ast.FunctionDef, executed: Container[int]
) -> str:
    """Return `function` without its unexecuted statements, and with one-way branches inlined.

    `source_lines` are those of its file, and `executed` holds line numbers, from 1. Apart from
    their indentation, the remaining lines are unchanged, and keep their comments.
    """
    pruner = _Pruner(source_lines, executed)
    pruner.prune_block(function.body)
    numbers = range(get_first_line(function), _get_last_line(function) + 1)
    lines = [pruner.lines[number] for number in numbers if number in pruner.lines]
    # Removing a paragraph leaves the blank lines on both of its sides.
    lines = [line for index, line in enumerate(lines) if line or lines[index - 1]]
    return dedent("\n".join(lines)).rstrip()


def get_first_line(function: ast.FunctionDef) -> int:
    """Return the number of the first decorator's line, if any, as `co_firstlineno` does."""
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


class _Pruner:
    def __init__(self, source_lines: list[str], executed: Container[int]) -> None:
        self.lines, self._executed = dict(enumerate(source_lines, 1)), executed

    def prune_block(self, block: list[ast.stmt]) -> bool:
        """Return whether any statement remains. If none does, the block becomes `pass`."""
        for index, statement in enumerate(block):
            is_docstring = isinstance(statement, ast.Expr) and type(statement.value) is ast.Constant
            if not (is_docstring or self._has_run([statement])):
                self._remove_statement(statement)
            elif isinstance(statement, ast.If):
                self._prune_if(statement, block[index + 1 :])
            elif isinstance(statement, ast.With | ast.FunctionDef):
                self.prune_block(statement.body)
            elif isinstance(statement, ast.For) and not self.prune_block(statement.body):
                self._remove_statement(statement)
        if any(self.lines.get(number) for number in _list_line_numbers(block)):
            return True
        self.lines[block[0].lineno] = " " * block[0].col_offset + "pass"
        return False

    def _prune_if(self, node: ast.If, following: list[ast.stmt]) -> None:
        has_elif = bool(node.orelse) and node.orelse[0].col_offset == node.col_offset
        if has_elif or any(isinstance(child, ast.NamedExpr) for child in ast.walk(node.test)):
            return  # later lines may need the assignment
        body_has_run, else_has_run = self._has_run(node.body), self._has_run(node.orelse)
        if not (body_has_run or else_has_run):
            self._remove_statement(node)
            return
        taken_blocks = [block for block in (node.body, node.orelse) if self._has_run(block)]
        for block in taken_blocks:
            self.prune_block(block)
        # Without an else, the trace proves a condition always true only if nothing after it ran.
        always_returns = isinstance(node.body[-1], ast.Return) and not self._has_run(following)
        if len(taken_blocks) == 1 and (node.orelse or always_returns):
            self._inline_block(node, taken_blocks[0])

    def _inline_block(self, node: ast.If, block: list[ast.stmt]) -> None:
        kept = range(self._find_comment_start(block[0].lineno), _get_last_line(block[-1]) + 1)
        for number in range(node.lineno, _get_last_line(node) + 1):
            if number not in kept:
                self.lines.pop(number, None)
            elif number in self.lines:
                self.lines[number] = self.lines[number].removeprefix(INDENT)

    def _remove_statement(self, node: ast.stmt) -> None:
        for number in range(self._find_comment_start(node.lineno), _get_last_line(node) + 1):
            self.lines.pop(number, None)

    def _find_comment_start(self, number: int) -> int:
        """Return the first of the comment lines directly above line `number`, or `number`."""
        while self.lines.get(number - 1, "").lstrip().startswith("#"):
            number -= 1
        return number

    def _has_run(self, block: list[ast.stmt]) -> bool:
        return any(number in self._executed for number in _list_line_numbers(block))


def _list_line_numbers(block: list[ast.stmt]) -> range:
    return range(block[0].lineno, _get_last_line(block[-1]) + 1) if block else range(0)


def _get_last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno
