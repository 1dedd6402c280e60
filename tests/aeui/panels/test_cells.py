import re

import torch

from aecore import Config, train
from aeui.panels.cells import format_features
from tests.support.categorical import make_customer_dataset
from tests.support.panels import render_snapshots


def test_categorical_column_is_one_cell():
    schema = make_customer_dataset(("plan", "region")).schema
    x = torch.tensor([0.0, 0, 1, 0, 1, 0])
    output = torch.tensor([0.98, 0.01, 0.01, 0.3, 0.4, 0.3])
    assert format_features(x, schema) == ["business", "US"]
    assert format_features(output, schema) == ["basic (98%)", "US (40%)"]
    assert format_features(output - x, schema, is_difference=True) == ["✗", "✓"]
    assert format_features(torch.tensor([0, 0, 0, -0.2, 0.3, 1.4]), schema) == ["(unknown)", "Asia"]


def test_panels_name_columns_and_not_features():
    snapshot = train(Config.preset("deep", epochs=2), make_customer_dataset()).snapshot
    for panel in ("input", "output", "reconstructions"):
        html = render_snapshots(panel, snapshot).html
        assert re.search(r">plan<", html) and "plan = " not in html
    assert "5 columns" in render_snapshots("headline", snapshot).html
    assert "½ squared error + cross-entropy" in render_snapshots("formula", snapshot).html
