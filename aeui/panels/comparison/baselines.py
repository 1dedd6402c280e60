"""t-SNE and UMAP of a dataset's probe, fitted once on a background thread."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from aecore.analysis.baselines import MIN_POINT_COUNT, fit_tsne, fit_umap
from aecore.analysis.spaces import Space
from aecore.data import Dataset
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.markup import render_tag


class Baseline(NamedTuple):
    name: str
    fit: Callable[[Tensor], Tensor]


NONLINEAR_BASELINES = {"t-sne": Baseline("t-SNE", fit_tsne), "umap": Baseline("UMAP", fit_umap)}

logger = logging.getLogger(__name__)

_executor = ThreadPoolExecutor(1, "baseline", torch.set_num_threads, (1,))


@cache_per_object
def submit_baseline(data: Dataset, baseline_id: str) -> Future[Space | None]:
    """The result is None if the baseline cannot be fitted to this data."""
    return _executor.submit(_fit_baseline, data, NONLINEAR_BASELINES[baseline_id])


def _fit_baseline(data: Dataset, baseline: Baseline) -> Space | None:
    if len(data.probe) < MIN_POINT_COUNT:
        return None
    try:
        return Space(baseline.fit(data.probe), data, "Fitted to these test examples.")
    except Exception:
        logger.exception("Fitting %s to %s failed.", baseline.name, data.schema.fingerprint)
        return None


def get_placeholder_name(baseline_id: str) -> str:
    return f"{baseline_id}-placeholder"


def _render_placeholder(baseline_id: str, context: PanelContext) -> PanelOutput:
    name, count = NONLINEAR_BASELINES[baseline_id].name, len(context.data.probe)
    future = submit_baseline(context.data, baseline_id)
    if count < MIN_POINT_COUNT:
        return PanelOutput(f"{name} needs {MIN_POINT_COUNT} test examples, and there are {count}.")
    if future.done() and future.result() is None:
        return PanelOutput(f"{name} could not be fitted to this data.")
    text = f"Fitting {name} to {count:,} test examples…"
    return PanelOutput(html=render_tag("p", text, role="status"), pending=True)


for _key, _baseline in NONLINEAR_BASELINES.items():
    register_panel(get_placeholder_name(_key), _baseline.name)(partial(_render_placeholder, _key))
