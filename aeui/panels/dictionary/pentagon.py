"""The toy model of superposition, shown learning in step with the run."""

from functools import cache

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.superposition import (
    FEATURE_COUNT,
    MIN_STORED_LENGTH,
    PROBABILITIES,
    count_stored_features,
    is_pentagon,
    train_toy_models,
)
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.markup import join_markup, render_input_button, render_tag
from aeui.panels.style import get_class_colour

RARITY_KEY = "rarity"  # in Inputs.control_values: an index into PROBABILITIES
RARITY_INPUT = f"control_values.{RARITY_KEY}"
UNIT_LENGTH, VIEW_BOX = 100, "-145 -145 290 290"  # SVG units
HEAD_LENGTH, LABEL_OFFSET = 0.16, 0.16  # in units of the code
MIN_LABELLED_LENGTH = 0.3

get_toy_models = cache(train_toy_models)


def _is_dictionary(snapshot: Snapshot) -> bool:
    return snapshot.config.unit_decoder or snapshot.data.true_features is not None


@register_panel(
    "pentagon",
    "Five features in two dimensions",
    applies=_is_dictionary,
    input_names=("control_values",),
    is_animated=True,
)
def render_pentagon(context: PanelContext) -> PanelOutput:
    snapshot, frames = context.snapshot, get_toy_models().directions
    last_index = len(PROBABILITIES) - 1
    index = min(max(int(context.inputs.control_values.get(RARITY_KEY, last_index)), 0), last_index)
    # An extension adds steps to the plan, and must not take the toy models back.
    initial_step_count = snapshot.config.epochs * snapshot.plan.steps_per_epoch
    fraction = min(snapshot.step / initial_step_count, 1)
    models = frames[round(fraction**2 * (len(frames) - 1))]  # slowly at first, when they move most
    outcome = describe_outcome(frames[-1, index])
    alt = f"An arrow for each feature. Once trained, the model {outcome}."
    main = render_tag(
        "svg", draw_directions(models[index]), viewBox=VIEW_BOX, role="img", aria_label=alt
    )
    thumbnails = (
        _render_thumbnail(directions, i, i == index, context.live)
        for i, directions in enumerate(models)
    )
    parts = [main, render_tag("div", *thumbnails, class_="toy-models")]
    if context.live:
        parts.append(_render_rarity_slider(index))
    note = (
        f"A toy model, relu(WᵀWx + b), that learns as the run does. With each feature on "
        f"{PROBABILITIES[index]:.0%} of the time, in the end it {outcome}."
    )
    return PanelOutput(note, html=render_tag("div", *parts, class_="pentagon"))


def describe_outcome(directions: Tensor) -> str:
    if is_pentagon(directions):
        return f"keeps all {FEATURE_COUNT}, as a pentagon"
    return f"keeps {count_stored_features(directions)} of the {FEATURE_COUNT}"


def draw_directions(directions: Tensor, has_labels: bool = True) -> Markup:
    """Draw `directions` [features, 2] as arrows in the unit circle, with their tips joined."""
    tips = [complex(x, y) for x, y in directions.tolist()]
    clockwise = (tips[index] for index in torch.atan2(*directions.T).argsort().tolist())
    outline = _format_points(*(tip for tip in clockwise if abs(tip) > MIN_STORED_LENGTH))
    shapes = [render_tag("circle", r=UNIT_LENGTH), render_tag("polygon", points=outline)]
    for index, tip in enumerate(tips):
        unit, colour = tip / max(abs(tip), 1e-9), get_class_colour(index)
        head = unit * min(HEAD_LENGTH, abs(tip))
        base = tip - head
        corners = _format_points(base, base + 0.3j * head, tip, base - 0.3j * head, base)
        shapes.append(render_tag("path", d=f"M0,0 {corners}", stroke=colour, fill=colour))
        if has_labels and abs(tip) > MIN_LABELLED_LENGTH:
            x, y = _format_points(tip + LABEL_OFFSET * unit).split(",")
            shapes.append(render_tag("text", index + 1, x=x, y=y))
    return join_markup(shapes)


def _format_points(*points: complex) -> str:
    return " ".join(f"{UNIT_LENGTH * p.real:.0f},{-UNIT_LENGTH * p.imag:.0f}" for p in points)


def _render_thumbnail(directions: Tensor, index: int, is_selected: bool, is_live: bool) -> Markup:
    shapes, label = draw_directions(directions, has_labels=False), f"{PROBABILITIES[index]:.0%}"
    content = render_tag("svg", shapes, viewBox=VIEW_BOX, aria_hidden="true") + label
    if not is_live:
        return render_tag("span", content)
    title = f"Each feature is on {label} of the time."
    return render_input_button(content, RARITY_INPUT, index, is_selected, title=title)


def _render_rarity_slider(index: int) -> Markup:
    value_text = f"on {PROBABILITIES[index]:.0%} of the time"
    slider = render_tag(
        "input", type="range", data_input=RARITY_INPUT, min=0, max=len(PROBABILITIES) - 1, step=1,
        value=index, aria_label="Rarity", aria_valuetext=value_text,
    )  # fmt: skip
    ends = [render_tag("small", text) for text in ("always on", "rare")]
    help = "How rarely each feature is on. Each position is a model of its own."
    return render_tag("label", ends[0], slider, ends[1], title=help)
