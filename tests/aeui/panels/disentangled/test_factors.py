import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup

from aecore import Config, Run, load_data, train
from aeui.panels.disentangled.factors import decode_traversals
from tests.support.features import compute_reference_gap, compute_reference_information
from tests.support.panels import DATASETS, assert_valid_output, decode_array, render_snapshots

PANEL_NAMES = ("factors", "factor-traversals", "mig-seeds")


@pytest.fixture(scope="module")
def run():
    config = Config.preset("disentangled", hidden=(32,), latent=4, epochs=1, correlation_weight=1)
    return train(config, load_data("shapes"))


def test_the_heat_map_and_the_traversals_show_the_measured_values(run):
    codes = run.encode(run.data.test)
    expected = compute_reference_information(
        codes * (codes.var(0) > 0.01), run.data.factors.values()
    )
    heat_map, traversals = (render_snapshots(name, run.snapshot) for name in PANEL_NAMES[:2])
    cells = decode_array(heat_map.figure["data"][0]["z"]).reshape(4, 4)
    np.testing.assert_allclose(cells, 100 * expected, atol=0.3)
    page = BeautifulSoup(traversals.html, "html.parser")
    assert float(page.b.text) == pytest.approx(compute_reference_gap(run), abs=0.007)
    assert f"Gap: {page.b.text}" in heat_map.note and len(page.select("img")) == 4
    assert page.select("small")[3].text == "not found"


def test_a_traversal_moves_one_dimension_through_its_range(run):
    codes = run.encode(run.data.test)
    ends = codes[[5, 5]]
    ends[:, 2] = torch.tensor(np.quantile(codes[:, 2], [0.03, 0.97]))
    outputs = decode_traversals(run.snapshot, 5, torch.tensor([0, 2]))
    torch.testing.assert_close(outputs[1, [0, -1]], run.decode(ends), atol=1e-4, rtol=0)


@pytest.mark.parametrize("data", DATASETS, ids=lambda data: data.schema.name)
def test_other_data_uses_its_label_or_says_what_is_needed(data):
    has_labels = bool(data.schema.classes)
    config = Config.preset("disentangled", hidden=(4,), latent=14, conditional=has_labels)
    for name in PANEL_NAMES:
        output = render_snapshots(name, Run(config, data).snapshot)
        assert_valid_output(output)
        assert ("Choose the shapes data" in output.note) != (has_labels and len(data.test) >= 20)
