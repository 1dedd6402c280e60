"""The lessons on tokens and on a latent flow, checked against independently computed values."""

import re
from typing import ClassVar

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.cluster.vq import vq
from scipy.integrate import solve_ivp
from sklearn.neighbors import NearestNeighbors

from aecore.models.flow import compute_velocity
from tests.support.lesson_checks import LessonChecks
from tests.support.lessons import assert_conclusion, compute_error, run_lesson


class TestVq(LessonChecks):
    lesson_id = "vq"
    solution: ClassVar = {"codebook_size": 8}

    def test_tokens_save_most_bits_and_less_than_double_the_error(self):
        result, quantised, plain = run_lesson("vq")
        network = quantised.snapshot.network
        pairs = network.encode_continuous(quantised.data.probe).view(-1, 2, 8).transpose(1, 2)
        tokens, _ = vq(pairs.reshape(-1, 2).numpy(), network.weights["codebook"].numpy())
        error, plain_error = compute_error(quantised), compute_error(plain)
        assert plain_error < error < 2 * plain_error and result.answer_index == 1
        expected_values = error, plain_error, 512 / 40, error / plain_error - 1, len(set(tokens))
        assert_conclusion(result, "**40 bits**", *expected_values)


class TestLatentFlow(LessonChecks):
    lesson_id = "latent-flow"
    solution: ClassVar = {"latent": 32}

    def test_the_flow_has_fewer_holes_and_less_ambiguous_samples(self):
        result, run = run_lesson("latent-flow")
        data, weights, generator = run.data, run.network.weights, np.random.default_rng(0)
        codes, test_codes = run.encode(data.train).numpy(), run.encode(data.test).numpy()
        shape = (1500, codes.shape[1])

        def compute_derivative(time, z):
            z = torch.from_numpy(z).float().view(shape)
            return compute_velocity(weights, z, torch.full((len(z), 1), time), None).flatten()

        noise = generator.normal(size=shape).flatten()
        end = solve_ivp(compute_derivative, (0, 1), noise).y[:, -1].reshape(shape)
        samples = (
            codes.mean(0) + codes.std(0) * end,
            generator.multivariate_normal(codes.mean(0), np.cov(codes.T), len(end)),
        )
        code_index = NearestNeighbors(n_neighbors=1).fit(codes[::2] / codes.std(0))
        *distances, real = (
            code_index.kneighbors(z / codes.std(0))[0] for z in (*samples, test_codes)
        )
        holes = [(each > np.quantile(real, 0.95)).mean() for each in distances]
        image_index, agreements = NearestNeighbors(n_neighbors=10).fit(data.train), []
        for z in samples:
            neighbours = image_index.kneighbors(run.decode(torch.from_numpy(z).float()))[1]
            agreements.append(
                stats.mode(data.train_labels.numpy()[neighbours], 1).count.mean() / 10
            )

        assert holes[0] < holes[1] - 0.08 and agreements[0] > agreements[1] + 0.02
        assert "steers away" in result.conclusion and result.answer_index == 1
        quoted = [float(value) / 100 for value in re.findall(r"([\d.]+)%", result.conclusion)]
        # The lesson draws 500 other samples, and holes depend on the choice of reference codes.
        assert quoted[:2] == pytest.approx(holes, abs=0.1)
        assert quoted[-2:] == pytest.approx(agreements, abs=0.04)
