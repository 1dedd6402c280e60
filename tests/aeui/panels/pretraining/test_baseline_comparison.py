from aecore import Config, load_data, train
from tests.support.panels import DATASETS, assert_valid_output, render_snapshots


def test_the_note_says_whether_pretraining_helped():
    config, data = Config.preset("stacked", hidden=(16,), latent=8, epochs=4), load_data("digits")
    worse, better = (
        train(config.replace_settings(learning_rate=rate), data).snapshot for rate in (1e-6, 0.02)
    )
    assert render_snapshots("race", worse, better).note.startswith("Pretraining did not help")
    assert render_snapshots("race", better, worse).note.startswith("Pretraining helped")


def test_only_a_comparable_baseline_gets_a_conclusion():
    config = Config.preset("denoising", latent=4, pretrain=True, epochs=2)
    primary, noiseless, shorter = (
        train(config.replace_settings(**overrides), DATASETS[0]).snapshot
        for overrides in ({}, {"noise_level": 0}, {"pretrain": False, "epochs": 1})
    )
    assert render_snapshots("race", primary, noiseless) == render_snapshots("race", primary)
    assert "no fair race" in render_snapshots("race", primary, shorter).note


def test_gradients_between_recorded_steps_name_the_step_that_they_describe():
    run = train(Config.preset("deep", hidden="8", epochs=20), load_data("spiral"))
    recorded_step = run.snapshot.records[4].step
    output = render_snapshots("gradients", run.at(recorded_step + 1))
    assert_valid_output(output)
    assert output.figure["data"][-1]["hovertemplate"].startswith(f"step {recorded_step}:")
