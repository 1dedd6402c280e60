import csv
import io

import torch

from aecore.data import Inputs
from tests.support.codes import create_identity_csv


def test_formulas_are_escaped_and_numbers_are_not():
    names = ("=1+1", "@a", "-1+2", "a;=1", "-1", "<b>é</b>", 'a,"b"')
    inputs = Inputs(-torch.ones(7, 3), torch.ones(7, dtype=torch.bool), names, names)
    content = create_identity_csv(inputs)
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    expected = ["'=1+1", "'@a", "'-1+2", "a;'=1", "-1", "<b>é</b>", 'a,"b"']
    assert [row["file"] for row in rows] == [row["label"] for row in rows] == expected
    assert {row["z1"] for row in rows} == {"-1"}


def test_score_and_identifier_follow_the_other_columns():
    usable = torch.tensor([True, False])
    inputs = Inputs(torch.ones(2, 1), usable, identifiers=("=a", "b"), identifier_column="label")
    content = create_identity_csv(inputs)
    assert content.decode().splitlines() == [
        "row,label,z1,reconstruction_error,anomaly_score,label (2)",
        "1,,1,0,0.5,'=a",
        "2,,,,,b",
    ]
