"""One user's experiments: creating, listing, storing and deleting them."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from aecore.config.settings import Config
from aecore.data import Dataset
from aecore.errors import FileWriteError
from aecore.run import Run
from aecore.training.checkpoints import BYTES_PER_PARAMETER
from aecore.training.plan import Change
from aeui.service.assignment import LockedSettingError
from aeui.service.errors import RunNotFoundError
from aeui.service.experiment import Experiment, derive_baseline_plan, format_baseline_name
from aeui.service.memory import estimate_run_memory, estimate_time_slice_bytes
from aeui.service.metadata import METADATA_VERSION, RunMetadata, make_labels_unique
from aeui.service.notifications import Notifications
from aeui.service.quotas import MemoryReserver
from aeui.service.repository import RunRepository
from aeui.service.run_cache import RunCache

# Changes to these fields take effect even if they cannot be stored, as on a full disk.
BEST_EFFORT_FIELDS = {"playing", "pace", "deleted", "has_history", "origin"}


class ExperimentStore:
    def __init__(
        self,
        repository: RunRepository,
        cache: RunCache,
        notifications: Notifications,
        reserve_memory: MemoryReserver,
        reserve_disk: Callable[[int, int], None],  # called with the bytes and the runs to add
        device: str,
        threads: int | None,
    ) -> None:
        self._repository, self._cache, self._notifications = repository, cache, notifications
        self._reserve_memory, self._reserve_disk = reserve_memory, reserve_disk
        self._device, self._threads = device, threads
        self.lock = threading.RLock()  # held to read or replace an experiment's runs together
        stored = repository.list_metadata()
        self._baseline_ids = {m.twin_of: m.id for m in stored if m.twin_of in repository.metadata}

    # Reading

    def get_metadata(self, run_id: str) -> RunMetadata:
        return self._repository.get_metadata(run_id)

    def get_experiment(self, run_id: str) -> Experiment:
        """Return the experiment that a run belongs to, as its primary run or its baseline."""
        metadata = self._repository.metadata
        primary_id = metadata[run_id].twin_of if run_id in metadata else None
        primary_id = primary_id if primary_id in metadata else run_id
        assert primary_id is not None
        if baseline := metadata.get(self._baseline_ids.get(primary_id, "")):
            return Experiment(primary_id, baseline.id, baseline.baseline_overrides)
        return Experiment(primary_id)

    def get_run(self, run_id: str) -> Run:
        return self._cache.get_run(run_id)

    def get_runs(self, experiment_id: str) -> tuple[Run, ...]:
        """Return the primary run, followed by the baseline if there is one."""
        with self.lock:
            return tuple(map(self.get_run, self.get_experiment(experiment_id).run_ids))

    def get_member_names(self, experiment_id: str) -> tuple[str, ...]:
        run_ids = self.get_experiment(experiment_id).run_ids
        return tuple(self.get_metadata(run_id).name for run_id in run_ids)

    def is_primary(self, metadata: RunMetadata) -> bool:
        return metadata.twin_of not in self._repository.metadata

    def list_experiments(self, include_deleted: bool = False) -> list[RunMetadata]:
        """Return the primary runs that a user can choose from, newest first."""
        return list(filter(self.is_primary, self.list_runs(include_deleted)))

    def list_runs(self, include_deleted: bool = False) -> list[RunMetadata]:
        """Like `list_experiments`, with the baselines."""
        runs = (
            r for r in self._repository.list_metadata()[::-1] if include_deleted or not r.deleted
        )
        return [run for run in runs if run.is_started and not run.is_sweep_cell]

    def list_assignment_runs(self, assignment_id: str) -> list[RunMetadata]:
        """Return the primary runs made for an assignment, those not yet started included."""
        runs = (run for run in self._repository.metadata.copy().values() if not run.deleted)
        return [run for run in runs if run.assignment and run.assignment.id == assignment_id]

    def list_loaded_experiments(self) -> list[RunMetadata]:
        """Return the primary run of each experiment that has a run in memory."""
        ids = {self.get_experiment(run_id).primary_run_id for run_id in list(self._cache.entries)}
        return list(filter(None, map(self._repository.metadata.get, ids)))

    def get_run_names(self) -> dict[str, str]:
        """Return a distinct name for each listed run by ID, even where names are equal."""
        return make_labels_unique({run.id: run.name for run in reversed(self.list_runs())})

    # Creating

    def create_experiment(
        self,
        config: Config,
        dataset: Dataset,
        changes: Iterable[Change] = (),
        baseline_overrides: Mapping[str, Any] | None = None,
        threads: int | None = None,
        **fields: Any,
    ) -> str:
        """Create an untrained experiment with the metadata `fields`, and return its ID."""
        primary = self._create_run(config, dataset, changes, threads or self._threads)
        if assignment := fields.get("assignment"):
            if fields.get("preset") != assignment.preset:
                raise LockedSettingError("architecture")
            assignment.check_locks(primary.plan, primary.schema)
            baseline_overrides = assignment.baseline or baseline_overrides
        baselines = (
            [self._create_baseline(primary, baseline_overrides)] if baseline_overrides else []
        )
        primary, *baselines = self._cache.share_new_runs(
            (primary, *baselines), fields.get("origin", "")
        )
        experiment_id = self.add_run(primary, **fields)
        if baseline_overrides:
            self._attach_baseline(experiment_id, baselines[0], baseline_overrides)
        return experiment_id

    def add_run(self, run: Run, **fields: Any) -> str:
        """Add an experiment without a baseline. Its default name is like "deep 3"."""
        preset = fields.get("preset", "deep")
        others = self.list_runs(include_deleted=True)
        suffixes = (other.name.removeprefix(f"{preset} ") for other in others)
        number = max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0) + 1
        if run.step or fields.get("kept"):
            self._reserve_disk(BYTES_PER_PARAMETER * run.parameter_count, 1)
        return self._register_run(run, {"name": f"{preset} {number}"} | fields)

    def import_experiment(
        self, runs: Sequence[Run], baseline_overrides: Mapping[str, Any], **fields: Any
    ) -> str:
        """Add and store a trained run, and its baseline if `runs` has a second."""
        self._reserve_memory(sum(run.memory_bytes for run in runs), 0)
        experiment_id = self.add_run(runs[0], **fields)
        for baseline in runs[1:]:
            self._attach_baseline(experiment_id, baseline, baseline_overrides)
        self.save_experiment(experiment_id)
        return experiment_id

    def add_stored_run(self, metadata: RunMetadata, content: bytes) -> None:
        """Add a run file under its existing ID. A baseline must follow its primary run."""
        self._repository.write_run(metadata, content)
        self._repository.metadata[metadata.id] = metadata
        if metadata.twin_of:
            self._baseline_ids[metadata.twin_of] = metadata.id

    def add_baseline(self, experiment_id: str, overrides: Mapping[str, Any]) -> bool:
        """Add an untrained baseline. Return False if the experiment already has one."""
        with self.lock:
            if self.get_experiment(experiment_id).baseline_run_id:
                return False
            baseline = self._create_baseline(self.get_run(experiment_id), overrides)
            if self.get_metadata(experiment_id).is_started:
                self._reserve_disk(BYTES_PER_PARAMETER * baseline.parameter_count, 0)
            self._attach_baseline(experiment_id, baseline, overrides)
            return True

    def branch_experiment(self, experiment_id: str, step: int, **fields: Any) -> str:
        """Create a paused experiment that shares the steps before `step`, baseline included."""
        runs = self.get_runs(experiment_id)
        overrides = self.get_experiment(experiment_id).baseline_overrides
        replay_bytes = max(estimate_time_slice_bytes(run.config, run.data) for run in runs)
        self._reserve_memory(sum(run.memory_bytes for run in runs), replay_bytes)
        primary, *baselines = (run.branch(step) for run in runs)
        assignment = self.get_metadata(experiment_id).assignment
        branch_id = self.add_run(primary, assignment=assignment, **fields)
        for baseline in baselines:
            if not baseline.failure:
                baseline.set_plan(derive_baseline_plan(primary.plan, overrides))
            self._attach_baseline(branch_id, baseline, overrides)
        self.save_experiment(branch_id)
        return branch_id

    def copy_experiment(self, experiment_id: str) -> str:
        """Return a copy at the latest step. An earlier copy is reused if it is still unmodified."""
        with self.lock:
            run, metadata = self.get_run(experiment_id), self.get_metadata(experiment_id)
            for other in self.list_experiments():
                is_candidate = other.copy_of == experiment_id and other.step == run.step
                if is_candidate and self.get_run(other.id).changes == run.changes:
                    return other.id
            fields = metadata.model_dump(include={"name", "preset"})
            return self.branch_experiment(
                experiment_id, run.step, copy_of=experiment_id, has_history=True, **fields
            )

    def _create_run(
        self, config: Config, dataset: Dataset, changes: Iterable[Change], threads: int | None
    ) -> Run:
        self._reserve_memory(*estimate_run_memory(config, dataset))
        return Run(config, dataset, changes, device=self._device, threads=threads)

    def _create_baseline(self, primary: Run, overrides: Mapping[str, Any]) -> Run:
        plan = derive_baseline_plan(primary.plan, overrides)
        return self._create_run(plan.config, primary.data, plan.changes, self._threads)

    def _attach_baseline(self, primary_id: str, run: Run, overrides: Mapping[str, Any]) -> None:
        primary = self.get_metadata(primary_id)
        fields = {"twin_of": primary_id, "baseline_overrides": dict(overrides)}
        fields |= primary.model_dump(include={"preset", "pace", "kept"})
        fields["name"] = format_baseline_name(primary.name, overrides)
        self._baseline_ids[primary_id] = self._register_run(run, fields)

    def _register_run(self, run: Run, fields: dict[str, Any]) -> str:
        metadata = RunMetadata(version=METADATA_VERSION, **fields)
        self._cache.add_run(metadata, run)
        return metadata.id

    # Storing and deleting

    def reserve_storage(self, experiment_id: str) -> None:
        """Check the disk quota for an experiment that is about to get its first files."""
        if not self.get_metadata(experiment_id).is_started:
            parameter_count = sum(run.parameter_count for run in self.get_runs(experiment_id))
            self._reserve_disk(BYTES_PER_PARAMETER * parameter_count, 1)

    def save_experiment(self, experiment_id: str) -> bool:
        """Write outdated run files. On failure, notify the owner and return False."""
        try:
            self._save_runs(experiment_id)
        except FileWriteError as error:
            self._notifications.report_write_error(error)
            return False
        return True

    def save_new_runs(self, experiment_id: str) -> None:
        """Write the experiment's run files if one of them is missing."""
        if not all(map(self._repository.has_run_file, self.get_experiment(experiment_id).run_ids)):
            self.save_experiment(experiment_id)

    def put_replanned_runs(self, experiment_id: str, runs: Sequence[Run]) -> None:
        """Replace the runs, and store their changes. If that fails, notify the owner."""
        if assignment := self.get_metadata(experiment_id).assignment:
            assignment.check_locks(runs[0].plan, runs[0].schema)
        run_ids = self.get_experiment(experiment_id).run_ids
        self.reserve_storage(experiment_id)
        self.update_metadata(experiment_id, has_history=True)
        self.save_new_runs(experiment_id)
        try:
            self._cache.put_replanned_runs(experiment_id, dict(zip(run_ids, runs, strict=True)))
        except FileWriteError as error:
            self._notifications.report_write_error(error)

    def _save_runs(self, experiment_id: str) -> None:
        primary = self._repository.metadata.get(experiment_id)
        if primary and (primary.is_started or self._repository.has_run_file(experiment_id)):
            run_ids = self.get_experiment(experiment_id).run_ids
            for run_id in run_ids:
                self._cache.save_run(run_id)
            self._cache.discard_saved_changes(experiment_id, run_ids)

    def update_metadata(self, experiment_id: str, **fields: Any) -> None:
        """Set metadata fields. If they cannot be stored, they keep their previous values."""
        with self.lock:
            self._update_metadata(experiment_id, fields)

    def _update_metadata(self, experiment_id: str, fields: dict[str, Any]) -> None:
        if (primary := self._repository.metadata.get(experiment_id)) is None:
            raise RunNotFoundError
        if all(getattr(primary, name) == value for name, value in fields.items()):
            return
        needs_files = fields.get("kept") or fields.get("posted_as")
        if needs_files:
            self.reserve_storage(experiment_id)
        updates = [(primary, fields)]
        experiment = self.get_experiment(experiment_id)
        if baseline := self._repository.metadata.get(experiment.baseline_run_id or ""):
            shared = {name: fields[name] for name in fields.keys() & {"kept", "deleted"}}
            if "name" in fields:
                shared["name"] = format_baseline_name(fields["name"], experiment.baseline_overrides)
            updates += [(baseline, shared)] if shared else []
        previous = [{name: getattr(target, name) for name in values} for target, values in updates]
        for target, values in updates:
            vars(target).update(values)
        try:
            if needs_files:
                self._save_runs(experiment_id)
            self._repository.write_metadata(*(target for target, _ in updates))
        except FileWriteError as error:
            if fields.keys() - BEST_EFFORT_FIELDS:
                for (target, _), values in zip(updates, previous, strict=True):
                    vars(target).update(values)
                raise
            self._notifications.report_write_error(error)

    def purge_experiment(self, experiment_id: str) -> None:
        """Delete an experiment's runs for good."""
        run_ids = self.get_experiment(experiment_id).run_ids
        self._baseline_ids.pop(run_ids[0], None)
        for run_id in reversed(run_ids):  # so that an interruption leaves no baseline on its own
            self._cache.delete_run(run_id)
