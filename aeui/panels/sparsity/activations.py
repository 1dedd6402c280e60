"""How often each unit of the code is active, and on which inputs."""

from aecore.training.records import find_dead_units
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, has_image_data, register_panel
from aeui.panels.markup import render_gallery, render_slider
from aeui.panels.style import (
    REFERENCE_COLOUR,
    SPARSITY_COLOUR,
    create_axis,
    create_figure,
    create_line_trace,
    encode_array,
    format_number,
)

RANK_LABELS = ("1st", "2nd", "3rd", "4th")


def _is_sparse(snapshot: Snapshot) -> bool:
    return snapshot.config.sparsity != "none"


@register_panel("sparsity", "Each unit's mean activation", applies=_is_sparse)
def render_mean_activations(context: PanelContext) -> PanelOutput:
    config, codes = context.snapshot.config, context.snapshot.codes
    if config.sparsity == "top-k":
        means, y_title = (codes != 0).float().mean(0), "active fraction"
    else:
        means, y_title = codes.mean(0), "mean activation"
    unit_count = len(means)
    ranks, values = list(range(1, unit_count + 1)), encode_array(means.sort(descending=True).values)
    traces = [create_line_trace("units", ranks, values, SPARSITY_COLOUR, fill="tozeroy")]
    note = f"On average {format_number(means.mean().item())}"
    if config.sparsity != "l1":
        target = config.sparsity_target
        x, y = [1, unit_count], [target] * 2
        traces.append(create_line_trace(f"target {target:g}", x, y, REFERENCE_COLOUR, "dash"))
        note += f", against a target of {target:g}"
    dead_count = int(find_dead_units(codes).sum())
    note += f". {dead_count} of {unit_count:,} units are dead: no test example wakes them."
    y_axis = create_axis(y_title, rangemode="tozero")
    return PanelOutput(note, create_figure(traces, "units, most active first", y_axis))


@register_panel(
    "exciters", "The inputs that excite each unit most", input_names=("control_values",)
)
def render_top_activating_inputs(context: PanelContext) -> PanelOutput:
    snapshot, data = context.snapshot, context.data
    unit_count, page_size = snapshot.codes.shape[1], 12 if has_image_data(snapshot) else 4
    first_unit = int(context.inputs.control_values.get("first_unit", 0)) % unit_count
    units = range(first_unit, min(first_unit + page_size, unit_count))
    top = snapshot.codes[:, units].topk(min(len(RANK_LABELS), len(data.probe)), dim=0).indices
    rows = {rank: data.probe[indices] for rank, indices in zip(RANK_LABELS, top, strict=False)}
    limit, help = max(unit_count - page_size, 0), "Leaf through the code's units."
    slider = render_slider("Units", "control_values.first_unit", 0, limit, first_unit, help, step=1)
    gallery = render_gallery(rows, data.schema, [f"#{unit + 1}" for unit in units])
    return PanelOutput("Among the test examples.", html=gallery, controls=slider)
