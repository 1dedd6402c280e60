"""The sliders of the panels that have no run, and the distributions that their values define."""

from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from torch import Tensor

from aecore.analysis.information import Gaussian, GaussianMixture, normalise_weights
from aeui.panels.base import PanelContext
from aeui.panels.markup import render_slider, render_tag

OUTCOMES = "abcde"
DEFAULT_WEIGHTS = {"P": (0.9, 0.6, 0.3, 0.15, 0.05), "Q": (0.4,) * 5}


class SliderSpec(NamedTuple):
    label: str
    low: float
    high: float
    default: float
    help: str
    step: float = 0.01


SLIDERS = {  # by key in Inputs.control_values
    f"{name}({outcome})": SliderSpec(
        outcome, 0, 1, weight, f"The weight of {outcome} under {name}."
    )
    for name, weights in DEFAULT_WEIGHTS.items()
    for outcome, weight in zip(OUTCOMES, weights, strict=True)
} | {
    "distance": SliderSpec("Distance", 0, 6, 4.5, "Between the bumps' centres.", 0.1),
    "share": SliderSpec("Right bump", 0.1, 0.9, 0.6, "The right bump's share of the mass.", 0.05),
    "mean": SliderSpec("Mean μ", -1, 3, 0, "Where q is centred."),
    "deviation": SliderSpec("Width σ", 0.15, 1.5, 1, "The standard deviation of q."),
    "code_mean": SliderSpec("Mean μ", -2, 2, 1, "The centre of the encoder's Gaussian.", 0.1),
    "code_deviation": SliderSpec("Width σ", 0.3, 1.5, 0.4, "Its standard deviation.", 0.1),
}

_create_mixture = lru_cache(maxsize=256)(GaussianMixture)  # each instance caches its fits


def get_slider_value(context: PanelContext, name: str) -> float:
    spec = SLIDERS[name]
    return min(max(context.inputs.control_values.get(name, spec.default), spec.low), spec.high)


def has_slider_input(context: PanelContext) -> bool:
    return not SLIDERS.keys().isdisjoint(context.inputs.control_values)


def render_sliders(context: PanelContext, *names: str) -> Markup:
    sliders = []
    for name in names:
        label, low, high, _, help, step = SLIDERS[name]
        value = get_slider_value(context, name)
        sliders.append(render_slider(label, f"control_values.{name}", low, high, value, help, step))
    return render_tag("div", *sliders, class_="sliders")


def get_categorical(context: PanelContext, name: str) -> Tensor:
    """Return the probabilities of OUTCOMES under the distribution `name`, "P" or "Q"."""
    weights = [get_slider_value(context, f"{name}({outcome})") for outcome in OUTCOMES]
    return normalise_weights(weights)


def get_mixture(context: PanelContext) -> GaussianMixture:
    distance, share = get_slider_value(context, "distance"), get_slider_value(context, "share")
    return _create_mixture(distance, share)


def get_approximate_posterior(context: PanelContext) -> Gaussian:
    return Gaussian(get_slider_value(context, "mean"), get_slider_value(context, "deviation"))
