"""The lasso's group of examples, and what sets it apart from the rest."""

from math import isnan

import numpy as np
import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.associations import GroupComparison, Term, compare_group, list_terms
from aecore.analysis.codes import count_examples
from aecore.analysis.selection import find_points_in_polygon
from aecore.data import Dataset
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_large_results,
    register_panel,
)
from aeui.panels.explore.examples import render_example_list
from aeui.panels.inputs import Lasso
from aeui.panels.latent.colours import assign_categories, get_colour_variable
from aeui.panels.latent.embedding import get_embedding
from aeui.panels.markup import render_captioned, render_image, render_table, render_tag
from aeui.panels.pictures import ColourMap, convert_to_images, tile_images
from aeui.panels.style import format_number

GROUP_TAB, DOWNLOAD_KEY = "Group", "group"
MAX_LISTED_VARIABLES, MAX_LISTED_MEMBERS = 12, 8
FULL_BAR_EFFECT = 2  # standard deviations


def select_group(context: PanelContext, lasso: Lasso) -> bytes:
    """Return the value of `Inputs.group` for all examples inside `lasso`, drawn or not."""
    embedding = get_embedding(context)
    mask = find_points_in_polygon(embedding.points[:, :2], torch.tensor(lasso.vertices))
    if lasso.hidden_categories and (variable := get_colour_variable(context, embedding.key.scope)):
        mask &= ~torch.isin(assign_categories(variable), torch.tensor(lasso.hidden_categories))
    return np.packbits(mask.numpy()).tobytes() if mask.any() else b""


def unpack_group(data: Dataset, group: bytes) -> Tensor:
    """Return a boolean mask over all examples."""
    byte_count = -(-count_examples(data) // 8)
    packed = np.frombuffer(group.ljust(byte_count, b"\0"), np.uint8)
    return torch.from_numpy(np.unpackbits(packed, count=count_examples(data))).bool()


def get_group_mask(context: PanelContext) -> Tensor | None:
    mask = unpack_group(context.data, context.inputs.group) if context.inputs.group else None
    return mask if mask is not None and mask.any() else None


@cache_large_results
def _compare_group(data: Dataset, group: bytes) -> GroupComparison:
    return compare_group(data, unpack_group(data, group))


@register_panel("group", "What sets it apart", input_names=("group", "selected_example"))
def render_group(context: PanelContext) -> PanelOutput:
    data, mask = context.data, get_group_mask(context)
    if mask is None:
        return PanelOutput("Drag around some points on the map, to compare them with the rest.")
    members = mask.nonzero()[:, 0]
    parts = [render_tag("p", render_tag("b", f"{len(members):,}"), f" of {len(mask):,} examples")]
    note = "No example is left to compare the group with."
    if len(members) < len(mask):
        comparison, terms = _compare_group(data, context.inputs.group), list_terms(data)
        note = "Means and shares, sorted by their difference in standard deviations (σ)."
        if data.schema.kind == "images":
            parts.append(
                _render_pixels(data, GroupComparison(*(t[len(terms) :] for t in comparison)))
            )
        parts.append(_render_differences(terms, comparison))
    listed = members[:MAX_LISTED_MEMBERS].tolist()
    parts.append(render_example_list(data, listed, context.inputs.selected_example))
    if len(members) > len(listed):
        parts.append(render_tag("small", f"and {len(members) - len(listed):,} more"))
    html = render_tag("div", *parts, class_="scroll group-summary")
    return PanelOutput(note, html=html, controls=_render_controls(context))


def _render_controls(context: PanelContext) -> Markup:
    link = EMPTY_MARKUP
    if url := context.download_urls.get(DOWNLOAD_KEY):
        help = "The group's names, columns and codes, as a CSV file."
        link = render_tag("a", "Download CSV", href=url, download=True, role="button", title=help)
    help = "Select no example."
    return link + render_tag(
        "button", "Clear", data_command="clear_input", value="group", title=help
    )


def _render_differences(terms: list[Term], comparison: GroupComparison) -> Markup:
    """List the variables that differ most, a categorical one by its most distinctive category."""
    group_means, rest_means, effects = (tensor.tolist() for tensor in comparison)
    rows: dict[str, list[str]] = {}
    # Of two complementary categories, the one that is more frequent in the group comes first.
    for i in sorted(range(len(terms)), key=lambda i: (-round(abs(effects[i]), 9), -effects[i])):
        if len(rows) < MAX_LISTED_VARIABLES and (term := terms[i]).variable.key not in rows:
            means = _format_means(term, group_means[i], rest_means[i])
            name = render_tag("span", term.name, title=term.name)
            rows[term.variable.key] = [name, *means, _render_effect(effects[i])]
    return render_table(["", "group", "rest", "difference"], rows.values(), "Differences")


def _format_means(term: Term, *means: float) -> list[str]:
    if term.category is not None:
        return ["missing" if isnan(mean) else f"{abs(mean):.0%}" for mean in means]
    # A mean of zeros returns from standardisation with a rounding error.
    tolerance = 1e-6 * max((abs(mean) for mean in means if not isnan(mean)), default=0)
    return ["missing" if isnan(mean) else format_number(mean, tolerance) for mean in means]


def _render_effect(effect: float) -> Markup:
    style = f"--size:{min(abs(effect) / FULL_BAR_EFFECT, 1):.0%}"
    kind = "effect negative" if effect < 0 else "effect"
    return render_tag("span", f"{effect:+z.1f} σ", class_=kind, style=style)


def _render_pixels(data: Dataset, pixels: GroupComparison) -> Markup:
    schema, difference = data.schema, pixels.group_means - pixels.rest_means
    offset, scale = torch.tensor(schema.offset or 0), torch.tensor(schema.scale or 1)

    def render_figure(x: Tensor, caption: str, colour_map: ColourMap = "pixels") -> Markup:
        image = tile_images(convert_to_images(x.float(), schema, colour_map), 1, colour_map)
        return render_captioned(render_image(image, caption, class_="example"), caption)

    figures = (
        render_figure((pixels.group_means - offset) / scale, "group's mean"),
        render_figure((pixels.rest_means - offset) / scale, "rest's mean"),
        render_figure(difference, "difference", "signed"),
    )
    index = int(difference.abs().argmax())
    _, row, column = (int(i) + 1 for i in np.unravel_index(index, schema.shape))
    group, rest = (format_number(m[index].item()) for m in (pixels.group_means, pixels.rest_means))
    text = f"Most different: the pixel in row {row}, column {column}, at {group} against {rest}."
    return render_tag("div", *figures, class_="mean-images") + render_tag("small", text)
