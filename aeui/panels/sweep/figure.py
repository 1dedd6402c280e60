"""A sweep's results: a curve for one varied setting, or a heat map for several."""

import textwrap
from collections.abc import Collection, Iterable
from typing import Any

from aecore.analysis.quality import get_measure_label
from aecore.config.settings import SETTINGS
from aecore.sweep.grid import Sweep
from aecore.sweep.results import Result, Summary, summarise
from aeui.panels.base import Figure, Trace
from aeui.panels.style import (
    RECONSTRUCTION_COLOUR,
    REFERENCE_COLOUR,
    SEQUENTIAL_SCALE,
    Axis,
    create_figure,
    create_line_trace,
    escape_plotly_text,
)

ZERO_TOLERANCE = 1e-7  # float32 rounding error, relative to values of order 1
ANNOTATION_WIDTH = 14  # characters


def _snap_to_zero(value: float) -> float:
    return 0.0 if abs(value) < ZERO_TOLERANCE else value


def create_sweep_figure(sweep: Sweep, results: Collection[Result], metric: str) -> Figure:
    """Plot the mean ± standard deviation over seeds. A cell without a result is blank.

    A combination with a diverged or missing seed gets a label instead of a point or a colour,
    because the mean of its other seeds could appear to be the best.
    """
    summaries, metric_label = (
        _summarise_for_display(sweep, results, metric),
        get_measure_label(metric),
    )
    *row_settings, column_setting = sweep.vary
    column_labels = [escape_plotly_text(value) for value in sweep.vary[column_setting]]
    annotations = [
        _create_annotation(summary, *divmod(index, len(column_labels)), bool(row_settings))
        for index, summary in enumerate(summaries)
        if not summary.is_complete and (summary.seeds or summary.diverged)
    ]
    summaries = [s if s.is_complete else s._replace(mean=None, spread=0.0) for s in summaries]
    pca_summaries = (
        _summarise_for_display(sweep, results, "pca_error") if metric == "test_error" else []
    )
    has_pca = any(summary.mean is not None for summary in pca_summaries)
    if not row_settings:
        traces = [_create_curve_trace(summaries, column_labels)]
        if has_pca:
            errors, colour = [summary.mean for summary in pca_summaries], REFERENCE_COLOUR
            traces.append(create_line_trace("PCA", column_labels, errors, colour, "dash", 1.5))
        y_axis: Axis = {"title": {"text": metric_label}, "automargin": True}
    else:
        rows, pca_rows = (_split_rows(s, len(column_labels)) for s in (summaries, pca_summaries))
        row_labels = [
            ", ".join(escape_plotly_text(row[0].values[name]) for name in row_settings)
            for row in rows
        ]
        size_settings = list_code_size_settings(sweep)  # PCA's error depends on no others
        if has_pca and column_setting not in size_settings and size_settings & {*row_settings}:
            column_labels.append("PCA")
            for row, pca_row in zip(rows, pca_rows, strict=True):
                row.append(_merge_pca_summaries(pca_row))
        elif has_pca and not size_settings & {*row_settings}:
            row_labels.append("PCA")
            rows.append([_merge_pca_summaries(column) for column in zip(*pca_rows, strict=True)])
        traces = [_create_heat_map_trace(rows, column_labels, row_labels, metric_label)]
        y_axis = _create_category_axis(row_settings, row_labels)
        y_axis["range"].reverse()  # top to bottom, like the grid of thumbnails
    x_axis = _create_category_axis([column_setting], column_labels)
    return create_figure(traces, x_axis, y_axis, annotations=annotations)


def list_code_size_settings(sweep: Sweep) -> set[str]:
    """Each layer of a spatial network halves the sides of its code."""
    is_spatial = any(cell.config and cell.config.layers == "spatial" for cell in sweep.cells())
    return {"latent", "layers", "hidden"} if is_spatial else {"latent"}


def _summarise_for_display(sweep: Sweep, results: Collection[Result], metric: str) -> list[Summary]:
    return [
        summary._replace(
            mean=None if summary.mean is None else _snap_to_zero(summary.mean),
            spread=_snap_to_zero(summary.spread),
        )
        for summary in summarise(sweep, results, metric)
    ]


def _create_annotation(
    summary: Summary, row_index: int, column_index: int, is_heat_map: bool
) -> dict[str, Any]:
    lines = textwrap.wrap(summary.describe_shortfall(), ANNOTATION_WIDTH)
    if summary.seeds:
        lines.append(f"(rest: {summary.mean:.4g})")
    # On a category axis, a number is an index. A curve's labels are along its top edge.
    position = {"y": row_index} if is_heat_map else {"y": 1, "yref": "paper", "yanchor": "top"}
    style = {"showarrow": False, "font": {"size": 11}, "bordercolor": REFERENCE_COLOUR}
    return {"text": "<br>".join(lines), "x": column_index, **position, **style}


def _split_rows(summaries: list[Summary], width: int) -> list[list[Summary]]:
    return [summaries[start : start + width] for start in range(0, len(summaries), width)]


def _merge_pca_summaries(summaries: Iterable[Summary]) -> Summary:
    """All finished `summaries` have the same mean."""
    summary = max(summaries, key=lambda summary: summary.seeds)
    return summary._replace(seeds=1)


def _create_curve_trace(summaries: list[Summary], labels: list[str]) -> Trace:
    return {
        "type": "scatter",
        "name": "autoencoder",
        "mode": "lines+markers",
        "line": {"color": RECONSTRUCTION_COLOUR},
        "x": labels,
        "y": [summary.mean for summary in summaries],
        "error_y": {"type": "data", "array": [summary.spread for summary in summaries]},
        "text": [_format_summary(summary) for summary in summaries],
        "hovertemplate": "%{x}: %{text}<extra></extra>",
    }


def _create_heat_map_trace(
    rows: list[list[Summary]], column_labels: list[str], row_labels: list[str], title: str
) -> Trace:
    return {
        "type": "heatmap",
        "x": column_labels,
        "y": row_labels,
        "z": [[summary.mean for summary in row] for row in rows],
        "text": [[_format_summary(summary) for summary in row] for row in rows],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>",
        "hoverongaps": False,
        "colorscale": SEQUENTIAL_SCALE,
        "colorbar": {"title": {"text": title, "side": "right"}},
        "xgap": 2,
        "ygap": 2,
    }


def _create_category_axis(setting_names: list[str], labels: list[str]) -> Axis:
    """Space `labels` evenly in the given order, which suits strings, widths and powers of ten."""
    return {
        "title": {"text": ", ".join(SETTINGS[name].label for name in setting_names)},
        "type": "category",
        "categoryarray": labels,
        "range": [-0.5, len(labels) - 0.5],
        "showgrid": False,
        "automargin": True,
    }


def _format_summary(summary: Summary) -> str:
    if summary.mean is None:
        return ""
    return f"{summary.mean:.4g}" + (f" ± {summary.spread:.2g}" if summary.seeds > 1 else "")
