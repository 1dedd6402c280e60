"""Where two spaces disagree: the groups that split or merged, and the examples that moved."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.regrouping import Regrouping, find_regroupings
from aecore.analysis.spaces import Space
from aecore.data import Dataset
from aeui.panels.base import PanelContext, PanelOutput, has_image_data, register_panel
from aeui.panels.comparison.spaces import (
    cache_per_pair,
    describe_direction,
    get_neighbour_change,
    get_space,
    get_square_view,
    get_target_index,
)
from aeui.panels.markup import (
    get_example_name,
    render_example,
    render_gallery,
    render_table,
    render_tag,
)
from aeui.panels.style import get_class_colour

CHANGED_EXAMPLE_COUNT = 10
MAX_LISTED_REGROUPINGS = 8


@cache_per_pair
def _find_regroupings(before: Space, after: Space) -> list[Regrouping]:
    return find_regroupings(before, after)


@register_panel(
    "regrouped", "Groups that split or merged", input_names=("target_run_index", "selection")
)
def render_regroupings(context: PanelContext) -> PanelOutput:
    before, after = (get_space(context.runs[index]) for index in (0, get_target_index(context)))
    regroupings = _find_regroupings(before, after)
    if not regroupings:
        return PanelOutput(f"{describe_direction(context)}, no two groups split or merged.")
    rows = [_render_row(context, each) for each in regroupings[:MAX_LISTED_REGROUPINGS]]
    note = f"{describe_direction(context)}"
    if len(rows) < len(regroupings):
        note += f", the {len(rows)} largest of {len(regroupings)} changes"
    note += ". Mixing is 0% for groups that share no neighbours, and 100% for interleaved ones."
    table = render_table(["", "Change", "Mixing"], rows, "Groups that split or merged")
    return PanelOutput(note, html=table)


def _render_row(context: PanelContext, regrouping: Regrouping) -> list[Markup | str]:
    selection = tuple(torch.cat(regrouping.groups).tolist())
    is_selected = selection == context.inputs.selection
    first, second = (_render_group(context, rows) for rows in regrouping.groups)
    button = render_tag(
        "button", first, " and ", second, data_set_input="selection",
        value="" if is_selected else ",".join(map(str, selection)),
        aria_pressed=str(is_selected).lower(), title=f"Select these {len(selection)} examples.",
    )  # fmt: skip
    mixing = f"{regrouping.mixing_before:.0%} → {regrouping.mixing_after:.0%}"
    return [button if context.live else first + " and " + second, regrouping.kind, mixing]


def _render_group(context: PanelContext, rows: Tensor) -> Markup:
    data, parts = context.data, []
    if has_image_data(context.snapshot):
        parts.append(render_example(data.probe[rows].mean(0, keepdim=True), data.schema, ""))
    if data.probe_labels is not None:
        colour = get_class_colour(int(data.probe_labels[rows[0]]))
        parts.append(render_tag("i", style=f"background:{colour}"))
    return render_tag("span", *parts, _get_group_name(data, rows), class_="group-name")


def _get_group_name(data: Dataset, rows: Tensor) -> str:
    if data.probe_labels is None:
        x = data.probe[rows]
        central_row = int(rows[(x - x.mean(0)).norm(dim=1).argmin()])
        return f"{len(rows)} like {get_example_name(data, central_row)}"
    label = data.probe_labels[rows[0]]
    name, class_size = data.schema.classes[label], int((data.probe_labels == label).sum())
    return name if len(rows) == class_size else f"{name} ({len(rows)} of {class_size})"


@register_panel(
    "changed",
    "The examples whose neighbours changed most",
    input_names=("target_run_index", "selection"),
)
def render_most_changed_examples(context: PanelContext) -> PanelOutput:
    data, selection = context.data, context.inputs.selection
    target_index = get_target_index(context)
    changes = get_neighbour_change(context, target_index)
    # Many examples lose every neighbour, so ties are broken by the distance moved.
    start, end = (get_square_view(context, index).points for index in (0, target_index))
    distances = (start - end).norm(dim=1)
    indices = (changes + distances / (100 + distances)).argsort(descending=True)
    if selection:
        indices = indices[torch.isin(indices, torch.tensor(selection))]
    indices = indices[:CHANGED_EXAMPLE_COUNT]
    if not len(indices):
        return PanelOutput("Nothing is selected.")
    captions = [f"{get_example_name(data, i)}\n{changes[i]:.0%}" for i in indices.tolist()]
    note = describe_direction(context) + (", within the selection." if selection else ".")
    gallery = render_gallery({"input": data.probe[indices]}, data.schema, captions)
    return PanelOutput(note, html=gallery)
