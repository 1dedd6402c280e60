"""Tune, on the Sweep page: a goal and a time budget, the search's progress, and its conclusion."""

import streamlit as st

from aecore.config.settings import SETTINGS, Config
from aecore.config.spec import RunSpec
from aecore.errors import LabError
from aecore.paths import ASSETS_DIRECTORY
from aecore.tune.goals import GOALS
from aecore.tune.search import Search, create_search, list_default_settings
from aecore.tune.trials import Budget, Tuning, create_trials_csv
from aeui.panels.tune.report import render_tuning_report
from aeui.server.downloads import File
from aeui.service.tuning import TuningRecord
from aeui.service.workspace import Workspace
from aeui.widgets.context import catch_errors, escape_markdown
from aeui.widgets.download import show_download_button
from aeui.widgets.navigation import open_in_lab

BUDGET_LABELS = {15: "15 s", 30: "30 s", 60: "1 min", 180: "3 min", 600: "10 min"}
DEFAULT_SECONDS, REFRESH_INTERVAL_SECONDS = 60, 1


def render_tuning(workspace: Workspace, spec: RunSpec) -> None:
    """Show the form for a search from `spec`, and below it the user's latest search."""
    record = workspace.tuning.record
    is_running = record is not None and record.is_running
    st.html(ASSETS_DIRECTORY / "tune.css")
    with st.container(key="tune-form"):
        search, seconds = _show_form(workspace, spec, is_running)
    with st.container(key="tune-search"):
        if record and is_running:
            _show_running_search(workspace, record)
        elif record:
            _show_ended_search(workspace, record, seconds)
        elif search:
            preview = Tuning(search=search, data=spec.dataset_id, budget=Budget(seconds))
            st.html(render_tuning_report(preview))


def _show_form(workspace: Workspace, spec: RunSpec, is_running: bool) -> tuple[Search | None, int]:
    """Return the search, unless it is invalid, and the time budget in seconds."""
    schema = workspace.datasets.get_schema(spec.dataset_id)
    base = Config.preset(spec.preset, **spec.overrides)
    config = base.adapt_to(schema)
    with st.container(horizontal=True, gap="medium"):
        goal = st.segmented_control(
            "Goal", list(GOALS), default="compress", required=True, key="tune.goal",
            format_func=lambda name: GOALS[name].label, persist_state="session",
            help="  \n".join(f"**{goal.label}.** {goal.summary}" for goal in GOALS.values()),
        )  # fmt: skip
        seconds = st.segmented_control(
            "Time budget", list(BUDGET_LABELS), default=DEFAULT_SECONDS, required=True,
            format_func=BUDGET_LABELS.__getitem__, key="tune.seconds", persist_state="session",
            help="For the whole search. It gives way to your live runs, and goes on while you are "
            "on other pages.",
        )  # fmt: skip
    assert goal and seconds
    options = [name for name in config.list_effective_settings(schema) if name != "seed"]
    default_names = list_default_settings(config, goal, schema)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = st.multiselect(
            "Settings to search", options, default_names, lambda name: SETTINGS[name].label,
            key=f"tune.settings.{'.'.join([*default_names, *options])}", persist_state="session",
            help="Any number of settings. The others keep the values that the search starts from.",
        )  # fmt: skip
        try:
            search, note = create_search(base, goal, schema, dict.fromkeys(names, ())), ""
        except LabError as error:
            search, note = None, str(error)
        st.button(
            "Start tuning", type="primary", disabled=is_running or not search,
            on_click=catch_errors(workspace.tuning.start_search),
            args=(search, spec.preset, spec.dataset_id, seconds),
            help="Trials are chosen on a fifth of the training data. The test split only reports.",
        )  # fmt: skip
    if note:
        st.warning(escape_markdown(note))
    else:
        st.caption(GOALS[goal].summary)
    return search, seconds


def _describe_search(record: TuningRecord) -> str:
    goal = GOALS[record.tuning.search.goal]
    return escape_markdown(f"{goal.label}: {record.preset} on {record.data_name}")


@st.fragment(run_every=REFRESH_INTERVAL_SECONDS)
def _show_running_search(workspace: Workspace, record: TuningRecord) -> None:
    if not record.is_running or workspace.tuning.record is not record:
        st.rerun()
    tuning = record.tuning
    latest = tuning.trials[-1] if tuning.trials else None
    activity = "searching"
    if latest and latest.status != "running":
        activity = "training the choice on all of the training data"
    elif latest and latest.purpose == "confirm":
        activity = "confirming the best settings"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        share = min(tuning.seconds / tuning.budget.seconds, 1.0)
        st.progress(share, f"{_describe_search(record)}, {activity}")
        st.button(
            "Finish now", on_click=workspace.tuning.finish_search,
            help="Choose among the trials so far.",
        )  # fmt: skip
        st.button(
            "Discard", on_click=workspace.tuning.discard_search,
            help="Stop the search, and delete its trials.",
        )  # fmt: skip
    st.html(render_tuning_report(tuning))


def _show_ended_search(workspace: Workspace, record: TuningRecord, seconds: int) -> None:
    tuning, continue_search = record.tuning, catch_errors(workspace.tuning.continue_search)
    if record.error:
        st.warning(f"{_describe_search(record)} has stopped. {escape_markdown(record.error)}")
    elif tuning.conclusion:
        st.subheader(escape_markdown(tuning.conclusion.sentence), anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        if record.error:
            st.button("Resume", on_click=continue_search, help="Go on from the trials so far.")
        else:
            _show_open_button(workspace, record.run_id)
            st.button(
                "Search longer", on_click=continue_search, args=(seconds,),
                help=f"Go on from these trials for another {BUDGET_LABELS[seconds]}.",
            )  # fmt: skip
        show_download_button(
            "Trials",
            "tune.results",
            lambda: File("results.csv", create_trials_csv(tuning)),
            "A row for each trial.",
            stretch=False,
        )
        if not record.error:
            st.caption(f"{_describe_search(record)}, in {tuning.seconds:.0f} s.")
    st.html(render_tuning_report(tuning))


def _show_open_button(workspace: Workspace, run_id: str) -> None:
    metadata = workspace.repository.metadata.get(run_id)
    is_deleted = metadata is None or bool(metadata.deleted)
    tooltip = "This run has been deleted." if is_deleted else "Open the chosen run in the Lab."
    if st.button("Open", type="primary", disabled=is_deleted, help=tooltip):
        open_in_lab(run_id)
