"""The methods that apply a run's network to new inputs. None of them needs the training data.

`x` is a DataFrame in its original units, an array in the units of `Dataset.train`, a `Dataset`, or
the result of `read_inputs`. `labels` are a conditional model's classes: see `convert_labels`.
"""

from math import prod
from numbers import Integral

import torch
from torch import Tensor

from aecore.analysis.conditions import (
    complete_condition,
    convert_condition,
    cycle_condition,
    require_condition,
)
from aecore.data import Dataset, Inputs, get_dataset_inputs, read_inputs
from aecore.data.batch import Batch, convert_to_batch, prepare_batch
from aecore.data.labels import Labels, describe_unknown_labels
from aecore.data.mismatch import warn_caller, warn_of_mismatch
from aecore.errors import LabError
from aecore.models.quantisation import find_tokens
from aecore.module import Autoencoder
from aecore.randomness import create_generator
from aecore.run.fields import RunFields
from aecore.training.prior import sample_codes

MAX_SAMPLE_VALUES = 2**28  # 1 GiB of output
SAMPLE_CHUNK_SIZE = 1024


class InferenceMethods(RunFields):
    def encode(self, x: Batch, labels: Labels | None = None) -> Tensor:
        """Return the code. Without `labels`, those in `x` are used, and the rest are inferred."""
        return self._encode_batch(*self._prepare_examples(x, labels))

    def decode(self, z: Batch, labels: Labels | None = None) -> Tensor:
        codes = convert_to_batch(z, prod(self.network.shapes[self.depth]))
        condition = require_condition(self.network, labels, len(codes))
        return self.network.decode(codes, self.depth, condition)

    def reconstruct(self, x: Batch, labels: Labels | None = None) -> Tensor:
        """Return `decode(encode(x))`, with the same labels for both."""
        batch, condition = self._prepare_examples(x, labels)
        return self.network.decode(self._encode_batch(batch, condition), self.depth, condition)

    def posterior(self, x: Batch, labels: Labels | None = None) -> tuple[Tensor, Tensor]:
        return self.network.posterior(*self._prepare_examples(x, labels))

    def encode_tokens(self, x: Batch, labels: Labels | None = None) -> Tensor:
        """Return int64 [n, tokens]: each token's row in the codebook, or -1 for an unusable row."""
        if not self.config.quantised:
            raise LabError("This run has no tokens. Train it with bottleneck=vq.")
        batch, condition = self._prepare_examples(x, labels)
        z = self.network.encode_continuous(batch, condition)
        tokens = find_tokens(z, self.network.weights["codebook"])
        return tokens.masked_fill(batch.isnan().any(1, keepdim=True), -1)

    def sample(self, count: int, labels: Labels | None = None, seed: int = 0) -> Tensor:
        """Decode `count` draws from the prior. Without `labels`, it cycles through the classes."""
        max_count = MAX_SAMPLE_VALUES // self.schema.features
        if not (isinstance(count, Integral) and 1 <= count <= max_count):
            raise LabError(f"Invalid count={count!r}: expected an integer from 1 to {max_count:,}.")
        if not isinstance(seed, Integral):
            raise LabError(f"Invalid seed={seed!r}: expected an integer.")
        network, generator = self.network, create_generator(int(seed), "samples")
        condition = cycle_condition(network, labels, count)
        chunks = []
        for rows in torch.arange(count).split(SAMPLE_CHUNK_SIZE):  # a flow keeps its whole path
            chunk_condition = None if condition is None else condition[rows]
            z = sample_codes(network, self.stage, len(rows), generator, chunk_condition)
            chunks.append(network.decode(z, self.depth, chunk_condition))
        return torch.cat(chunks)

    def classify(self, x: Batch) -> Tensor:
        if not self.config.classifier:
            raise LabError("This run has no classifier. Train it with classifier=True.")
        z = self.network.encode(self._prepare_batch(x))
        return self.network.class_scores(z).softmax(1)

    def score_anomalies(self, x: Batch) -> Tensor:
        """Return a score [n] that is 1 or less for a typical example, and higher for an anomaly.

        A conditional model scores each example under the class that explains it best.
        """
        if self.config.classifier:
            raise LabError(
                "A classifier has no trained decoder to score anomalies with. "
                "Train the run with classifier=False."
            )
        return self.scorer.score_examples(self._prepare_batch(x))

    def to_module(self) -> Autoencoder:
        """Return a trainable module with its own copy of the weights, in evaluation mode."""
        return Autoencoder(self.network, self.plan, self.step).eval()

    def _encode_batch(self, batch: Tensor, condition: Tensor | None) -> Tensor:
        """An unusable row's code is NaN, which quantisation would turn into a valid one."""
        z = self.network.encode(batch, self.depth, condition)
        return z.masked_fill(batch.isnan().any(1, keepdim=True), torch.nan)

    def _prepare_batch(self, x: Batch) -> Tensor:
        mean = self.network.weights["mean"]
        if isinstance(x, Dataset):
            fields = {"shape", "offset", "scale", "columns"}
            if x.schema.model_dump(include=fields) != self.schema.model_dump(include=fields):
                raise LabError(
                    f"{x.schema.name} differs in shape or scale from the run's training data, "
                    f"{self.schema.name}. Pass aecore.data.read_inputs(source, run.schema)."
                )
            x = get_dataset_inputs(x)
        if not isinstance(x, Inputs):
            return prepare_batch(x, mean, self.schema)
        batch = convert_to_batch(x.x, self.schema.features)
        warn_of_mismatch(batch[x.usable], mean, self.schema)
        return batch.where(x.usable[:, None], torch.nan)

    def _prepare_examples(self, x: Batch, labels: Labels | None) -> tuple[Tensor, Tensor | None]:
        """Return the batch and, for a conditional model, each row's class index."""
        batch = self._prepare_batch(x)
        if labels is not None or not self.config.conditional:
            return batch, convert_condition(self.network, labels, len(batch))
        if isinstance(x, Dataset):
            x = get_dataset_inputs(x)
        elif hasattr(x, "columns") and len(x):
            x = read_inputs(x, self.schema)
        names = x.labels if isinstance(x, Inputs) else ()
        if remark := describe_unknown_labels(names, self.schema):
            warn_caller(remark)
        return batch, complete_condition(self.network, batch, names)
