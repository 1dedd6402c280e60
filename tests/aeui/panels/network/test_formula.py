import pytest

from aecore import Config, load_data, train
from aeui.panels.style import format_number
from tests.support.panels import render_snapshots


@pytest.mark.parametrize(("beta", "is_collapsed"), [(1, False), (200, True)])
def test_the_collapse_warning_appears_only_after_a_collapse(beta, is_collapsed):
    run = train(Config.preset("variational", beta=beta, epochs=3), load_data("digits"))
    assert ("collapsed" in render_snapshots("headline", run.snapshot).html) == is_collapsed


def test_the_formula_and_the_penalty_state_the_loss_of_the_displayed_step():
    # The probe of this data set is its whole test split, on which `metrics` is measured.
    run = train(Config.preset("sparse", latent=8, epochs=20), load_data("spiral"))
    recorded_steps = {record.step for record in run.snapshot.records}
    snapshot = run.at(next(step for step in range(run.step) if step not in recorded_steps))
    loss, penalty = (format_number(snapshot.metrics[name]) for name in ("test_loss", "sparsity"))
    assert f"<b>{loss}</b>" in render_snapshots("formula", snapshot).html
    assert f"in total: {penalty} nats" in render_snapshots("kl", snapshot).note
