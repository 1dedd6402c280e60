"""The conclusions of four named lessons, checked against independently computed values."""

import re

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from aeui.panels.base import PanelKey, render_panel
from aeui.panels.variational.gradients import EXAMPLE_INDEX
from tests.support.lesson_checks import LessonChecks
from tests.support.lessons import assert_conclusion, compute_error, make_context, run_lesson


def parse_percentages(text):
    return [float(value) / 100 for value in re.findall(r"([\d.]+)%", text)]


class TestAnomalies(LessonChecks):
    lesson_id = "anomalies"
    solution = frozendict(holdout_classes="1")

    @pytest.mark.parametrize(
        ("digit", "phrase", "auc_range"), [(0, "stands out", (0.8, 1)), (1, "fails", (0, 0.5))]
    )
    def test_the_conclusion_and_the_panel_report_every_detector(self, digit, phrase, auc_range):
        result, run = run_lesson(self.lesson_id, holdout_classes=str(digit))
        data = run.data
        train, test = data.train.numpy(), data.test.numpy()
        pca = PCA(run.config.latent, svd_solver="covariance_eigh").fit(train)
        all_scores = (
            run.score_anomalies(data.test).numpy(),
            np.square(pca.inverse_transform(pca.transform(test)) - test).sum(1),
            -IsolationForest(random_state=0).fit(train).score_samples(test),
        )
        aucs = [roc_auc_score(data.test_labels == digit, scores) for scores in all_scores]
        is_held_out = data.probe_labels == digit
        errors = [compute_error(run, data.probe[mask]) for mask in (is_held_out, ~is_held_out)]
        assert digit not in data.train_labels and auc_range[0] < aucs[0] < auc_range[1]
        assert_conclusion(result, phrase, *aucs, *errors)
        assert result.answer_index == (np.argmax(aucs) if max(aucs) > 0.5 else 3)
        table = render_panel(PanelKey("anomaly-comparison"), make_context([run])).html
        assert list(map(float, re.findall(r">(0\.\d{3})<", table))) == pytest.approx(aucs, abs=2e-3)


class TestMasked(LessonChecks):
    lesson_id = "masked"
    solution = frozendict(noise_level=0.75, patches_per_side=14)

    def test_the_average_beats_a_plain_network_and_masked_training_beats_both(self):
        result, masked, plain = run_lesson(self.lesson_id)
        x, generator = masked.data.probe, np.random.default_rng(0)
        patches = generator.permuted(np.tile(np.arange(16) < 8, (len(x), 1)), axis=1)
        mask = torch.tensor(patches.reshape(-1, 4, 4).repeat(7, 1).repeat(7, 2)).flatten(1)
        outputs = [run.decode(run.encode(x * ~mask)) for run in (masked, plain)]
        errors = [((y - x) * mask).square().sum(1).mean() for y in (*outputs, masked.data.mean)]
        assert errors[0] < 0.7 * errors[2] < 0.7 * errors[1] and result.answer_index == 1
        assert_conclusion(result, "fills in the holes", *errors, tolerance=0.05)  # other masks


class TestConditional(LessonChecks):
    lesson_id = "conditional"
    solution = frozendict(latent=16, beta=0.1)

    def test_the_code_drops_the_class_and_samples_have_the_requested_one(self):
        result, conditional, plain = run_lesson(self.lesson_id)
        data = plain.data
        x, labels = data.probe, data.probe_labels
        code_accuracies = [
            np.mean(KNeighborsClassifier().fit(codes, labels).predict(None) == labels.numpy())
            for codes in (conditional.encode(x, labels=labels), plain.encode(x))
        ]
        assert code_accuracies[0] < 0.6 * code_accuracies[1] and result.answer_index == 1
        assert_conclusion(result, "style, not class", *code_accuracies, tolerance=0.02)
        samples = conditional.sample(len(labels), labels=labels, seed=1)
        accuracy = KNeighborsClassifier().fit(data.train, data.train_labels).score(samples, labels)
        assert parse_percentages(result.conclusion)[-1] == pytest.approx(accuracy, abs=0.04)
        assert accuracy > 0.85
        assert "leaks into the code" in self.evaluate_solution().conclusion


class TestReparameterisation(LessonChecks):
    lesson_id = "reparameterisation"
    solution = frozendict(latent=64)

    def test_the_variances_match_those_of_torch_distributions(self):
        result, run = run_lesson(self.lesson_id)
        x = run.data.probe[run.data.showcase[EXAMPLE_INDEX]].round()
        mean, log_variance = run.posterior(x[None])
        means = mean.repeat(3000, 1).requires_grad_()  # a gradient for each sample
        q = torch.distributions.Normal(means, (log_variance / 2).exp())
        z = means + q.scale * torch.randn(means.shape, generator=torch.Generator().manual_seed(0))
        losses = -torch.distributions.Bernoulli(run.network.decode(z)).log_prob(x).sum(1)
        surrogates = losses.sum(), losses.detach() @ q.log_prob(z.detach()).sum(1)
        pathwise, score = (
            torch.autograd.grad(surrogate, means)[0][:, log_variance.argmin()].var().item()
            for surrogate in surrogates
        )
        assert score > 1000 * pathwise and result.answer_index == 3
        assert_conclusion(result, "one pathwise sample", pathwise, score, tolerance=0.3)
        output = render_panel(PanelKey("estimators"), make_context([run]))
        quoted_variance = re.search(r"function's ([\d,]+)", result.conclusion)[1]
        assert f">{quoted_variance}<" in output.html and "exact gradient" in output.note
