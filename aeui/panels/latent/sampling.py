"""Random codes: their decoded outputs, and how many fall in holes between the data's codes."""

import torch

from aecore.analysis.geometry import HOLE_FALSE_POSITIVE_RATE, sample_latent_holes
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PanelContext,
    PanelOutput,
    cache_per_object,
    has_decoder,
    is_autoencoder,
    is_image_autoencoder,
    register_panel,
)
from aeui.panels.markup import render_gallery, render_sheet
from aeui.panels.reconstruction.data_space import convert_to_data_space, create_data_space_figure
from aeui.panels.selection import CLASS_INPUT_NAMES, decode_codes, describe_decoding
from aeui.panels.style import (
    KL_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOURS,
    create_axis,
    create_figure,
    create_marker_trace,
)

COLUMN_COUNT, ROW_COUNT, POINT_COUNT = 10, 5, 500

get_hole_samples = cache_per_object(sample_latent_holes)


@register_panel("samples", "Samples from the prior", applies=has_decoder)
def render_prior_samples(context: PanelContext) -> PanelOutput:
    snapshot, schema = context.snapshot, context.data.schema
    count = POINT_COUNT if schema.kind == "points" else ROW_COUNT * COLUMN_COUNT
    labels, classes = None, schema.classes[: None if schema.kind == "points" else COLUMN_COUNT]
    if snapshot.config.conditional:
        count = count if schema.kind == "points" else ROW_COUNT * len(classes)
        labels = torch.arange(count) % len(classes)
    generator, note = create_generator(0, "prior"), _describe_prior(snapshot)
    if snapshot.has_prior:
        z = snapshot.sample_codes(count, generator, labels)
    else:
        z = torch.randn(count, snapshot.codes.shape[1], generator=generator)
        z = z * snapshot.codes.std(0) + snapshot.codes.mean(0)
    outputs = snapshot.decode(z, labels)
    if schema.kind == "points":
        points = convert_to_data_space(context, outputs)
        trace = create_marker_trace("samples", points, KL_COLOUR, 4)
        return PanelOutput(note, create_data_space_figure(context, [trace]))
    if labels is not None:
        rows = {f"draw {i + 1}": row for i, row in enumerate(outputs.split(len(classes)))}
        note += " Each is decoded as the class that it is listed under."
        return PanelOutput(note, html=render_gallery(rows, schema, classes))
    return PanelOutput(note, html=render_sheet(outputs, schema, COLUMN_COUNT, note))


def _describe_prior(snapshot: Snapshot) -> str:
    if not snapshot.has_prior:
        reason = (
            "The prior is not learned yet"
            if snapshot.config.has_prior
            else "This model has no prior"
        )
        return f"{reason}: decoded from a Gaussian with its codes' mean and spread."
    if snapshot.stage.task == "flow":
        return "Decoded from noise that the flow has moved: the same noise in every frame."
    if snapshot.config.quantised:
        return (
            "Decoded from uniformly random tokens: the same in every frame. Real tokens depend on "
            "each other, which this prior ignores."
        )
    return "Decoded from z ~ N(0, I): the same draws in every frame."


@register_panel("holes", "Codes and random draws", applies=is_autoencoder)
def render_holes(context: PanelContext) -> PanelOutput:
    plane, samples = context.snapshot.plane, get_hole_samples(context.snapshot)
    codes, z = plane.project_codes(samples.codes), plane.project_codes(samples.z)
    traces = [
        create_marker_trace("codes", codes, REFERENCE_COLOUR, 3, opacity=0.5),
        create_marker_trace("draws", z[~samples.in_hole], RUN_COLOURS[0], 4),
        create_marker_trace("in a hole", z[samples.in_hole], KL_COLOUR, 7, symbol="x"),
    ]
    fraction, titles = samples.in_hole.double().mean(), ("z₁", "z₂")
    note = f"{fraction:.0%} in holes; real codes score {HOLE_FALSE_POSITIVE_RATE:.0%}."
    if plane.size > 2:
        note, titles = f"{note} Projected.", ("axis 1", "axis 2")
    x_axis, y_axis = (create_axis(title, showticklabels=False) for title in titles)
    layout = {"hovermode": False, "margin": {"l": 22, "r": 4, "b": 22}}
    return PanelOutput(note, create_figure(traces, x_axis, y_axis, **layout))


@register_panel(
    "draws", "Decoded draws", applies=is_image_autoencoder, input_names=CLASS_INPUT_NAMES
)
def render_decoded_draws(context: PanelContext) -> PanelOutput:
    samples = get_hole_samples(context.snapshot)
    groups = {"on codes": samples.z[~samples.in_hole], "in holes": samples.z[samples.in_hole]}
    rows = {name: decode_codes(context, z[:8]) for name, z in groups.items() if len(z)}
    return PanelOutput(
        describe_decoding(context).strip(), html=render_gallery(rows, context.data.schema)
    )
