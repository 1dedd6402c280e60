"""The codebook's vectors and their cells, over the encoder's outputs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.codebook import compute_voronoi_cells
from aecore.randomness import create_generator
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, PanelOutput, cache_per_object, register_panel
from aeui.panels.markup import join_markup, render_tag
from aeui.panels.quantised.codes import (
    get_codebook,
    get_codebook_use,
    get_token_axes,
    get_token_sample,
    is_quantised,
    list_code_colours,
)
from aeui.panels.quantised.edits import TOKEN_INPUT_NAMES, EditedExample, get_edited_example
from aeui.panels.svg_map import (
    MAX_COORDINATE,
    RADIUS,
    fit_view,
    format_dots,
    format_lines,
    render_map,
    render_path,
)

MAX_POINT_COUNT = 2000
MAX_NUMBERED_CODES = 64
MAX_LARGE_MARK_COUNT = 16
OUTLIER_FRACTION = 0.015  # of the points on each side, which the view may cut off
CORNERS = ((-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0))


class CodebookMap(NamedTuple):
    project_vectors: Callable[[Tensor], Tensor]  # from token vectors to view coordinates
    sites: Tensor  # the codebook, in view coordinates
    cells: list[str]  # each code's polygon; none for tokens of more than two numbers
    cloud: Markup  # the encoder's outputs
    markers: Markup  # of the codebook


@cache_per_object
def _create_map(snapshot: Snapshot) -> CodebookMap:
    sample, axes = get_token_sample(snapshot), get_token_axes(snapshot)
    generator, colours = create_generator(0, "token cloud"), list_code_colours(snapshot)
    rows = torch.randint(sample.tokens.numel(), (MAX_POINT_COUNT,), generator=generator).unique()
    vectors, tokens = sample.vectors.flatten(0, 1)[rows], sample.tokens.flatten()[rows]
    limits = (vectors @ axes).quantile(torch.tensor([OUTLIER_FRACTION, 1 - OUTLIER_FRACTION]), 0)
    convert_to_view = fit_view(torch.cat([limits, get_codebook(snapshot) @ axes]))

    def project_vectors(vectors: Tensor) -> Tensor:
        return convert_to_view(vectors @ axes)

    points, sites = project_vectors(vectors), project_vectors(get_codebook(snapshot))
    if snapshot.config.token_size == 1:
        points[:, 1] = 0.8 * RADIUS * (2 * torch.rand(len(points), generator=generator) - 1)
    # A projection does not preserve nearest neighbours, so larger tokens get no cells.
    cells, shapes = _format_cells(sites) if snapshot.config.token_size <= 2 else [], []
    groups = points[tokens.argsort(stable=True)].split(tokens.bincount().tolist())
    for group, colour in zip(groups, colours, strict=False):
        shapes += [render_path(format_dots(group), colour, 11)] if len(group) else []
    is_used = (get_codebook_use(snapshot).counts > 0).tolist()
    markers = join_markup(_draw_codes(sites, colours, is_used))
    return CodebookMap(project_vectors, sites, cells, join_markup(shapes), markers)


def _format_cells(sites: Tensor) -> list[str]:
    boundary = [(x * MAX_COORDINATE, y * MAX_COORDINATE) for x, y in CORNERS]
    cells = compute_voronoi_cells(sites, boundary)
    return [" ".join(f"{x:.0f},{y:.0f}" for x, y in cell) for cell in cells]


def _draw_cells(
    context: PanelContext, cells: list[str], example: EditedExample
) -> Iterator[Markup]:
    """A click on a cell edits the selected token, except in the Lab, whose editor is in a tab."""
    is_editable = context.live and not context.is_in_flow and len(cells) <= MAX_NUMBERED_CODES
    colours = list_code_colours(context.snapshot)
    for code, vertices in enumerate(cells):
        edit = {"data_set_input": "token_edits", "value": example.format_edit(code)}
        yield render_tag(
            "polygon", points=vertices, fill=colours[code], **edit if is_editable else {}
        )


def _get_marker_radius(sites: Tensor) -> int:
    return 25 if len(sites) <= MAX_NUMBERED_CODES else 9


def _draw_codes(sites: Tensor, colours: list[str], is_used: list[bool]) -> Iterator[Markup]:
    is_numbered, radius = len(sites) <= MAX_NUMBERED_CODES, _get_marker_radius(sites)
    for code, (x, y) in enumerate(sites.round().long().tolist()):
        shapes = [render_tag("circle", cx=x, cy=y, r=radius, fill=colours[code])]
        shapes += [render_tag("text", code, x=x, y=y)] if is_numbered else []
        yield render_tag("g", *shapes, class_="code" if is_used[code] else "code dead")


def _describe_map(token_size: int) -> str:
    marks = "Rings: this example's tokens. Dashed: a dead code."
    if token_size > 2:
        return (
            f"Tokens of {token_size} numbers, projected: a dot has its code's colour, and cells "
            f"cannot be drawn. {marks}"
        )
    spread = ", spread out vertically" if token_size == 1 else ""
    return f"Dots are encoder outputs{spread}; each becomes its cell's code. {marks}"


@register_panel(
    "codebook",
    "The codebook",
    applies=is_quantised,
    input_names=TOKEN_INPUT_NAMES,
    is_animated=True,
)
def render_codebook(context: PanelContext) -> PanelOutput:
    codebook_map, example = _create_map(context.snapshot), get_edited_example(context)
    points = codebook_map.project_vectors(example.vectors)
    links = torch.stack([points, codebook_map.sites[example.tokens]], 1)
    selected_link = links[example.selected_position][None]
    size = 30 if len(points) <= MAX_LARGE_MARK_COUNT else 16
    radius = _get_marker_radius(codebook_map.sites)
    rings = [
        render_path(format_lines(links), "currentColor", size / 7, class_="token-links"),
        render_path(format_dots(links[:, 1]), "currentColor", 2 * radius + size / 2),
        render_path(format_dots(points), "currentColor", size, class_="token-marks"),
        render_path(format_dots(points), "currentColor", size / 2, class_="inverse"),
    ]
    halo = render_path(format_lines(selected_link), "currentColor", 100, class_="selected-token")
    note = _describe_map(context.snapshot.config.token_size)
    foreground = join_markup([halo, *rings, codebook_map.markers])
    alt = f"A map of {len(codebook_map.sites):,} codebook vectors. {note}"
    background = join_markup(
        [*_draw_cells(context, codebook_map.cells, example), codebook_map.cloud]
    )
    return PanelOutput(note, html=render_map(background, foreground, alt=alt))
