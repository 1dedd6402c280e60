"""One measured sentence on what the network does and how well, and what is wrong, if anything."""

from bisect import bisect_left
from math import ceil, prod

import torch
from markupsafe import Markup

from aecore.data import Dataset
from aecore.data.columns import count_columns
from aecore.data.text import format_count
from aecore.models.quantisation import count_bits
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    EMPTY_MARKUP,
    PanelContext,
    PanelOutput,
    cache_per_object,
    count_kept_units,
    register_panel,
)
from aeui.panels.flow.diagnosis import diagnose_run
from aeui.panels.markup import render_tag
from aeui.panels.reconstruction.inpainting import measure_inpainting

FEATURE_NOUNS = {"images": "pixel", "points": "coordinate", "table": "column"}


@register_panel("headline", "", is_volatile=True)
def render_headline(context: PanelContext) -> PanelOutput:
    snapshot, schema = context.snapshot, context.data.schema
    pixel_count = prod(schema.shape[1:]) if schema.kind == "images" else count_columns(schema)
    is_colour = schema.kind == "images" and schema.shape[0] == 3
    features = format_count(pixel_count, "colour " * is_colour + FEATURE_NOUNS[schema.kind])
    code = _describe_code(snapshot)
    output = f"{len(schema.classes)} classes" if snapshot.stage.supervised else features
    name = "A classifier on an encoder" if snapshot.stage.supervised else "An autoencoder"
    if snapshot.stage.task == "flow":
        name = "A flow on a frozen autoencoder"
    summary = render_tag(
        "span", f"{name}: ", render_tag("b", features, class_="encoder"), " → ",
        render_tag("b", code, class_="code"), " → ",
        render_tag("b", output, class_="decoder"), ". ",
    )  # fmt: skip
    sentence = render_tag("p", summary, _describe_quality(snapshot), class_="headline")
    return PanelOutput(html=sentence + _render_diagnosis(context))


def _describe_code(snapshot: Snapshot) -> str:
    config, shape = snapshot.config, snapshot.network.shapes[snapshot.depth]
    size, details = prod(shape), []
    text = format_count(size, "number")
    if config.quantised:
        text = format_count(size // config.token_size, "token")
        details.append(format_count(ceil(count_bits(config, size)), "bit"))
    elif len(shape) == 3:
        details.append("×".join(map(str, (*shape[1:], shape[0]))))
    if kept_count := count_kept_units(snapshot):
        details.append(f"at most {kept_count:,} active")
    return text + f" ({', '.join(details)})" * bool(details) + " and the class" * config.conditional


@cache_per_object
def _compute_class_mean_error(data: Dataset) -> float:
    """Return the squared error of answering each test example with its class's training mean."""
    assert data.train_labels is not None and data.probe_labels is not None
    class_count = len(data.schema.classes)
    sums = data.train.new_zeros(class_count, data.schema.features)
    counts = data.train_labels.bincount(minlength=class_count)[:, None]
    # A class that is held out of training gets the overall mean.
    means = torch.where(
        counts > 0, sums.index_add_(0, data.train_labels, data.train) / counts, data.mean
    )
    return (data.probe - means[data.probe_labels]).square().sum(1).mean().item()


@cache_per_object
def _compute_variation(data: Dataset) -> float:
    """Return the squared error of answering every test example with the training mean."""
    return max((data.probe - data.mean).square().sum(1).mean().item(), 1e-12)


def _describe_quality(snapshot: Snapshot) -> str:
    values, data = snapshot.records[-1].test, snapshot.data
    if snapshot.stage.supervised:
        return f"Labels {values['accuracy']:.0%} of the test examples correctly."
    config, variation = snapshot.config, _compute_variation(data)
    if config.noise == "patches" and config.noise_level:  # its goal is not the clean input's error
        inpainting = measure_inpainting(snapshot, config.noise_level)
        if inpainting.mean_error:
            share = _format_share(inpainting.error, inpainting.mean_error)
            verb = "Restores" if snapshot.step else "Untrained, it restores"
            return f"{verb} {share} of the variation that the mask hides."
    verb = "Keeps" if snapshot.step else "Untrained, it keeps"
    sentence = f"{verb} {_format_share(values['error'], variation)} of the variation"
    return f"{sentence}{_describe_baseline(snapshot, values['error'], variation)}."


def _format_share(error: float, variation: float) -> str:
    """Above 90%, whole percentages would hide a large ratio of errors."""
    share = 1 - error / variation
    return f"{share:.{int(0.9 < share < 0.9995)}%}" if share >= 0.005 else "none"


def _describe_baseline(snapshot: Snapshot, error: float, variation: float) -> str:
    """PCA at the same code size is a fair baseline only for a dense code without a label."""
    data, pca = snapshot.data, snapshot.data.pca
    if snapshot.config.conditional:
        return (
            f"; the class alone keeps {_format_share(_compute_class_mean_error(data), variation)}"
        )
    if snapshot.config.quantised:
        sizes = range(1, len(pca.components) + 1)
        index = bisect_left(sizes, True, key=lambda size: (pca.get_probe_error(size) or 0) <= error)
        if index == len(sizes) or _format_share(error, variation) == "none":
            return ""
        return f"; PCA needs {format_count(sizes[index], 'number')} for that"
    kept_count = count_kept_units(snapshot)
    pca_error = pca.get_probe_error(kept_count or prod(snapshot.network.shapes[snapshot.depth]))
    if pca_error is None:
        return ""
    size = f" with {format_count(kept_count, 'number')}" * bool(kept_count)
    return f"; PCA keeps {_format_share(pca_error, variation)}{size}"


def _render_diagnosis(context: PanelContext) -> Markup:
    """A failed run has its own message and button, in the transport bar."""
    view, diagnosis = context.experiment, diagnose_run(context.snapshot)
    if diagnosis is None or context.run.failure:
        return EMPTY_MARKUP
    button = EMPTY_MARKUP
    locked = view.locked_controls if view else frozenset()
    if view and not (locked & diagnosis.overrides.keys() or (locked and diagnosis.preset)):
        button = render_tag(
            "button", diagnosis.fix_label, data_command="apply_fix", value=diagnosis.fix_label,
            title="Trains a new run with this change. This one stays in your list.",
        )  # fmt: skip
    return render_tag("p", diagnosis.problem, " ", button, class_="diagnosis", role="status")
