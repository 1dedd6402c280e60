"""`aelab tune`."""

import sys
from collections import Counter
from contextlib import AbstractContextManager, suppress
from math import inf
from pathlib import Path

import click

from aecore.config.settings import Config
from aecore.data.options import ReadOptions
from aecore.data.text import format_count
from aecore.errors import LabError
from aecore.progress import create_progress_bar
from aecore.sweep.executors import WorkerPool
from aecore.tune.goals import GOALS, MAX_SEARCH_TRIALS, GoalName
from aeui.cli import options
from aeui.cli.data_options import add_data_options, print_reading
from aeui.cli.terminal import SIGINT_EXIT_STATUS, print_status
from aeui.cli.workers import add_worker_options, parse_vary_arguments, prepare_pool
lazy from aecore.data import Dataset, Schema
lazy from aecore.data.loading import load_source
lazy from aecore.devices import select_device
lazy from aecore.tune.runner import run_search
lazy from aecore.tune.search import Search, create_search
lazy from aecore.tune.trials import Budget, Tuning
lazy from aecore.tune.tuner import Tuner
lazy from aeui.cli.tune_directory import TuneDirectory

GOAL_LIST = "\b\nGoals:\n" + "\n".join(f"  {name:<15}{g.summary}" for name, g in GOALS.items())


@click.command("tune", epilog=f"{GOAL_LIST}\n\n{options.PRESET_LIST}")
@click.argument("preset")
@click.option(
    "--goal",
    required=True,
    type=click.Choice(list(GOALS), case_sensitive=False),
    help="What the settings are chosen for.",
)
@click.option(
    "--seconds",
    default=60.0,
    show_default=True,
    metavar="N",
    help="The time budget, which includes the time used before resuming.",
)
@click.option(
    "--trials",
    "trial_count",
    default=MAX_SEARCH_TRIALS,
    type=click.IntRange(1, MAX_SEARCH_TRIALS),
    metavar="N",
    help="Try at most this many combinations, before the best are confirmed.",
)
@click.option(
    "--vary",
    "vary_arguments",
    multiple=True,
    metavar="FIELD[=a,b,c]",
    help="A setting to search, and optionally its values. Repeat it for each setting. "
    "By default, the goal's usual settings that no flag fixes.",
)
@add_worker_options
@add_data_options
@options.add_device_option
@options.add_setting_options
def tune_settings(
    preset: str,
    goal: GoalName,
    seconds: float,
    trial_count: int,
    vary_arguments: tuple[str, ...],
    output_directory: Path,
    cluster_address: str | None,
    worker_count: int | None,
    source: str,
    read_options: ReadOptions,
    device: str,
    **settings: str | None,
) -> None:
    """Search for the settings that best serve a goal, and save the best run."""
    overrides = options.get_overrides(settings)
    base = Config.preset(preset, **overrides)
    vary = parse_vary_arguments(vary_arguments, overrides, requires_values=False)
    if not 0 < seconds < inf:
        raise LabError(f"Invalid --seconds {seconds:g}: expected a finite number above 0.")
    pool = prepare_pool(cluster_address, worker_count)
    data = load_source(source, read_options)
    print_reading(data)
    search = create_search(base, goal, data.schema, vary or None, overrides)
    configs = _list_varied_configs(search, data.schema)
    options.reject_ineffective_flags([*overrides, *vary], configs, preset)
    if not cluster_address:
        select_device(device, 0)  # raises if this machine lacks the device
    budget = Budget(seconds, trial_count)
    directory = TuneDirectory(
        output_directory, Tuning(search=search, data=data.schema.fingerprint, budget=budget)
    )
    if directory.tuning.conclusion:
        print_status("This search is complete. Give a larger --seconds to continue it.")
    else:
        try:
            _continue_search(directory, data, pool, device)
        except KeyboardInterrupt:
            print_status("Interrupted. Run the same command again to resume.")
            sys.exit(SIGINT_EXIT_STATUS)
    _print_conclusion(directory)


def _list_varied_configs(search: Search, schema: Schema) -> list[Config]:
    """The base config, and each valid one that differs from it in a single varied setting."""
    configs = [search.base.adapt_to(schema)]
    for name, values in search.vary.items():
        for value in values:
            with suppress(LabError):
                configs.append(search.resolve_config({name: value}, search.base.seed, schema))
    return configs


def _continue_search(
    directory: TuneDirectory,
    data: Dataset,
    pool_context: AbstractContextManager[WorkerPool],
    device: str,
) -> None:
    tuning, tuner = directory.tuning, Tuner(directory.tuning, data)
    for name, values in tuning.search.vary.items():
        print_status(f"Searching {name}: {', '.join(values)}")
    if tuning.trials:
        trial_count = format_count(len(tuning.trials), "trial")
        print_status(f"Resuming: {trial_count} used {tuning.seconds:.0f} s of the budget.")
    with pool_context as pool, directory.log_worker_errors(), create_progress_bar() as progress:
        total = tuning.budget.seconds
        task = progress.add_task("Tuning", total=total, completed=int(tuning.seconds))

        def report_progress() -> None:
            directory.save_tuning()
            description = format_count(len(tuning.trials), "trial")
            progress.update(task, completed=min(tuning.seconds, total), description=description)

        try:
            run_bytes = run_search(tuner, data, pool, device, report_progress)
        except LabError:
            directory.save_tuning()
            raise
        directory.save_result(run_bytes)
        progress.update(task, completed=total)


def _print_conclusion(directory: TuneDirectory) -> None:
    conclusion = directory.tuning.conclusion
    assert conclusion is not None
    counts = Counter(trial.status for trial in directory.tuning.trials)
    summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    print_status(f"{summary}: see {directory.path}")
    directory.report_fallback_path()
    if counts["failed"]:
        print_status(f"See {directory.error_log_path} for the trials that failed.")
    flags = (f"{options.format_flag(name)} {value}" for name, value in conclusion.values.items())
    click.echo(f"Chosen: {' '.join(flags)}")
    if conclusion.importances:
        shares = (f"{name} {share:.0%}" for name, share in conclusion.importances.items())
        click.echo(f"What mattered: {', '.join(shares)}")
    click.echo(conclusion.sentence)
