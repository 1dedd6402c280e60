from dataclasses import replace

import pytest

from aecore import Config, LabError, load_data, train
from aecore.tune import runner
from aecore.tune.tasks import measure_snapshot
from aecore.tune.validation import split_validation
from tests.support.tuning import create_tuning, finish_tuning, make_planted_rows


def test_test_split_only_reports():
    data = load_data(make_planted_rows(3))
    schema = data.schema.model_copy(update={"fingerprint": "other"})
    tunings = []
    for dataset in (data, replace(data, schema=schema, test=data.test.roll(1, dims=1))):
        tunings.append(create_tuning(dataset, "compress", {"latent": ()}, trial_count=3))
        finish_tuning(tunings[-1], dataset)
    first, second = ([(t.values, t.scores) for t in tuning.trials] for tuning in tunings)
    assert first == second
    first, second = (tuning.conclusion for tuning in tunings)
    assert first.values == second.values and first.test_measure != second.test_measure


@pytest.mark.parametrize(
    ("goal", "preset", "words"),
    [
        ("separate", "deep", "separate the classes"),
        ("generate", "conditional", "samples score"),
        ("generate", "latent-flow", "samples score"),
        ("detect", "deep", "held-out classes are detected"),
    ],
)
def test_trial_trained_rung_by_rung_equals_a_whole_run(goal, preset, words):
    data = load_data("spiral", holdout_classes=["middle"])
    base = Config.preset(preset, hidden="8", latent=1, epochs=2, batch_size=256)
    tuning = create_tuning(data, goal, {"learning_rate": ["0.01"]}, base, steps=1)
    finish_tuning(tuning, data)
    [trial] = tuning.trials
    config = tuning.search.resolve_config(trial.values, 0, data.schema)
    run = train(config, split_validation(data), progress=False, threads=1)
    assert trial.measure == pytest.approx(measure_snapshot(goal, run.snapshot), abs=0.005)
    assert words in tuning.conclusion.sentence


def test_repeated_worker_errors_end_the_search_and_resuming_retries_them(monkeypatch):
    data = load_data(make_planted_rows(3))
    tuning = create_tuning(data, "compress", {"latent": ()}, trial_count=6)
    with monkeypatch.context() as patch, pytest.raises(LabError, match="5 trials failed in a row"):
        patch.setattr(runner, "advance_trial", lambda *arguments: 1 / 0)
        finish_tuning(tuning, data)
    finish_tuning(tuning, data)
    assert tuning.conclusion and "failed" not in {trial.status for trial in tuning.trials}
