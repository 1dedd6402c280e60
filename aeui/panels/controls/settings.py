"""Sliders for the live settings, with their values at the displayed step."""

from functools import cache, lru_cache
from typing import Any

from markupsafe import Markup
from pydantic_core import to_json

from aecore.config.settings import SETTINGS, Config
from aecore.data import Schema
from aeui.panels.base import PanelContext, PanelOutput, register_panel
from aeui.panels.markup import render_tag

LINEAR_STEP = 0.01
SPARSITY_SETTINGS = {"sparsity", "sparsity_target"}
SETTINGS_BY_PART = {  # each group of sliders stands under the part of the flow that it acts on
    "input": ("noise_level",),
    "code": ("sparsity_target", "sparsity_weight", "beta", "correlation_weight", "commitment"),
    "optimiser": ("learning_rate",),
}


def get_setting_label(name: str, config: Config) -> str:
    """Return the setting's label, or a more specific one for its meaning under `config`."""
    if name == "noise_level" and config.noise == "patches":
        return "Mask ratio"
    if name == "latent" and config.layers == "spatial":
        return "Code channels"
    return SETTINGS[name].label


@register_panel("settings", "", is_volatile=True, applies=lambda snapshot: False)
def render_settings(context: PanelContext) -> PanelOutput:
    view, schema = context.experiment, context.data.schema
    assert view is not None
    preset_config = _get_preset_config(view.link.spec.preset, schema)
    config, locked = view.config, view.locked_controls
    sliders = {
        name: _render_slider(
            name,
            get_setting_label(name, config),
            getattr(config, name),
            getattr(preset_config, name),
            name in locked,
        )
        for name in config.list_effective_settings(schema)
        if SETTINGS[name].live
    }
    if config.sparsity == "none" and config.bottleneck == "plain" and config.reconstructs:
        sliders["sparsity_target"] = _render_sparsity_off(bool(locked & SPARSITY_SETTINGS))
    groups = (
        render_tag("div", *(sliders[name] for name in names if name in sliders), class_=part)
        for part, names in SETTINGS_BY_PART.items()
    )
    return PanelOutput(html=render_tag("div", *groups, class_="live-settings"))


@cache
def _render_sparsity_off(is_locked: bool) -> Markup:
    """At its maximum, where most units may be active. Moving it turns sparsity on."""
    setting = SETTINGS["sparsity_target"]
    scale = {"min": setting.low, "max": setting.high, "step": LINEAR_STEP, "value": setting.high}
    return _render_control("sparsity_target", setting.label, scale, "off", is_locked)


@lru_cache(maxsize=64)
def _get_preset_config(preset: str, schema: Schema) -> Config:
    return Config.preset(preset).adapt_to(schema)


@lru_cache(maxsize=512)
def _render_slider(
    name: str, label: str, value: float, preset_value: float, is_locked: bool
) -> Markup:
    setting, text = SETTINGS[name], f"{value:,.10g}"
    scale: dict[str, Any] = {"min": setting.low, "max": setting.high, "step": LINEAR_STEP}
    scale["value"] = value
    values = None
    if setting.log:  # the input's value is an index into data-values
        stops = setting.list_log_stops(value, preset_value)
        scale = {"min": 0, "max": len(stops) - 1, "step": 1, "value": stops.index(value)}
        values = to_json(stops).decode()
    return _render_control(name, label, scale | {"data_values": values}, text, is_locked)


def _render_control(
    name: str, label: str, attributes: dict[str, Any], text: str, is_locked: bool
) -> Markup:
    slider = render_tag(
        "input", type="range", **attributes, data_command="steer", data_setting=name,
        aria_label=label, aria_valuetext=text, disabled=is_locked,
    )  # fmt: skip
    parts = render_tag("span", label), slider, render_tag("b", text)
    return render_tag("div", *parts, title=SETTINGS[name].help)
