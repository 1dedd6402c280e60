"""Hyperparameter sweeps."""

# Lazy, because importing aecore.sweep.executors must not import Torch.
lazy from aecore.sweep.grid import Sweep
lazy from aecore.sweep.results import result_of, summarise

__all__ = ["Sweep", "result_of", "summarise"]
