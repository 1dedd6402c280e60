"""Runs code that is written for one run over a leading run dimension.

This is `torch.vmap` without its Python front end, which imports Torch's compiler in each process.
Inside it, a tensor has the shape that it has in one run, and each operation computes every run.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from itertools import repeat
from typing import Any, cast

import torch
from torch import Tensor
from torch._C import _functorch as functorch

type Tensors = dict[str, Tensor]

# The level and the run count of this thread's `vectorise_call`, if it is in one.
_active_call: ContextVar[tuple[int, int] | None] = ContextVar("active_call", default=None)


class RunValues(tuple[Any, ...]):
    """One Python value for each run: an argument for a function with `apply_per_run`."""


def vectorise_call(function: Callable[[Tensors], Tensors], inputs: Tensors) -> Tensors:
    """Call `function` once for all runs. Each input and output is [run count, ...]."""
    run_count = len(next(iter(inputs.values())))
    level = functorch._vmap_increment_nesting(run_count, "error")
    try:
        with _active_call.set((level, run_count)):
            outputs = function(
                {k: functorch._add_batch_dim(t, 0, level) for k, t in inputs.items()}
            )
        return {k: functorch._remove_batch_dim(t, level, run_count, 0) for k, t in outputs.items()}
    finally:
        functorch._vmap_decrement_nesting()


def vectorise_with[F: Callable[..., Tensor]](
    replacement: Callable[..., Tensor],
) -> Callable[[F], F]:
    """Decorate a function so that, within `vectorise_call`, `replacement` is called in its place.

    The positional tensors of `replacement`, and its result, have the leading run dimension.
    """

    def decorate_function(function: F) -> F:
        @wraps(function)
        def call_function(*args: Any, **kwargs: Any) -> Tensor:
            if (active_call := _active_call.get()) is None:
                return function(*args, **kwargs)
            level, run_count = active_call
            arguments = [
                functorch._remove_batch_dim(value, level, run_count, 0)
                if isinstance(value, Tensor)
                else value
                for value in args
            ]
            layer = functorch.pop_dynamic_layer_stack()
            try:
                with _active_call.set(None):
                    result = replacement(*arguments, **kwargs)
            finally:
                functorch.push_dynamic_layer_stack(layer)
            return functorch._add_batch_dim(result, 0, level)

        return cast(F, call_function)

    return decorate_function


def apply_per_run[F: Callable[..., Tensor]](function: F) -> F:
    """Decorate a function that cannot be vectorised, so that it is called once for each run."""

    def call_for_each_run(*args: Any, **kwargs: Any) -> Tensor:
        columns = (v if isinstance(v, Tensor | RunValues) else repeat(v) for v in args)
        return torch.stack([function(*row, **kwargs) for row in zip(*columns, strict=False)])

    return vectorise_with(call_for_each_run)(function)
