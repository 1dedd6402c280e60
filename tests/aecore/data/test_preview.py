import numpy as np

from aecore.data import ReadOptions, Role
from aecore.data.preview import BIN_COUNT, preview_column
from aecore.data.upload import Upload
from tests.support.data_files import format_csv
from tests.support.tables import NUMBERS, create_table, repeat_cells


def preview_text(text):
    decisions = Upload([("t.csv", text.encode())]).decide_roles(ReadOptions(label=""))
    return list(map(preview_column, decisions))


def test_each_column_has_its_role_and_its_distribution():
    table = create_table(plan=repeat_cells("basic", "basic", "team", "team", "basic", "?"))
    a, _, plan = preview_text("Title\n" + table)
    assert a.role is Role.NUMBER
    assert list(a.bin_counts) == np.histogram(np.array(NUMBERS)[:, 0], BIN_COUNT)[0].tolist()
    assert (plan.role, plan.missing_count) == (Role.CATEGORY, 5)
    assert plan.top_categories == (("basic", 15), ("team", 10))
    assert Role.NUMBER not in plan.allowed_roles and Role.LABEL in plan.allowed_roles


def test_narrow_range_of_integers_has_a_bin_for_each():
    *_, count = preview_text(create_table(count=repeat_cells(3, 3, 5, "", 6)))
    assert (count.bin_counts, count.missing_count) == ((12, 0, 6, 6), 6)


def test_table_that_is_too_short_has_a_preview():
    assert len(preview_text(format_csv([["a", "b"], *NUMBERS[:3]]))) == 2
