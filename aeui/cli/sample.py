"""`aelab sample`."""

from pathlib import Path

import click

from aecore.errors import LabError
from aecore.paths import write_atomically
from aeui.cli.terminal import check_writable, print_status
lazy from aecore.analysis.conditions import cycle_condition
lazy from aecore.run import Run
lazy from aeui.export.samples import SAMPLE_FORMATS

MAX_SAMPLE_COUNT = 100_000


@click.command("sample")
@click.argument("run_path", metavar="RUN", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "output_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .csv, or .png for a sheet of images.",
)
@click.option(
    "--count",
    "sample_count",
    type=click.IntRange(1, MAX_SAMPLE_COUNT),
    default=100,
    metavar="N",
    help="The number of samples; 100 by default.",
)
@click.option(
    "--class",
    "class_name",
    metavar="NAME",
    help="The class that a conditional model generates. By default, it cycles through them.",
)
@click.option("--seed", default=0, metavar="N", help="Selects the random draws.")
def sample_examples(
    run_path: Path, output_path: Path, sample_count: int, class_name: str | None, seed: int
) -> None:
    """Generate examples from the prior of a saved run."""
    if (create_file := SAMPLE_FORMATS.get(output_path.suffix.lower())) is None:
        raise LabError(
            f"Invalid --out {output_path}: expected a name that ends in "
            f"{' or '.join(SAMPLE_FORMATS)}."
        )
    check_writable(output_path, run_path)
    run = Run.open(run_path, device="cpu")
    labels = cycle_condition(run.network, class_name, sample_count)
    samples = run.sample(sample_count, labels, seed)
    write_atomically(output_path, create_file(samples, labels, run.schema))
    print_status(f"Wrote {sample_count:,} samples to {output_path}")
