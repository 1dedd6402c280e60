"""The bits of one example, and how evenly the codebook is used."""

import torch

from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.markup import render_tag
from aeui.panels.quantised.codes import get_codebook_use, is_quantised
from aeui.panels.style import (
    CODE_COLOUR,
    DEFAULT_TERM_COLOUR,
    REFERENCE_COLOUR,
    create_axis,
    create_figure,
    create_line_trace,
    encode_array,
    format_number,
)


@register_panel("codebook-use", "Bits and codebook use", applies=is_quantised)
def render_codebook_use(context: PanelContext) -> PanelOutput:
    snapshot, use = context.snapshot, get_codebook_use(context.snapshot)
    code_count, dead_count = len(use.counts), len(use.counts) - use.used_count
    shares, codes = (use.counts / use.counts.sum()).sort(descending=True, stable=True)
    ranks, names = torch.arange(1, code_count + 1), [f"code {code}" for code in codes.tolist()]
    bars = {"type": "bar", "name": "in use", "x": encode_array(ranks), "y": encode_array(shares)}
    bars |= {"hovertext": names, "hovertemplate": "%{hovertext}: %{y:.1%}<extra></extra>"}
    x, y = [0.5, code_count + 0.5], [1 / code_count] * 2
    traces = [
        bars | {"marker": {"color": CODE_COLOUR}, "showlegend": False},
        create_line_trace("even use", x, y, REFERENCE_COLOUR, "dash", hoverinfo="skip"),
    ]
    if dead_count:
        dead = slice(use.used_count, None)
        marker = {"color": DEFAULT_TERM_COLOUR, "symbol": "x", "size": 9}
        trace = {"type": "scatter", "mode": "markers", "name": "dead", "marker": marker}
        trace |= {"x": encode_array(ranks[dead]), "y": encode_array(shares[dead])}
        traces.append(trace | {"hovertext": names[dead], "hoverinfo": "text", "cliponaxis": False})
    y_axis = create_axis("share of tokens", tickformat=".1~%", rangemode="tozero")
    x_axis = create_axis("codes, most used first", showticklabels=False, showgrid=False)
    figures = {
        "bits per example": format_number(use.bits),
        "codes in use": f"{use.used_count:,} of {code_count:,}",
        "dead codes": f"{dead_count:,}",
    }
    items = (
        render_tag("p", render_tag("b", value), " ", render_tag("small", label))
        for label, value in figures.items()
    )
    token_count = snapshot.code_size // snapshot.config.token_size
    note = (
        f"{token_count:,} × log₂ {code_count:,} bits, or {format_number(use.entropy_bits)} with "
        f"entropy coding. Dead: chosen by none of {use.example_count:,} examples."
    )
    html = render_tag("div", *items, class_="key-figures")
    return PanelOutput(note, create_figure(traces, x_axis, y_axis, showlegend=True), html)
