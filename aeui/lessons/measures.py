"""The values that a lesson's expressions can name. docs/teaching.md defines each."""

from collections.abc import Callable
from math import nan

from aecore.analysis import inference
from aecore.analysis.information import compute_cross_entropy_bits, compute_kl_bits
from aecore.config.settings import SETTINGS, Config, format_setting
from aecore.models import losses
from aecore.models.weights import count_parameters
from aecore.training.snapshot import Snapshot
from aeui.lessons import feature_measures, generative_measures, task_measures
from aeui.panels.base import PanelContext, cache_per_object, is_image_autoencoder
from aeui.panels.comparison.reconstructions import transpose_images
from aeui.panels.information.sliders import get_approximate_posterior, get_categorical, get_mixture
from aeui.panels.latent.sampling import get_hole_samples
from aeui.panels.pretraining.classification import compute_layer_separations
from aeui.panels.reconstruction.examples import corrupt_for_display
from aeui.panels.reconstruction.inpainting import measure_inpainting

BASELINE_PREFIX = "twin_"
CHEAP_MEASURES = (
    "features", "code_size", "depth", "parameters", "error", "blank_error", "pca_error", "angle",
    "mean_activation", "code_spread", "accuracy", "kl", "active_units",
)  # fmt: skip
FOCUS_FRACTION = 0.05  # of a filter's weights, the largest, that `focus` sums


def _get_recorded_value(snapshot: Snapshot, name: str) -> float:
    return snapshot.records[-1].test.get(name, nan)


@cache_per_object
def _compute_noisy_error(snapshot: Snapshot, noise_level: float) -> float:
    x = snapshot.data.probe
    output = snapshot.reconstruct(
        corrupt_for_display(snapshot, x, noise_level), snapshot.data.probe_labels
    )
    return losses.compute_squared_error(output, x).item()


def _compute_transposed_error(snapshot: Snapshot) -> float:
    if not is_image_autoencoder(snapshot):
        return nan
    x = transpose_images(snapshot, snapshot.data.probe)
    return losses.compute_squared_error(
        snapshot.reconstruct(x, snapshot.data.probe_labels), x
    ).item()


def _get_pca_error(snapshot: Snapshot) -> float:
    error = snapshot.data.pca.get_probe_error(snapshot.code_size)
    return nan if error is None else error


def _compute_focus(snapshot: Snapshot) -> float:
    energy = snapshot.network.weights["encoder.0.weight"].flatten(1).square()
    largest = energy.topk(max(round(FOCUS_FRACTION * energy.shape[1]), 1)).values
    return (largest.sum(1) / energy.sum(1)).median().item()


def _compute_gradient_ratio(snapshot: Snapshot) -> float:
    stages = [stage for stage in snapshot.plan.stages if stage.task != "flow"]
    records = snapshot.get_stage_records(stages[-1])
    sizes = next((record.gradients for record in records if record.gradients), (0,))
    return sizes[0] / sizes[-1] if sizes[-1] else nan


def _compute_separation(snapshot: Snapshot, layer: int) -> float:
    return compute_layer_separations(snapshot)[layer] if snapshot.data.schema.classes else nan


def _compute_divergence(context: PanelContext, first: str, second: str) -> float:
    return compute_kl_bits(get_categorical(context, first), get_categorical(context, second))


def _compute_entropy(context: PanelContext) -> float:
    p = get_categorical(context, "P")
    return compute_cross_entropy_bits(p, p)


RUN_MEASURES: dict[str, Callable[[Snapshot], float]] = {
    "features": lambda s: s.data.schema.features,
    "code_size": lambda s: s.code_size,
    "depth": lambda s: s.network.depth,
    "parameters": lambda s: count_parameters(s.config, s.data.schema),
    "error": lambda s: _get_recorded_value(s, "error"),
    "blank_error": lambda s: (s.data.probe - s.data.mean).square().sum(1).mean().item(),
    "pca_error": _get_pca_error,
    "angle": lambda s: max(s.records[-1].angles, default=nan),
    "flipped_error": _compute_transposed_error,
    "heavy_noise_error": lambda s: _compute_noisy_error(s, 1),
    "mean_activation": lambda s: s.codes.mean().item(),
    "code_spread": lambda s: s.codes.var(0).mean().sqrt().item(),
    "focus": _compute_focus,
    "accuracy": lambda s: _get_recorded_value(s, "accuracy"),
    "gradient_share": _compute_gradient_ratio,
    "input_separation": lambda s: _compute_separation(s, 0),
    "separation": lambda s: _compute_separation(s, -1),
    "kl": lambda s: _get_recorded_value(s, "kl"),
    "active_units": lambda s: _get_recorded_value(s, "active_units"),
    "holes": lambda s: get_hole_samples(s).in_hole.double().mean().item(),
    **task_measures.MEASURES,
    **generative_measures.MEASURES,
    **feature_measures.MEASURES,
}

# These take the primary run's noise level, for the baseline too.
NOISE_MEASURES: dict[str, Callable[[Snapshot, float], float]] = {
    "noisy_error": _compute_noisy_error,
    "hidden_error": lambda s, level: measure_inpainting(s, level).error,
    "hidden_blank_error": lambda s, level: measure_inpainting(s, level).mean_error,
}

SLIDER_MEASURES: dict[str, Callable[[PanelContext], float]] = {
    "entropy": _compute_entropy,
    "kl_pq": lambda context: _compute_divergence(context, "P", "Q"),
    "kl_qp": lambda context: _compute_divergence(context, "Q", "P"),
    "forward_width": lambda context: get_mixture(context).forward_fit.deviation,
    "reverse_width": lambda context: get_mixture(context).reverse_fit.deviation,
    "log_px": lambda context: inference.compute_log_evidence(),
    "elbo": lambda context: inference.compute_elbo(get_approximate_posterior(context)),
    "gap": lambda context: inference.compute_gap(get_approximate_posterior(context)),
    "prior_elbo": lambda context: inference.compute_elbo(inference.PRIOR),
    "prior_gap": lambda context: inference.compute_gap(inference.PRIOR),
}


def is_expensive_measure(name: str) -> bool:
    """Return whether `name` costs too much to compute for each frame during training."""
    name = name.removeprefix(BASELINE_PREFIX)
    return name in (*RUN_MEASURES, *NOISE_MEASURES) and name not in CHEAP_MEASURES


@cache_per_object
def _compute_run_measure(snapshot: Snapshot, name: str) -> float:
    return RUN_MEASURES[name](snapshot)


def get_setting_value(config: Config, name: str) -> float | str:
    value = getattr(config, name)
    return format_setting(value) if isinstance(value, tuple) else value


def resolve_name(context: PanelContext, name: str) -> float | str:
    """Return the value of a measure, a setting, `data` or `holdout_classes`."""
    if name in SLIDER_MEASURES:
        return SLIDER_MEASURES[name](context)
    run_index = 1 if name.startswith(BASELINE_PREFIX) else 0
    snapshot, name = context.runs[run_index].snapshot, name.removeprefix(BASELINE_PREFIX)
    if name in SETTINGS:
        return get_setting_value(snapshot.config, name)
    if name in NOISE_MEASURES:
        return NOISE_MEASURES[name](snapshot, context.runs[0].snapshot.config.noise_level)
    if name == "holdout_classes":
        return ", ".join(snapshot.data.schema.get_read_options().holdout_classes)
    return snapshot.data.schema.name if name == "data" else _compute_run_measure(snapshot, name)


def create_placeholder_values(configs: list[Config]) -> dict[str, float | str]:
    """Return a value of the correct type for every name that runs with `configs` define."""
    if not configs:
        return dict.fromkeys(SLIDER_MEASURES, 1.0)
    values: dict[str, float | str] = {}
    for prefix, config in zip(("", BASELINE_PREFIX), configs, strict=False):
        values |= {prefix + name: 1.0 for name in (*RUN_MEASURES, *NOISE_MEASURES)}
        values |= {prefix + name: get_setting_value(config, name) for name in SETTINGS}
    return values | {"data": "", "holdout_classes": ""}
