"""Each bundled lesson's conclusion, checked against independently computed values."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import integrate, optimize, stats
from sklearn.metrics import calinski_harabasz_score
from sklearn.neighbors import NearestNeighbors

from aecore import Run, load_data
from aeui.panels.base import PanelKey, render_panel
from aeui.panels.inputs import Inputs
from tests.support.lesson_checks import LessonChecks, render_step
from tests.support.lessons import (
    LESSONS,
    assert_conclusion,
    compute_error,
    compute_pca_error,
    make_context,
    run_lesson,
    train_lesson_runs,
)

DIGITS = load_data("digits")
SOLUTIONS = {
    1: {"tied": False},
    2: {"latent": 64},
    3: {"data": "digits", "latent": 2, "hidden": "256-128"},
    4: {"noise_level": 0.75},
    5: {"sparsity_target": 0.1},
    6: {"hidden": "128"},
    7: {"labels": 200},
    8: {"optimiser": "adam"},
    9: {"Q(a)": 0.01},
    10: {"mean": 1.1, "deviation": 0.5},
    11: {"beta": 12},
    12: {"latent": 16},
}
INITIAL_SLIDER_VALUES = {9: {"share": 0.6}, 10: {"mean": 0.5}}


def compute_accuracy(run):
    return float((run.classify(DIGITS.test).argmax(1) == DIGITS.test_labels).numpy().mean())


# What each lesson concludes


def test_a_short_code_explains_most_of_the_variance():
    result, run = run_lesson(1)
    explained_fraction = (
        1
        - compute_error(run) / np.square((DIGITS.test - DIGITS.train.mean(0)).numpy()).sum(1).mean()
    )
    assert explained_fraction > 0.5 and result.answer_index == 2
    assert_conclusion(result, "Tied", explained_fraction, 784 * 32 + 784 + 32)
    assert_conclusion(run_lesson(1, tied=False)[0], "Untied", 2 * 784 * 32 + 784 + 32)


def test_an_overcomplete_code_copies_unseen_inputs():
    result, wide, narrow = run_lesson(2)
    flipped = torch.stack([image.view(28, 28).T.flatten() for image in DIGITS.test])
    assert compute_error(wide, flipped) < min(
        compute_error(narrow, flipped) / 3, compute_error(narrow)
    )
    assert_conclusion(
        result,
        "copy machine",
        compute_error(wide, flipped),
        compute_error(narrow, flipped),
        compute_error(narrow),
    )
    assert "copy" not in run_lesson(2, latent=64)[0].conclusion


@pytest.mark.parametrize("overrides", [{}, SOLUTIONS[3]], ids=["spiral", "digits"])
def test_linear_finds_pca_and_nonlinear_beats_it(overrides):
    result, nonlinear, linear = run_lesson(3, **overrides)
    pca_error = compute_pca_error(nonlinear.data, nonlinear.config.latent)
    assert (
        compute_error(linear) == pytest.approx(pca_error, rel=0.005)
        and compute_error(nonlinear) < 0.75 * pca_error
    )
    assert_conclusion(
        result,
        "found PCA",
        pca_error,
        compute_error(nonlinear),
        1 - compute_error(nonlinear) / pca_error,
    )


def test_a_denoiser_is_better_on_noisy_and_worse_on_clean_inputs():
    result, denoiser, plain = run_lesson(4)
    x = DIGITS.test
    noisy = x + torch.from_numpy(np.random.default_rng(0).normal(0, 0.5, x.shape)).float()
    denoiser_error, plain_error = compute_error(denoiser, noisy, x), compute_error(plain, noisy, x)
    assert (
        denoiser_error < 0.6 * plain_error
        and compute_error(denoiser) > compute_error(plain)
        and result.answer_index == 1
    )
    assert_conclusion(
        result,
        "removed",
        denoiser_error,
        plain_error,
        compute_error(denoiser),
        compute_error(plain),
        tolerance=0.03,
    )


def test_sparsity_meets_its_target_and_makes_local_features():
    result, *runs = run_lesson(5)
    means = [run.encode(DIGITS.test).mean() for run in runs]
    energies = (np.sort(run.network.weights["encoder.0.weight"].numpy() ** 2) for run in runs)
    sparse, dense = (np.median(e[:, -39:].sum(1) / e.sum(1)) for e in energies)
    assert means[0] == pytest.approx(0.05, rel=0.2) and sparse > dense + 0.1
    assert_conclusion(result, "Strokes appear", *means, sparse, dense, tolerance=0.015)


def test_layerwise_pretraining_lowers_the_error_only_in_a_deep_stack():
    result, stacked, end_to_end = run_lesson(6)
    assert stacked.step == end_to_end.step and compute_error(stacked) < 0.8 * compute_error(
        end_to_end
    )
    assert_conclusion(
        result, "layer by layer wins", compute_error(stacked), compute_error(end_to_end)
    )
    assert "layer by layer wins" not in run_lesson(6, **SOLUTIONS[6])[0].conclusion


def test_pretraining_helps_with_few_labels():
    result, pretrained, scratch = run_lesson(7)
    assert compute_accuracy(pretrained) > compute_accuracy(scratch) + 0.03
    assert_conclusion(
        result, "pretraining helps", compute_accuracy(pretrained), compute_accuracy(scratch)
    )


def test_gradients_vanish_through_sigmoids_and_layers_separate_classes():
    result, sigmoid, relu = run_lesson(8)
    start = {name: w.clone().requires_grad_() for name, w in sigmoid.at(0).network.weights.items()}
    h = DIGITS.train[::16] - start["mean"]
    for k in range(6):
        h = torch.sigmoid(h @ start[f"encoder.{k}.weight"].T + start[f"encoder.{k}.bias"])
    logits = h @ start["head.0.weight"].T
    torch.nn.functional.cross_entropy(logits, DIGITS.train_labels[::16]).backward()
    first, last = (start[f"encoder.{k}.weight"].grad.square().mean().sqrt() for k in (0, 5))
    assert last / first > 500 and compute_accuracy(sigmoid) < 0.3 and compute_accuracy(relu) > 0.85
    assert_conclusion(
        result, "shrinks", last / first, tolerance=0.5
    )  # the lesson uses another batch

    def compute_separation(x):
        ratio = calinski_harabasz_score(x, DIGITS.test_labels) * 9 / (len(x) - 10)
        return ratio / (1 + ratio)

    before, after = map(compute_separation, (DIGITS.test, relu.encode(DIGITS.test)))
    assert after > 2 * before
    assert_conclusion(
        result, "raise", compute_accuracy(sigmoid), compute_accuracy(relu), before, after
    )
    assert "overcomes" in run_lesson(8, **SOLUTIONS[8])[0].conclusion


def test_kl_is_not_negative_and_not_symmetric():
    for p, q in np.random.default_rng(0).uniform(0.01, 1, (20, 2, 5)):
        control_values = dict(
            zip([f"{n}({o})" for n in "PQ" for o in "abcde"], [*p, *q], strict=True)
        )
        kl_pq, kl_qp = stats.entropy(p, q, base=2), stats.entropy(q, p, base=2)
        assert kl_pq > 0 and kl_qp > 0 and kl_pq != pytest.approx(kl_qp)
        assert_conclusion(run_lesson(9, **control_values)[0], "not symmetric", kl_pq, kl_qp)
    zero_weights = {f"P({outcome})": 0 for outcome in "abcde"}
    assert_conclusion(run_lesson(9, **zero_weights)[0], "both divergences are 0")
    assert_conclusion(run_lesson(9, **zero_weights | {"P(a)": 1})[0], "KL(Q‖P) is ∞", np.log2(5))
    assert not run_lesson(9, **{"Q(a)": 0})[0].is_challenge_met


@pytest.mark.parametrize(
    ("distance", "share", "phrase"), [(4.5, 0.6, "picks one"), (2, 0.3, "alike")]
)
def test_forward_and_reverse_kl_fit_the_mixture_differently(distance, share, phrase):
    z = np.linspace(-15, 15, 3001)
    p = (1 - share) * stats.norm.pdf(z, -distance / 2, 0.6)
    p += share * stats.norm.pdf(z, distance / 2, 0.6)

    def fit_deviation(compute_kl):
        def compute_objective(q):
            return compute_kl(stats.norm.pdf(z, q[0], np.exp(q[1])) + 1e-300)

        fits = (
            optimize.minimize(compute_objective, [mean, 0], method="Nelder-Mead")
            for mean in (-2, 0, 2)
        )
        return np.exp(min(fits, key=lambda fit: fit.fun).x[1])

    widths = (
        fit_deviation(lambda q: stats.entropy(p, q)),
        fit_deviation(lambda q: stats.entropy(q, p)),
    )
    assert_conclusion(
        run_lesson(9, distance=distance, share=share)[0], phrase, *widths, tolerance=0.01
    )


@pytest.mark.parametrize(("mean", "deviation"), [(1.1, 0.5), (-1, 0.15), (3, 1.5), (-1, 1.5)])
def test_the_elbo_and_the_gap_sum_to_the_evidence_for_any_q(mean, deviation):
    def compute_log_joint(z):
        return stats.norm.logpdf(1.8, 2 * np.tanh(z), 0.7) + stats.norm.logpdf(z)

    z, q = np.linspace(-15, 15, 6001), stats.norm(mean, deviation)
    log_px = np.log(integrate.simpson(np.exp(compute_log_joint(z)), x=z))
    elbo = integrate.simpson(q.pdf(z) * compute_log_joint(z), x=z) + q.entropy()
    result = run_lesson(10, mean=mean, deviation=deviation)[0]
    assert_conclusion(result, "which is log p(x)", log_px, elbo, log_px - elbo)
    assert result.answer_index == 2


def test_beta_trades_detail_for_kl_and_then_collapses():
    def compute_kl(run):
        mean, log_variance = run.posterior(DIGITS.test)
        q = torch.distributions.Normal(mean, (log_variance / 2).exp())
        return torch.distributions.kl_divergence(q, torch.distributions.Normal(0, 1)).sum(1).mean()

    result, high_beta, unit_beta = run_lesson(11)
    assert 0 < compute_kl(high_beta) < compute_kl(unit_beta) and compute_error(
        high_beta
    ) > compute_error(unit_beta)
    assert_conclusion(
        result,
        "trades detail",
        compute_kl(high_beta),
        compute_kl(unit_beta),
        compute_error(high_beta),
        compute_error(unit_beta),
    )
    result, collapsed, _ = run_lesson(11, beta=100)
    assert collapsed.encode(DIGITS.test).var(0).max() < 0.01 and not result.is_challenge_met
    assert_conclusion(result, "collapsed", compute_error(collapsed))


def test_a_plain_autoencoder_has_more_holes_than_a_vae():
    result, vae, plain = run_lesson(12)
    generator = np.random.default_rng(0)

    def compute_hole_fraction(run):
        def sample_codes(x):
            if run is plain:
                return run.encode(x).numpy()
            mean, log_variance = run.posterior(x)
            return generator.normal(mean, (log_variance / 2).exp())

        train_codes, test_codes = sample_codes(DIGITS.train[::2]), sample_codes(DIGITS.test)
        samples = generator.normal(size=(5000, 2))
        samples = train_codes.mean(0) + train_codes.std(0) * samples if run is plain else samples
        index = NearestNeighbors(n_neighbors=1).fit(train_codes / train_codes.std(0))
        sample_distances, test_distances = (
            index.kneighbors(z / train_codes.std(0))[0] for z in (samples, test_codes)
        )
        return (sample_distances > np.quantile(test_distances, 0.95)).mean()

    assert compute_hole_fraction(plain) > compute_hole_fraction(vae) + 0.06
    quoted_values = [
        float(share) / 100 for share in re.findall(r"\*\*([\d.]+)%", result.conclusion)
    ]
    assert quoted_values == pytest.approx(
        [compute_hole_fraction(plain), compute_hole_fraction(vae)], abs=0.04
    )


# Every lesson


class TestNumberedLesson(LessonChecks):
    @pytest.fixture(autouse=True, params=SOLUTIONS)
    def select_lesson(self, request):
        self.lesson_id, self.solution = request.param, SOLUTIONS[request.param]
        self.initial_slider_values = INITIAL_SLIDER_VALUES.get(request.param, {})


def test_lesson_11_shows_a_gaussian_and_its_sample_before_beta():
    lesson = LESSONS[11]
    untrained = make_context([Run(config, DIGITS) for config in lesson.experiment.build_configs()])
    noise_values = []
    for sample_index in range(200):
        values = {"code_mean": -1.5, "code_deviation": 0.7}
        inputs = Inputs(sample_index=sample_index, control_values=values)
        (output,) = render_step(lesson, "picture", replace(untrained, inputs=inputs)).values()
        match = re.search(
            r"= -1.5 \+ 0.7 × \(?([-\d.]+)\)? = ([-\d.]+)", output.html.replace("−", "-")
        )
        noise_values.append(float(match[1]))
        assert float(match[2]) == pytest.approx(-1.5 + 0.7 * noise_values[-1], abs=0.006)
    assert stats.kstest(noise_values, "norm").pvalue > 0.01
    assert "β" not in lesson.title + lesson.get_step_text("picture") + output.html
    assert "β" in lesson.get_step_text("vote")


@pytest.mark.parametrize(
    ("number", "panel_name", "expected_names"),
    [
        (3, "curves", {"nonlinear", "linear"}),
        (7, "race", {"pretrained", "from scratch"}),
        (8, "gradients", {"sigmoid", "ReLU"}),
        (8, "separation", {"sigmoid", "ReLU"}),
    ],
)
def test_traces_have_the_lessons_run_names(number, panel_name, expected_names):
    context = replace(make_context(train_lesson_runs(LESSONS[number])), subject=LESSONS[number])
    traces = render_panel(PanelKey(panel_name), context).figure["data"]
    assert expected_names <= {trace["name"] for trace in traces}
