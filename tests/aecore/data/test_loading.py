import errno
import os

import pytest

from aecore import LabError
from aecore.data import load_data


@pytest.mark.parametrize(
    "name", ["digts", "", "x" * 5000, "a\0b"], ids=["typo", "empty", "too long", "null"]
)
def test_unknown_name_lists_the_built_in_names(name):
    with pytest.raises(LabError, match="Built in: digits"):
        load_data(name)


def test_inaccessible_path_is_not_reported_as_missing(tmp_path):
    path = tmp_path / "loop.csv"
    path.symlink_to(path)
    with pytest.raises(LabError, match=f"Could not read 'loop.csv': {os.strerror(errno.ELOOP)}"):
        load_data(path)
