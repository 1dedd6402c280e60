"""Series and figures with epochs on the x axis."""

from collections.abc import Callable, Sequence
from math import ceil, log10
from typing import Any

from aecore.config.settings import SETTINGS
from aecore.training.plan import MORE_EPOCHS
from aecore.training.records import Record
from aecore.training.snapshot import Snapshot
from aeui.panels.base import Figure, Trace
from aeui.panels.style import (
    REFERENCE_COLOUR,
    Axis,
    create_axis,
    create_figure,
    create_line_trace,
    format_number,
)
from aeui.panels.training.changes import list_change_bursts

type Series = tuple[list[Any], list[Any]]  # epochs and values; None separates stages

MAX_LABELLED_CHANGES = 4  # the latest ones; earlier changes get only a line
MAX_LABELLED_STAGES = 5
LABEL_ROW_COUNT, LABEL_ROW_HEIGHT = 3, 14  # pixels
CHARACTER_WIDTH = 0.028  # as a fraction of the narrowest plot's width
SHORT_SETTING_LABELS = {
    "noise_level": "noise",
    "sparsity_target": "ρ",
    "beta": "β",
    "correlation_weight": "τ",
    "commitment": "commitment",
    "learning_rate": "rate",
}


def get_series(snapshot: Snapshot, get_value: Callable[[Record], float | None]) -> Series:
    """Records for which `get_value` returns None are skipped."""
    epochs: list[float | None] = []
    values: list[float | None] = []
    for stage in snapshot.plan.stages:
        records = snapshot.get_stage_records(stage)
        points = [(r.step, value) for r in records if (value := get_value(r)) is not None]
        if points and epochs:
            epochs.append(None)
            values.append(None)
        epochs += [round(step / snapshot.plan.steps_per_epoch, 3) for step, _ in points]
        values += [float(f"{value:.5g}") for _, value in points]
    return epochs, values


def get_test_series(snapshot: Snapshot, name: str) -> Series:
    return get_series(snapshot, lambda record: record.test.get(name))


def get_train_series(snapshot: Snapshot, name: str) -> Series:
    return get_series(snapshot, lambda record: record.train.get(name))


def get_final_epoch(snapshot: Snapshot) -> float:
    return snapshot.plan.steps / snapshot.plan.steps_per_epoch


def create_pca_error_traces(
    snapshot: Snapshot, final_epoch: float = 0, size: int = 0
) -> list[Trace]:
    """Return a line at PCA's probe error for `size`, by default the code's, if PCA supports it."""
    size = size or snapshot.code_size
    if (error := snapshot.data.pca.get_probe_error(size)) is None:
        return []
    error, epochs = round(error, 5), [0, final_epoch or get_final_epoch(snapshot)]
    name = f"PCA ({size}): {format_number(error)}"
    return [create_line_trace(name, epochs, [error] * 2, REFERENCE_COLOUR, "dash", 1.5)]


def _list_markers(snapshot: Snapshot) -> list[tuple[int, str]]:
    """Return (step, label) for each stage and each burst of changes, sorted by step."""
    stages, markers = snapshot.plan.stages, []
    if len(stages) > 1:
        markers += [(s.start, s.name if len(stages) <= MAX_LABELLED_STAGES else "") for s in stages]
    bursts = [burst for burst in list_change_bursts(snapshot) if burst.setting != MORE_EPOCHS]
    for age, (_, step, setting, value) in enumerate(reversed(bursts)):
        name = SHORT_SETTING_LABELS.get(setting) or SETTINGS[setting].label.lower()
        name = "mask" if setting == "noise_level" and snapshot.config.noise == "patches" else name
        markers.append((step, f"{name} {value:g}" if age < MAX_LABELLED_CHANGES else ""))
    return sorted(markers)


def create_epoch_figure(
    snapshot: Snapshot, traces: Sequence[Trace], y_axis: Axis, final_epoch: float = 0
) -> Figure:
    """Plot `traces` against epochs, with a vertical line at each change and each stage."""
    plan, final_epoch = snapshot.plan, final_epoch or get_final_epoch(snapshot)
    line = {"color": REFERENCE_COLOUR, "width": 1, "dash": "dot"}
    shapes, annotations = [], []
    row_ends = [0.0] * LABEL_ROW_COUNT  # the epoch at which each row's last label ends
    for step, label in _list_markers(snapshot):
        x = step / plan.steps_per_epoch
        shapes.append(
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
        )
        if not label:
            continue
        width = CHARACTER_WIDTH * len(label) * final_epoch
        left = min(x, final_epoch - width)
        row = min(range(LABEL_ROW_COUNT), key=lambda index: max(row_ends[index], left))
        row_ends[row] = left + width
        x, anchor = (x, "left") if left == x else (final_epoch, "right")
        position = {"x": x, "y": 1, "yref": "paper", "yshift": -LABEL_ROW_HEIGHT * row}
        annotations.append(
            {"text": label, "showarrow": False, "xanchor": anchor, "yanchor": "top", **position}
        )
    if len(plan.stages) > 1:
        y_axis = y_axis | {"domain": [0, 0.9]}  # leaves room for the stage labels
    # Autorange, unlike an explicit range, preserves the user's zoom when the run is extended.
    x_axis = create_axis("epoch", autorangeoptions={"minallowed": 0, "maxallowed": final_epoch})
    layout = {"shapes": shapes, "annotations": annotations, "hovermode": "x"}
    return create_figure(traces, x_axis, y_axis, meta={"hasTitleInTicks": True}, **layout)


def select_axis_scale(traces: Sequence[Trace]) -> dict[str, Any]:
    """Return axis options: logarithmic if all y values are positive and span a ratio above 30."""
    values = [value for trace in traces for value in trace["y"] if value is not None]
    if not values or min(values) <= 0 or max(values) <= 30 * min(values):
        return {"type": "linear"}
    decades = log10(max(values) / min(values))
    return {"type": "log", "dtick": ceil(decades / 4), "tickmode": "linear"}
