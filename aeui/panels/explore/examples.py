"""A short list of examples by name, each of which can be selected."""

import torch
from markupsafe import Markup

from aecore.analysis.codes import select_examples
from aecore.data import Dataset
from aeui.panels.markup import (
    get_short_caption,
    render_example,
    render_example_button,
    render_tag,
)


def render_example_list(data: Dataset, indices: list[int], selected_index: int | None) -> Markup:
    buttons = []
    for index in indices:
        content: str = data.get_example_name(index)
        if data.schema.kind == "images":
            image = render_example(select_examples(data, torch.tensor([index])), data.schema, "")
            content = image + render_tag("span", get_short_caption(data, index))
        buttons.append(render_example_button(data, index, selected_index, content))
    return render_tag("div", *buttons, class_="example-list")
