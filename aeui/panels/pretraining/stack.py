"""The large form of a pretraining stage: its network, its features and its reconstructions."""

from collections.abc import Iterator
from functools import lru_cache
from math import prod

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.data import Schema
from aecore.training.plan import Stage
from aecore.training.snapshot import Snapshot
from aeui.panels.base import has_image_data
from aeui.panels.gallery.architectures import HEIGHT, WIDTH, Column, draw_columns
from aeui.panels.gallery.datasets import draw_examples
from aeui.panels.markup import render_captioned, render_image, render_tag
from aeui.panels.pictures import convert_to_images, normalise_signed_images, tile_images
from aeui.panels.style import CODE_COLOUR, DECODER_COLOUR, ENCODER_COLOUR, REFERENCE_COLOUR

COLUMN_COUNT = 5  # of each picture, which has two rows of images
STRIP_CELL_SIZE, MAX_STRIP_FEATURES = 6, 25  # pixels; of a picture of data that is not images


class StackView:
    """The Pretraining page's subject. With it, the `ladder` panel shows each stage in full."""


def render_stage_network(snapshot: Snapshot, stage: Stage) -> Markup:
    sizes = tuple(prod(shape) for shape in snapshot.network.shapes)
    head_sizes = (*snapshot.config.head, len(snapshot.data.schema.classes))
    return _draw_stage_network(stage, sizes, head_sizes)


@lru_cache(maxsize=64)
def _draw_stage_network(
    stage: Stage, sizes: tuple[int, ...], head_sizes: tuple[int, ...]
) -> Markup:
    """The layers that `stage` leaves frozen are grey."""
    start, stop = stage.layers.start, stage.layers.stop
    start = stop if stage.task == "flow" else start
    columns = [Column(sizes[0], REFERENCE_COLOUR if start else ENCODER_COLOUR)]
    for index in range(stop):
        weight_colour = REFERENCE_COLOUR if index < start else ENCODER_COLOUR
        colour = CODE_COLOUR if index == stop - 1 and index >= start else weight_colour
        columns.append(Column(sizes[index + 1], colour, weight_colour=weight_colour))
    output_sizes = head_sizes if stage.supervised else sizes[start:stop][::-1]
    output_sizes = sizes[-1:] if stage.task == "flow" else output_sizes
    columns += [Column(size, DECODER_COLOUR, weight_colour=DECODER_COLOUR) for size in output_sizes]
    alt = f"Layers of {', '.join(str(column.size) for column in columns)} units; {start} frozen."
    shapes = draw_columns(columns, max(*sizes, *head_sizes))
    return render_tag("svg", *shapes, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=alt)


def render_stage_pictures(snapshot: Snapshot, index: int, stage: Stage) -> Iterator[Markup]:
    """Yield two figures. `index` is that of `stage` in the plan."""
    if stage.task == "classifier":
        yield _render_predictions(snapshot)
    else:
        yield _render_features(snapshot, stage)
    if stage.supervised:
        records = snapshot.get_stage_records(stage)
        accuracy = f"{records[-1].test['accuracy']:.0%}" if records else "?"
        yield render_captioned(render_tag("strong", accuracy), "of the test examples right")
    else:
        yield _render_reconstructions(snapshot, index, stage)


def compute_features(snapshot: Snapshot, stage: Stage, count: int) -> Tensor:
    """Return [units, features]: what each of the first `count` output units of `stage` looks for.

    This is the gradient of the unit's pre-activation by the input, at the data's mean. For the
    first dense layer it equals the unit's weights. A convolutional map uses its central unit.
    """
    network, top = snapshot.network, stage.layers.stop - 1
    shape = (len(snapshot.data.schema.classes),) if stage.supervised else network.shapes[top + 1]
    units = torch.arange(min(count, shape[0]))
    centre = shape[1] // 2 * shape[2] + shape[2] // 2 if len(shape) == 3 else 0
    with torch.enable_grad():
        x = snapshot.data.mean.repeat(len(units), 1).requires_grad_()
        if stage.supervised:
            outputs = network.class_scores(network.encode(x))
        else:
            outputs = network.apply_encoder_layer(top, network.encode(x, top))
        return torch.autograd.grad(outputs[units, units * prod(shape[1:]) + centre].sum(), x)[0]


def _render_features(snapshot: Snapshot, stage: Stage) -> Markup:
    features, schema = compute_features(snapshot, stage, 2 * COLUMN_COUNT), snapshot.data.schema
    caption = f"what each {'class' if stage.supervised else 'unit'} looks for"
    if has_image_data(snapshot):
        images = normalise_signed_images(features.view(-1, *schema.shape))
        image = tile_images(images, COLUMN_COUNT, "signed")
        return render_captioned(render_image(image, f"{stage.name}: {caption}"), caption)
    values = normalise_signed_images(features[:, None, None]).flatten(1)
    return _render_cells(values, stage, f"{caption}: one row each")


def _render_cells(values: Tensor, stage: Stage, caption: str) -> Markup:
    """Draw `values` [rows, features] in [0, 1] as coloured cells."""
    values = values[:, :MAX_STRIP_FEATURES]
    cells = values.reshape(-1, 1, 1, 1).repeat(1, 1, STRIP_CELL_SIZE, STRIP_CELL_SIZE)
    image = tile_images(cells, values.shape[1], "signed")
    return render_captioned(
        render_image(image, f"{stage.name}: {caption}", class_="cells"), caption
    )


def _render_reconstructions(snapshot: Snapshot, index: int, stage: Stage) -> Markup:
    data, network, depth = snapshot.data, snapshot.network, stage.layers.stop
    if data.schema.kind == "points":
        points = network.decode(network.encode(data.probe, depth), depth)
        image = draw_examples(points, data.probe_labels, data.schema)
        caption = "the test points, reconstructed"
        return render_captioned(render_image(image, f"{stage.name}: {caption}"), caption)
    x = data.probe[data.showcase[:COLUMN_COUNT]]
    if index < len(snapshot.stage_samples):  # as the finished stage left them
        outputs = snapshot.stage_samples[index][: len(x)]
    else:
        outputs = network.decode(network.encode(x, depth), depth)
    caption = "inputs, and their reconstructions"
    if data.schema.kind == "table":
        return _render_cells(0.5 + torch.cat([x, outputs]) / 5, stage, caption)
    image = tile_images(convert_to_images(torch.cat([x, outputs]), data.schema), len(x))
    return render_captioned(render_image(image, f"{stage.name}: {caption}"), caption)


def _render_predictions(snapshot: Snapshot) -> Markup:
    data, network, rows = snapshot.data, snapshot.network, snapshot.data.showcase[:COLUMN_COUNT]
    assert data.probe_labels is not None
    x, labels = data.probe[rows], data.probe_labels[rows].tolist()
    predictions = network.class_scores(network.encode(x)).argmax(1).tolist()
    cells = (
        render_tag(
            "span",
            _render_input(example, label, data.schema),
            render_tag("b", data.schema.classes[prediction]),
            render_tag("small", "✓" if prediction == label else "✗"),
        )
        for example, label, prediction in zip(x, labels, predictions, strict=True)
    )
    content = render_tag("div", *cells, class_="predictions")
    return render_captioned(content, "inputs, and their predicted classes")


def _render_input(x: Tensor, label: int, schema: Schema) -> Markup:
    """An example that is not an image is shown as its true class."""
    if schema.kind != "images":
        return render_tag("small", schema.classes[label])
    return render_image(tile_images(convert_to_images(x, schema), 1), schema.classes[label])
