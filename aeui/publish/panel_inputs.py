"""Finds the inputs that a rendered panel offers, and the values at which to record each."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from bs4 import BeautifulSoup, Tag

from aeui.panels.base import PanelContext, PanelOutput
from aeui.panels.inputs import Inputs, PlotPosition
from aeui.panels.latent.embedding import get_embedding

type InputValue = str | float

MAX_VALUE_COUNT = 128  # for each input
SAMPLE_COUNT = 8  # of "Draw a sample", which then repeats
SLIDER_STRIDES = (1, 2, 5, 10, 20, 50, 100)  # in the slider's own steps
GRID_MARGIN = 0.1  # beyond the codes, as a fraction of their extent
# The vote is recorded with every state, and a drawing cannot be recorded.
IGNORED_PATHS = ("control_values.prediction", "pad_tool", "drawn_class")


class OfferedInput(NamedTuple):
    values: list[InputValue]
    slider_value: float | None = None  # None unless it has a slider, which selects the nearest


def find_offered_inputs(
    outputs: Iterable[PanelOutput], max_slider_stops: int
) -> dict[str, OfferedInput]:
    """Return them by path: a field of Inputs, or "control_values.KEY"."""
    offered: dict[str, OfferedInput] = {}
    for output in outputs:
        html = str(output.controls + output.html)
        if not any(name in html for name in ("data-input", "data-set-input", "data-command")):
            continue
        for tag in BeautifulSoup(html, "html.parser").find_all():
            for path, (values, slider_value) in _parse_control(tag, max_slider_stops):
                known_values, known_slider_value = offered.get(path, OfferedInput([]))
                offered[path] = OfferedInput(
                    list(dict.fromkeys([*known_values, *values]))[:MAX_VALUE_COUNT],
                    known_slider_value if slider_value is None else slider_value,
                )
    return {path: each for path, each in offered.items() if path not in IGNORED_PATHS}


def _parse_control(tag: Tag, max_slider_stops: int) -> Iterator[tuple[str, OfferedInput]]:
    attributes = {name: str(value) for name, value in tag.attrs.items()}
    match attributes:
        case {"data-input": path, "type": "range", "value": value} if "disabled" not in attributes:
            stops = _list_slider_stops(attributes, max_slider_stops)
            yield path, OfferedInput([*stops], float(value))
        case {"data-input": path, "type": "checkbox"}:
            yield path, OfferedInput(["false", "true"])
        case {"data-input": path} if tag.name == "select":
            yield path, OfferedInput([str(option["value"]) for option in tag.find_all("option")])
        case {"data-set-input": path, "value": value} if "disabled" not in attributes:
            yield path, OfferedInput([value])
        case {"data-command": "pick_example", "value": value}:
            yield "item", OfferedInput([value])
        case {"data-command": "redraw_sample"}:
            yield "sample_index", OfferedInput(list(map(str, range(SAMPLE_COUNT))))


def _list_slider_stops(attributes: dict[str, str], max_count: int) -> list[float]:
    """Return regular stops, both ends and the current value."""
    low, high, step = (float(attributes.get(name, 1)) for name in ("min", "max", "step"))
    step_count = round((high - low) / step) if step else 0
    stride = next((s for s in SLIDER_STRIDES if step_count // s < max_count), step_count)
    stops = {round(low + index * step, 10) for index in range(0, step_count, stride)}
    return sorted({*stops, high, float(attributes["value"])})


def create_inputs(values: dict[str, InputValue]) -> Inputs:
    """`values` is by path. As on the socket, validation converts a string to the field's type."""
    prefix = "control_values."
    controls = {path.removeprefix(prefix): v for path, v in values.items() if prefix in path}
    fields = {path: value for path, value in values.items() if prefix not in path}
    return Inputs.model_validate({**fields, "control_values": controls})


def list_pointer_axes(context: PanelContext, side: int) -> dict[str, list[float]]:
    """Return a grid of `side`² points over the latent map, by field of PlotPosition.

    A 3-D map is pointed at by example, so its one axis lists the examples.
    """
    embedding = get_embedding(context)
    points = embedding.points.nan_to_num(0, 0, 0).double()
    if embedding.is_3d:
        return {"item": list(range(len(points)))}
    lows, highs = points.aminmax(dim=0)
    margins = GRID_MARGIN * (highs - lows)
    return {
        name: torch.linspace(float(low), float(high), side).clamp(-1e11, 1e11).tolist()
        for name, low, high in zip("xy", lows - margins, highs + margins, strict=True)
    }


def create_pointer_inputs(context: PanelContext, coordinates: dict[str, float]) -> Inputs:
    fields = coordinates | get_embedding(context).coordinate_system
    return Inputs(pointer=PlotPosition.model_validate(fields))
