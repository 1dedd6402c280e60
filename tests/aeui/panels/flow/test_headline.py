import re

import pytest
import torch

from aecore import Config, Run, load_data, train
from tests.support.panels import make_dataset_subset, render_snapshots

SHAPES = make_dataset_subset("shapes")


def get_headline(snapshot):
    return render_snapshots("headline", snapshot).html.striptags()


@pytest.mark.parametrize(
    ("preset", "overrides", "expected_code"),
    [
        ("vq", {"latent": 16, "token_size": 2, "codebook_size": 32}, "8 tokens (40 bits)"),
        ("spatial", {"hidden": 4, "latent": 3}, "75 numbers (5×5×3)"),
        ("dictionary", {"latent": 50, "sparsity_target": 0.1}, "50 numbers (at most 5 active)"),
    ],
)
def test_the_code_is_counted_in_its_own_units(preset, overrides, expected_code):
    snapshot = Run(Config.preset(preset, **overrides), load_data("shapes")).snapshot
    assert f"→ {expected_code} →" in get_headline(snapshot)


def test_a_quantised_code_is_compared_with_the_smallest_pca_that_matches_it():
    data = load_data("digits")
    snapshot = train(Config.preset("vq", epochs=3), data, threads=1).snapshot
    headline, error = get_headline(snapshot), snapshot.errors.mean()
    size = int(re.search(r"PCA needs (\d+) numbers", headline)[1])
    components = torch.linalg.svd(data.train - data.mean, full_matrices=False).Vh
    centred = data.probe - data.mean
    errors = centred.square().sum(1).mean() - (centred @ components.T).square().mean(0).cumsum(0)
    assert errors[size - 1] <= error + 1e-3 and error < errors[size - 2] + 1e-3
    assert error > errors[snapshot.code_size - 1] and "worse than PCA" not in headline


def test_the_flow_stage_shows_a_frozen_autoencoder():
    run = Run(Config.preset("latent-flow", hidden=8, latent=3, epochs=10), SHAPES)
    assert "frozen" not in get_headline(run.snapshot)
    assert "not learned yet" in render_snapshots("samples", run.snapshot).note
    run.advance(steps=run.plan.stages[-1].start + 1)
    assert "frozen autoencoder" in get_headline(run.snapshot)
    assert render_snapshots("encoder", run.snapshot).html.count(">frozen<") == 2
    formula = render_snapshots("formula", run.snapshot).html
    assert "flow matching" in formula and "squared error" not in formula
    assert "the flow has moved" in render_snapshots("samples", run.snapshot).note
