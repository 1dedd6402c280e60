"""The header of My runs, which sorts its rows."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from aecore.analysis.quality import MEASURE_LABELS
from aecore.config.settings import SETTINGS
from aeui.panels.comparison.ranking import MEASURE_SIGNS
from aeui.panels.comparison.results import MEASURE_DESCRIPTIONS
from aeui.panels.comparison.run_table import LISTED_MEASURES, sort_run_ids
from aeui.service.metadata import RunMetadata, make_labels_unique
from aeui.service.summaries import get_summary
from aeui.service.workspace import Workspace

type RunSettings = Mapping[str, Mapping[str, Any]]  # by run ID

ORDER_KEY, PAGE_KEY, SETTING_MENU_KEY = "run-order", "run-page", "sort-setting"
DEFAULT_ORDER = "created", True  # the column, and whether it descends
# In pixels, as in run_list.css.
NEWEST_WIDTH, NAME_WIDTH, DATA_WIDTH, MEASURE_WIDTH = 84, 190, 130, 62


def _get_order() -> tuple[str, bool]:
    column, is_descending = st.session_state.get(ORDER_KEY, DEFAULT_ORDER)
    return column, is_descending


def _select_column(column: str) -> None:
    """Sort by `column`, with the best or the newest first. Selecting it again reverses that."""
    current_column, is_descending = _get_order()
    if column != current_column:
        is_descending = not (column == "created" or MEASURE_SIGNS.get(column, -1) > 0)
    st.session_state.update({ORDER_KEY: (column, not is_descending)})


def _select_setting() -> None:
    if (name := st.session_state.get(SETTING_MENU_KEY)) in SETTINGS:
        _select_column(name)


def get_page_key() -> str:
    """Return the key of the pagination, which returns to its first page when the order changes."""
    return f"{PAGE_KEY}-{_get_order()}"


def show_header(settings: RunSettings) -> None:
    current_column, is_descending = _get_order()
    arrow = " ↓" if is_descending else " ↑"

    def show_column(column: str, label: str, width: int, description: str) -> None:
        label += arrow * (column == current_column)
        st.button(
            label, key=f"sort-{column}", on_click=_select_column, args=(column,),
            type="tertiary", width=width, help=f"Sort by {description}",
        )  # fmt: skip

    with st.container(horizontal=True, vertical_alignment="center", key="run-header"):
        show_column("created", "Date", NEWEST_WIDTH, "when the run was made.")
        show_column("name", "Run", NAME_WIDTH, "name.")
        show_column("data_name", "Data", DATA_WIDTH, "data set.")
        for name, label in LISTED_MEASURES.items():
            description = f"{MEASURE_LABELS[name]}. {MEASURE_DESCRIPTIONS.get(name, '')}"
            show_column(name, label, MEASURE_WIDTH, description)
        if names := {name for values in settings.values() for name in values}:
            labels = make_labels_unique({n: s.label for n, s in SETTINGS.items() if n in names})
            current_label = labels.get(current_column)
            order = f", by {current_label}{arrow}" if current_label else ""
            st.menu_button(
                f"Settings that differ{order}",
                labels,
                key=SETTING_MENU_KEY,
                format_func=labels.__getitem__,
                on_click=_select_setting,
                type="tertiary",
                help="Sort by one of the settings in which runs on the same data differ.",
            )


def sort_runs(
    workspace: Workspace, runs: list[RunMetadata], settings: RunSettings
) -> list[RunMetadata]:
    """A deleted run keeps its position, so that its Undo button replaces its row."""
    column, is_descending = _get_order()

    def get_value(metadata: RunMetadata) -> Any:
        if column in LISTED_MEASURES:
            summary = get_summary(workspace, metadata)
            return summary.measures.get(column) if summary else None
        if column in SETTINGS:
            return settings.get(metadata.id, {}).get(column)
        return getattr(metadata, column)

    runs_by_id = {metadata.id: metadata for metadata in runs}
    values = {metadata.id: get_value(metadata) for metadata in runs}
    return [runs_by_id[run_id] for run_id in sort_run_ids(values, is_descending)]
