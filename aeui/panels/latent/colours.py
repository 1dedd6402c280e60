"""What colours a map's points, and the trace that each colour becomes."""

from math import isnan
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
lazy from plotly.colors import sample_colorscale

from aecore.analysis.variables import Variable, list_variables, read_variable
from aecore.data import Dataset
from aecore.data.limits import MAX_CLASSES
from aeui.panels.base import PanelContext, cache_per_object, has_decoder
from aeui.panels.latent.examples import SAMPLE_SIZE, Scope, get_example_indices, get_squared_errors
from aeui.panels.style import (
    CLASS_COLOURS,
    REFERENCE_COLOUR,
    SEQUENTIAL_SCALE,
    format_number,
    get_class_colour,
)

OTHER_CATEGORY, MISSING_CATEGORY = -1, -2
MAX_LABELLED_CLASSES = 12  # with more classes, no class names are written on the plot
CLIPPED_FRACTION = 0.01  # of the values at each end of a colour scale
MAX_EXACT_COLOUR_COUNT, LEVEL_COUNT = 8000, 24


class ColourVariable(NamedTuple):
    title: str
    values: Tensor  # by point: numbers, or indices into `categories`; NaN if missing
    categories: tuple[str, ...] = ()

    def format_value(self, row: int) -> str:
        if isnan(value := self.values[row].item()):
            return "missing"
        return self.categories[int(value)] if self.categories else format_number(value, 0)


class ColourGroup(NamedTuple):
    """The points of one trace."""

    category: int
    name: str
    colour: str | None  # None if each point has its own colour, from a scale
    rows: np.ndarray
    part: int = 0  # within its category; part 0 has the legend entry or the colour bar


@cache_per_object
def _index_variables(data: Dataset) -> dict[str, Variable]:
    return {variable.key: variable for variable in list_variables(data)}


def list_colour_options(context: PanelContext) -> dict[str, str]:
    """Return the titles of the values that `Inputs.colour_by` can have."""
    options = {"class": "nothing", "split": ""}
    options |= {"error": "reconstruction error"} if has_decoder(context.snapshot) else {}
    return options | {
        key: variable.name for key, variable in _index_variables(context.data).items()
    }


def get_colour_variable(
    context: PanelContext, scope: Scope, rows: Tensor | slice = slice(None)
) -> ColourVariable | None:
    """Return the values that `context.inputs` selects, for `rows` of the examples in `scope`."""
    key, data = context.inputs.colour_by, context.data
    if key == "error" and has_decoder(context.snapshot):
        return ColourVariable("squared error", get_squared_errors(context.snapshot, scope)[rows])
    variables = _index_variables(data)
    if (variable := variables.get(key) or variables.get("class")) is None:
        return None
    values = read_variable(data, variable, get_example_indices(data, scope)[rows])
    return ColourVariable(variable.name, values, variable.categories)


def assign_categories(variable: ColourVariable) -> Tensor:
    """Return the trace of each point. Among too many categories, only the first few have one."""
    categories = variable.values if variable.categories else torch.zeros_like(variable.values)
    if len(variable.categories) > MAX_CLASSES:
        categories = torch.where(categories < len(CLASS_COLOURS), categories, OTHER_CATEGORY)
    return torch.where(variable.values.isfinite(), categories, MISSING_CATEGORY).long()


def group_points(variable: ColourVariable | None, point_count: int) -> list[ColourGroup]:
    if variable is None:
        return [ColourGroup(0, "examples", get_class_colour(0), np.arange(point_count))]
    categories, groups = assign_categories(variable).numpy(), []
    for category in np.unique(categories).tolist():
        name, colour = variable.title, None
        if category < 0:
            name, colour = "missing" if category == MISSING_CATEGORY else "other", REFERENCE_COLOUR
        elif variable.categories:
            name, colour = variable.categories[category], get_class_colour(category)
        groups.append(ColourGroup(category, name, colour, np.flatnonzero(categories == category)))
    if not variable.categories:
        return [part for group in groups for part in _quantise_colours(variable, group)]
    can_interleave = 1 < len(groups) <= MAX_LABELLED_CLASSES
    return _interleave_groups(groups, point_count) if can_interleave else groups


def compute_colour_range(variable: ColourVariable) -> tuple[float, float]:
    """Return the ends of the colour scale, which outliers do not stretch."""
    values = variable.values[variable.values.isfinite()].numpy()
    quantiles = [CLIPPED_FRACTION, 1 - CLIPPED_FRACTION]
    low, high = np.quantile(values, quantiles, method="nearest").tolist()
    return (low, high) if low < high else (values.min().item(), values.max().item())


def _quantise_colours(variable: ColourVariable, group: ColourGroup) -> list[ColourGroup]:
    """Plotly takes a second to colour 100,000 points one by one, so most get a trace per level.

    A sample with exact colours goes on top, or the highest level would hide the others.
    """
    if group.colour or len(group.rows) <= MAX_EXACT_COLOUR_COUNT:
        return [group]
    is_exact = np.arange(len(group.rows)) % -(-len(group.rows) // MAX_EXACT_COLOUR_COUNT) == 0
    rows = group.rows[~is_exact]
    edges = np.linspace(*compute_colour_range(variable), LEVEL_COUNT + 1)
    levels = edges[1:-1].searchsorted(variable.values.numpy()[rows])
    colours = sample_colorscale(SEQUENTIAL_SCALE, (np.arange(LEVEL_COUNT) + 0.5) / LEVEL_COUNT)
    return [
        *(
            group._replace(colour=colours[level], rows=rows[levels == level], part=level + 1)
            for level in np.unique(levels).tolist()
        ),
        group._replace(rows=group.rows[is_exact]),
    ]


def _interleave_groups(groups: list[ColourGroup], point_count: int) -> list[ColourGroup]:
    """Draw ever smaller shares of each group on top, or the last group would hide the others."""
    interleaved: list[ColourGroup] = []
    part = 0
    while groups:
        if point_count <= SAMPLE_SIZE:
            return interleaved + [group._replace(part=part) for group in groups]
        above = []
        for group in groups:
            is_above = np.arange(len(group.rows)) % 4 == 3
            interleaved.append(group._replace(rows=group.rows[~is_above], part=part))
            if is_above.any():
                above.append(group._replace(rows=group.rows[is_above]))
        groups, point_count, part = above, point_count // 4, part + 1
    return interleaved
