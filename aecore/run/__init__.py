"""A run: a config, its data, and the changes made during training."""

from aecore.run.batching import train_runs
from aecore.run.facade import Run
from aecore.run.training import PROGRESS_INTERVAL_SECONDS, TrainingInterrupt, train

__all__ = ["PROGRESS_INTERVAL_SECONDS", "Run", "TrainingInterrupt", "train", "train_runs"]
