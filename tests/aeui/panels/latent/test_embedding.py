from itertools import pairwise

import torch

from aecore import Config, Run, load_data
from aeui.panels.latent.embedding import EmbeddingKey, compute_embedding


def test_the_projection_of_a_large_code_is_stable_between_frames():
    run, frames = Run(Config.preset("variational", latent=20, epochs=6), load_data("digits")), []
    run.advance(steps=60)
    while not run.finished:
        run.advance(steps=2)
        frames.append(compute_embedding(run.snapshot, EmbeddingKey()).points)
    displacements = [(after - before).norm() / after.norm() for before, after in pairwise(frames)]
    assert max(displacements) < 0.35  # a flipped or swapped axis would give about 1.4
    codes = run.snapshot.codes
    max_variance = torch.linalg.svdvals(codes - codes.mean(0))[:2].square().sum()
    assert frames[-1].square().sum() > 0.85 * max_variance
