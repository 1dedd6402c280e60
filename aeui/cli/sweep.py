"""`aelab sweep`."""

import sys
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

import click

from aecore.config.settings import Config
from aecore.data.options import ReadOptions
from aecore.errors import LabError
from aecore.progress import create_progress_bar
from aecore.sweep.executors import WorkerPool
from aecore.sweep.grid import Sweep
from aeui.cli import options
from aeui.cli.data_options import add_data_options, print_reading
from aeui.cli.terminal import SIGINT_EXIT_STATUS, print_status
from aeui.cli.workers import add_worker_options, parse_vary_arguments, prepare_pool
lazy from aecore.data import Dataset
lazy from aecore.devices import select_device
lazy from aecore.sweep.results import summarise
lazy from aecore.sweep.runner import run_cells
lazy from aeui.cli.sweep_data import load_sweep_data
lazy from aeui.cli.sweep_directory import SweepDirectory


@click.command("sweep", epilog=options.PRESET_LIST)
@click.argument("preset")
@click.option(
    "--vary",
    "vary_arguments",
    required=True,
    multiple=True,
    metavar="FIELD=a,b,c",
    help="A setting and its values. Repeat it for a grid.",
)
@click.option(
    "--seeds", "seed_count", default=1, metavar="N", help="The number of seeds per combination."
)
@click.option(
    "--metric", metavar="NAME", help="The metric to plot. By default test_error, or accuracy."
)
@add_worker_options
@add_data_options
@options.add_device_option
@options.add_setting_options
def run_sweep(
    preset: str,
    vary_arguments: tuple[str, ...],
    seed_count: int,
    output_directory: Path,
    metric: str | None,
    cluster_address: str | None,
    worker_count: int | None,
    source: str,
    read_options: ReadOptions,
    device: str,
    **settings: str | None,
) -> None:
    """Train a grid of settings, and tabulate and plot the results."""
    overrides = options.get_overrides(settings)
    base = Config.preset(preset, **overrides)
    vary = parse_vary_arguments(vary_arguments, overrides)
    sweep = Sweep(base=base, vary=vary, seeds=seed_count)
    pool = prepare_pool(cluster_address, worker_count)
    data = load_sweep_data(output_directory, source, read_options)
    print_reading(data)
    configs = [cell.config.adapt_to(data.schema) for cell in sweep.cells() if cell.config]
    options.reject_ineffective_flags([*overrides, *vary], configs, preset)
    if not cluster_address:
        select_device(device, 0)  # raises if this machine lacks the device
    metric = metric or (
        "accuracy" if all(config.classifier for config in configs) else "test_error"
    )
    directory = SweepDirectory(output_directory, sweep, data.schema, metric)
    try:
        _train_pending_cells(directory, data, pool, device)
    except KeyboardInterrupt:
        directory.write_summary()
        print_status("Interrupted. Run the same command again to resume.")
        sys.exit(SIGINT_EXIT_STATUS)
    directory.write_summary()
    _report_statuses(directory)


def _train_pending_cells(
    directory: SweepDirectory,
    data: Dataset,
    pool_context: AbstractContextManager[WorkerPool],
    device: str,
) -> None:
    cells = [directory.sweep.resolve_cell(cell, data.schema) for cell in directory.sweep.cells()]
    stored_count = len(directory.results)
    if stored_count:
        print_status(f"Resuming: {stored_count} of {len(cells)} runs are complete.")
    if stored_count == len(cells):
        return
    with pool_context as pool, directory.log_worker_errors(), create_progress_bar() as progress:
        task = progress.add_task(f"{len(cells)} runs", total=len(cells), completed=stored_count)
        for result, run_bytes in run_cells(cells, data, pool, device, directory.results):
            directory.add_result(result, run_bytes)
            progress.advance(task)
            if result.status != "done":
                line = f"{result.key} {result.status}: {result.message}"
                progress.console.out(line, highlight=False)


def _report_statuses(directory: SweepDirectory) -> None:
    """Print the number of runs per status. Raise LabError if any failed or none is done."""
    counts = Counter(result.status for result in directory.results.values())
    summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    click.echo(f"{summary}: see {directory.path}")
    for combination in summarise(directory.sweep, directory.results.values(), directory.metric):
        if combination.seeds and not combination.is_complete:
            values = ", ".join(f"{name}={value}" for name, value in combination.values.items())
            print_status(f"{values} is not ranked: {combination.describe_shortfall()}.")
    if counts["failed"]:
        raise LabError(
            f"{counts['failed']} of {counts.total()} runs failed: see {directory.error_log_path}. "
            "Run the same command again to retry them."
        )
    if not counts["done"]:
        raise LabError("No run completed: each one is invalid or diverged.")
