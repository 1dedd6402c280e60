"""Widgets for what defines a run: its data, its preset and the settings that are not live."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import streamlit as st

from aecore.config.presets import PRESETS
from aecore.config.settings import SETTINGS, Config, format_setting, get_choices
from aecore.data import BUILT_IN, Schema
from aecore.data.downloads import DOWNLOADS, is_downloaded
from aecore.errors import LabError
from aecore.models.weights import count_parameters
from aeui.panels.controls.settings import get_setting_label
from aeui.panels.gallery.datasets import summarise_dataset
from aeui.server.pictures import get_dataset_picture_url, get_preset_picture_url
from aeui.service.metadata import RunMetadata, make_labels_unique
from aeui.service.workspace import Workspace
from aeui.sessions.commands import ChangeSetting, ChooseDataset, ChoosePreset
from aeui.sessions.navigation import PRESET_DATASETS
from aeui.sessions.view_session import ViewSession
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.picker import Choice, show_picker


def get_widget_key(session: ViewSession, name: str) -> str:
    """Each preset and data set has its own form, whose widgets start from its own values."""
    return f"{session.page.name}.{session.metadata.preset}.{session.metadata.data}.{name}"


def show_settings(session: ViewSession, names: Iterable[str]) -> None:
    config, schema = session.config, session.run.schema
    editable = _list_editable_settings(config, schema)
    for name in names:
        if name in editable:
            _show_setting(session, name, config, schema)


def show_setting_groups(session: ViewSession, excluded: Collection[str]) -> None:
    """Show the settings not in `excluded`, in expanders that cost nothing while closed."""
    groups: dict[str, list[str]] = {}
    for name in _list_editable_settings(session.config, session.run.schema):
        if name not in excluded:
            groups.setdefault(SETTINGS[name].group, []).append(name)
    for group, names in groups.items():
        expander = st.expander(group, key=f"{session.page.name}.group.{group}", on_change="rerun")
        if expander.open:
            with expander:
                show_settings(session, names)


def _list_editable_settings(config: Config, schema: Schema) -> list[str]:
    """Live settings are excluded: their sliders are on the board."""
    return [name for name in config.list_effective_settings(schema) if not SETTINGS[name].live]


def _show_setting(session: ViewSession, name: str, config: Config, schema: Schema) -> None:
    setting, value = SETTINGS[name], getattr(config, name)
    if name == "labels":  # there cannot be more labels than examples
        max_labels = max(schema.examples, 2 * (setting.low or 0))
        setting, value = replace(setting, high=max_labels), min(value, max_labels)
    show_widget = partial(
        show_bound_widget,
        key=get_widget_key(session, name),
        value=format_setting(value) if isinstance(value, tuple) else value,
        on_change=lambda new_value: session.dispatch_command(ChangeSetting(name, new_value)),
        label=get_setting_label(name, config),
        help=setting.help,
        disabled=name in session.locked_controls,
    )
    if isinstance(value, bool):
        show_widget(st.toggle)
    elif isinstance(value, tuple):
        show_widget(st.text_input)
    elif isinstance(value, str):
        show_widget(st.selectbox, options=get_choices(name))
    elif isinstance(value, int) and name != "labels":
        show_widget(st.number_input, step=1)  # unbounded, so that Config's error names the limit
    elif setting.log:
        stops = list(map(type(value), setting.list_log_stops(value)))
        show_widget(st.select_slider, options=stops, format_func="{:,.10g}".format)
    else:
        assert setting.low is not None and setting.high is not None
        low, high = float(setting.low), float(setting.high)
        show_widget(st.slider, min_value=low, max_value=high, step=0.01)


def get_dataset_labels(workspace: Workspace) -> dict[str, str]:
    available = [name for name in BUILT_IN if name not in DOWNLOADS or is_downloaded(name)]
    return {name: name for name in available} | workspace.datasets.get_names()


def show_dataset_picker(session: ViewSession) -> None:
    datasets = session.workspace.datasets
    choices = [
        Choice(key, name, summarise_dataset(datasets, key), get_dataset_picture_url(key))
        for key, name in get_dataset_labels(session.workspace).items()
    ]
    if (current := session.metadata.data) not in [choice.id for choice in choices]:
        summary = "Its files are no longer available."
        choices.append(Choice(current, session.metadata.data_name, summary, ""))
    show_picker(
        f"{session.page.name}.data",
        "Data",
        choices,
        current,
        lambda dataset_id: session.dispatch_command(ChooseDataset(dataset_id)),
        hint="What to learn from. The Data page adds your own.",
        is_locked="data" in session.locked_controls,
    )


@lru_cache(maxsize=32)
def list_compatible_presets(schema: Schema) -> tuple[str, ...]:
    names = []
    for name in PRESETS:
        with suppress(LabError):
            count_parameters(Config.preset(name).adapt_to(schema), schema)
            names.append(name)
    return tuple(names)


def show_preset_picker(session: ViewSession) -> None:
    """Until the user chooses data, each preset brings its own, so all of them are offered."""
    current, has_chosen_dataset = session.metadata.preset, session.has_chosen_dataset
    offered = list_compatible_presets(session.run.schema) if has_chosen_dataset else PRESETS
    choices = []
    for name in dict.fromkeys((*offered, current)):
        summary, dataset_id = PRESETS[name].summary, PRESET_DATASETS.get(name)
        if dataset_id and dataset_id != session.metadata.data:
            summary += f" {'Best' if has_chosen_dataset else 'Opens'} on {dataset_id}."
        choices.append(Choice(name, name, summary, get_preset_picture_url(name)))
    show_picker(
        f"{session.page.name}.preset",
        "Architecture",
        choices,
        current,
        lambda preset: session.dispatch_command(ChoosePreset(preset)),
        hint="Each is a starting point: change anything. The sizes are those for its own data.",
        is_locked=bool(session.locked_controls),  # another preset would bypass every lock
    )


def get_run_labels(workspace: Workspace, runs: Iterable[RunMetadata]) -> dict[str, str]:
    """Return a distinct label for each run by ID: its name and its data set's."""
    run_names, dataset_names = workspace.experiments.get_run_names(), workspace.datasets.get_names()
    labels = {
        run.id: f"{run_names.get(run.id, run.name)} · {dataset_names.get(run.data, run.data_name)}"
        for run in runs
    }
    return make_labels_unique(labels)
