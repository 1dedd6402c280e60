"""The flow's time t: its controls, and SVG animations over it, which the browser plays."""

from collections.abc import Sequence

import torch
from markupsafe import Markup
from torch import Tensor

from aeui.panels.base import EMPTY_MARKUP
from aeui.panels.markup import render_tag

KEYFRAME_COUNT = 17
ANIMATION_SECONDS = 6
START_FRACTION, STOP_FRACTION = (
    0.12,
    0.75,
)  # of the animation; it holds t = 0 and t = 1 outside them


def interpolate_paths(paths: Tensor, time: float) -> Tensor:
    """Return the state at `time` in [0, 1] of `paths` [evenly spaced times, ...]."""
    position = time * (len(paths) - 1)
    index = int(position)
    return paths[index].lerp(paths[min(index + 1, len(paths) - 1)], position - index)


def get_keyframes(paths: Tensor, count: int = KEYFRAME_COUNT) -> Tensor:
    return torch.stack([interpolate_paths(paths, index / (count - 1)) for index in range(count)])


def render_animation(tag: str, attribute: str, values: Sequence[str], **options: str) -> Markup:
    """Loop the parent's `attribute` through `values`, from t = 0 to 1. Without any, it is fixed."""
    if not values:
        return EMPTY_MARKUP
    times = [0, *torch.linspace(START_FRACTION, STOP_FRACTION, len(values)).tolist(), 1]
    return render_tag(
        tag, attributeName=attribute, values=";".join([values[0], *values, values[-1]]),
        keyTimes=";".join(f"{time:.3g}" for time in times), dur=f"{ANIMATION_SECONDS}s",
        repeatCount="indefinite", **options,
    )  # fmt: skip


def render_time_controls(time: float | None, is_enabled: bool, is_training: bool) -> Markup:
    """`time` is None while the animation plays."""
    slider = render_tag(
        "input", type="range", data_input="flow_time", min=0, max=1, step=0.01,
        aria_label="Flow time",
        value=(1 if time is None else time) if is_enabled else 0, disabled=not is_enabled,
    )  # fmt: skip
    text, value = ("Stop", 1) if time is None else ("Animate", -1)
    button = render_tag(
        "button", text, data_set_input="flow_time", value=value,
        disabled=is_training or not is_enabled, title="Loop the dots from noise to codes.",
    )  # fmt: skip
    label, help = render_tag("span", "Flow time"), "The flow's time: 0 is noise, and 1 is a code."
    return render_tag("label", label, slider, title=help) + button
