import pytest

from aecore import Config, Run, load_data
from aecore.training.snapshot import create_pca_snapshot
from aeui.panels.base import RunView
from aeui.panels.comparison.caveats import list_caveats
from tests.support.panels import make_dataset_subset, render_snapshots

DATA = make_dataset_subset("swiss-roll")
UNDONE_CHANGES = [(2, "noise_level", 0.5), (3, "noise_level", 0)]


def train_snapshot(changes=(), step_count=100):
    run = Run(Config.preset("deep", hidden=(4,), epochs=2, batch_size=20), DATA, changes)
    run.advance(steps=step_count)
    return run.snapshot


@pytest.mark.parametrize(
    ("changes", "step_count", "expected"),
    [
        ([], 8, []),
        ([], 3, ["unfinished (step 3 of 8)"]),
        ([(8, "more_epochs", 1)], 12, ["extended (from 8 steps to 12)"]),
        (UNDONE_CHANGES, 8, ["steered (Noise level)"]),
        (UNDONE_CHANGES, 1, ["unfinished (step 1 of 8)"]),
        ([(0, "noise_level", 0.5)], 8, []),
    ],
)
def test_plot_and_table_state_each_caveat(changes, step_count, expected):
    snapshot = train_snapshot(changes, step_count)
    assert list_caveats(RunView(snapshot)) == expected
    for panel_name in ("aligned", "measures"):
        note = render_snapshots(panel_name, snapshot, train_snapshot()).note
        assert all(caveat in note for caveat in expected)
        assert (":" in note) == bool(expected)


def test_failed_run_is_not_called_unfinished_and_pca_has_no_caveat():
    assert list_caveats(RunView(train_snapshot([], 3), failure="NaN")) == ["failed at step 3"]
    assert list_caveats(RunView(create_pca_snapshot(load_data("spiral"), 1))) == []


def test_table_lists_the_values_of_a_setting_that_was_set_back():
    output = render_snapshots("measures", train_snapshot(UNDONE_CHANGES), train_snapshot())
    assert "Noise level</i></th><td>0, then 0.5, then 0</td><td>0</td>" in output.html
