"""A run at one step. It is immutable, so any thread may render it."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.data.pca import fit_stable_plane
from aecore.models.anomaly_score import AnomalyScorer, ScoreStatistics, fit_statistics
from aecore.models.network import Network
from aecore.training.history import History
from aecore.training.objective import get_term_weights, samples_code
from aecore.training.plan import Plan, Stage
from aecore.training.prior import sample_codes
from aecore.training.records import Record, compute_pca_angles, evaluate_network


@dataclass(frozen=True, eq=False)
class Snapshot:
    plan: Plan
    step: int
    network: Network
    data: Dataset
    history: History  # up to this step
    is_rerun: bool = False  # the weights come from a replay that did not match the records
    stored_statistics: ScoreStatistics | None = None  # of a run file, for these weights

    @cached_property
    def records(self) -> tuple[Record, ...]:
        """The stored records, ending with one for this very step even if none was due at it."""
        records = self.history.records
        if not records or records[-1].step == self.step:
            return records
        test = evaluate_network(self.network, self.stage, self.data.probe, self.data.probe_labels)
        angles = compute_pca_angles(self.network, self.data)
        return *records, Record(self.step, test, angles=angles)

    @property
    def stage_samples(self) -> tuple[Tensor, ...]:
        return self.history.stage_samples

    @property
    def config(self) -> Config:
        return self.network.config

    @property
    def epoch(self) -> float:
        return self.step / self.plan.steps_per_epoch

    @property
    def stage(self) -> Stage:
        """The stage that produced this step."""
        return self.plan.get_stage_at(self.step - 1)

    @property
    def depth(self) -> int:
        """How many encoder layers are in use; fewer than all while the stack is being built."""
        return self.stage.layers.stop

    @property
    def code_size(self) -> int:
        """The number of values in the finished network's code."""
        return self.network.code_size

    @property
    def variational(self) -> bool:
        return samples_code(self.network, self.stage)

    @property
    def term_weights(self) -> dict[str, float]:
        return get_term_weights(self.network, self.stage, self.plan, self.step)

    def get_stage_records(self, stage: Stage) -> list[Record]:
        return [r for r in self.records if stage.start <= max(r.step - 1, 0) < stage.stop]

    # Only a conditional model reads `labels`: class indices, [n] or [1].

    def encode(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        """Labels that are not given are inferred."""
        return self.network.encode(x, self.depth, self._complete_labels(x, labels))

    def decode(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        return self.network.decode(z, self.depth, labels)

    def reconstruct(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        labels = self._complete_labels(x, labels)
        return self.decode(self.encode(x, labels), labels)

    def _complete_labels(self, x: Tensor, labels: Tensor | None) -> Tensor | None:
        return self.network.infer_labels(x) if labels is None else labels

    @property
    def has_prior(self) -> bool:
        """Whether `sample_codes` works at this step."""
        has_fixed_prior = self.config.bottleneck != "plain" and self.stage.task == "autoencoder"
        return has_fixed_prior or self.stage.task == "flow"

    def sample_codes(
        self, count: int, generator: torch.Generator, labels: Tensor | None = None
    ) -> Tensor:
        return sample_codes(self.network, self.stage, count, generator, labels)

    @cached_property
    def codes(self) -> Tensor:
        """The codes of the probe."""
        if self.variational:
            return self.posterior[0]
        return self.encode(self.data.probe, self.data.probe_labels)

    @cached_property
    def posterior(self) -> tuple[Tensor, Tensor]:
        return self.network.posterior(self.data.probe, self.data.probe_labels)

    @cached_property
    def outputs(self) -> Tensor:
        return self.decode(self.codes, self.data.probe_labels)

    @cached_property
    def errors(self) -> Tensor:
        return (self.outputs - self.data.probe).square().sum(1)

    @cached_property
    def scorer(self) -> AnomalyScorer:
        network, depth, data = self.network, self.depth, self.data
        statistics = self.stored_statistics or fit_statistics(
            network, depth, data.train, data.train_labels
        )
        return AnomalyScorer(network, depth, statistics)

    @cached_property
    def plane(self) -> Plane:
        return Plane(self.codes, self.data)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The loss terms and errors on the whole test split."""
        network, data = self.network, self.data
        values = evaluate_network(network, self.stage, data.test, data.test_labels)
        metrics = {"test_loss": sum(w * values[name] for name, w in self.term_weights.items())}
        metrics |= {"test_error" if name == "error" else name: v for name, v in values.items()}
        if self.variational:  # β = 1, a sampled z, and the uncorrupted input
            if self.config.noise_level:
                clean = Network(
                    self.config.replace_settings(noise_level=0), data.schema, network.weights
                )
                values = evaluate_network(clean, self.stage, data.test, data.test_labels)
            metrics["elbo"] = -values["reconstruction"] - values["kl"]
        if "test_error" in metrics and data.pca.supports_size(self.code_size):
            metrics["pca_error"] = data.pca.compute_error(data.test, self.code_size)
        return metrics


def create_pca_snapshot(data: Dataset, size: int) -> Snapshot:
    """Express PCA as a tied linear autoencoder, so that it can be displayed like any run."""
    components = data.pca.components[:size]
    linear = {"hidden": (), "output": "linear", "tied": True, "epochs": 1}
    config = Config().replace_settings(latent=len(components), **linear)
    weights = {"mean": data.mean, "decoder.0.bias": data.mean, "encoder.0.weight": components}
    weights["encoder.0.bias"] = torch.zeros(len(components))
    plan = Plan(config, data.schema.examples)
    return Snapshot(plan, 0, Network(config, data.schema, weights), data, History())


class Plane:
    """Projects codes to 2-D points and back. A code of one or two dimensions is unchanged."""

    def __init__(self, codes: Tensor, data: Dataset) -> None:
        self.size = codes.shape[1]
        self.centre, self.axes = torch.zeros(self.size), torch.eye(self.size, 2)
        if self.size > 2:
            scores = data.pca.probe_scores
            self.centre = codes.mean(0)
            self.axes = fit_stable_plane(codes, scores @ torch.eye(scores.shape[1], 2))
        self.points = self.project_codes(codes)

    def project_codes(self, codes: Tensor) -> Tensor:
        return (codes - self.centre) @ self.axes

    def unproject_points(self, points: Tensor) -> Tensor:
        return points @ self.axes.T + self.centre
