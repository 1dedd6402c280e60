"""HTML for panels that are not plots. Every value is escaped unless it is already Markup."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from html import escape
from pathlib import PurePosixPath
from typing import Any

from markupsafe import Markup
from PIL import Image
from torch import Tensor

from aecore.data import Dataset, Schema
from aeui.panels.cells import (
    MAX_DISPLAYED_FEATURES,
    format_features,
    list_column_names,
    list_hidden_cells,
)
from aeui.panels.pictures import (
    ColourMap,
    Marking,
    convert_to_images,
    encode_data_uri,
    mark_images,
    tile_images,
)

MAX_SHEET_TABLE_ROWS = 20
VOID_ELEMENTS = ("img", "input")


def render_tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """`render_tag("p", text, class_="note", data_step=3)`. None and False omit an attribute."""
    pairs = [
        f' {_get_attribute_name(keyword)}="{"" if value is True else _escape_value(value)}"'
        for keyword, value in attributes.items()
        if value is not None and value is not False
    ]
    content = "" if name in VOID_ELEMENTS else f"{''.join(map(_escape_value, children))}</{name}>"
    return Markup(f"<{name}{''.join(pairs)}>{content}")


def join_markup(parts: Iterable[Any]) -> Markup:
    return Markup("".join(map(_escape_value, parts)))


def render_bold_text(text: str) -> Markup:
    """Escape `text`, and render each **span** in bold."""
    spans = text.split("**")
    return join_markup(render_tag("b", span) if i % 2 else span for i, span in enumerate(spans))


def _escape_value(value: Any) -> str:
    return value if isinstance(value, Markup) else escape(str(value))


@cache
def _get_attribute_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def render_image(image: Image.Image, alt: str, **attributes: Any) -> Markup:
    return render_tag("img", src=encode_data_uri(image), alt=alt, **attributes)


def render_captioned(content: Markup, caption: str) -> Markup:
    return render_tag("figure", content, render_tag("figcaption", caption))


def render_table(header: Sequence[Any], rows: Iterable[Sequence[Any]], label: str) -> Markup:
    """The first cell of each row is its row header."""
    header_cells = (render_tag("th", h, scope="col") if h else render_tag("td") for h in header)
    body_rows = (
        render_tag("tr", render_tag("th", name, scope="row"), *(render_tag("td", c) for c in cells))
        for name, *cells in rows
    )
    head = render_tag("thead", render_tag("tr", *header_cells))
    table = render_tag("table", head, render_tag("tbody", *body_rows))
    return render_tag("div", table, class_="scroll", tabindex=0, role="group", aria_label=label)


def render_gallery(
    rows: Mapping[str, Tensor],
    schema: Schema,
    captions: Sequence[Any] = (),
    colour_maps: Mapping[str, ColourMap] | None = None,
    markings: Mapping[str, Marking] = frozendict(),
) -> Markup:
    """Render named rows of examples as images, or as a table in the data's original units."""
    colour_maps = colour_maps or {}
    if schema.kind != "images":
        return _render_feature_table(rows, schema, captions, colour_maps, markings)
    column_count, cells = max(map(len, rows.values())), []
    if captions:
        spans = (
            render_tag("span", caption, title=_get_plain_text(caption)) for caption in captions
        )
        cells += [render_tag("span"), render_tag("div", *spans, class_="captions")]
    for name, x in rows.items():
        colour_map = colour_maps.get(name, "pixels")
        images = mark_images(convert_to_images(x, schema, colour_map), markings.get(name))
        image = tile_images(images, column_count, colour_map)
        cells += [render_tag("span", name), render_image(image, f"{name}: {len(x)} images")]
    tile_ratio = image.width / image.height / column_count
    style = f"--count:{column_count};--row-count:{len(rows)};--tile-ratio:{tile_ratio:.3f}"
    return render_tag("div", *cells, class_="gallery", style=style)


def _get_plain_text(caption: Any) -> str | None:
    """A caption can be cut off, so its text is also its tooltip. Markup brings its own."""
    return None if isinstance(caption, Markup) else str(caption)


def render_sheet(x: Tensor, schema: Schema, column_count: int, alt: str) -> Markup:
    """Render a grid of examples without captions."""
    if schema.kind != "images":
        return _render_feature_table({"": x[:MAX_SHEET_TABLE_ROWS]}, schema, (), {}, {})
    image = tile_images(convert_to_images(x, schema), column_count)
    return render_image(image, alt, class_="image-grid")


def render_example(x: Tensor, schema: Schema, alt: str, marking: Marking | None = None) -> Markup:
    if schema.kind == "images":
        image = tile_images(mark_images(convert_to_images(x, schema), marking), 1)
        return render_image(image, alt, class_="example")
    rows = zip(list_column_names(schema), format_features(x.flatten(), schema), strict=False)
    return render_table(["", "value"], rows, alt)


def mark_cells(
    cells: list[str], schema: Schema, marking: Marking | None, row: int = 0
) -> list[str]:
    """Highlight the hidden cells of the example in `row` of `marking`."""
    if marking is None:
        return cells
    return [
        render_tag("mark", cell if marking.is_filled else "?") if is_hidden else cell
        for cell, is_hidden in zip(cells, list_hidden_cells(marking.mask[row], schema), strict=True)
    ]


def _render_feature_table(
    rows: Mapping[str, Tensor],
    schema: Schema,
    captions: Sequence[Any],
    colour_maps: Mapping[str, ColourMap],
    markings: Mapping[str, Marking],
) -> Markup:
    table_rows = []
    for index in range(max(map(len, rows.values()))):
        for name, x in rows.items():
            if index >= len(x):
                continue
            is_difference = colour_maps.get(name, "pixels") != "pixels"
            caption = captions[index] if captions else index + 1
            label = join_markup([caption, " ", render_tag("small", name)])
            cells = format_features(x[index], schema, is_difference)
            table_rows.append([label, *mark_cells(cells, schema, markings.get(name), index)])
    names = list_column_names(schema)
    header = ["", *names[:MAX_DISPLAYED_FEATURES]]
    if omitted_count := len(names[MAX_DISPLAYED_FEATURES:]):
        header.append(f"and {omitted_count} more")
    return render_table(header, table_rows, "Examples, feature by feature")


def get_example_label(data: Dataset, index: int) -> int | None:
    """`index` counts the training examples first, as in `Dataset.get_example_name`."""
    is_train = index < len(data.train)
    labels = data.train_labels if is_train else data.test_labels
    return None if labels is None else int(labels[index if is_train else index - len(data.train)])


def describe_example(data: Dataset, index: int) -> str:
    """Return the example's name, and its class if it has one."""
    name, label = data.get_example_name(index), get_example_label(data, index)
    return name if label is None else f"{name}: {data.schema.classes[label]}"


def get_example_caption(data: Dataset, index: int) -> str:
    """Like `describe_example`, but a built-in example, which has only a number, is its class."""
    label = get_example_label(data, index)
    if data.origin is None and label is not None:
        return data.schema.classes[label]
    return describe_example(data, index)


def get_short_caption(data: Dataset, index: int) -> str:
    """Return a caption that fits under a thumbnail: of a file, its name without the directory."""
    if data.origin and data.origin.filenames:
        return PurePosixPath(data.get_example_name(index)).stem
    return get_example_caption(data, index)


def get_example_name(data: Dataset, probe_index: int) -> str:
    return get_example_caption(data, len(data.train) + int(data.probe_rows[probe_index]))


def get_showcase_example(data: Dataset, index: int) -> Tensor:
    return data.probe[data.showcase[index % len(data.showcase)]]


def get_showcase_label(data: Dataset, index: int) -> Tensor | None:
    """Return the class index [1] of `get_showcase_example`, if the data has labels."""
    labels = data.probe_labels
    return None if labels is None else labels[data.showcase[index % len(data.showcase)]][None]


# Controls. The browser writes each one's value to the field of Inputs that `name` gives.


def render_select(
    label: str,
    name: str,
    options: Mapping[Any, str],
    value: Any,
    help: str,
    aria_label: str | None = None,
) -> Markup:
    tags = (render_tag("option", text, value=v, selected=v == value) for v, text in options.items())
    return render_tag(
        "label",
        label,
        render_tag("select", *tags, data_input=name, aria_label=aria_label),
        title=help,
    )


def render_slider(
    label: Any, name: str, low: float, high: float, value: float, help: str, step: float = 0.01
) -> Markup:
    attributes = {"min": low, "max": high, "step": step, "value": value}
    slider = render_tag("input", type="range", data_input=name, **attributes)
    return render_tag("label", label, slider, title=help)


def render_checkbox(label: str, name: str, value: bool, help: str) -> Markup:
    checkbox = render_tag("input", type="checkbox", data_input=name, checked=value)
    return render_tag("label", checkbox, label, title=help)


def render_input_button(
    content: Any, name: str, value: Any, is_pressed: bool, **attributes: Any
) -> Markup:
    """Render a button that sets the input `name` to `value`."""
    pressed = str(is_pressed).lower()
    return render_tag(
        "button", content, data_set_input=name, value=str(value), aria_pressed=pressed, **attributes
    )


def render_example_button(
    data: Dataset, index: int, selected_index: int | None, content: Any = None
) -> Markup:
    """Render a button that selects the example `index`. Its default content is the caption."""
    content = get_short_caption(data, index) if content is None else content
    attributes = {"class_": "example-link", "title": describe_example(data, index)}
    is_selected = index == selected_index
    return render_input_button(content, "selected_example", index, is_selected, **attributes)


def render_example_select(label: str, name: str, data: Dataset, value: int) -> Markup:
    """Render a select whose values are indices for `get_showcase_example`."""
    options = {i: get_example_name(data, row) for i, row in enumerate(data.showcase.tolist())}
    return render_select(label, name, options, value % len(options), "Which test example to use.")
