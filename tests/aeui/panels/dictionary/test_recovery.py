import numpy as np

from aecore import Config, Run, load_data, train
from aeui.panels.base import PANELS
from tests.support.features import compute_reference_cosines
from tests.support.panels import assert_valid_output, decode_array, render_snapshots


def test_the_curve_and_the_count_are_those_of_the_displayed_step():
    run = train(Config.preset("dictionary", epochs=6), load_data("superposition"))
    for displayed in (run.rewind(0), run):
        output = render_snapshots("recovery", displayed.snapshot)
        expected = -np.sort(-compute_reference_cosines(displayed).max(1))
        np.testing.assert_allclose(decode_array(output.figure["data"][0]["y"]), expected, atol=1e-4)
        assert f"this run {(expected > 0.9).sum()}; PCA 0." in output.note
        assert_valid_output(output)


def test_it_needs_planted_features_and_no_hidden_layer():
    for preset, name in [("dictionary", "spiral"), ("deep", "superposition")]:
        assert not PANELS["recovery"].applies(Run(Config.preset(preset), load_data(name)).snapshot)
