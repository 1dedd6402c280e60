"""What Explore draws over its map. These are panels of their own, so the points are not resent."""

from base64 import b64encode

import numpy as np

from aeui.panels.base import Label, PanelContext, PanelOutput, register_panel
from aeui.panels.explore.group import get_group_mask
from aeui.panels.explore.search import get_search_mask
from aeui.panels.latent.colours import group_points
from aeui.panels.latent.drawn_points import DRAWN_INPUT_NAMES, get_drawn_points
from aeui.panels.latent.embedding import get_embedding, resolve_position
from aeui.panels.latent.pointer import create_labels
from aeui.panels.selection import get_selected_example


@register_panel("map-labels", "", input_names=("pointer", "selected_example", *DRAWN_INPUT_NAMES))
def render_map_labels(context: PanelContext) -> PanelOutput:
    """Name the selected example, and the one nearest to the pointer."""
    pointer, selected = context.inputs.pointer, get_selected_example(context)
    if pointer is None and selected is None:
        return PanelOutput()
    embedding = get_embedding(context)
    labels: tuple[Label, ...] = ()
    if selected is not None:
        labels += create_labels(context, embedding, selected, "selected")
    if pointer and (row := int(resolve_position(context, pointer).nearest_rows[0])) != selected:
        labels += create_labels(context, embedding, row, "tooltip")
    return PanelOutput(labels=labels, pending=embedding.is_pending)


@register_panel("map-highlight", "", input_names=("group", "search", *DRAWN_INPUT_NAMES))
def render_map_highlight(context: PanelContext) -> PanelOutput:
    """Highlight the search's matches or, without a search, the lasso's group."""
    mask = get_search_mask(context) if context.inputs.search.strip() else get_group_mask(context)
    if mask is None or not mask.any():
        return PanelOutput()
    drawn = get_drawn_points(context)
    order = np.concatenate([g.rows for g in group_points(drawn.colour_variable, len(drawn.rows))])
    bits = np.packbits(mask[drawn.example_indices].numpy()[order])
    return PanelOutput(highlight=b64encode(bits).decode(), pending=drawn.embedding.is_pending)
