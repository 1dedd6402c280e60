"""`aelab train`."""

import json
import signal
import sys
from math import isfinite
from pathlib import Path

import click

from aecore.config.settings import Config
from aecore.data.options import ReadOptions
from aecore.errors import LabError
from aecore.progress import create_progress_bar
from aeui.cli import options
from aeui.cli.data_options import add_data_options, print_reading
from aeui.cli.terminal import SIGINT_EXIT_STATUS, check_writable, print_status
lazy from aecore.data.loading import load_source
lazy from aecore.run import PROGRESS_INTERVAL_SECONDS, Run

STOP_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@click.command("train", epilog=options.PRESET_LIST)
@click.argument("preset")
@add_data_options
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The run file to write.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the final metrics as JSON.")
@options.add_device_option
@options.add_setting_options
def train_autoencoder(
    preset: str,
    source: str,
    read_options: ReadOptions,
    output_path: Path | None,
    as_json: bool,
    device: str,
    **settings: str | None,
) -> None:
    """Train one autoencoder. Omitted settings take the preset's values."""
    overrides = options.get_overrides(settings)
    config = Config.preset(preset, **overrides)
    if output_path:
        check_writable(output_path, Path(source))
    data = load_source(source, read_options)
    print_reading(data)
    options.reject_ineffective_flags(overrides, [config.adapt_to(data.schema)], preset)
    run = Run(config, data, device=device)
    try:
        _train_until_interrupted(run)
    finally:  # also if the terminal has closed, so that the progress bar cannot be written
        if output_path:
            run.save(output_path)
            print_status(f"Saved {output_path}")
    _print_metrics(run.metrics(), as_json)
    if run.failure:
        raise LabError(run.failure)
    if not run.finished:
        print_status(f"Interrupted at step {run.step:,} of {run.plan.steps:,}.")
        sys.exit(SIGINT_EXIT_STATUS)


def _train_until_interrupted(run: Run) -> None:
    """Train to the end, or until a signal. The current step completes, so `run` stays valid."""
    received_signals: list[int] = []
    numbers = [getattr(signal, name) for name in STOP_SIGNAL_NAMES if hasattr(signal, name)]
    previous_handlers = {
        number: signal.signal(number, lambda number, _: received_signals.append(number))
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN  # for nohup
    }
    try:
        with create_progress_bar() as progress:
            task = progress.add_task(run.plan.stages[0].name, total=run.plan.steps)
            while not (run.finished or received_signals):
                run.advance(seconds=PROGRESS_INTERVAL_SECONDS)
                stage = run.plan.get_stage_at(run.step)
                progress.update(task, completed=run.step, description=stage.name)
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _print_metrics(metrics: dict[str, float], as_json: bool) -> None:
    if as_json:  # JSON has no NaN or infinity
        nullable = {name: value if isfinite(value) else None for name, value in metrics.items()}
        click.echo(json.dumps(nullable))
    else:
        for name, value in metrics.items():
            click.echo(f"{name:<18}{value:.6g}")
