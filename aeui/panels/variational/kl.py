"""The KL term: over time, by dimension and against distortion. Also a sparse code's penalty."""

from torch import Tensor

from aecore.models import losses
from aecore.randomness import create_generator
from aecore.training.records import ACTIVE_VARIANCE, find_active_units
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_decoder,
    is_variational,
    register_panel,
)
from aeui.panels.style import (
    KL_COLOUR,
    REFERENCE_COLOUR,
    create_axis,
    create_figure,
    create_line_trace,
    encode_array,
    format_dimension,
    format_number,
    get_term_colour,
)
from aeui.panels.training.curves import (
    create_epoch_figure,
    get_test_series,
    get_train_series,
    select_axis_scale,
)
from aeui.panels.training.terms import get_current_values, get_term_label

PRETRAINING_PLACEHOLDER = PanelOutput(
    "The code is sampled once the stack is whole: this waits for fine-tuning."
)


@cache_per_object
def compute_kl_per_dimension(snapshot: Snapshot) -> Tensor:
    """Return the summands of the probe's KL term.

    The input is corrupted with the noise that `evaluate_network` samples, so the sum equals the
    value in the records, the loss curves and the formula.
    """
    config, data = snapshot.config, snapshot.data
    if not config.noise_level or snapshot.stage.task == "flow":
        return losses.compute_gaussian_kl(*snapshot.posterior)
    x = snapshot.network.apply_corruption(data.probe, create_generator(config.seed, "evaluation"))
    return losses.compute_gaussian_kl(*snapshot.network.posterior(x, data.probe_labels))


def _has_code_penalty(snapshot: Snapshot) -> bool:
    has_sparsity_term = has_decoder(snapshot) and snapshot.config.sparsity in ("kl", "l1")
    return is_variational(snapshot) or has_sparsity_term


@register_panel("kl", "The penalty over time", applies=_has_code_penalty)
def render_penalty_curves(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    term = "kl" if is_variational(snapshot) else "sparsity"
    label, colour = get_term_label(snapshot, term), get_term_colour(term)
    epochs, values = get_test_series(snapshot, term)
    if not epochs:
        return PRETRAINING_PLACEHOLDER
    traces = [
        create_line_trace("test", epochs, values, colour),
        create_line_trace("train", *get_train_series(snapshot, term), colour, "dot", 1.5),
    ]
    is_in_nats = term == "kl" or snapshot.config.sparsity == "kl"
    scale = select_axis_scale(traces) if term == "sparsity" else {"rangemode": "tozero"}
    y_axis = create_axis(f"{label} (nats)" if is_in_nats else label, **scale)
    unit = " nats" if is_in_nats else ""
    if (total := get_current_values(snapshot).get(term)) is None:  # in a supervised stage
        note = f"The {label} when pretraining ended: {format_number(values[-1])}{unit}."
    else:
        note = f"The {label} in total: {format_number(total)}{unit}."
    return PanelOutput(note, create_epoch_figure(snapshot, traces, y_axis))


@register_panel("kl-dimensions", "KL of each dimension", applies=is_variational)
def render_kl_per_dimension(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    if not snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    kl, is_active = compute_kl_per_dimension(snapshot), find_active_units(snapshot.codes).tolist()
    bars = {
        "type": "bar",
        "x": [format_dimension(index) for index in range(len(kl))],
        "y": encode_array(kl),
        "marker": {"color": [KL_COLOUR if active else REFERENCE_COLOUR for active in is_active]},
    }
    note = (
        f"{sum(is_active)} of {len(is_active)} units are active: "
        f"their mean's variance over the data exceeds {ACTIVE_VARIANCE}."
    )
    y_axis = create_axis("KL (nats)", rangemode="tozero")
    return PanelOutput(note, create_figure([bars], "dimension", y_axis))


@register_panel("rate-distortion", "Rate against distortion", applies=is_variational)
def render_rate_distortion(context: PanelContext) -> PanelOutput:
    snapshot = context.snapshot
    if not snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    points = [r.test for r in snapshot.records if "kl" in r.test and r.step < snapshot.step]
    points.append(get_current_values(snapshot))
    rates, distortions = ([point[term] for point in points] for term in ("kl", "reconstruction"))
    rate, distortion, rate_range = rates[-1], distortions[-1], [0, max(rates) * 1.1]
    equal_elbo = [rate + distortion - other_rate for other_rate in rate_range]
    traces = [
        create_line_trace("the run's path", rates, distortions, KL_COLOUR),
        create_line_trace("equal ELBO", rate_range, equal_elbo, REFERENCE_COLOUR, "dash", 1),
        create_line_trace("now", [rate], [distortion], KL_COLOUR, marker={"size": 11}),
    ]
    y_title = f"distortion: {get_term_label(snapshot, 'reconstruction')}"
    note = f"It spends {format_number(rate)} nats on the code. A larger β moves it left and up."
    return PanelOutput(note, create_figure(traces, "rate: KL (nats)", y_title))
