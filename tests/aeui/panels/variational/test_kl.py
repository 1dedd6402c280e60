import pytest

from aecore import Config, load_data, train
from aeui.panels.style import format_number
from tests.support.panels import decode_array, render_snapshots


def assert_panels_agree_on_kl(snapshot):
    bars = render_snapshots("kl-dimensions", snapshot).figure["data"][0]
    bar_sum = float(decode_array(bars["y"]).sum())
    total = format_number(bar_sum)
    assert render_snapshots("kl", snapshot).note == f"The KL in total: {total} nats."
    assert f"× {total}</span>" in render_snapshots("formula", snapshot).html
    assert f"KL {total}" in render_snapshots("loss", snapshot).alt
    rate_distortion = render_snapshots("rate-distortion", snapshot)
    assert f"spends {total} nats" in rate_distortion.note
    assert rate_distortion.figure["data"][-1]["x"] == [pytest.approx(bar_sum, rel=1e-5)]


@pytest.mark.parametrize("noise", ["gaussian", "masking"])
@pytest.mark.parametrize("noise_level", [0, 0.5])
def test_the_total_equals_the_bars_at_and_between_recorded_steps(noise, noise_level):
    settings = {"hidden": "16", "latent": 3, "noise": noise, "noise_level": noise_level}
    run = train(Config.preset("variational", epochs=20, **settings), load_data("spiral"))
    recorded_steps = [record.step for record in run.snapshot.records]
    unrecorded_step = recorded_steps[4] + 1
    assert unrecorded_step not in recorded_steps
    for step in (0, recorded_steps[4], unrecorded_step, run.step):
        assert_panels_agree_on_kl(run.at(step))


def test_the_total_equals_the_bars_right_after_a_change_of_noise():
    run = train(Config.preset("variational", hidden="16", epochs=5), load_data("spiral"))
    run.steer(noise_level=1)
    assert_panels_agree_on_kl(run.snapshot)
