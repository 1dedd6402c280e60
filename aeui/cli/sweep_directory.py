"""The output directory of a sweep. Results are written atomically, so a sweep can always resume."""

import json
from contextlib import suppress
from pathlib import Path

import plotly.io
from pydantic import ValidationError

from aecore.analysis.quality import MEASURE_LABELS
from aecore.config.settings import Config
from aecore.data import Schema
from aecore.errors import LabError
from aecore.paths import get_file_status, write_atomically
from aecore.sweep import runner
from aecore.sweep.grid import Sweep
from aecore.sweep.results import Result, create_results_csv
from aeui.cli.output_directory import TABLE_NAME, OutputDirectory
from aeui.panels.sweep.figure import create_sweep_figure

PLOT_METRICS = (*MEASURE_LABELS, "test_loss", "elbo")
MANIFEST_NAME, PLOT_NAME, RUNS_NAME = "sweep.json", "plot.html", "runs"


class SweepDirectory(OutputDirectory):
    def __init__(self, path: Path, sweep: Sweep, schema: Schema, metric: str) -> None:
        """Create the directory for `sweep`, or load its stored results.

        Raise LabError if `path` contains another sweep, or files that would be overwritten.
        """
        if metric not in PLOT_METRICS:
            raise LabError(f"There is no metric '{metric}'. Choose from {', '.join(PLOT_METRICS)}.")
        super().__init__(path, runner.logger)
        self.sweep, self.metric = sweep, metric
        if get_file_status(path / MANIFEST_NAME):
            self._verify_manifest(schema)
        else:
            self._create_manifest(schema)
        self.results: dict[str, Result] = {}
        for cell in sweep.cells():
            # A cell whose run is missing, or whose result is missing or invalid, is trained again.
            with suppress(FileNotFoundError, ValidationError):
                if get_file_status(self._get_cell_path(cell.key, "aerun")):
                    content = self._get_cell_path(cell.key, "json").read_bytes()
                    self.results[cell.key] = Result.model_validate_json(content)

    def add_result(self, result: Result, run_bytes: bytes | None) -> None:
        if run_bytes:
            result_bytes = result.model_dump_json().encode()
            write_atomically(self._get_cell_path(result.key, "aerun"), run_bytes)
            write_atomically(self._get_cell_path(result.key, "json"), result_bytes)
        self.results[result.key] = result
        self._write_table()

    def write_summary(self) -> None:
        self._write_table()
        self.report_fallback_path()
        figure = create_sweep_figure(self.sweep, self.results.values(), self.metric)
        html = plotly.io.to_html(figure, validate=False, config={"displaylogo": False})
        write_atomically(self.path / PLOT_NAME, html.encode())

    def _write_table(self) -> None:
        self.write_table(create_results_csv(self.sweep, self.results.values()))

    def _get_cell_path(self, key: str, extension: str) -> Path:
        return self.path / RUNS_NAME / f"{key}.{extension}"

    def _create_manifest(self, schema: Schema) -> None:
        self.reject_existing_files((TABLE_NAME, PLOT_NAME, RUNS_NAME))
        manifest = self.sweep.model_dump(mode="json") | {"data": schema.fingerprint}
        write_atomically(self.path / MANIFEST_NAME, json.dumps(manifest, indent=1).encode())

    def _verify_manifest(self, schema: Schema) -> None:
        """Compare parsed values, so that a setting which the manifest omits takes its default."""
        manifest_path = self.path / MANIFEST_NAME
        try:
            manifest = json.loads(manifest_path.read_bytes())
            fingerprint = manifest["data"]
            stored = Sweep.model_validate(manifest)
        except (ValueError, KeyError, TypeError) as error:
            raise LabError(
                f"{manifest_path} is corrupt, or is not a sweep of this version of Autoencoder "
                "Lab. Choose another --out."
            ) from error
        self.sweep = self.sweep.model_copy(update={"version": stored.version})
        if fingerprint != schema.fingerprint:
            difference = f"its data is not {schema.name}"
        elif _resolve_cells(stored, schema) != _resolve_cells(self.sweep, schema):
            difference = "its settings, varied values or seeds differ"
        else:
            return
        raise LabError(
            f"{self.path} contains a different sweep: {difference}. Choose another --out."
        )


def _resolve_cells(sweep: Sweep, schema: Schema) -> list[tuple[str, Config | None]]:
    """Return each cell's key, which includes its seed, and the config that it trains with."""
    return [(cell.key, sweep.resolve_cell(cell, schema).config) for cell in sweep.cells()]
