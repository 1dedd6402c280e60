"""A layer's activations in two or three dimensions, and the map from a position to a code."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from aecore.analysis.baselines import MIN_POINT_COUNT
from aecore.analysis.codes import ExampleCodes, count_examples, select_rows
from aecore.data import Dataset
from aecore.randomness import create_generator
from aecore.training.snapshot import Plane, Snapshot
from aeui.panels.base import PanelContext, cache_large_results, cache_per_object
from aeui.panels.inputs import PlotPosition
from aeui.panels.latent import axes
from aeui.panels.latent.examples import (
    SAMPLE_SIZE,
    Scope,
    get_codes,
    get_drawn_scope,
    get_example_indices,
    get_scope,
)
from aeui.panels.latent.tsne import submit_tsne
from aeui.panels.style import format_dimension

# The Inputs that get_embedding reads.
EMBEDDING_INPUT_NAMES = ("layer", "embedding_method", "x_axis", "y_axis")
# Without an inverse map, a position decodes to the mean code of this many nearest examples.
INVERSE_NEIGHBOUR_COUNT = 5
NEIGHBOUR_COUNT = 7


class EmbeddingKey(NamedTuple):
    """With a snapshot, it determines an embedding."""

    scope: Scope = "probe"
    layer: int = 0  # as in Inputs
    axes: tuple[str, str] | None = None  # None selects the default axes
    fitted_scope: Scope = "probe"  # the examples that chosen axes are fitted to
    allow_3d: bool = False
    is_tsne: bool = False


@dataclass(frozen=True)
class Embedding:
    key: EmbeddingKey
    points: Tensor  # [rows, 2 or 3]
    codes: ExampleCodes  # with the same rows
    axis_titles: tuple[str, ...]
    note: str = ""
    plane: Plane | None = None  # set if positions map back to codes exactly
    is_pending: bool = False  # a linear placeholder while t-SNE is computed
    tsne_step: int | None = None
    has_spread_axis: bool = False  # y only separates the points of a one-dimensional layer

    @property
    def is_3d(self) -> bool:
        return len(self.axis_titles) == 3

    @property
    def coordinate_system(self) -> dict[str, Any]:
        """The fields that identify this embedding in a PlotPosition."""
        return {"layer": self.key.layer, "axes": self.key.axes, "tsne_step": self.tsne_step}

    def find_rows_near_point(self, point: Tensor) -> Tensor:
        """Return the rows nearest to `point` [2], in order, ignoring a spread axis."""
        distances = (self.points[:, 0] - point[0]).square_()
        if not self.has_spread_axis:
            distances += (self.points[:, 1] - point[1]).square_()
        return _find_smallest(distances)

    def find_rows_near_code(self, code: Tensor) -> Tensor:
        return _find_smallest(self.codes.map_codes(lambda codes: (codes - code).square().sum(1)))

    def project_code(self, code: Tensor) -> Tensor:
        """Return the point of `code` [1, code size]: its nearest example's, if it has none."""
        if self.plane and not self.has_spread_axis:
            return self.plane.project_codes(code)[0]
        nearest_point = self.points[self.find_rows_near_code(code)[0]]
        if not self.plane:
            return nearest_point
        return torch.stack([self.plane.project_codes(code)[0, 0], nearest_point[1]])


class ResolvedPosition(NamedTuple):
    code: Tensor  # [1, code size]
    point: Tensor  # in the current embedding
    nearest_rows: Tensor  # of the embedding, the nearest first


def _find_smallest(values: Tensor) -> Tensor:
    return values.topk(min(NEIGHBOUR_COUNT, len(values)), largest=False).indices


def get_embedding(context: PanelContext, scope: Scope | None = None) -> Embedding:
    """Return the embedding that `context.inputs` selects. `scope` defaults to the page's."""
    snapshot, inputs = context.snapshot, context.inputs
    key = _create_key(context, inputs.layer, (inputs.x_axis, inputs.y_axis))
    key = key._replace(scope=scope or key.scope)
    linear = compute_embedding(snapshot, key)
    if (
        inputs.embedding_method != "t-sne"
        or len(linear.points) < MIN_POINT_COUNT
        or axes.get_layer_size(snapshot, key.layer) < 3
    ):
        return linear
    if context.is_training:
        return replace(linear, note="Projected. t-SNE is drawn once training rests.")
    if not submit_tsne(snapshot, key.scope, key.layer).done():
        return replace(linear, note="Projected. Computing t-SNE…", is_pending=True)
    return compute_embedding(snapshot, EmbeddingKey(key.scope, key.layer, is_tsne=True))


def _create_key(context: PanelContext, layer: int, axis_keys: tuple[str, str]) -> EmbeddingKey:
    snapshot = context.snapshot
    layer = layer if layer < snapshot.depth else 0
    chosen_axes = axes.resolve_axes(snapshot, layer, *axis_keys)
    fitted_scope = get_drawn_scope(context) if chosen_axes else "probe"
    # A 3-D plot decodes only at examples, and a conditional model's map is for sweeping its styles.
    allow_3d = context.webgl and not snapshot.config.conditional
    return EmbeddingKey(get_scope(context), layer, chosen_axes, fitted_scope, allow_3d)


def resolve_position(context: PanelContext, position: PlotPosition) -> ResolvedPosition:
    """Interpret `position` in the embedding that it came from, and locate it in the current one."""
    current = get_embedding(context)
    source_key = _create_key(context, position.layer, position.axes or ("", ""))
    if position.model_dump(include=set(current.coordinate_system)) == current.coordinate_system:
        source_key = current.key
    return _resolve_position(context.snapshot, position, source_key, current.key)


@cache_per_object
def _resolve_position(
    snapshot: Snapshot, position: PlotPosition, source_key: EmbeddingKey, current_key: EmbeddingKey
) -> ResolvedPosition:
    current = compute_embedding(snapshot, current_key)
    if position.item is not None and not source_key.is_tsne:
        row = torch.tensor([position.item % len(current.points)])
        code = current.codes.get_codes(row)
        rows = current.find_rows_near_code(code)  # equal codes may precede the example itself
        nearest_rows = torch.cat([row, rows[rows != row]])[:NEIGHBOUR_COUNT]
        return ResolvedPosition(code, current.points[row[0]], nearest_rows)
    source, point = compute_embedding(snapshot, source_key), torch.tensor([position.x, position.y])
    nearest_rows = source.find_rows_near_point(point)
    if source.plane:
        code = source.plane.unproject_points(point[None])
    else:
        code = source.codes.get_codes(nearest_rows[:INVERSE_NEIGHBOUR_COUNT]).mean(0, keepdim=True)
    is_current = source_key == current_key
    return ResolvedPosition(code, point if is_current else current.project_code(code), nearest_rows)


@cache_large_results
def compute_embedding(snapshot: Snapshot, key: EmbeddingKey) -> Embedding:
    codes, layer = get_codes(snapshot, key.scope), key.layer
    if key.is_tsne:
        note = "t-SNE keeps neighbours together; the sizes of clusters and gaps mean nothing."
        if len(codes.indices) > SAMPLE_SIZE:
            note += f" It is fitted to {SAMPLE_SIZE:,} examples, and the others are interpolated."
        points, titles = submit_tsne(snapshot, key.scope, layer).result(), ("t-SNE 1", "t-SNE 2")
        return Embedding(key, points, codes, titles, note, tsne_step=snapshot.step)
    activations = get_codes(snapshot, key.scope, layer)
    symbol = axes.get_layer_symbol(snapshot, layer)
    size, note = activations.size, "" if symbol == "z" else f"Layer {layer or snapshot.depth}. "
    axis_titles = tuple(format_dimension(index, symbol) for index in range(min(size, 3)))
    if key.axes:
        plane = axes.create_axis_plane(snapshot, layer, key.axes, key.fitted_scope)
        axis_titles = tuple(axes.list_axis_titles(snapshot, layer)[name] for name in key.axes)
    elif size == 3 and key.allow_3d:
        return Embedding(key, activations.get_codes(slice(None)), codes, axis_titles, note)
    elif layer:
        probe = activations if key.scope == "probe" else get_codes(snapshot, "probe", layer)
        plane = Plane(probe.get_codes(slice(None)), snapshot.data)
    else:
        plane = snapshot.plane
    points = activations.map_codes(plane.project_codes)
    if size == 1:
        points[:, 1] = _get_spread(snapshot.data, key.scope)
        is_labelled = snapshot.data.test_labels is not None
        axis_titles = (*axis_titles, f"spread out {'by class' if is_labelled else 'at random'}")
    elif size > 2 and not key.axes:
        axis_titles = ("projected axis 1", "projected axis 2")
        note += f"{size:,} dimensions, projected onto a plane of widest spread."
    return Embedding(
        key, points, codes, axis_titles, note, None if layer else plane, has_spread_axis=size == 1
    )


@cache_per_object
def _get_spread(data: Dataset, scope: Scope) -> Tensor:
    """An example has the same value in the sample as among all examples."""
    indices, generator = get_example_indices(data, scope), create_generator(0, "jitter")
    if scope == "probe":
        spread = 0.7 * (torch.rand(len(indices), generator=generator) - 0.5)
    else:
        spread = 0.7 * (torch.rand(count_examples(data), generator=generator)[indices] - 0.5)
    if data.train_labels is None or data.test_labels is None:
        return spread
    return spread + select_rows(data.train_labels, data.test_labels, indices)
