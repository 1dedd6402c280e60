"""The output directory of a search. Files are written atomically, so it can always resume."""

from pathlib import Path

from aecore.errors import LabError
from aecore.paths import get_file_status, write_atomically
from aecore.tune import runner
from aecore.tune.trials import Tuning, create_trials_csv
from aeui.cli.output_directory import TABLE_NAME, OutputDirectory

STATE_NAME, RUN_NAME = "tune.json", "best.aerun"


class TuneDirectory(OutputDirectory):
    def __init__(self, path: Path, requested: Tuning) -> None:
        """Create the directory, or load its stored trials and give them the `requested` budget.

        Raise LabError if `path` contains another search, or files that would be overwritten.
        """
        super().__init__(path, runner.logger)
        self.tuning, self.run_path = requested, path / RUN_NAME
        if get_file_status(path / STATE_NAME):
            self.tuning = self._read_tuning(requested)
            has_failures = any(trial.status == "failed" for trial in self.tuning.trials)
            has_new_budget = self.tuning.budget != requested.budget
            if has_failures or has_new_budget or not get_file_status(self.run_path):
                self.tuning.budget, self.tuning.conclusion = requested.budget, None
        else:
            self.reject_existing_files((TABLE_NAME, RUN_NAME))
        self.save_tuning()

    def save_tuning(self) -> None:
        write_atomically(self.path / STATE_NAME, self.tuning.model_dump_json(indent=1).encode())
        self.write_table(create_trials_csv(self.tuning))

    def save_result(self, run_bytes: bytes) -> None:
        write_atomically(self.run_path, run_bytes)  # first, so that no conclusion lacks its run
        self.save_tuning()

    def _read_tuning(self, requested: Tuning) -> Tuning:
        state_path = self.path / STATE_NAME
        try:
            stored = Tuning.model_validate_json(state_path.read_bytes())
        except ValueError as error:
            raise LabError(
                f"{state_path} is corrupt, or is not a search of this version of Autoencoder Lab. "
                "Choose another --out."
            ) from error
        if stored.data != requested.data:
            difference = "its data differs"
        elif stored.search.goal != requested.search.goal:
            difference = f"its goal is {stored.search.goal}"
        elif stored.search != requested.search:
            difference = "its settings or varied values differ"
        else:
            return stored
        raise LabError(
            f"{self.path} contains a different search: {difference}. Choose another --out."
        )
