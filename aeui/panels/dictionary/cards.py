"""A card for each feature of a sparse code: how often it fires, its direction, its top examples."""

import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.codes import ExampleCodes, count_examples, select_examples
from aecore.analysis.dictionary import (
    RECOVERY_COSINE,
    FeatureActivity,
    compute_best_cosines,
    compute_feature_directions,
    measure_activity,
)
from aecore.data import Dataset
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.dictionary.directions import describe_direction, render_direction
from aeui.panels.markup import (
    describe_example,
    get_short_caption,
    render_example,
    render_select,
    render_tag,
)
from aeui.panels.style import format_dimension, format_number

CARDS_PER_PAGE = 6
MAX_IMAGE_COUNT = 4  # of a card's top examples
MAX_INLINE_PRODUCT_COUNT = 2 * 10**8  # multiplications; a longer pass runs in the background
PAGE_KEY, ORDER_KEY = "feature_page", "feature_order"  # in Inputs.control_values
ORDERS = ("strongest", "most frequent", "rarest", "by number")

_executor = ThreadPoolExecutor(1, "feature-activity", torch.set_num_threads, (1,))


def _has_sparse_features(snapshot: Snapshot) -> bool:
    """A unit can be said to fire only if it is otherwise exactly zero."""
    config = snapshot.config
    is_rectified = snapshot.network.activations[-1] == "relu"
    is_sparse = config.sparsity == "top-k" or (
        is_rectified and (config.unit_decoder or config.sparsity == "l1")
    )
    return is_sparse and not (config.convolutional or config.classifier)


@cache_per_object
def _measure_probe(snapshot: Snapshot) -> FeatureActivity:
    indices = len(snapshot.data.train) + snapshot.data.probe_rows
    return measure_activity(ExampleCodes(snapshot, indices, snapshot.depth, snapshot.codes))


@cache_per_object
def _measure_all(snapshot: Snapshot) -> FeatureActivity:
    indices = torch.arange(count_examples(snapshot.data))
    return measure_activity(ExampleCodes(snapshot, indices, snapshot.depth))


@cache_per_object
def _submit_measurement(snapshot: Snapshot) -> Future[FeatureActivity | None]:
    snapshot_reference = weakref.ref(snapshot)

    def measure_if_displayed() -> FeatureActivity | None:
        displayed = snapshot_reference()
        return _measure_all(displayed) if displayed else None

    return _executor.submit(measure_if_displayed)


def _get_activity(context: PanelContext) -> tuple[FeatureActivity, bool]:
    """Return the activity, and whether one over more examples is pending.

    If a pass over all examples is slow, the probe stands in during training and during the pass.
    """
    snapshot, weights = context.snapshot, context.snapshot.network.weights
    weight_count = sum(weights[f"encoder.{i}.weight"].numel() for i in range(snapshot.depth))
    if not context.live or weight_count * count_examples(context.data) <= MAX_INLINE_PRODUCT_COUNT:
        return _measure_all(snapshot), False
    future = None if context.is_training else _submit_measurement(snapshot)
    if future and future.done() and (activity := future.result()):
        return activity, False
    return _measure_probe(snapshot), future is not None


def sort_units(activity: FeatureActivity, order: str) -> Tensor:
    """Except by number, units that never fire come last."""
    counts = activity.firing_counts
    keys = {
        "strongest": -activity.energies,
        "most frequent": -counts,
        "rarest": counts.masked_fill(counts == 0, activity.example_count + 1),
        "by number": torch.arange(len(counts)),
    }
    return keys[order].argsort(stable=True)


@register_panel(
    "feature-cards",
    "A card for each feature",
    applies=_has_sparse_features,
    input_names=("control_values",),
)
def render_feature_cards(context: PanelContext) -> PanelOutput:
    snapshot, values = context.snapshot, context.inputs.control_values
    activity, is_pending = _get_activity(context)
    order_index = int(values.get(ORDER_KEY, 0)) % len(ORDERS)
    pages = sort_units(activity, ORDERS[order_index]).split(CARDS_PER_PAGE)
    page = int(values.get(PAGE_KEY, 0)) % len(pages)
    units = pages[page]
    directions = compute_feature_directions(snapshot, units, activity.top_activations[units, 0])
    cards = (
        _render_card(context.data, activity, unit, direction)
        for unit, direction in zip(units.tolist(), directions, strict=True)
    )
    html = render_tag(
        "div",
        *cards,
        class_="scroll feature-cards",
        tabindex=0,
        role="group",
        aria_label="Features",
    )
    unit_count, first = len(activity.energies), page * CARDS_PER_PAGE + 1
    help = "The strongest features have the largest sum of squared activations."
    controls = render_select(
        "", f"control_values.{ORDER_KEY}", dict(enumerate(ORDERS)), order_index, help, "Order"
    )
    controls += _render_pager(
        page, len(pages), f"{first}–{first + len(units) - 1} of {unit_count:,}"
    )
    is_complete = activity.example_count == count_examples(context.data)
    scope = "all {:,} examples" if is_complete else "{:,} test examples, for now"
    note = (
        "What each feature adds to the output, and the examples on which it fires hardest, among "
        f"{scope.format(activity.example_count)}."
    )
    if dead_count := int((activity.firing_counts == 0).sum()):
        note += f" Never firing: {dead_count:,} of {unit_count:,}."
    return PanelOutput(note, html=html, controls=controls, pending=is_pending)


def _render_pager(page: int, page_count: int, label: str) -> Markup:
    """The pages form a cycle."""
    previous_button, next_button = (
        render_tag(
            "button", text, data_set_input=f"control_values.{PAGE_KEY}", aria_label=name,
            title=name, value=(page + offset) % page_count, disabled=page_count == 1,
        )
        for text, name, offset in [("‹", "Previous features", -1), ("›", "Next features", 1)]
    )  # fmt: skip
    return render_tag("span", previous_button, label, next_button, class_="feature-pager")


def _render_card(data: Dataset, activity: FeatureActivity, unit: int, direction: Tensor) -> Markup:
    name, schema = format_dimension(unit), data.schema
    share = activity.firing_counts[unit].item() / activity.example_count
    frequency = f"fires on {100 * share:.{2 if share < 0.1 else 3}g}%" if share else "never fires"
    parts = [
        render_tag("p", render_tag("b", name), render_tag("span", frequency)),
        render_direction(direction, schema, f"What {name} adds to the output"),
    ]
    if data.true_features is not None:
        cosine = compute_best_cosines(direction[None], data.true_features).item()
        verdict = "planted" if cosine > RECOVERY_COSINE else "no match"
        help = "Its greatest cosine with a planted feature."
        parts.append(render_tag("small", f"{verdict}: cosine {cosine:.2f}", title=help))
    elif schema.columns:
        description = describe_direction(direction, schema)
        parts.append(render_tag("small", description, title=description))
    is_firing = activity.top_activations[unit] > 0
    indices, activations = activity.top_indices[unit], activity.top_activations[unit]
    parts.append(_render_top_examples(data, indices[is_firing], activations[is_firing]))
    return render_tag("article", *parts, data_unit_index=unit)


def _render_top_examples(data: Dataset, indices: Tensor, activations: Tensor) -> Markup:
    items, has_images = [], data.schema.kind == "images"
    indices = indices[:MAX_IMAGE_COUNT] if has_images else indices
    for index, x, activation in zip(
        indices.tolist(), select_examples(data, indices), activations.tolist(), strict=False
    ):
        description = describe_example(data, index)
        content = render_tag("span", description)
        if has_images:
            caption = render_tag("span", get_short_caption(data, index))
            content = render_example(x, data.schema, description) + caption
        title = f"{description}, activation {format_number(activation)}"
        items.append(render_tag("li", content, title=title))
    return render_tag("ol", *items)
