"""The one owner of what a browser tab shows on a page: the experiment, the step and the inputs.

Panels, controls, exports and links read it. Only `dispatch_command` changes it.
"""

import secrets
import threading
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from aecore.config.settings import Config
from aecore.config.spec import RunSpec, infer_spec, select_sparsity, suggest_overrides
from aecore.errors import LabError
from aecore.run import Run
from aecore.training.plan import MORE_EPOCHS
from aeui.links import Link, format_assignment_query, format_link
from aeui.panels.base import ExperimentView, PanelContext, SweepView
from aeui.panels.explore.search import find_matches
from aeui.panels.flow.diagnosis import diagnose_run
from aeui.panels.inputs import Inputs
from aeui.panels.layout import Layout
from aeui.service.experiment import NOISE_FREE_OVERRIDES, get_latest_step
from aeui.service.metadata import RunMetadata
from aeui.service.workspace import Workspace
from aeui.sessions import assignments, commands, navigation
from aeui.sessions.navigation import PageOptions

MAX_ADDRESS_CHANGES = 100  # proxies refuse long URLs; `run` then identifies the run alone
MAX_CONTROL_VALUES = 64
PAD_INPUTS = ("strokes", "erasures", "drawn_class", "decoded_class")  # are cleared together

# By ID. A session lives as long as its tab's Streamlit session, which holds the reference.
_sessions: WeakValueDictionary[str, ViewSession] = WeakValueDictionary()


def find_session(session_id: str, owner: str) -> ViewSession | None:
    session = _sessions.get(session_id)
    return session if session and session.workspace.owner == owner else None


class ViewSession:
    def __init__(self, workspace: Workspace, browser_id: str, page: PageOptions) -> None:
        self.id = secrets.token_hex(16)
        self.workspace, self.page, self._browser_id = workspace, page, browser_id
        self.experiment_id = ""  # stays empty on a page without an experiment
        self.selected_step: int | None = None  # None follows the latest step
        self.selected_run_ids: tuple[str, ...] | None = None  # on a page that compares runs
        self.inputs = Inputs()
        self.content = commands.SetContent(_build_empty_layout)
        self.lock = threading.RLock()  # held to read several fields consistently
        self.on_content_change: Callable[[], object] | None = None  # wakes the tab's WebSocket
        self._experiments, self._training = workspace.experiments, workspace.training
        self._steered_step = 0  # of the last change, which may lie beyond the latest step
        self._last_link: Link | None = None  # recreates the experiment if it is removed
        self._last_started_name = ""  # empty if the experiment was never trained or kept
        self._chosen_dataset_id = ""  # the last one that was not a preset's suggestion
        _sessions[self.id] = self

    # Reading

    @property
    def metadata(self) -> RunMetadata:
        return self._experiments.get_metadata(self.experiment_id)

    @property
    def run(self) -> Run:
        """The primary run at its latest step."""
        return self._experiments.get_run(self.experiment_id)

    @property
    def displayed_step(self) -> int:
        latest_step = get_latest_step(self._experiments.get_runs(self.experiment_id))
        return latest_step if self.selected_step is None else min(self.selected_step, latest_step)

    @property
    def config(self) -> Config:
        """The settings at the displayed step."""
        pending_step = self._steered_step if self.selected_step is None else 0
        return self.run.plan.get_config_at(max(self.displayed_step, pending_step))

    @property
    def spec(self) -> RunSpec:
        """The specification of a new run with the settings at the displayed step."""
        return infer_spec(self.metadata.preset, self.run.schema, self.config)

    @property
    def link(self) -> Link:
        """The link that repeats this run."""
        run, metadata = self.run, self.metadata
        spec = infer_spec(metadata.preset, run.schema, run.config)
        return Link(spec, run.changes, metadata.pace, metadata.assignment)

    @property
    def locked_controls(self) -> frozenset[str]:
        assignment = self.metadata.assignment
        return assignment.locked_names if assignment else frozenset()

    @property
    def has_chosen_dataset(self) -> bool:
        """False while the data is merely the preset's, and so may change with the preset."""
        metadata = self.metadata
        is_suggested = metadata.data == navigation.get_preset_dataset(metadata.preset)
        return metadata.data == self._chosen_dataset_id or not is_suggested

    def get_address_query(self) -> dict[str, str]:
        with self.lock:
            link = self.link
            link = link._replace(changes=()) if len(link.changes) > MAX_ADDRESS_CHANGES else link
            query = format_link(link) | {"run": self.experiment_id}
            return query | format_assignment_query(link.assignment)

    def get_experiment_view(self) -> ExperimentView:
        with self.lock:
            status = self._training.get_status(self.experiment_id)
            runs = self._experiments.get_runs(self.experiment_id)
            return ExperimentView(
                status=status,
                runs=runs,
                names=self._experiments.get_member_names(self.experiment_id),
                selected_step=self.selected_step,
                config=self.config,
                link=self.link,
                is_kept=self.metadata.kept,
                locked_controls=self.locked_controls,
            )

    def get_displayed_run(self) -> Run:
        """Return the primary run at the displayed step, replaying it if necessary."""
        view = self.get_experiment_view()
        return view.runs[0].rewind(view.step)

    # Commands

    def dispatch_command(self, command: commands.Command) -> list[str]:
        """Apply `command`, or raise LabError. Return the errors that did not prevent it."""
        errors: list[str] = []
        with self.lock:
            match command:
                case commands.SetContent():
                    if command.compared_runs != self.content.compared_runs:
                        self._reset_pointer()
                    self.content = command
                case commands.SelectRuns(run_ids=run_ids):
                    self.selected_run_ids = run_ids
                case commands.SetInputs(inputs=inputs):
                    self._update_inputs(inputs)
                case commands.ClearInput(value=name):
                    self._clear_inputs(*PAD_INPUTS if name == "strokes" else [name])
                case commands.PickExample(value=item):
                    self._clear_inputs(*PAD_INPUTS, "selected_example")
                    self._update_inputs(Inputs.model_validate({"item": item}))
                case commands.SelectMatch():
                    if self.experiment_id and self.inputs.search.strip():
                        for index in find_matches(self.run.data, self.inputs.search)[:1].tolist():
                            self._update_inputs(Inputs(selected_example=index))
                case commands.SelectGroup():  # FrameRenderer replaces it if there is such a map
                    raise LabError("There is no group to select on this page.")
                case commands.RedrawSample():
                    self._update_inputs(Inputs(sample_index=self.inputs.sample_index + 1))
                case commands.SetSweepCancelled(value=is_cancelled):
                    if isinstance(subject := self.content.subject, SweepView):
                        self.workspace.sweeps.set_cancelled(subject.record.id, is_cancelled)
                case _ if self.page.default_query is None:
                    raise LabError("This page has no run to control.")
                case commands.OpenLink(query=query):
                    self._open_link(query, errors.append)
                case commands.OpenExperiment(experiment_id=experiment_id):
                    if found := self._find_experiment(experiment_id, errors.append):
                        self._show_experiment(found)
                case _:
                    self._control_experiment(command)
            if self.experiment_id and not isinstance(command, commands.InputCommand):
                self._remember_experiment()
        if isinstance(command, commands.SetContent) and (listener := self.on_content_change):
            listener()  # each rerun of a page ends its changes with this command
        return errors

    def _control_experiment(
        self, command: commands.ExperimentCommand | commands.RestartCommand
    ) -> None:
        assignments.check_command(self.metadata.assignment, command)
        experiment_id, spec = self.experiment_id, self.spec
        match command:
            case commands.Play():
                self.selected_step = None
                self._training.start_training(experiment_id)
            case commands.Extend():
                self.selected_step = None
                self._training.extend_experiment(experiment_id)
            case commands.Pause():
                self._training.pause_training(experiment_id)
            case commands.Step() if self.selected_step is None:
                self._training.start_training(experiment_id, step_count=1)
            case commands.Step():
                self._select_step(self.displayed_step + 1)
            case commands.SelectStep(value=step):
                self._select_step(step)
            case commands.SetPace(value=pace):
                self._training.set_pace(experiment_id, pace)
            case commands.SetKept(value=is_kept):
                self._experiments.update_metadata(experiment_id, kept=is_kept)
            case commands.AddBaseline():
                self._add_baseline(NOISE_FREE_OVERRIDES)
            case commands.Branch() if self.displayed_step < self.run.step:  # not a repeated click
                self._branch_experiment()
            case commands.Recover():
                self._recover_experiment()
            case commands.Steer(setting=setting, value=value):
                self._steer_experiment(setting, value)
            case commands.Reset() if self.metadata.is_started:
                self._training.pause_training(experiment_id)
                self._replace_experiment(Link(spec), keep_baseline=True)
            case commands.ApplyFix(value=label):
                self._apply_fix(label)
            case (
                commands.ChangeSetting(setting=setting, value=value)
                | commands.SetStructure(setting=setting, value=value)
            ):
                self._restart_with_setting(setting, value)
            case commands.ChoosePreset(preset=preset):
                self._choose_preset(preset)
            case commands.ChooseDataset(dataset_id=dataset_id):
                schema = self.workspace.datasets.load_dataset(dataset_id).schema
                suggested = suggest_overrides(spec.preset, self.run.schema).items()
                overrides = suggest_overrides(spec.preset, schema)
                overrides |= {k: v for k, v in spec.overrides.items() if (k, v) not in suggested}
                self._replace_experiment(Link(RunSpec(spec.preset, overrides, dataset_id)))
                self._chosen_dataset_id = dataset_id
            case commands.Restart(spec=new_spec):
                self._replace_experiment(Link(new_spec))

    def _choose_preset(self, preset: str) -> None:
        dataset_id, schema = self.spec.dataset_id, self.run.schema
        if self.has_chosen_dataset:
            self._chosen_dataset_id = dataset_id
        else:
            dataset_id = navigation.get_preset_dataset(preset)
            schema = self.workspace.datasets.load_dataset(dataset_id).schema
        overrides = suggest_overrides(preset, schema)
        self._replace_experiment(Link(RunSpec(preset, overrides, dataset_id)))

    def _update_inputs(self, inputs: Inputs) -> None:
        changes = {name: getattr(inputs, name) for name in inputs.model_fields_set}
        if inputs.pin:  # a selected example takes the pin's role, so the later of the two counts
            changes.setdefault("selected_example", None)
        changes["control_values"] = dict(
            list((self.inputs.control_values | inputs.control_values).items())[-MAX_CONTROL_VALUES:]
        )
        self.inputs = self.inputs.model_copy(update=changes)

    def _reset_pointer(self) -> None:
        self._clear_inputs("pin", "pointer", "selection", "selected_example", "group")
        self._clear_inputs("anomaly_threshold", "anomaly_class", "anomaly_page", "decoded_class")

    def _clear_inputs(self, *names: str) -> None:
        defaults = Inputs()
        self.inputs = self.inputs.model_copy(update={n: getattr(defaults, n) for n in names})

    def _select_step(self, step: int) -> None:
        is_rewound = step < get_latest_step(self._experiments.get_runs(self.experiment_id))
        if is_rewound:
            self._training.pause_training(self.experiment_id)
        self.selected_step = step if is_rewound else None

    def _steer_experiment(self, setting: str, value: float) -> None:
        config, run, step = self.config, self.run, self.displayed_step
        if setting == "sparsity_target" and config.sparsity == "none":
            spec = self.spec.override(sparsity=select_sparsity(config), sparsity_target=value)
            return self._replace_experiment(Link(spec), keep_baseline=True)
        if config.replace_settings(**{setting: value}) == config:
            return None
        is_rewound = step < run.step and (self.selected_step is not None or self._is_catching_up())
        has_started = step > 0 or (self.metadata.playing and not is_rewound)
        has_failed = run.failure and not is_rewound
        can_steer = assignments.can_steer(self.metadata.assignment, run, step, setting, value)
        if not has_started or has_failed or not can_steer:
            return self._restart_with_setting(setting, value, keep_baseline=True)
        if is_rewound:
            self._branch_experiment()
        self._steered_step = self._training.steer_experiment(self.experiment_id, setting, value)
        return None

    def _recover_experiment(self) -> None:
        if (recovery := self.run.recovery) is None:  # a repeated click
            return
        self.selected_step = recovery.step
        if recovery.step:
            self._branch_experiment()
            self._training.steer_experiment(
                self.experiment_id, "learning_rate", recovery.learning_rate
            )
        else:
            spec = self.spec.override(learning_rate=recovery.learning_rate)
            self._replace_experiment(Link(spec), keep_baseline=True)
        self._training.start_training(self.experiment_id)

    def _apply_fix(self, label: str) -> None:
        fix, spec = diagnose_run(self.get_displayed_run().snapshot), self.spec
        if fix and fix.fix_label == label:
            base = RunSpec(fix.preset, {}, spec.dataset_id) if fix.preset else spec
            self._replace_experiment(Link(base.override(**fix.overrides)), not fix.preset)
            self._training.start_training(self.experiment_id)

    def _is_catching_up(self) -> bool:
        """Return whether a baseline that was added later is still behind the primary run."""
        runs = self._experiments.get_runs(self.experiment_id)
        return get_latest_step(runs) < runs[0].step

    def _restart_with_setting(self, setting: str, value: Any, keep_baseline: bool = False) -> None:
        if self.config.replace_settings(**{setting: value}) == self.config:
            return
        scheduled = () if self.run.step else self.run.changes  # a link's, for a run not yet started
        changes = tuple(c for c in scheduled if c.setting not in (setting, MORE_EPOCHS))
        link = Link(self.spec.override(**{setting: value}), changes)
        self._replace_experiment(link, keep_baseline=keep_baseline)

    def _replace_experiment(self, link: Link, keep_baseline: bool = False) -> None:
        """Show a new experiment. It starts at once if the current one is training."""
        metadata, experiment = self.metadata, self._experiments.get_experiment(self.experiment_id)
        overrides = experiment.baseline_overrides if keep_baseline else None
        was_playing = metadata.playing
        link = link._replace(pace=metadata.pace, assignment=metadata.assignment)
        self._switch_to(
            navigation.create_experiment(
                self.workspace, self.page, link, overrides, self._get_previous_id()
            )
        )
        if was_playing:
            self._training.start_training(self.experiment_id)

    def _branch_experiment(self) -> None:
        fields = self.metadata.model_dump(include={"preset", "pace"})
        fields |= {"origin": self.page.name, "previous": self._get_previous_id()}
        step = self.displayed_step
        self._switch_to(self._experiments.branch_experiment(self.experiment_id, step, **fields))

    def _get_previous_id(self) -> str | None:
        return self.experiment_id if self.run.step else self.metadata.previous

    def _switch_to(self, successor_id: str) -> None:
        """The current experiment stays in the user's list, unless it never took a step."""
        self._training.pause_training(self.experiment_id)
        if not self.metadata.is_started:
            self._experiments.purge_experiment(self.experiment_id)
        self._show_experiment(successor_id)

    def _add_baseline(self, overrides: Mapping[str, Any]) -> None:
        if self._experiments.add_baseline(self.experiment_id, overrides) and self.run.step:
            self.selected_step = None
            self._training.start_training(self.experiment_id)

    def _show_experiment(self, experiment_id: str) -> None:
        if experiment_id != self.experiment_id:
            self.experiment_id, self.selected_step, self._steered_step = experiment_id, None, 0
            self._reset_pointer()
        if self.page.baseline_overrides:
            self._add_baseline(self.page.baseline_overrides)

    def _remember_experiment(self) -> None:
        if self.has_experiment:
            self._last_link = self.link
            self._last_started_name = self.metadata.name if self.metadata.is_started else ""
            self.workspace.last_shown[self._browser_id, self.page.name] = self.experiment_id

    @property
    def has_experiment(self) -> bool:
        """False if the experiment has been deleted, or was evicted before its first step."""
        metadata = self.workspace.repository.metadata.get(self.experiment_id)
        return metadata is not None and not metadata.deleted

    def _find_experiment(
        self, run_id: str | None, report_error: Callable[[str], None]
    ) -> str | None:
        return navigation.find_experiment(self.workspace, run_id, report_error)

    def _open_link(self, query: Mapping[str, str], report_error: Callable[[str], None]) -> None:
        workspace, page = self.workspace, self.page
        link = navigation.parse_page_link(page, query, report_error)
        if query:
            found = self._find_experiment(query.get("run"), report_error)
            if found and query.keys() != {"run"}:
                found = found if navigation.matches_link(workspace, query["run"], link) else None
            if found and not navigation.has_required_settings(workspace, page, found):
                found = None
            if found and link.pace:
                self._training.set_pace(found, link.pace)
        else:
            last_id = self.experiment_id or workspace.last_shown.get((self._browser_id, page.name))
            if not last_id and page.restores_last_run:
                last_id = workspace.restored_ids.get(page.name)
            found, link = self._find_experiment(last_id, report_error), self._last_link or link
            if self._last_started_name and last_id not in workspace.repository.metadata:
                report_error(f"{self._last_started_name} was deleted. This is a new run.")
        self._show_experiment(
            found or navigation.create_linked_experiment(workspace, page, link, report_error)
        )


def _build_empty_layout(context: PanelContext) -> Layout:
    return ()
