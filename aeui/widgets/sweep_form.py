"""The form that defines a sweep. Its values persist while other pages are shown."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import streamlit as st

from aecore.config.settings import SETTINGS, Config, format_setting, get_choices
from aecore.config.spec import RunSpec, infer_spec
from aecore.data import Schema
from aecore.data.text import format_count
from aecore.errors import LabError
from aecore.sweep.axes import create_checked_sweep, find_problem, normalise_values
from aecore.sweep.estimate import estimate_seconds
from aecore.sweep.grid import Sweep
from aeui.service.sweeps import validate_grid_size
from aeui.service.workspace import Workspace
from aeui.widgets.context import catch_errors, escape_markdown
from aeui.widgets.controls import get_dataset_labels, list_compatible_presets
from aeui.widgets.sessions import get_last_lab_run_id

LAB_OPTION = "lab"
MAX_TEXT_LENGTH = 2000
DEFAULT_VALUES = {
    "latent": "1, 2, 4, 8",
    "noise_level": "0, 0.25, 0.5",
    "hidden": "32, 128-64, 256-128-64",
    "head": "none, 64",
    "contraction": "0, 0.1, 1",
    "continuity": "0, 10, 100",
    "weight_decay": "0, 0.001, 0.01",
    "kl_warmup": "0, 0.5",
    "pretrain_share": "0.3, 0.6, 0.9",
    "flow_share": "0.3, 0.6, 0.9",
    "token_size": "1, 2, 4",
    "patches_per_side": "2, 4, 7",
    "correlation_weight": "0, 2, 8",
    "revival": "0, 0.003, 0.03",
}


class SweepForm(NamedTuple):
    sweep: Sweep
    dataset_id: str


def request_sweep_start() -> None:
    """A callback runs before the form is read, so it only sets a flag for `show_sweep_form`."""
    st.session_state["sweep.start_requested"] = True


def start_sweep(workspace: Workspace, sweep: Sweep, preset: str, dataset_id: str) -> None:
    record = workspace.sweeps.start_sweep(sweep, preset, dataset_id)
    st.session_state["sweep.selected_id"] = record.id


def show_sweep_form(workspace: Workspace, spec: RunSpec) -> SweepForm | None:
    """Show the form, and start its sweep if that was requested. Return None if it is invalid."""
    is_start_requested = st.session_state.get("sweep.start_requested", False)
    base = Config.preset(spec.preset, **spec.overrides)
    schema = workspace.datasets.get_schema(spec.dataset_id)
    defaults = list_default_values(base, schema)
    texts = _show_axis("Vary", defaults, list(defaults))
    texts |= _show_axis("And vary", defaults, ["", *(n for n in defaults if n not in texts)])
    tooltip = "How often to repeat each run, from other random weights."
    seed_count = st.slider("Seeds", 1, 5, help=tooltip, **_get_persistence("seeds"))
    st.session_state["sweep.start_requested"] = False
    try:
        vary = {name: normalise_values(name, _split_values(text)) for name, text in texts.items()}
        validate_grid_size(vary, seed_count)
        sweep, problems = create_checked_sweep(base, vary, seed_count, schema)
        _show_estimate(workspace, sweep, spec.dataset_id)
    except LabError as error:
        st.error(escape_markdown(str(error)))
        return None
    if problems:
        skipped = format_count(len(problems), "invalid combination")
        st.warning(escape_markdown(f"It skips {skipped}. {problems[0]}"))
    tooltip = "It gives way to your live runs, and goes on while you are on other pages."
    st.button(
        "Start the sweep", type="primary", width="stretch", on_click=request_sweep_start,
        help=tooltip,
    )  # fmt: skip
    if is_start_requested:
        catch_errors(start_sweep)(workspace, sweep, spec.preset, spec.dataset_id)
    return SweepForm(sweep, spec.dataset_id)


def _get_persistence(name: str) -> dict[str, Any]:
    return {"key": f"sweep.{name}", "persist_state": "session"}


def show_base_pickers(workspace: Workspace) -> RunSpec:
    lab_spec, labels = _find_lab_spec(workspace), get_dataset_labels(workspace)
    ids = list(labels)
    index = ids.index(lab_spec.dataset_id) if lab_spec and lab_spec.dataset_id in ids else 0
    dataset_id = st.selectbox(
        "Data",
        ids,
        index,
        labels.__getitem__,
        help="What to learn from.",
        **_get_persistence("data"),
    )
    schema = workspace.datasets.get_schema(dataset_id)
    bases = {name: name for name in list_compatible_presets(schema)}
    if lab_spec and not find_problem(
        Config.preset(lab_spec.preset, **lab_spec.overrides), {}, schema
    ):
        bases[LAB_OPTION] = "the Lab's settings"
    base = st.selectbox(
        "Start from", list(bases), format_func=bases.__getitem__,
        help="What every run has in common.", **_get_persistence("base"),
    )  # fmt: skip
    if base == LAB_OPTION and lab_spec:
        return lab_spec._replace(dataset_id=dataset_id)
    return RunSpec(base, {}, dataset_id)


def _find_lab_spec(workspace: Workspace) -> RunSpec | None:
    with suppress(LabError):
        metadata = workspace.experiments.get_metadata(get_last_lab_run_id() or "")
        run = workspace.experiments.get_run(metadata.id)
        return infer_spec(metadata.preset, run.schema, run.plan.get_config_at(run.step))
    return None


def _show_estimate(workspace: Workspace, sweep: Sweep, dataset_id: str) -> None:
    cache_key = sweep.model_dump_json(), dataset_id
    cached_key, seconds = st.session_state.get("sweep.estimate", (None, 0))
    if cached_key != cache_key:
        dataset = workspace.datasets.load_dataset(dataset_id)
        # The estimate trains the largest cell for a few steps.
        workspace.reserve_memory(*workspace.sweeps.validate_sweep(sweep, dataset_id))
        seconds = estimate_seconds(sweep, dataset, workspace.sweeps.worker_count)
        st.session_state["sweep.estimate"] = cache_key, seconds
    duration = f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
    run_count = format_count(len(sweep.cells()), "run")
    st.caption(f"{run_count}: about {duration} if nothing else trains.")


def _show_axis(label: str, defaults: dict[str, str], names: list[str]) -> dict[str, str]:
    """Return the text of the values by the selected setting's name, if one is selected."""
    name = st.selectbox(
        label,
        names,
        format_func=lambda name: SETTINGS[name].label if name else "nothing else",
        help="A setting that differs from run to run.",
        **_get_persistence(label),
    )
    if not name:
        return {}
    text = st.text_input(
        f"Values of {SETTINGS[name].label}",
        defaults[name],
        help=f"{SETTINGS[name].help} Separate the values with commas.",
        **_get_persistence(f"values.{name}.{defaults[name]}"),
    )
    return {name: text}


def _split_values(text: str) -> list[str]:
    if len(text) > MAX_TEXT_LENGTH:
        raise LabError(f"The values have {len(text):,} characters; the limit is {MAX_TEXT_LENGTH}.")
    # With semicolons as separators, commas are decimal marks.
    values = text.replace(",", ".").split(";") if ";" in text else re.split(r"[,\s]+", text)
    return [value.strip() for value in values if value.strip()]


@lru_cache(maxsize=32)
def list_default_values(base: Config, schema: Schema) -> dict[str, str]:
    """Return the suggested values of each setting that can vary for this network and data."""
    config, defaults = base.adapt_to(schema), {}
    for name in config.list_effective_settings(schema):
        candidates = dict.fromkeys(_list_candidate_values(name, config))
        values = [value for value in candidates if not find_problem(base, {name: value}, schema)]
        if name != "seed" and len(values) > 1:
            defaults[name] = ", ".join(values)
    return defaults


def _list_candidate_values(name: str, base: Config) -> Sequence[str]:
    value, setting = getattr(base, name), SETTINGS[name]
    if name == "latent" and base.quantised:  # a whole number of tokens
        return [str(count * base.token_size) for count in (1, 2, 4, 8)]
    is_dictionary_size = name == "latent" and base.unit_decoder  # it must stay overcomplete
    if name in DEFAULT_VALUES and not is_dictionary_size:
        return DEFAULT_VALUES[name].split(", ")
    if setting.low is None or setting.high is None:
        return get_choices(name) or ("false", "true")
    value = value or type(value)(setting.high / 100)  # a penalty that is switched off
    scaled = (float(f"{value * factor:.3g}") for factor in (0.25, 1, 4))
    return [format_setting(type(value)(min(max(v, setting.low), setting.high))) for v in scaled]
