"""The flags and the worker pool that `sweep` and `tune` share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from aecore.errors import LabError
from aecore.sweep.executors import WorkerPool, open_cluster_pool, open_local_pool, start_fork_server
from aeui.cli.terminal import print_status

WORKER_OPTIONS = (
    click.option(
        "--out",
        "output_directory",
        required=True,
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="The directory for the results. Run the same command again to resume.",
    ),
    click.option(
        "--cluster",
        "cluster_address",
        metavar="ADDRESS",
        help="Train on this Dask scheduler's workers.",
    ),
    click.option(
        "--workers",
        "worker_count",
        type=click.IntRange(min=1),
        metavar="N",
        help="The number of local processes. By default, one per core.",
    ),
)


def add_worker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the arguments `output_directory`, `cluster_address` and `worker_count`."""
    for add_option in reversed(WORKER_OPTIONS):
        command = add_option(command)
    return command


def prepare_pool(
    cluster_address: str | None, worker_count: int | None
) -> AbstractContextManager[WorkerPool]:
    """Call this before the first use of a lazy import that loads Torch."""
    if cluster_address and worker_count:
        raise LabError("--workers sets the number of local processes. Omit it with --cluster.")
    if cluster_address:
        return open_cluster_pool(cluster_address, print_status)
    start_fork_server()
    return open_local_pool(worker_count)


def parse_vary_arguments(
    arguments: tuple[str, ...], overrides: dict[str, str], requires_values: bool = True
) -> dict[str, tuple[str, ...]]:
    vary = {}
    for argument in arguments:
        name, separator, value_list = argument.partition("=")
        name = name.strip().replace("-", "_")
        values = tuple(value.strip() for value in value_list.split(",") if value.strip())
        if not values and (requires_values or separator):
            raise LabError(
                f"Invalid --vary '{argument}': expected FIELD=a,b,c, such as latent=2,8,32."
            )
        if name in vary or name in overrides:
            raise LabError(f"{name} is given twice. List all its values in one --vary.")
        vary[name] = values
    return vary
