import time
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from aecore import Config, Run, load_data, train
from aeui.panels.disentangled import seed_jobs
from aeui.panels.inputs import Inputs
from tests.support.features import compute_reference_gap
from tests.support.panels import assert_valid_output, render_snapshots

CONFIG = Config.preset("disentangled", hidden=(), latent=3, epochs=1, batch_size=250)


@pytest.fixture
def run():
    return Run(CONFIG, replace(load_data("shapes")))  # a copy has no cached jobs


def render_seeds(run, request=0):
    inputs = Inputs(control_values={"train_seeds": request})
    return render_snapshots("mig-seeds", run.snapshot, inputs=inputs)


def get_button_value(output):
    return float(BeautifulSoup(output.html, "html.parser").button["value"])


def wait_for_result(run, request):
    while (output := render_seeds(run, request)).pending:
        time.sleep(0.005)
    return output


def test_each_point_is_the_gap_of_a_trained_run(run):
    idle = render_seeds(run)
    assert not idle.pending and idle.figure is None
    output = wait_for_result(run, get_button_value(idle))
    assert_valid_output(output)
    own, plain = (trace["y"] for trace in output.figure["data"])
    assert len(own) == len(plain) == 5 and f"these settings {sum(own) / 5:.2f}" in output.note
    for gaps, overrides in [(own, {}), (plain, {"disentangle": False})]:
        reference = train(run.config.replace_settings(seed=3, **overrides), run.data, threads=1)
        assert gaps[3] == pytest.approx(compute_reference_gap(reference), abs=0.003)
    other_seed = Run(run.config.replace_settings(seed=9), run.data)
    assert render_seeds(other_seed) == output


def test_a_request_does_not_carry_over_to_other_settings(run):
    request = get_button_value(render_seeds(run))
    run.steer(correlation_weight=2)
    assert not render_seeds(run, request).pending


def test_a_job_that_no_panel_asks_for_is_abandoned(run, monkeypatch):
    monkeypatch.setattr(seed_jobs, "REQUEST_TIMEOUT_SECONDS", -1)
    seed_jobs.request_gap(run.data, run.config)
    assert seed_jobs.get_job(run.data, run.config).future.result() is None
    monkeypatch.setattr(seed_jobs, "REQUEST_TIMEOUT_SECONDS", 300)
    seed_jobs.request_gap(run.data, run.config)
    assert seed_jobs.get_job(run.data, run.config).future.result() >= 0


def test_a_slow_or_large_run_is_refused_with_the_reason(run, monkeypatch):
    monkeypatch.setattr(seed_jobs, "MAX_RUN_CPU_SECONDS", -1)
    assert "Reduce epochs" in wait_for_result(run, get_button_value(render_seeds(run))).note
    large = Run(CONFIG.replace_settings(hidden=(2600,)), run.data)
    assert "2,000,000 parameters" in render_seeds(large).note
