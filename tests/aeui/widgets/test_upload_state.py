import pytest

from aecore.data.options import Role
from aecore.data.upload import Upload
from aeui.widgets.upload_state import UploadState
from tests.support.data_files import HEADER, ROWS, format_csv


@pytest.fixture
def state():
    rows = [[*HEADER, "site"], *([*row, "xy"[index % 2]] for index, row in enumerate(ROWS))]
    return UploadState("", Upload([("t.csv", format_csv(rows).encode())]))


def get_roles(state, *names):
    state.upload.read_dataset(state.options)  # raises if the roles conflict
    roles = {d.column.name: d.role for d in state.upload.decide_roles(state.options)}
    return [roles[name] for name in names]


def test_former_label_does_not_become_an_input(state):
    state.set_option("holdout_classes", ["setosa"])
    state.set_label("site")
    assert get_roles(state, "species", "site") == [Role.COLOUR, Role.LABEL]
    state.set_roles({"species": Role.LABEL})
    assert get_roles(state, "species", "site") == [Role.LABEL, Role.COLOUR]


def test_no_other_label_is_inferred_once_the_label_has_another_role(state):
    state.set_roles({"species": Role.IGNORE})
    assert get_roles(state, "species", "site") == [Role.IGNORE, Role.CATEGORY]


def test_only_the_latest_identifier_keeps_the_role(state):
    state.set_roles({"note": Role.IDENTIFIER, "date": Role.IDENTIFIER})
    assert get_roles(state, "id", "note", "date") == [Role.IGNORE, Role.IGNORE, Role.IDENTIFIER]


def test_impossible_roles_are_skipped(state):
    state.set_roles({"site": Role.NUMBER, "absent": Role.IGNORE})
    assert get_roles(state, "site") == [Role.CATEGORY]


def test_new_header_resets_the_roles(state):
    state.set_roles({"site": Role.LABEL, "width": Role.IGNORE})
    state.set_layout_option("header_rows", 0)
    assert (state.options.label, state.options.roles) == (None, ())
