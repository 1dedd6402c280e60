import pytest
import torch
from torch.testing import assert_close

from aecore import Config, Run, load_data, train_runs
from aecore.data.dataset import make_data
from aecore.run.batching import advance_batch, split_into_batches
from aecore.storage.run_file import read_run_header

SMALL_SETTINGS = {"hidden": (9,), "epochs": 3, "batch_size": 50}


@pytest.fixture(scope="module")
def data():
    x = torch.rand(300, 12, generator=torch.Generator().manual_seed(0))
    fields = {"name": "noise", "kind": "images", "shape": (1, 3, 4), "classes": ("a", "b", "c")}
    labels = torch.arange(300) % 3
    return make_data(*x.split(200), *labels.split(200), unit_range=True, **fields)


def create_configs(settings, varied_name, values):
    base = Config().replace_settings(**SMALL_SETTINGS | settings)
    return [
        base.replace_settings(seed=seed, **{varied_name: value})
        for seed, value in enumerate(values)
    ]


def list_positions(run, tmp_path):
    run.save(tmp_path / "run.aerun")
    log = read_run_header(tmp_path / "run.aerun").computations
    return [(computation.run_index, computation.run_count) for _, computation in log]


@pytest.mark.parametrize(
    ("settings", "varied_name", "values"),
    [
        ({"activation": "elu"}, "weight_decay", (0.001, 0.01, 0.1)),
        ({"continuity": 1, "noise": "salt-and-pepper"}, "noise_level", (0, 0.2, 0.5)),
        ({"bottleneck": "gaussian", "loss": "auto", "kl_warmup": 0.5}, "beta", (0, 1, 4)),
        ({"bottleneck": "gaussian", "disentangle": True}, "correlation_weight", (0, 1, 4)),
        ({"bottleneck": "vq", "conditional": True, "flow": True}, "commitment", (0.1, 0.5, 1)),
        ({"sparsity": "top-k", "latent": 40, "unit_decoder": True}, "revival", (0.01, 0.1, 1)),
        ({"sparsity": "kl", "noise": "patches", "noise_level": 0.5}, "decoder_rate", (1, 2, 3)),
        ({"pretrain": True, "classifier": True, "tied": True}, "noise_level", (0.1, 0.2, 0.3)),
    ],
)
def test_batched_runs_match_single_runs(data, tmp_path, settings, varied_name, values):
    # Adam would amplify the rounding of a gradient that is nearly 0.
    configs = create_configs(settings | {"optimiser": "sgd"}, varied_name, values)
    for index, run in enumerate(train_runs(configs, data)):
        expected = Run(run.config, data)
        expected.advance()
        assert list_positions(run, tmp_path) == [(index, 3)]
        assert_close(run.state.weights, expected.state.weights, atol=1e-4, rtol=1e-3)
        for record, other in zip(run.history.records, expected.history.records, strict=True):
            assert record.train == pytest.approx(other.train, abs=1e-3, rel=1e-3)


def test_saved_run_replays_the_weights_that_it_had_in_its_batch(data, tmp_path):
    settings = {"activation": "sigmoid", "batch_size": 30}  # batches of 28 and of 29 examples
    configs = create_configs(settings, "learning_rate", (0.01, 0.02, 0.05))
    runs = [Run(config, data) for config in configs]
    advance_batch(runs, steps=7)
    expected_states = [run.state for run in runs]
    advance_batch(runs)
    for run, expected in zip(runs, expected_states, strict=True):
        run.save(tmp_path / "run.aerun")
        rewound = Run.open(tmp_path / "run.aerun", data).rewind(7)
        assert not rewound.is_rerun
        assert_close(rewound.state, expected, atol=0, rtol=0)


def test_diverged_run_leaves_its_batch_and_the_others_finish(tmp_path):
    settings = {"optimiser": "sgd", "activation": "linear", "batch_size": 500}
    configs = create_configs(settings, "learning_rate", (0.01, 10, 0.02))
    first, diverged, last = train_runs(configs, load_data("swiss-roll"))
    assert "Lower the learning rate from 10" in diverged.failure
    assert all(weight.isfinite().all() for weight in diverged.state.weights.values())
    assert diverged.step < first.step == last.step == first.plan.steps
    assert (first.failure, last.failure) == (None, None)
    assert list_positions(last, tmp_path) == [(2, 3), (1, 2)]


def test_only_small_networks_of_one_shape_share_a_batch(data):
    def split_grid(name, values, seed_count, **settings):
        base = Config().replace_settings(**settings)
        configs = [base.replace_settings(**{name: v}) for v in values for _ in range(seed_count)]
        return split_into_batches(configs, data.schema)

    assert split_grid("latent", (2, 3), 3) == [[0, 1, 2], [3, 4, 5]]
    assert split_grid("weight_decay", (0, 0.1, 0.2), 3) == [[0, 1, 2], [3, 4, 5, 6, 7, 8]]
    assert list(map(len, split_grid("learning_rate", (0.1, 0.2, 0.3), 7))) == [10, 11]
    for settings in ({"hidden": "999-999"}, {"layers": "convolutional"}, {"contraction": 0.1}):
        assert split_grid("seed", (0, 1, 2), 1, **settings) == [[0], [1], [2]]
