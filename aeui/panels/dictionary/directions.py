"""A direction in the space of the data: as an image, as bars, or as its strongest columns."""

from markupsafe import Markup
from torch import Tensor

from aecore.data import Schema
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pictures import convert_to_images, tile_images
from aeui.panels.style import DIVERGING_SCALE

MAX_BAR_COUNT, NAMED_COLUMN_COUNT = 48, 3
MIN_NAMED_FRACTION = 0.3  # of the largest magnitude
NEGATIVE_COLOUR, POSITIVE_COLOUR = DIVERGING_SCALE[1], DIVERGING_SCALE[3]


def describe_direction(direction: Tensor, schema: Schema) -> str:
    """Return the largest columns of a table's `direction` [features], as in "↑ age, ↓ income"."""
    magnitudes, indices = direction.abs().topk(min(NAMED_COLUMN_COUNT, len(direction)))
    indices = indices[magnitudes > MIN_NAMED_FRACTION * magnitudes[0]]
    return ", ".join(
        f"{'↑' if direction[index] > 0 else '↓'} {schema.columns[index]}"
        for index in indices.tolist()
    )


def render_direction(direction: Tensor, schema: Schema, alt: str) -> Markup:
    """A table's direction is a bar for each of its largest columns, in the table's order."""
    if schema.kind == "images":
        image = tile_images(convert_to_images(direction, schema, "signed"), 1, "signed")
        return render_image(image, alt, class_="direction")
    magnitudes, indices = direction.abs().topk(min(MAX_BAR_COUNT, len(direction)))
    heights = (direction[indices.sort().values] / magnitudes[0].clamp(min=1e-12)).tolist()
    paths = (
        render_tag(
            "path",
            d="".join(f"M{x + 0.5} 0v{-y:.2f}" for x, y in enumerate(heights) if y * sign > 0),
            stroke=colour,
        )
        for sign, colour in ((1, POSITIVE_COLOUR), (-1, NEGATIVE_COLOUR))
    )
    return render_tag(
        "svg", *paths, viewBox=f"0 -1 {len(heights)} 2", preserveAspectRatio="none", role="img",
        aria_label=alt, class_="direction",
    )  # fmt: skip
