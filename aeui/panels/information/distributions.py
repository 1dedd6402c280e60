"""Entropy, KL divergence and the ELBO of distributions that the user sets with sliders."""

from math import log2
from typing import Any

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis import inference
from aecore.analysis.information import compute_cross_entropy_bits, compute_kl_bits
from aeui.panels.base import PanelContext, PanelOutput, Trace, register_panel
from aeui.panels.information.sliders import (
    OUTCOMES,
    SLIDERS,
    get_approximate_posterior,
    get_categorical,
    get_mixture,
    get_slider_value,
    has_slider_input,
    render_sliders,
)
from aeui.panels.markup import render_tag
from aeui.panels.style import (
    KL_COLOUR,
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOURS,
    create_axis,
    create_figure,
    create_line_trace,
    encode_array,
    format_quantity,
)
from aeui.panels.variational.evidence import create_evidence_figure, describe_evidence

RUNLESS_PANEL_NAMES = ("distributions", "two-bumps", "hand-posterior", "hand-evidence")


@register_panel("distributions", "Shape P and Q", input_names=("control_values",))
def render_categorical_distributions(context: PanelContext) -> PanelOutput:
    p, q = get_categorical(context, "P"), get_categorical(context, "Q")
    values = {
        "entropy H(P)": format_quantity(compute_cross_entropy_bits(p, p)),
        "KL(P‖Q)": format_quantity(compute_kl_bits(p, q)),
        # The lesson asks for a prediction of this value, so it is hidden until a slider moves.
        "KL(Q‖P)": format_quantity(compute_kl_bits(q, p)) if has_slider_input(context) else "?",
    }
    readout = (render_tag("span", f"{name} ", render_tag("b", v)) for name, v in values.items())
    html = render_tag(
        "div",
        _render_bar_sliders(context, "P", p, RECONSTRUCTION_COLOUR),
        _render_bar_sliders(context, "Q", q, KL_COLOUR),
        render_tag("p", *readout, class_="readout"),
        class_="distribution-editor",
    )
    note = "Drag the bars. Under each: its chance, and its surprise in bits."
    return PanelOutput(note, html=html)


def _render_bar_sliders(
    context: PanelContext, name: str, probabilities: Tensor, colour: str
) -> Markup:
    bars = []
    for outcome, probability in zip(OUTCOMES, probabilities.tolist(), strict=True):
        key = f"{name}({outcome})"
        weight = get_slider_value(context, key)
        surprisal = f"{log2(1 / probability):.1f}" if probability else "∞"
        slider = render_tag(
            "input", type="range", min=0, max=1, step=SLIDERS[key].step, value=weight,
            data_input=f"control_values.{key}", aria_label=key, title=SLIDERS[key].help,
            style=f"--height:{weight:.0%}",
        )  # fmt: skip
        caption = render_tag("small", render_tag("b", f"{probability:.0%}"), f" {surprisal}")
        bars.append(render_tag("div", slider, caption))
    title = render_tag("b", name)
    return render_tag("div", title, *bars, class_="bars", style=f"--colour:{colour}")


def _create_density_trace(
    name: str, z: Tensor, log_density: Tensor, colour: str, **options: Any
) -> Trace:
    density = encode_array(log_density.exp())
    return create_line_trace(name, z.tolist(), density, colour, hoverinfo="skip", **options)


@register_panel(
    "two-bumps", "One Gaussian q, fitted to two bumps p", input_names=("control_values",)
)
def render_mixture_fits(context: PanelContext) -> PanelOutput:
    p, z = get_mixture(context), torch.linspace(-6, 6, 161, dtype=torch.float64)
    forward, reverse = p.forward_fit.compute_log_density(z), p.reverse_fit.compute_log_density(z)
    traces = [
        _create_density_trace(
            "p", z, p.compute_log_density(z), REFERENCE_COLOUR, width=1, fill="tozeroy"
        ),
        _create_density_trace("least KL(p‖q)", z, forward, RUN_COLOURS[2]),
        _create_density_trace("least KL(q‖p)", z, reverse, RUN_COLOURS[1], dash="dash"),
    ]
    y_axis = create_axis("density", range=[0, 0.7], showticklabels=False)
    deviations = f"{p.forward_fit.deviation:.2f} and {p.reverse_fit.deviation:.2f}"
    return PanelOutput(
        figure=create_figure(traces, create_axis("z", range=[-6, 6]), y_axis, margin={"l": 24}),
        html=render_sliders(context, "distance", "share"),
        alt=f"The two fits have widths of {deviations}.",
    )


@register_panel("hand-posterior", "Move q onto the true posterior", input_names=("control_values",))
def render_adjustable_posterior(context: PanelContext) -> PanelOutput:
    q, z = get_approximate_posterior(context), torch.linspace(-3, 4, 211, dtype=torch.float64)
    log_prior, log_posterior = (
        inference.PRIOR.compute_log_density(z),
        inference.compute_log_posterior(z),
    )
    q_name = f"q = N({q.mean:z.2f}, {q.deviation:.2f}²)"
    traces = [
        _create_density_trace("prior", z, log_prior, REFERENCE_COLOUR, dash="dot", width=1.5),
        _create_density_trace("p(z|x)", z, log_posterior, RECONSTRUCTION_COLOUR, fill="tozeroy"),
        _create_density_trace(q_name, z, q.compute_log_density(z), KL_COLOUR, width=3.5),
    ]
    x_axis, y_axis = create_axis("z", range=[-3, 4]), create_axis("density", range=[0, 1.2])
    return PanelOutput(
        figure=create_figure(traces, x_axis, y_axis),
        html=render_sliders(context, "mean", "deviation"),
        alt="The prior, the true posterior, and your Gaussian q.",
    )


@register_panel(
    "hand-evidence", "The ELBO, the gap and the evidence", input_names=("control_values",)
)
def render_adjustable_evidence(context: PanelContext) -> PanelOutput:
    q, log_px = get_approximate_posterior(context), inference.compute_log_evidence()
    elbo, gap = inference.compute_elbo(q), inference.compute_gap(q)
    figure = create_evidence_figure(log_px, elbo, gap)
    figure["layout"]["xaxis"]["range"] = [min(elbo, -6), 0]
    note = "Each is computed by an integral of its own."
    return PanelOutput(note, figure, alt=describe_evidence(log_px, elbo, gap))
