"""The current example, which is picked or drawn, and the class that codes are decoded as."""

from typing import NamedTuple

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.codes import count_examples, select_examples
from aecore.data import Dataset
from aecore.data.drawing import has_light_background, prepare_drawing, prepare_erasure
from aecore.models.corruptions import assign_patches
from aecore.training.snapshot import Snapshot
from aeui.panels.base import EMPTY_MARKUP, PanelContext, cache_per_object
from aeui.panels.inputs import Stroke
from aeui.panels.markup import get_example_label, render_select

# The Inputs that `get_selection` reads, and those that `decode_codes` reads.
SELECTION_INPUT_NAMES = ("item", "selected_example", "strokes", "drawn_class")
CLASS_INPUT_NAMES = (*SELECTION_INPUT_NAMES, "decoded_class")
# As fractions of the pad's side. The second only selects patches, which are then hidden whole.
ERASER_WIDTH, PATCH_ERASER_WIDTH = 0.2, 0.02


class Selection(NamedTuple):
    x: Tensor  # [1, features]
    label: Tensor | None  # int64 [1]; None unless the model is conditional


def accepts_drawings(snapshot: Snapshot) -> bool:
    return snapshot.data.schema.kind == "images" and snapshot.data.schema.unit_range


def is_drawing(context: PanelContext) -> bool:
    return bool(context.inputs.strokes) and accepts_drawings(context.snapshot)


def get_selected_index(context: PanelContext) -> int:
    """Return the selected row of the probe. The default is one from the middle of the showcase."""
    data, item = context.data, context.inputs.item
    default = int(data.showcase[min(4, len(data.showcase) - 1)])
    return default if item is None or item >= len(data.probe) else item


def get_selected_example(context: PanelContext) -> int | None:
    """Return the example that is selected by name in Explore, among all examples."""
    index = context.inputs.selected_example
    is_valid = context.is_in_explore and index is not None and index < count_examples(context.data)
    return index if is_valid else None


def get_probe_labels(data: Dataset, rows: Tensor | slice | list[int]) -> Tensor | None:
    return None if data.probe_labels is None else data.probe_labels[rows]


def get_selection(context: PanelContext) -> Selection:
    """Return the drawing if there is one, else the selected example, else the picked one."""
    snapshot, data, inputs = context.snapshot, context.data, context.inputs
    if is_drawing(context):
        return select_drawing(snapshot, inputs.strokes, inputs.drawn_class)
    if (index := get_selected_example(context)) is None:
        index = len(data.train) + int(data.probe_rows[get_selected_index(context)])
    return _select_example(snapshot, index)


@cache_per_object
def _select_example(snapshot: Snapshot, index: int) -> Selection:
    data = snapshot.data
    label = torch.tensor([get_example_label(data, index)]) if snapshot.config.conditional else None
    return Selection(select_examples(data, torch.tensor([index])), label)


@cache_per_object
def select_drawing(snapshot: Snapshot, strokes: tuple[Stroke, ...], drawn_class: int) -> Selection:
    """The label is inferred unless `drawn_class` is a class index."""
    x, label = _rasterise_drawing(snapshot.data, strokes), _convert_class(snapshot, drawn_class)
    return Selection(x, snapshot.network.infer_labels(x) if label is None else label)


@cache_per_object
def _rasterise_drawing(data: Dataset, strokes: tuple[Stroke, ...]) -> Tensor:
    return prepare_drawing(strokes, data)


def _convert_class(snapshot: Snapshot, index: int) -> Tensor | None:
    is_valid = snapshot.config.conditional and 0 <= index < len(snapshot.data.schema.classes)
    return torch.tensor([index]) if is_valid else None


def erase_features(context: PanelContext, x: Tensor) -> tuple[Tensor, Tensor | None]:
    """Return `x` after the eraser's strokes, and the mask of the erased features, if any."""
    snapshot, data, inputs = context.snapshot, context.data, context.inputs
    if not (inputs.erasures and accepts_drawings(snapshot)):
        return x, None
    if snapshot.config.noise != "patches":
        mask = prepare_erasure(inputs.erasures, ERASER_WIDTH, inputs.strokes, data.schema) >= 0.5
        return x.masked_fill(mask, float(has_light_background(data))), mask
    # This model has learned to fill in whole patches of zeros. It takes other gaps for real.
    path = prepare_erasure(inputs.erasures, PATCH_ERASER_WIDTH, inputs.strokes, data.schema)
    patches = assign_patches(x.shape[1], snapshot.network.get_corruption_context())[None]
    mask = torch.isin(patches, patches[path > 0])
    return x.masked_fill(mask, 0), mask


def get_decoded_label(context: PanelContext) -> Tensor | None:
    """Return the class that the decoder is given: by default that of the current example."""
    if not context.snapshot.config.conditional:
        return None
    label = _convert_class(context.snapshot, context.inputs.decoded_class)
    return get_selection(context).label if label is None else label


def project_codes(snapshot: Snapshot, codes: Tensor) -> Tensor:
    """Return the nearest codes that can pass the bottleneck. Only quantisation changes them."""
    return snapshot.network.get_bottleneck(snapshot.stage).project_code(snapshot.network, codes)


def decode_codes(context: PanelContext, codes: Tensor, label: Tensor | None = None) -> Tensor:
    """Decode codes that belong to no example. `label` defaults to `get_decoded_label`."""
    label = get_decoded_label(context) if label is None else label
    return context.snapshot.decode(project_codes(context.snapshot, codes), label)


def get_decoded_class_name(context: PanelContext, label: Tensor | None = None) -> str:
    """Return the class that `decode_codes` uses, or "" if the model is not conditional."""
    label = get_decoded_label(context) if label is None else label
    if label is None or not context.snapshot.config.conditional:
        return ""
    return context.data.schema.classes[int(label)]


def describe_decoding(context: PanelContext, label: Tensor | None = None) -> str:
    """Return the sentences, each after a space, that state what `decode_codes` adds."""
    name = get_decoded_class_name(context, label)
    rounding = " Each code is rounded to its nearest tokens." * context.snapshot.config.quantised
    return f" Decoded as class {name}." * bool(name) + rounding


def render_class_select(context: PanelContext, text: str) -> Markup:
    """Render the control of `Inputs.decoded_class`, if the model is conditional."""
    if (label := get_decoded_label(context)) is None:
        return EMPTY_MARKUP
    options = dict(enumerate(context.data.schema.classes))
    help = "The class that the decoder is given. It follows the example until you change it."
    return render_select(text, "decoded_class", options, int(label), help, "Decode as class")
