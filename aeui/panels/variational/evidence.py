"""One example's true posterior, and its log-evidence as the ELBO plus a gap."""

from typing import Any

from aecore.analysis.evidence import Evidence, compute_exact_evidence, estimate_evidence
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    Figure,
    PanelContext,
    PanelOutput,
    cache_per_object,
    is_variational,
    register_panel,
)
from aeui.panels.markup import get_showcase_example, get_showcase_label, render_example_select
from aeui.panels.style import (
    KL_COLOUR,
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    create_axis,
    create_figure,
    create_line_trace,
    create_opacity_scale,
    encode_array,
)
from aeui.panels.variational.kl import PRETRAINING_PLACEHOLDER

MAX_QUADRATURE_CODE_SIZE = 2


def _supports_quadrature(snapshot: Snapshot) -> bool:
    return is_variational(snapshot) and snapshot.code_size <= MAX_QUADRATURE_CODE_SIZE


@cache_per_object
def _compute_evidence(snapshot: Snapshot, example_index: int) -> Evidence:
    method = compute_exact_evidence if _supports_quadrature(snapshot) else estimate_evidence
    x = get_showcase_example(snapshot.data, example_index)
    return method(snapshot, x, label=get_showcase_label(snapshot.data, example_index))


def _get_selected_evidence(context: PanelContext) -> Evidence:
    return _compute_evidence(
        context.snapshot, context.inputs.example_index % len(context.data.showcase)
    )


@register_panel(
    "true-posterior",
    "The true posterior, under q",
    applies=_supports_quadrature,
    input_names=("example_index",),
)
def render_true_posterior(context: PanelContext) -> PanelOutput:
    if not context.snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    evidence = _get_selected_evidence(context)
    axes = [values.tolist() for values in evidence.axes]
    if len(axes) == 1:
        p, q = encode_array(evidence.posterior), encode_array(evidence.q)
        traces = [
            create_line_trace("p(z|x)", axes[0], p, RECONSTRUCTION_COLOUR, fill="tozeroy"),
            create_line_trace("q(z|x)", axes[0], q, KL_COLOUR, "dash"),
        ]
        note = "p(z|x) by quadrature, and the encoder's Gaussian."
        return PanelOutput(note, create_figure(traces, "z₁", "density"))
    shared: dict[str, Any] = {"x": axes[0], "y": axes[1], "showscale": False, "hoverinfo": "skip"}
    shared["colorscale"] = create_opacity_scale(RECONSTRUCTION_COLOUR)
    heat_map = {"type": "heatmap", "z": encode_array(evidence.posterior.T), "zsmooth": "best"}
    peak = max(evidence.q.max().item(), 1e-30)
    levels = {"start": 0.135 * peak, "end": 0.61 * peak, "size": 0.471 * peak}  # at 2σ and 1σ
    contours = {
        "type": "contour",
        "z": encode_array(evidence.q.T),
        "contours": levels | {"coloring": "none"},
        "line": {"color": KL_COLOUR, "width": 2.5},
        "name": "q(z|x), 1σ and 2σ",
        "showlegend": True,
    }
    note = "Shaded: p(z|x), by quadrature. Rings: the encoder's Gaussian."
    return PanelOutput(note, create_figure([shared | heat_map, shared | contours], "z₁", "z₂"))


def create_evidence_figure(log_px: float, elbo: float, gap: float) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [f"log p(x) {log_px:z.2f}", f"+ gap {gap:z.2f}", f"ELBO {elbo:z.2f}"],
        "x": [log_px, gap, elbo],
        "base": [0, elbo, 0],
        "marker": {"color": [REFERENCE_COLOUR, KL_COLOUR, RECONSTRUCTION_COLOUR]},
        "hoverinfo": "skip",
    }
    return create_figure([bars], "nats", create_axis(" ", fixedrange=True))


def describe_evidence(log_px: float, elbo: float, gap: float) -> str:
    return f"ELBO {elbo:z.2f} plus gap {gap:z.2f} makes log p(x) {log_px:z.2f}."


@register_panel(
    "evidence", "log p(x) = ELBO + gap", applies=is_variational, input_names=("example_index",)
)
def render_evidence(context: PanelContext) -> PanelOutput:
    if not context.snapshot.variational:
        return PRETRAINING_PLACEHOLDER
    evidence = _get_selected_evidence(context)
    values = evidence.log_px, evidence.elbo, evidence.gap
    method = "Importance sampling, which understates the gap"
    if evidence.axes:
        method = "Each by its own quadrature"
    return PanelOutput(
        f"The gap is KL(q(z|x) ‖ p(z|x)). {method}."
        + " Every term is conditional on the example's class."
        * context.snapshot.config.conditional,
        create_evidence_figure(*values),
        controls=render_example_select(
            "Example", "example_index", context.data, context.inputs.example_index
        ),
        alt=describe_evidence(*values),
    )
