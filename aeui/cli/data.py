"""`aelab encode` and `aelab fetch`."""

from pathlib import Path
from typing import Any

import click

from aecore.errors import LabError
from aecore.paths import write_atomically
from aecore.progress import create_progress_bar
from aeui.cli.data_options import add_layout_options, omit_unset
from aeui.cli.terminal import check_writable, print_status
lazy from aecore.data.downloads import DOWNLOADS, fetch
lazy from aecore.data.inputs import invert_images, load_inputs
lazy from aecore.data.labels import describe_unknown_labels
lazy from aecore.data.loading import expand_home_directory
lazy from aecore.data.mismatch import InvertedImages, find_mismatch
lazy from aecore.run import Run
lazy from aecore.storage.codes_csv import create_codes_csv


@click.command("encode")
@click.argument("run_path", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("source", metavar="INPUT")
@click.option(
    "--out",
    "output_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV file to write.",
)
@click.option("--invert", "should_invert", is_flag=True, help="Swap black and white in each image.")
@add_layout_options
def encode_examples(
    run_path: Path, source: str, output_path: Path, should_invert: bool, **layout: Any
) -> None:
    """Encode new examples with a saved run, and score them as anomalies.

    INPUT is a file or a directory, which is preprocessed like the run's training data, or the name
    of a built-in data set.
    """
    check_writable(output_path, run_path, expand_home_directory(source))
    run = Run.open(run_path, device="cpu")
    options = run.schema.get_read_options().model_copy(update=omit_unset(layout))
    inputs = load_inputs(source, run.schema, options)
    if should_invert:
        inputs = invert_images(inputs, run.schema)
    for line in inputs.lines:
        print_status(f"Warning: {line}" if line in inputs.remarks else line)
    if mismatch := find_mismatch(inputs.x[inputs.usable], run.network.weights["mean"], run.schema):
        advice = " Omit --invert." if should_invert else " Add --invert to invert the input."
        print_status(f"Warning: {mismatch.message}{advice * isinstance(mismatch, InvertedImages)}")
    if run.config.conditional and (remark := describe_unknown_labels(inputs.labels, run.schema)):
        print_status(f"Warning: {remark}")
    scorer = None if run.config.classifier else run.scorer
    write_atomically(output_path, create_codes_csv(inputs, run.network, run.depth, scorer))
    usable_count = int(inputs.usable.sum())
    print_status(f"Encoded {usable_count:,} of {len(inputs.x):,} examples into {output_path}")


@click.command("fetch")
@click.argument("name", metavar="mnist|fashion-mnist")
def fetch_dataset(name: str) -> None:
    """Download a full data set."""
    if name not in DOWNLOADS:
        raise LabError(f"There is no download '{name}'. Choose {' or '.join(DOWNLOADS)}.")
    with create_progress_bar() as progress:
        task = progress.add_task(name, total=1)
        fetch(name, lambda fraction: progress.update(task, completed=fraction))
    print_status(f"{name} is ready: use it with --data {name}")
