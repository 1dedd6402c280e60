"""What the scrubber shows of one cell: its aligned map, its reconstructions and its samples."""

from base64 import b64encode
from collections.abc import Sequence
from math import isqrt, sqrt
from typing import NamedTuple

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.analysis.alignment import Alignment, normalise_codes
from aecore.analysis.codes import reconstruct_probe_rows
from aecore.data import Dataset
from aecore.data.dataset import interleave_classes
from aecore.randomness import create_generator
from aecore.sweep.grid import Cell
from aecore.training.snapshot import Snapshot
from aeui.panels.base import EMPTY_MARKUP, SweepView, has_decoder
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pictures import convert_to_images, map_to_pixels, tile_images

UPDATES_PER_RUN = 10  # of a cell's frame, while it trains
COORDINATE_RANGE = 2**16  # points are sent as uint16
DATA_MARGIN = COORDINATE_RANGE // 10  # around the data, for outputs that fall outside it
MAX_TILE_COUNT, MAX_SHEET_VALUES = 16, 28_000
SAMPLED_POINT_COUNT = 500
MAX_MATCHED_CODE_SIZE = 64  # samples of larger codes are not matched between cells
BAND_WIDTH = 0.5  # of the map of a one-dimensional code, in standard deviations
OBLIQUE_AXES = ((1, 0.0), (0, 1), (0.15, 0.15))  # the direction of each feature on the screen
MIN_MAP_SCALE = 0.15


class Frame(NamedTuple):
    version: tuple[str, int | None]  # the run's ID, and its update's index; None once it has ended
    points: Tensor  # [probe size, 2], aligned
    labels: Tensor | None
    scale: float  # below 1 if the posterior means are narrower than the prior
    is_reference: bool  # whether the map has two meaningful axes, to align others to
    markup: Markup  # an element for each view, as scrubber.js reads them


def list_seed_cells(view: SweepView, seed_index: int) -> list[Cell]:
    """Return one cell for each combination."""
    return view.record.cells[seed_index :: view.record.sweep.seeds]


def get_frame(view: SweepView, cells: Sequence[Cell], index: int) -> Frame | None:
    """Return the frame of `cells[index]`, or None if its run has no usable weights."""
    record, cell = view.record, cells[index]
    result, run_id = record.results.get(cell.key), record.runs.get(cell.key)
    if not run_id or (result and result.status != "done"):
        return None
    frame: Frame | None = view.frames.get(cell.key)
    if frame and frame.version == (run_id, None):
        return frame
    if (snapshot := view.get_snapshot(run_id)) is None:
        return None
    version = run_id, None if result else UPDATES_PER_RUN * snapshot.step // snapshot.plan.steps
    if frame and frame.version == version:
        return frame
    if not snapshot.codes.isfinite().all():
        return None
    is_collapsed = bool(result and result.is_collapsed)
    points = _align_map(snapshot, _find_reference(view, cells, index, snapshot.data))
    scale = MIN_MAP_SCALE if is_collapsed else _get_map_scale(snapshot)
    pixels = map_to_pixels(points, COORDINATE_RANGE, 1)[0] - COORDINATE_RANGE / 2
    markup = _render_points("latent", pixels * scale + COORDINATE_RANGE / 2)
    markup += _render_outputs(snapshot) if has_decoder(snapshot) else EMPTY_MARKUP
    is_reference = snapshot.codes.shape[1] > 1 and snapshot.step > 0 and not is_collapsed
    view.input_markup = view.input_markup or _render_inputs(snapshot.data)
    frame = Frame(version, points, snapshot.data.probe_labels, scale, is_reference, markup)
    view.frames[cell.key] = frame
    return frame


def _find_reference(view: SweepView, cells: Sequence[Cell], index: int, data: Dataset) -> Tensor:
    """Return the mean of the preceding maps in the cell's row and column, or else PCA's map."""
    row_length = len(list(view.record.sweep.vary.values())[-1])
    indices = [index - 1] * bool(index % row_length) + [index - row_length] * (index >= row_length)
    frames = (view.frames.get(cells[i].key) for i in indices)
    if maps := [frame.points for frame in frames if frame and frame.is_reference]:
        return torch.stack(maps).mean(0)
    scores = data.pca.probe_scores
    return scores @ torch.eye(scores.shape[1], 2)


def _align_map(snapshot: Snapshot, reference: Tensor) -> Tensor:
    points = snapshot.plane.points
    if snapshot.codes.shape[1] > 1:
        return Alignment(points, reference).transform(points)
    offsets = torch.rand(len(points), generator=create_generator(0, "band")) - 0.5
    band = torch.stack([points[:, 0], BAND_WIDTH * points[:, 0].std(correction=0) * offsets], 1)
    return Alignment(band, reference).transform(band)


def _get_map_scale(snapshot: Snapshot) -> float:
    if not snapshot.variational:
        return 1
    variance = snapshot.plane.points.var(0, correction=0).max().item()  # the prior's is 1
    return min(max(sqrt(variance), MIN_MAP_SCALE), 1)


def _select_rows(data: Dataset) -> Tensor:
    """Return the probe rows to show: a square sheet of images, or all of any other data."""
    rows = torch.arange(len(data.probe))
    if data.schema.kind != "images":
        return rows
    side = isqrt(min(max(MAX_SHEET_VALUES // data.schema.features, 4), MAX_TILE_COUNT))
    return (rows if data.probe_labels is None else interleave_classes(data.probe_labels))[: side**2]


def _render_inputs(data: Dataset) -> Markup:
    labels = torch.zeros(len(data.probe)) if data.probe_labels is None else data.probe_labels
    label_tag = render_tag("i", data_labels=_encode_integers(labels))
    return label_tag + _render_examples("inputs", data.probe[_select_rows(data)], data)


def _render_outputs(snapshot: Snapshot) -> Markup:
    data, rows = snapshot.data, _select_rows(snapshot.data)
    markup = _render_examples("reconstructions", reconstruct_probe_rows(snapshot, rows), data)
    rows = rows[:: -(-len(rows) // SAMPLED_POINT_COUNT)]
    labels = None if data.probe_labels is None else data.probe_labels[rows]
    samples = snapshot.decode(draw_matched_codes(snapshot, len(rows), labels), labels)
    return markup + _render_examples("samples", samples, data)


def draw_matched_codes(snapshot: Snapshot, count: int, labels: Tensor | None) -> Tensor:
    """Draw codes from the prior, or else from a Gaussian with the codes' mean and deviation.

    All cells share their Gaussian draws, in the coordinates of the data's principal components.
    The rotation to each code's own axes leaves N(0, I) unchanged, and makes draw i decode to a
    similar example in every cell.
    """
    generator, codes = create_generator(0, "prior"), snapshot.codes
    has_gaussian_prior = snapshot.variational and snapshot.stage.task != "flow"
    if snapshot.has_prior and not has_gaussian_prior:
        return snapshot.sample_codes(count, generator, labels)
    size = codes.shape[1]
    draws = torch.randn(count, max(size, MAX_MATCHED_CODE_SIZE), generator=generator)[:, :size]
    if size <= MAX_MATCHED_CODE_SIZE:
        scores = snapshot.data.pca.probe_scores[:, :size]
        covariance = normalise_codes(scores @ torch.eye(scores.shape[1], size)).T
        u, _, vh = torch.linalg.svd(covariance @ normalise_codes(codes))
        draws = draws @ u @ vh
    return draws if has_gaussian_prior else draws * codes.std(0, correction=0) + codes.mean(0)


def _render_examples(view_name: str, x: Tensor, data: Dataset) -> Markup:
    """Render images as a sheet, and other examples as points on the axes of the probe."""
    if data.schema.kind == "images":
        sheet = tile_images(convert_to_images(x, data.schema), isqrt(len(x) - 1) + 1)
        return render_image(sheet, "", data_view=view_name)
    probe, points = _project_examples(data.probe, data), _project_examples(x, data)
    _, centre, extent = map_to_pixels(probe, COORDINATE_RANGE, DATA_MARGIN)
    fractions = (points - centre) / extent * torch.tensor([1, -1]) + 0.5
    return _render_points(view_name, fractions * COORDINATE_RANGE)


def _project_examples(x: Tensor, data: Dataset) -> Tensor:
    """Return [n, 2]: the first two principal components, or up to three features as they are."""
    if x.shape[1] > 3:
        return data.pca.encode(x, 2)
    return x @ torch.tensor(OBLIQUE_AXES[: x.shape[1]])


def _render_points(view_name: str, pixels: Tensor) -> Markup:
    return render_tag("i", data_view=view_name, data_points=_encode_integers(pixels))


def _encode_integers(values: Tensor) -> str:
    array = values.nan_to_num().clamp(0, COORDINATE_RANGE - 1).numpy().astype("<u2")
    return b64encode(array.tobytes()).decode()
