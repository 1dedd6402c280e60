"""The codes CSV of a network whose results are known without training."""

import torch

from aecore import Config
from aecore.data import Inputs, Schema
from aecore.models.anomaly_score import AnomalyScorer, ScoreStatistics
from aecore.models.network import Network
from aecore.storage.codes_csv import create_codes_csv


def create_identity_csv(inputs: Inputs, code_size: int | None = None) -> bytes:
    """The code is the first `code_size` features, by default all, and every deviation is 1."""
    width = inputs.x.shape[1]
    size = code_size or width
    schema = Schema(name="", kind="table", shape=(width,), examples=1, fingerprint="")
    weights = dict.fromkeys(("mean", "decoder.0.bias"), torch.zeros(width))
    weights |= {"encoder.0.weight": torch.eye(size, width), "encoder.0.bias": torch.zeros(size)}
    network = Network(Config(hidden=(), latent=size, tied=True, output="linear"), schema, weights)
    statistics = ScoreStatistics(torch.ones(width), torch.zeros(size), torch.eye(size))
    return create_codes_csv(inputs, network, 1, AnomalyScorer(network, 1, statistics))
