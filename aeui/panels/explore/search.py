"""The search for examples by name."""

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.codes import count_examples
from aecore.analysis.selection import NameIndex
from aecore.data import Dataset
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_large_results,
    cache_per_object,
    register_panel,
)
from aeui.panels.inputs import MAX_SEARCH_LENGTH
from aeui.panels.markup import describe_example, render_example_button, render_tag

MAX_LISTED_MATCHES = 8

_get_name_index = cache_per_object(NameIndex)


@cache_large_results
def find_matches(data: Dataset, query: str) -> Tensor:
    return _get_name_index(data).find_examples(query)


def get_search_mask(context: PanelContext) -> Tensor:
    mask = torch.zeros(count_examples(context.data), dtype=torch.bool)
    mask[find_matches(context.data, context.inputs.search)] = True
    return mask


@register_panel("search", "", input_names=("search", "selected_example"))
def render_search(context: PanelContext) -> PanelOutput:
    query, example_name = context.inputs.search, context.data.get_example_name(0)
    field = render_tag(
        "input", type="search", data_input="search", value=query, maxlength=MAX_SEARCH_LENGTH,
        aria_label="Search by name", placeholder="Search by name", autocomplete="off",
        title=f"Any part of a name, such as {example_name}. Enter selects the first match.",
    )  # fmt: skip
    results = _render_matches(context) if query.strip() else EMPTY_MARKUP
    return PanelOutput(html=render_tag("div", field, results, class_="search", role="search"))


def _render_matches(context: PanelContext) -> Markup:
    data, inputs = context.data, context.inputs
    matches = find_matches(data, inputs.search)
    buttons = [
        render_example_button(data, index, inputs.selected_example, describe_example(data, index))
        for index in matches[:MAX_LISTED_MATCHES].tolist()
    ]
    summary = f"{len(matches):,} of {count_examples(data):,} names match."
    status = render_tag("small", summary, role="status")
    return render_tag("div", status, *buttons, class_="matches")
