"""The compared spaces of a context: their codes, their measures and their plotted points."""

from collections.abc import Callable
from weakref import ReferenceType, ref

from torch import Tensor

from aecore.analysis.alignment import compute_neighbour_overlap
from aecore.analysis.quality import assess
from aecore.analysis.spaces import Space, SquareView
from aecore.training.snapshot import Snapshot
from aeui.panels.base import PanelContext, RunView, cache_per_object
from aeui.panels.latent.colours import ColourVariable

CHANGE_COLOUR_KEY = "change"  # the value of Inputs.colour_by
CHANGE_COLOURS = "#2f7fd0", "#b4b8c0", "#e02b2b"  # from no changed neighbour to all
CHANGE_SCALE = [[index / 2, colour] for index, colour in enumerate(CHANGE_COLOURS)]

_assess_snapshot = cache_per_object(assess)


def cache_per_pair[Result](
    function: Callable[[Space, Space], Result],
) -> Callable[[Space, Space], Result]:
    """Cache results without keeping either space alive."""

    @cache_per_object
    def call_with_reference(first: Space, reference: ReferenceType[Space]) -> Result:
        second = reference()
        assert second is not None
        return function(first, second)

    return lambda first, second: call_with_reference(first, ref(second))


def get_space(run: RunView) -> Space:
    return run.space or _create_space(run.snapshot, run.layer)


@cache_per_object
def _create_space(snapshot: Snapshot, layer: int) -> Space:
    data = snapshot.data
    if not layer:
        return Space(snapshot.codes, data)
    return Space(snapshot.network.encode(data.probe, layer, data.probe_labels), data)


def is_decodable(run: RunView) -> bool:
    """Return False for a hidden layer, and for an embedding that no network made."""
    return run.space is None and not run.layer


def is_trained(run: RunView) -> bool:
    """Return False for a baseline or an upload, whose snapshot has no records."""
    return bool(run.snapshot.history.records)


def get_measures(run: RunView) -> dict[str, float]:
    if not is_decodable(run):
        return get_space(run).get_measures(run.snapshot.data)
    return _assess_snapshot(run.snapshot) | ({"seconds": run.seconds} if is_trained(run) else {})


@cache_per_pair
def _fit_square_view(space: Space, reference: Space) -> SquareView:
    return SquareView(space.plane.points, reference.plane.points)


def get_square_view(context: PanelContext, run_index: int) -> SquareView:
    return _fit_square_view(get_space(context.runs[run_index]), get_space(context.runs[0]))


def get_target_index(context: PanelContext) -> int:
    """Return the index of the space that the first is contrasted with; 0 if it is alone."""
    return min(max(context.inputs.target_run_index, 1), len(context.runs) - 1)


def describe_direction(context: PanelContext) -> str:
    return f"From {context.runs[0].name} to {context.runs[get_target_index(context)].name}"


@cache_per_pair
def _compute_neighbour_change(first: Space, second: Space) -> Tensor:
    return 1 - compute_neighbour_overlap(first.neighbours, second.neighbours)


def get_neighbour_change(context: PanelContext, run_index: int) -> Tensor:
    """Return the fraction of each example's neighbours that differ from those in space 0.

    Space 0 itself is compared with the target.
    """
    other = context.runs[run_index or get_target_index(context)]
    return _compute_neighbour_change(get_space(context.runs[0]), get_space(other))


def is_coloured_by_change(context: PanelContext) -> bool:
    is_requested = context.inputs.colour_by == CHANGE_COLOUR_KEY
    return len(context.runs) > 1 and (is_requested or context.data.probe_labels is None)


def get_point_colours(context: PanelContext, run_index: int) -> ColourVariable | None:
    data = context.data
    if is_coloured_by_change(context):
        return ColourVariable("changed", get_neighbour_change(context, run_index))
    if data.probe_labels is None:
        return None
    return ColourVariable("class", data.probe_labels, data.schema.classes)
