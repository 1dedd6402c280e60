"""Autoencoders that can be watched, steered and rewound, independent of any front end."""

# The lazy imports need Torch, which `aelab --help` must not wait for.
from aecore.config.settings import Config
from aecore.errors import LabError
lazy from aecore.analysis.alignment import compare
lazy from aecore.data import load_data
lazy from aecore.run import Run, train, train_runs

__all__ = ["Config", "LabError", "Run", "compare", "load_data", "train", "train_runs"]
