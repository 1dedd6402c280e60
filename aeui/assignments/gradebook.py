"""One row for each student or file, as a ranking or as a CSV file."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from math import inf, isnan
from pathlib import Path
from typing import Literal, NamedTuple

from aecore.storage.codes_csv import encode_csv, escape_formula, make_header_unique
from aeui.assignments.goal import GoalResult, list_reported_expressions, parse_ranking
from aeui.assignments.hand_in import HandInHeader
from aeui.service.assignment import Assignment

type Status = Literal[
    "met", "not met", "handed in", "invalid", "damaged", "started", "not started"
]  # fmt: skip

VALID_STATUSES: dict[bool | None, Status] = {True: "met", False: "not met", None: "handed in"}
# What a spreadsheet would convert to a number, a date or a boolean.
NON_TEXT_PATTERN = re.compile(r"[-+(]?[\d.,][-+\d.,:/%e )]*|true|false", re.IGNORECASE)


class GradeRow(NamedTuple):
    student_name: str
    status: Status
    header: HandInHeader | None = None
    result: GoalResult | None = None
    path: Path | None = None  # of the hand-in
    problems: tuple[str, ...] = ()
    duplicates: tuple[str, ...] = ()  # the other files that hold the same run


def compute_ranks(assignment: Assignment, rows: Sequence[GradeRow]) -> list[int | None]:
    """Rank the valid hand-ins, those that meet the goal first. Equal results share a rank."""
    if (ranking := parse_ranking(assignment.leaderboard)) is None:
        return [None] * len(rows)

    def get_sort_key(row: GradeRow) -> tuple[bool, float] | None:
        if row.result is None or row.status not in VALID_STATUSES.values():
            return None
        score = float(row.result.values[ranking.expression])
        score = inf if isnan(score) else score if ranking.is_ascending else -score
        return row.status == "not met", score

    keys = list(map(get_sort_key, rows))
    ordered_keys = sorted(filter(None, keys))
    return [bisect_left(ordered_keys, key) + 1 if key else None for key in keys]


def create_gradebook(
    assignment: Assignment, rows: Sequence[GradeRow], directory: Path | None = None
) -> bytes:
    """With `directory`, each row also names its file relative to it, and that file's duplicates."""
    expressions, records = list_reported_expressions(assignment), []
    for row, rank in zip(rows, compute_ranks(assignment, rows), strict=True):
        header, values = row.header, row.result.values if row.result else {}
        file_name = row.path.relative_to(directory).as_posix() if row.path and directory else ""
        records.append([
            _escape_text(row.student_name),
            row.status,
            *[str(rank or "")] * bool(assignment.leaderboard),
            *(_format_value(values.get(expression, "")) for expression in expressions),
            header.submitted_at.isoformat(timespec="seconds") if header else "",
            _escape_text("; ".join(row.problems)),
            *map(_escape_text, (file_name, " | ".join(row.duplicates)) if directory else ()),
            _escape_text(header.notes if header else ""),
        ])  # fmt: skip
    names = ["name", "status", *["rank"] * bool(assignment.leaderboard), *expressions]
    names += ["handed_in", "problems", *["file", "duplicate_of"] * bool(directory), "notes"]
    return encode_csv([make_header_unique(names), *records])


def _escape_text(text: str) -> str:
    text = text.encode(errors="replace").decode()  # a file name may hold undecodable bytes
    return f"'{text}" if NON_TEXT_PATTERN.fullmatch(text) else escape_formula(text)


def _format_value(value: float | str) -> str:
    if isinstance(value, str):
        return _escape_text(value)
    return "" if isnan(value) else f"{value:.7g}"
