"""The keywords of `plot`, as a panel's inputs. Unlike a page, it refuses an unknown value."""

from collections.abc import Mapping
from math import log10
from numbers import Real
from typing import Any

from pydantic import ValidationError

from aecore.data.text import format_names
from aecore.errors import LabError
from aeui.panels.base import Panel, PanelContext
from aeui.panels.inputs import Inputs
from aeui.panels.latent.axes import list_axis_titles
from aeui.panels.latent.colours import list_colour_options

MAX_LISTED_CHOICES = 40


def create_inputs(panel: Panel, options: Mapping[str, Any], context: PanelContext) -> Inputs:
    for name in options:
        if name not in panel.input_names:
            choices = ", ".join(dict.fromkeys(panel.input_names)) or "none"
            raise LabError(f"The panel {panel.name!r} has no option {name!r}. It has: {choices}.")
    values, snapshot = dict(options), context.snapshot
    if (
        "colour_by" in values and "x_axis" in panel.input_names
    ):  # the comparisons have other colours
        titles = list_colour_options(context)
        keys: dict[str, str] = {key: key for key in ("class", "error") if key in titles}
        keys |= {title: key for key, title in titles.items() if key not in keys}
        keys |= (
            {context.data.schema.label_column: "class"} if context.data.schema.label_column else {}
        )
        values["colour_by"] = _select_choice("colour_by", values["colour_by"], keys)
    if values.get("layer", 0) not in range(snapshot.depth):
        raise LabError(
            f"Invalid layer={values['layer']!r}: expected 0 for the code, or a hidden layer "
            f"below {snapshot.depth}."
        )
    for name in values.keys() & {"x_axis", "y_axis"}:
        axes = list_axis_titles(snapshot, values.get("layer", 0))
        _select_choice(name, values[name], {key: key for key in axes})
    if "anomaly_class" in values:  # a page sends the class's index
        indices = {name: index for index, name in enumerate(context.data.schema.classes)}
        values["anomaly_class"] = _select_choice("anomaly_class", values["anomaly_class"], indices)
    if (threshold := values.get("anomaly_threshold")) is not None:  # and this one's logarithm
        if not (isinstance(threshold, Real) and float(threshold) > 0):
            raise LabError(f"Invalid anomaly_threshold={threshold!r}: expected a score above 0.")
        values["anomaly_threshold"] = log10(threshold)
    try:
        return Inputs(**values)
    except ValidationError as error:
        detail = error.errors()[0]
        name = str(detail["loc"][0])
        raise LabError(f"Invalid {name}={options[name]!r}: {detail['msg']}.") from None


def _select_choice[Key](name: str, value: object, keys: Mapping[str, Key]) -> Key:
    if str(value) not in keys:
        choices = format_names(list(keys), MAX_LISTED_CHOICES) or "none"
        raise LabError(f"Invalid {name}={value!r}. Choose from: {choices}.")
    return keys[str(value)]
