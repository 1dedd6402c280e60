"""The histogram of the anomaly scores, under a slider that sets the threshold."""

from math import ceil, floor

import torch
from markupsafe import Markup
from torch import Tensor

from aecore.data.text import format_count
from aeui.panels.anomalies.ranking import (
    THRESHOLD_INPUT_NAMES,
    get_anomaly_mask,
    get_default_log_threshold,
    get_log_threshold,
    get_ranking,
)
from aeui.panels.base import EMPTY_MARKUP, PanelContext, PanelOutput, is_autoencoder, register_panel
from aeui.panels.markup import render_tag
from aeui.panels.style import format_number

DOWNLOAD_KEY = "anomalies"
BIN_COUNT, SLIDER_STEP_COUNT, MAX_TICK_COUNT = 60, 300, 8


@register_panel(
    "anomaly-histogram",
    "Scores",
    applies=is_autoencoder,
    input_names=(*THRESHOLD_INPUT_NAMES, "anomaly_class"),
)
def render_histogram(context: PanelContext) -> PanelOutput:
    ranking, threshold = get_ranking(context), get_log_threshold(context)
    # The axis must not depend on the chosen threshold, or it would move during a drag.
    ends = (*ranking.log_scores[[0, -1]].tolist(), get_default_log_threshold(context.snapshot))
    low, high = floor(10 * min(ends) - 0.5) / 10, ceil(10 * max(ends) + 0.5) / 10
    series, mask = {"normal": ranking.log_scores}, get_anomaly_mask(context)
    if mask is not None:
        is_anomaly = mask[ranking.indices]
        series = {
            "normal": ranking.log_scores[~is_anomaly],
            "anomalous": ranking.log_scores[is_anomaly],
        }
    flagged_count = ranking.count_flagged(threshold)
    summary = (
        f"{flagged_count:,} of {format_count(len(ranking), 'example')} "
        f"({flagged_count / len(ranking):.1%}) above {format_number(10**threshold)}"
    )
    slider = render_tag(
        "input", type="range", data_input="anomaly_threshold", min=low, max=high,
        step=f"{(high - low) / SLIDER_STEP_COUNT:.4g}", value=min(max(threshold, low), high),
        aria_label="Threshold", aria_valuetext=summary,
    )  # fmt: skip
    parts = _render_bars(series, low, high), _render_ticks(low, high), slider
    link = EMPTY_MARKUP
    if flagged_count and (url := context.download_urls.get(DOWNLOAD_KEY)):
        help = "The examples above the threshold, with their scores and causes."
        link = render_tag(
            "a", "Download flagged", href=url, download=True, role="button", title=help
        )
    note = f"{'Drag the threshold' if context.live else summary}. Both axes are logarithmic."
    note += " Pink: the anomalous class." * (mask is not None)
    html = render_tag("div", *parts, class_="anomaly-histogram")
    return PanelOutput(note, html=html, controls=render_tag("b", summary) + link)


def _render_bars(series: dict[str, Tensor], low: float, high: float) -> Markup:
    heights = {name: x.histc(BIN_COUNT, low, high).log1p() for name, x in series.items()}
    max_height = torch.cat(list(heights.values())).max()
    paths = []
    for name, values in heights.items():
        bars = enumerate((values / max_height).tolist())
        outline = "".join(f"M{index},1v-{height:.3f}h.9V1z" for index, height in bars if height)
        paths.append(render_tag("path", d=outline, class_=name))
    return render_tag(
        "svg", *paths, viewBox=f"0 0 {BIN_COUNT} 1", preserveAspectRatio="none", role="img",
        aria_label="A histogram of the anomaly scores",
    )  # fmt: skip


def _render_ticks(low: float, high: float) -> Markup:
    """Label 1, 2 and 5 times each power of ten, or only powers of ten if those are too many."""
    powers = torch.arange(floor(low), ceil(high) + 1, dtype=torch.float64)
    positions = (powers[:, None] + torch.tensor([1, 2, 5]).double().log10()).flatten()
    ticks = [position for position in positions.tolist() if low <= position <= high]
    if len(ticks) > MAX_TICK_COUNT:
        ticks = [position for position in powers.tolist() if low <= position <= high]
    labels = (
        render_tag("small", f"{10**tick:g}", style=f"left:{(tick - low) / (high - low):.1%}")
        for tick in ticks[:: max(ceil(len(ticks) / MAX_TICK_COUNT), 1)]
    )
    return render_tag("div", *labels, class_="ticks")
