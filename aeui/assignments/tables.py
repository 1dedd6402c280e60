"""Hand-ins as HTML: the teacher's table and the leaderboard."""

from collections.abc import Sequence
from math import inf

from markupsafe import Markup

from aeui.assignments.goal import list_reported_expressions
from aeui.assignments.gradebook import GradeRow, compute_ranks
from aeui.assignments.hand_in import HandInHeader
from aeui.lessons.expressions import format_value
from aeui.panels.markup import render_table, render_tag
from aeui.service.assignment import Assignment

LEADERBOARD_SIZE = 10
STATUS_LABELS = {"met": "goal met", "not met": "goal not met"}


def describe_hand_in(row: GradeRow) -> str:
    assert row.header is not None and row.result is not None
    values = ", ".join(f"{name} {format_value(value)}" for name, value in row.result.values.items())
    outcome = f": {STATUS_LABELS[row.status]}" if row.status in STATUS_LABELS else ""
    return f"Handed in on {_format_time(row.header)}{outcome} ({values})."


def render_class_table(assignment: Assignment, rows: Sequence[GradeRow]) -> Markup:
    expressions, is_ranked = list_reported_expressions(assignment), bool(assignment.leaderboard)
    cells = []
    for row, rank in zip(rows, compute_ranks(assignment, rows), strict=True):
        header, values = row.header, row.result.values if row.result else {}
        notes = header.notes if header else " ".join(row.problems)
        cells.append([
            row.student_name,
            _render_status(row),
            *[rank or ""] * is_ranked,
            *(format_value(values.get(expression, "")) for expression in expressions),
            _format_time(header) if header else "",
            render_tag("div", notes, class_="hand-in-notes"),
        ])  # fmt: skip
    names = ["Student", "Status", *["Rank"] * is_ranked, *expressions, "Handed in", "Notes"]
    return render_tag("div", render_table(names, cells, "Hand-ins"), class_="hand-ins")


def render_leaderboard(assignment: Assignment, rows: Sequence[GradeRow], own_name: str) -> Markup:
    """Show the best hand-ins, and that of `own_name`. Notes and other measures stay private."""
    expression = list_reported_expressions(assignment)[0]
    pairs = zip(compute_ranks(assignment, rows), rows, strict=True)
    cells = [
        [
            rank,
            render_tag("b" if row.student_name == own_name else "span", row.student_name),
            format_value(row.result.values[expression]),
            _render_status(row),
        ]
        for index, (rank, row) in enumerate(sorted(pairs, key=lambda pair: pair[0] or inf))
        if row.result and (index < LEADERBOARD_SIZE or row.student_name == own_name)
    ]
    table = render_table(["Rank", "Student", expression, "Status"], cells, "Leaderboard")
    return render_tag("div", table, class_="hand-ins leaderboard")


def _render_status(row: GradeRow) -> Markup:
    return render_tag("span", STATUS_LABELS.get(row.status, row.status), data_grade=row.status)


def _format_time(header: HandInHeader) -> str:
    """In the server's time zone."""
    time = header.submitted_at.astimezone()
    return f"{time.day} {time:%b, %H:%M}"
