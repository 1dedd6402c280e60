"""The row of controls that say how an upload is read. They show even if it is refused."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from aecore.data import Dataset
from aecore.data.options import Background
from aecore.data.readers.dispatch import IMAGE_SUFFIXES, SHEET_SUFFIXES, Contents
from aecore.data.readers.examples import Examples
from aecore.data.readers.layout import Table
from aeui.widgets.bound_widgets import ChangeHandler, show_bound_selectbox, show_bound_widget
from aeui.widgets.upload_state import UploadState

CONTROL_WIDTH = 170  # pixels; two fit side by side on a phone
MAX_LISTED_HEADER_ROWS = 60
TEXT_SUFFIXES = {*SHEET_SUFFIXES, ".vec"} - {".xlsx"}
ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16-le": "Unicode",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1252": "Western",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp850": "DOS Western",
    "cp852": "DOS Central European",
    "cp866": "DOS Cyrillic",
    "mac-roman": "Mac Western",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
}
HOLDOUT_HELP = (
    "Every example of these classes goes to the test split. The model never trains on them, so "
    "you can see whether it finds them anomalous."
)


def show_layout_options(state: UploadState, contents: Contents | None) -> None:
    """`contents` is None if the upload cannot be parsed."""
    options, suffix = state.options, state.upload.suffix
    table = contents if isinstance(contents, Table) else None
    if suffix in SHEET_SUFFIXES:
        inferred = table.header_rows if table and options.header_rows is None else None
        labels = {str(count): str(count) for count in range(MAX_LISTED_HEADER_ROWS + 1)}
        _show_select(
            state,
            "Header rows",
            "" if options.header_rows is None else str(options.header_rows),
            {"": _format_automatic(None if table and table.ambiguity else inferred)} | labels,
            lambda count: state.set_layout_option("header_rows", int(count) if count else None),
            "How many non-blank rows are above the data: titles, column names and units.",
        )
    has_images = suffix in IMAGE_SUFFIXES or isinstance(contents, Examples)
    if options.transpose or (suffix and not has_images):
        _show_select(
            state,
            "Each example is",
            "column" if options.transpose else "row",
            {"row": "a row", "column": "a column"},
            lambda axis: state.set_layout_option("transpose", axis == "column"),
            "The table's orientation. Gene expression tables have a column for each sample.",
        )
    if suffix in TEXT_SUFFIXES or state.upload.has_encoded_names:
        used = table.encoding if table and not options.encoding else None
        labels = {name: f"{name}: {script}" for name, script in ENCODINGS.items()}
        _show_select(
            state,
            "Encoding",
            options.encoding or "",
            {"": _format_automatic(used or None)} | labels,
            lambda name: state.set_layout_option("encoding", name or None),
            "Change it if names look wrong.",
        )


def show_dataset_options(state: UploadState, contents: Contents, dataset: Dataset | None) -> None:
    """`dataset` is None if the options are invalid for `contents`."""
    options = state.options
    reading = dataset.reading if dataset else None
    choices = reading.label_choices if reading else getattr(contents, "label_choices", ())
    label = (reading.label if reading else options.label) or options.label or ""
    if choices or label:
        _show_select(
            state,
            "Label column",
            label,
            {"": "(no labels)"} | {name: name for name in (*choices, label) if name},
            state.set_label,
            "Labels colour the plots and can train a classifier. They are never an input.",
            # The editor sets the label too. A new widget cannot report the label from before.
            key_suffix=str(state.last_edit_id),
        )
    if isinstance(contents, Examples) and contents.background:
        _show_select(
            state,
            "Background",
            contents.background,
            {background.value: background.value for background in Background},
            partial(state.set_option, "background"),
            "The colour behind transparent pixels.",
        )
    if contents.given_split:
        _show_select(
            state,
            "Train/test split",
            "random" if options.resplit else "given",
            {"given": "as given", "random": "one in five"},
            lambda split: state.set_option("resplit", split == "random"),
            "Keep the split of the files, or test on a fifth of each class.",
        )
    if len(state.classes) > 1:
        source = state.classes, label, options.header_rows, options.transpose, options.encoding
        show_bound_widget(
            st.multiselect,
            state.get_widget_key(f"holdout-{hash(source)}"),
            list(options.holdout_classes),
            partial(state.set_option, "holdout_classes"),
            label="Classes to hold out",
            options=state.classes,
            placeholder="none",
            help=HOLDOUT_HELP,
            select_all=False,
            width=260,
        )


def _format_automatic(value: object) -> str:
    return "automatic" if value is None else f"{value} (automatic)"


def _show_select(
    state: UploadState,
    label: str,
    value: str,
    labels: Mapping[str, str],
    on_change: ChangeHandler,
    tooltip: str,
    key_suffix: str = "",
) -> None:
    key = state.get_widget_key(label + key_suffix)
    show_bound_selectbox(
        key, value, on_change, labels, label=label, help=tooltip, width=CONTROL_WIDTH
    )
