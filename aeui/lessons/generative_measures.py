"""The lessons' measures of a codebook and of a flow. Each is NaN for a run that has none."""

from collections.abc import Callable
from functools import partial
from math import nan

from aecore.analysis.generation import Sampler
from aecore.training.snapshot import Snapshot
from aeui.panels.latent_flow.samples import get_sampler_quality, get_test_agreement
from aeui.panels.latent_flow.stage import has_flow_begun
from aeui.panels.quantised.codes import get_codebook_use, is_quantised


def _measure_codebook(name: str, snapshot: Snapshot) -> float:
    return getattr(get_codebook_use(snapshot), name) if is_quantised(snapshot) else nan


def _measure_sampler(sampler: Sampler, name: str, snapshot: Snapshot) -> float:
    if not has_flow_begun(snapshot):
        return nan
    return float(getattr(get_sampler_quality(snapshot, sampler), name))


MEASURES: dict[str, Callable[[Snapshot], float]] = {
    "bits": partial(_measure_codebook, "bits"),
    "used_codes": partial(_measure_codebook, "used_count"),
    "flow_holes": partial(_measure_sampler, "flow", "hole_fraction"),
    "gaussian_holes": partial(_measure_sampler, "gaussian", "hole_fraction"),
    "flow_agreement": partial(_measure_sampler, "flow", "agreement"),
    "gaussian_agreement": partial(_measure_sampler, "gaussian", "agreement"),
    "real_agreement": lambda snapshot: get_test_agreement(snapshot.data),
}
