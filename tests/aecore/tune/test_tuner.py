"""The search's decisions, on analytic objectives and a simulated clock. Nothing is trained."""

from math import log10
from random import Random
from statistics import stdev
from types import SimpleNamespace

import pytest

from aecore import LabError, load_data
from aecore.tune import tuner as tuner_module
from aecore.tune.tasks import FinalOutput, TrialOutput
from aecore.tune.trials import RUNGS, Budget, Tuning
from aecore.tune.tuner import Tuner
from tests.support.tuning import create_tuning

STEP_SECONDS = 1 / 9  # a whole trial takes RUNGS[-1] steps, and so one second
RATES = ["0.0001", "0.0003", "0.001", "0.003", "0.01", "0.03", "0.1"]


@pytest.fixture
def data():
    return load_data("shapes")


@pytest.fixture
def simulate_search(monkeypatch, data):
    """`objective(config)` is a finished trial's measure, or None if it diverges."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(tuner_module, "time", clock)

    def run_simulation(tuning, objective, noise=0.001, is_final_failure=lambda config: False):
        tuner = Tuner(tuning, data)
        while not tuning.conclusion:
            while task := tuner.start_trial():
                measure = objective(task.config)
                offset = Random(task.config.model_dump_json()).gauss(0, noise)
                while task:
                    step = RUNGS[task.rung_index]
                    clock.now += (seconds := (step - task.step) * STEP_SECONDS)
                    value = measure and (measure + offset) * (step / RUNGS[-1]) ** 0.1
                    output = TrialOutput(step, (), seconds, value, measure is None)
                    task = tuner.record_output(task, output)
            config = tuner.get_final_config()
            clock.now += 1.5
            failure = "Training diverged." if is_final_failure(config) else None
            tuner.record_final_output(FinalOutput(failure, objective(config)))
        return tuning.conclusion

    return run_simulation


def score_rate(config):
    return 0.9 - 0.1 * abs(log10(config.learning_rate / 0.003)) - 0.005 * config.noise_level


def test_search_prunes_keeps_its_budget_and_finds_the_setting_that_matters(data, simulate_search):
    vary = {"learning_rate": RATES, "noise_level": (), "activation": ()}
    tuning = create_tuning(data, "separate", vary, seconds=25)
    conclusion = simulate_search(tuning, score_rate)
    assert conclusion.values["learning_rate"] == "0.003"
    assert 15 < tuning.seconds <= 25 < len(tuning.trials)
    searched = [tuple(t.values.values()) for t in tuning.trials if t.purpose == "search"]
    assert len(set(searched)) == len(searched)
    assert {t.steps for t in tuning.trials if t.status == "pruned"} == {1, 3}
    assert next(iter(conclusion.importances)) == "learning_rate"
    assert sum(conclusion.importances.values()) == pytest.approx(1)


def test_seed_noise_is_the_pooled_deviation_of_the_compared_settings(data, simulate_search):
    tuning = create_tuning(data, "separate", {"learning_rate": ["0.003", "0.007"]})
    conclusion = simulate_search(tuning, score_rate, noise=0.003)
    deviations = [
        stdev(t.measure for t in tuning.trials if t.status == "done" and rate in t.values.values())
        for rate in ("0.003", "0.007")
    ]
    assert conclusion.seed_noise == pytest.approx((sum(d**2 for d in deviations) / 2) ** 0.5)
    assert conclusion.values == {"learning_rate": "0.003"}
    assert "90% accuracy, and the starting settings do" in conclusion.sentence
    assert f"seeds differ by {100 * conclusion.seed_noise:.2g} points." in conclusion.sentence


@pytest.mark.parametrize(
    ("gain", "ending"),
    [(-0.0005, "more gain less than seeds differ"), (0.001, "too little for their size; seeds")],
)
def test_compression_stops_where_more_numbers_gain_little(data, simulate_search, gain, ending):
    def compute_kept_share(config):
        return 0.24 * min(config.latent, 4) + gain * max(config.latent - 4, 0)

    tuning = create_tuning(data, "compress", {"latent": ["1", "2", "4", "8", "16"]})
    sentence = simulate_search(tuning, compute_kept_share, noise=0.0001).sentence
    assert sentence.startswith("4 numbers keep 96% of the variation") and ending in sentence


def test_budget_below_one_trial_completes_it_and_claims_no_seed_noise(data, simulate_search):
    tuning = create_tuning(data, "separate", {"learning_rate": RATES}, seconds=0.1)
    conclusion = simulate_search(tuning, score_rate)
    assert [trial.status for trial in tuning.trials] == ["done"]
    assert conclusion.seed_noise is None and "too short to measure" in conclusion.sentence


def test_larger_budget_continues_from_the_stored_trials(data, simulate_search):
    tuning = create_tuning(data, "separate", {"learning_rate": RATES, "latent": ()}, seconds=12)
    simulate_search(tuning, score_rate)
    resumed = Tuning.model_validate_json(tuning.model_dump_json())
    resumed.budget = Budget(30)
    simulate_search(resumed, score_rate)
    assert resumed.trials[: len(tuning.trials)] == tuning.trials and 20 < resumed.seconds <= 30
    completed = [(*t.values.values(), t.seed) for t in resumed.trials if t.status == "done"]
    assert len(set(completed)) == len(completed)


def test_values_that_diverge_with_one_seed_or_in_the_final_run_are_not_chosen(
    data, simulate_search
):
    def compute_measure(config):
        return None if (config.latent, config.seed) == (3, 2) else config.latent / 4

    tuning = create_tuning(data, "separate", {"latent": ["1", "2", "3"]})
    conclusion = simulate_search(tuning, compute_measure, 0, lambda config: config.latent == 2)
    assert conclusion.values == {"latent": "1"}


def test_search_in_which_every_trial_diverges_is_an_error(data, simulate_search):
    with pytest.raises(LabError, match=r"No trial completed\. First error: It diverged"):
        simulate_search(create_tuning(data, "separate", {"latent": ()}), lambda config: None)
