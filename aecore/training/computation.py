"""How training steps are computed: everything besides the plan and the data that affects them."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Annotated, Literal, NamedTuple

import torch
from pydantic import Field

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.devices import NATIVE_BFLOAT16
from aecore.models.kernels import MIN_ACCELERATED_MULTIPLICATIONS, MatmulBackend
from aecore.models.layers import LayerStack
from aecore.models.weights import get_weight_shapes

MAX_RUN_COUNT = 16  # a larger batch of runs is hardly faster, and its replay is slower


class Computation(NamedTuple):
    device: str = "cpu"
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    backend: MatmulBackend = "default"
    # The run's position in a batch of runs, on which the rounding of its operations can depend.
    run_count: Annotated[int, Field(ge=1, le=MAX_RUN_COUNT)] = 1
    run_index: Annotated[int, Field(ge=0)] = 0

    @property
    def precision(self) -> Literal["float32", "bfloat16"]:
        return "bfloat16" if self.backend == "bfloat16" else "float32"


def select_computation(config: Config, schema: Schema, device: str, threads: int) -> Computation:
    """Return the fastest way to train on this machine."""
    is_accelerated = device == "cpu" and NATIVE_BFLOAT16
    backend = select_accelerated_backend(config, schema) if is_accelerated else "default"
    return Computation(device, threads, backend)


def select_accelerated_backend(config: Config, schema: Schema) -> MatmulBackend:
    """Return the backend that a CPU with bfloat16 instructions trains this network with."""
    matrices = (shape for shape in get_weight_shapes(config, schema).values() if len(shape) == 2)
    if config.batch_size * max(map(prod, matrices)) < MIN_ACCELERATED_MULTIPLICATIONS:
        return "default"
    if config.precision == "auto" and not LayerStack(config, schema, {}, "default").is_linear:
        return "bfloat16"
    return "default" if config.contraction else "onednn"


def make_device_deterministic(device: str) -> None:
    """By default cuDNN picks convolutions that sum in varying order, and rounds to TF32.

    These flags are global, and are not restored, since other threads may be training.
    """
    if device == "cuda":
        torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
        torch.backends.cudnn.allow_tf32 = False


@contextmanager
def configure_arithmetic(threads: int) -> Iterator[None]:
    """Set this thread's Torch thread count and denormal mode, on which rounding depends."""
    previous_count = torch.get_num_threads()
    if threads != previous_count:
        torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # arithmetic on denormal moments is many times slower
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(False)
        if threads != previous_count:
            torch.set_num_threads(previous_count)
