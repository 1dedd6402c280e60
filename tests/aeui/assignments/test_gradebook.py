import csv
import io
from math import nan

import pytest

from aeui.assignments.goal import GoalResult
from aeui.assignments.gradebook import GradeRow, compute_ranks, create_gradebook
from aeui.assignments.tables import LEADERBOARD_SIZE, render_leaderboard
from tests.support.assignments import make_assignment


def make_row(status, error, name="Ann"):
    return GradeRow(name, status, result=GoalResult(is_met=None, values={"error": error}))


@pytest.mark.parametrize(
    ("leaderboard", "expected"),
    [("lowest error", [2, 2, 1, 4, 5, None, None]), ("highest error", [1, 1, 3, 4, 5, None, None])],
)
def test_met_goals_rank_first_and_ties_share_a_rank(leaderboard, expected):
    rows = [make_row("met", error) for error in (5, 5, 3)]
    rows += [make_row("not met", 1), make_row("not met", nan), make_row("invalid", 0)]
    rows.append(GradeRow("Bo", "started"))
    assert compute_ranks(make_assignment(leaderboard=leaderboard), rows) == expected


def test_names_stay_text():
    escaped = ["=1+1", "+cmd", "-5", "@SUM(A1)", "007", "1e5", "1/2", "TRUE"]
    unchanged = ['Ann "A", Lee', "Zoë 李", "O'Neil", "3 Ann"]
    content = create_gradebook(
        make_assignment(), [GradeRow(n, "started") for n in escaped + unchanged]
    )
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [f"'{name}" for name in escaped] + unchanged


def test_leaderboard_shows_the_best_and_the_viewer():
    rows = [make_row("met", index, f"<s{index}>") for index in range(LEADERBOARD_SIZE + 3)]
    html = render_leaderboard(make_assignment(), rows, rows[-1].student_name)
    shown = [index for index in range(len(rows)) if f"&lt;s{index}&gt;" in html]
    assert shown == [*range(LEADERBOARD_SIZE), len(rows) - 1]
