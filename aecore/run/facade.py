"""`Run`, with its display and its file."""

from pathlib import Path
from typing import Self

from aecore.data import Dataset
from aecore.data.loading import Source, match_dataset
from aecore.errors import LabError
from aecore.models.anomaly_score import estimate_statistics
from aecore.paths import write_atomically
from aecore.run.inference import InferenceMethods
from aecore.run.timeline import TimelineMethods
from aecore.storage.run_file import RunHeader, read_run_file, serialize_run
from aecore.summary.html import render_summary
from aecore.summary.text import describe_network, describe_progress
from aecore.training.history import History
from aecore.training.plan import Plan


class Run(TimelineMethods, InferenceMethods):
    """The synchronous facade of `train_steps`.

    Methods replace its fields and never modify their values, so `copy(run)` is a cheap,
    independent run. It has no locks: to share one between threads, modify only copies.
    """

    # Display

    def _describe_progress(self) -> str:
        return describe_progress(self.plan, self.step, self.history.records, self.failure)

    def __repr__(self) -> str:
        network = describe_network(self.config, self.schema)
        return f"<Run on {self.schema.name!r}: {network}; {self._describe_progress()}>"

    def _repr_html_(self) -> str:
        """The summary that a notebook displays."""
        try:
            snapshot = self.snapshot
        except LabError:  # the run was opened without its data
            snapshot = None
        records = self.history.records
        return str(
            render_summary(self.plan, self.schema, self.step, records, self.failure, snapshot)
        )

    # Files

    def to_bytes(self) -> bytes:
        header = RunHeader(
            config=self.config,
            data=self.schema,
            changes=self.changes,
            step=self.step,
            records=self.history.records,
            threads=self.threads,
            seconds=self.seconds,
            failure=self.failure,
            has_diverged=self.has_diverged,
            computations=self._computations,
            is_rerun=self.is_rerun,
        )
        statistics = None if self.config.classifier else self.scorer.statistics
        state, samples = self.state.move_to("cpu"), self.history.stage_samples
        return serialize_run(header, state, samples, statistics)

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def open(
        cls, path: str | Path, data: Dataset | Source | None = None, device: str = "auto"
    ) -> Self:
        """Open a run file. A run on the user's files needs `data`, except to encode and decode."""
        header, state, stage_samples, statistics = read_run_file(Path(path))
        run = cls.__new__(cls)
        plan = Plan(header.config, header.data.examples, header.changes)
        run._initialise_fields(plan, header.data, state, device, header.threads)
        run.history, run._data = History(header.records, stage_samples), None
        run.seconds, run.failure = header.seconds, header.failure
        run.has_diverged = header.failure is not None and header.has_diverged
        run.is_rerun = run._findings.has_mismatch = header.is_rerun
        run._computations = header.computations or ()
        if statistics is None and not header.config.classifier:
            error = header.records[-1].test.get("error", header.data.features)
            statistics = estimate_statistics(run.network, run.depth, error)
        run._stored_statistics = statistics
        if header.computations is None and not run.failure:  # its result has not been checked
            run._check_final_result()
        if data is not None:
            run.attach_dataset(data)
        return run

    def attach_dataset(self, data: Dataset | Source) -> None:
        """A source, or a dataset that was read with other options, is read as the schema says."""
        if (matched := match_dataset(data, self.schema)) is None:
            raise LabError(f"This run was trained on other data: {self.schema.name}.")
        self._data = matched
