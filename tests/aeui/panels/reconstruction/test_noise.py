import pytest

from aecore import Config, Run, load_data
from tests.support.panels import render_snapshots


@pytest.mark.parametrize(
    ("levels", "expected_name"),
    [
        ([0, 0], "trained without noise"),
        ([0.3], "trained at 0.3"),
        ([0, 0.1, 0.3, 0.5], "trained at 0, then 0.5"),
        ([0, 0.2, 0.5, 0.1, 0], "trained at 0, then 0.5, then 0"),
        ([0, 0.5, 0.1, 0.7, 0.2], "trained at 0 to 0.7, last 0.2"),
    ],
)
def test_legend_states_the_noise_levels_of_training(levels, expected_name):
    changes = [(step, "noise_level", level) for step, level in enumerate(levels)]
    run = Run(Config.preset("deep", hidden=(4,)), load_data("swiss-roll"), changes)
    run.advance(steps=len(levels))
    assert render_snapshots("robustness", run.snapshot).figure["data"][0]["name"] == expected_name
