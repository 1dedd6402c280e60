"""The contents of My runs: each run's thumbnail, measures and differing settings, and the order."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from math import isfinite
from typing import Any

from markupsafe import Markup

from aecore.config.settings import SETTINGS, format_setting
from aecore.data.text import get_natural_sort_key
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pictures import rasterise_scatter
from aeui.panels.style import format_number
from aeui.service.summaries import RunDefinition, RunSummary

LISTED_MEASURES = {"test_error": "Error", "knn_accuracy": "5-NN", "trustworthiness": "Trust"}
THUMBNAIL_SIZE = 112  # pixels; twice the displayed size


def find_differing_settings(definitions: Mapping[str, RunDefinition]) -> dict[str, dict[str, Any]]:
    """Return, by run ID, the initial settings in which the runs on its data differ.

    The run's rarest value is first.
    """
    items = {  # each is (data, setting, value)
        run_id: [
            (schema.fingerprint, name, getattr(plan.config, name))
            for name in plan.config.list_effective_settings(schema)
        ]
        for run_id, (plan, schema) in definitions.items()
    }
    run_counts = Counter(chain.from_iterable(items.values()))
    value_counts = Counter((dataset_id, name) for dataset_id, name, _ in run_counts)
    return {
        run_id: {
            name: value
            for dataset_id, name, value in sorted(run_items, key=run_counts.__getitem__)
            if value_counts[dataset_id, name] > 1
        }
        for run_id, run_items in items.items()
    }


def sort_run_ids(values: Mapping[str, Any], is_descending: bool) -> list[str]:
    """Sort run IDs by value, with text in natural order. None and NaN come last in either order."""

    def get_sort_key(run_id: str) -> Any:
        value = values[run_id]
        return get_natural_sort_key(value.casefold()) if isinstance(value, str) else value

    missing = [
        run_id
        for run_id, value in values.items()
        if value is None or (isinstance(value, float) and not isfinite(value))
    ]
    present = [run_id for run_id in values if run_id not in missing]
    return sorted(present, key=get_sort_key, reverse=is_descending) + missing


def render_run_thumbnail(summary: RunSummary | None, name: str) -> Markup:
    if summary is None:
        return render_tag("div", "–", class_="run-thumbnail", title="This run cannot be loaded.")
    image = rasterise_scatter(summary.points, summary.labels, THUMBNAIL_SIZE)
    return render_image(image, f"The map of {name}", class_="run-thumbnail")


def render_run_cells(
    details: list[str], summary: RunSummary | None, settings: Mapping[str, Any]
) -> Markup:
    """Render the cells between a run's name and its buttons. `details` are lines of text."""
    cells = [render_tag("div", *(render_tag("small", line, title=line) for line in details))]
    for name, label in LISTED_MEASURES.items():
        value = summary.measures.get(name) if summary else None
        text = "–" if value is None else format_number(value)
        cells.append(render_tag("div", text, class_="measure", data_label=label))
    items = [(SETTINGS[name].label, format_setting(value)) for name, value in settings.items()]
    chips = (render_tag("span", f"{label} ", render_tag("b", text)) for label, text in items)
    title = "\n".join(f"{label}: {text}" for label, text in items)
    cells.append(render_tag("div", *chips, class_="settings", title=title))
    return render_tag("div", *cells, class_="run-cells")
