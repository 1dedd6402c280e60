"""`aelab grade`."""

from collections import Counter
from pathlib import Path

import click

from aecore.errors import LabError
from aecore.paths import write_atomically
from aecore.progress import create_progress_bar
from aeui.cli.terminal import check_writable, print_status
lazy from aecore.data import Dataset, Schema
lazy from aecore.data.loading import match_dataset
lazy from aeui.assignments.definition import is_built_in_data, parse_assignment
lazy from aeui.assignments.gradebook import create_gradebook
lazy from aeui.assignments.grading import grade_files, list_submitted_files
lazy from aeui.lessons.validation import MAX_FILE_BYTES, prefix_errors


@click.command("grade")
@click.argument(
    "assignment_path",
    metavar="ASSIGNMENT",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.argument(
    "directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="grades.csv",
    show_default=True,
    help="The gradebook to write.",
)
@click.option(
    "--data",
    "data_path",
    type=click.Path(exists=True, path_type=Path),
    help="The assignment's data, if it is not built in.",
)
def grade_hand_ins(
    assignment_path: Path, directory: Path, output_path: Path, data_path: Path | None
) -> None:
    """Grade the hand-ins in DIR against a TOML assignment."""
    with assignment_path.open("rb") as file, prefix_errors(assignment_path.name):
        assignment = parse_assignment(file.read(MAX_FILE_BYTES + 1))
    if not (data_path or is_built_in_data(assignment.data)):
        raise LabError("The assignment's data is not built in. Give its path with --data.")
    input_paths = [assignment_path, *filter(None, [data_path])]
    check_writable(output_path, *input_paths)
    if output_path.suffix.lower() != ".csv" and output_path.is_file():  # it may be a hand-in
        raise LabError(f"{output_path} exists and is not a .csv file. Choose another --out.")
    if not (paths := list_submitted_files(directory, [output_path, *input_paths])):
        raise LabError(f"There are no files in {directory}.")
    datasets: list[Dataset] = []

    def load_own_dataset(schema: Schema) -> Dataset:
        """A hand-in's schema holds the options that the data was read with."""
        assert data_path is not None
        try:
            datasets[:] = datasets or filter(None, [match_dataset(data_path, schema)])
        except LabError as error:  # a LabError would be reported as the hand-in's fault
            raise click.ClickException(str(error)) from None
        if not datasets:
            raise click.ClickException(f"{data_path} is not the assignment's data, {schema.name}.")
        return datasets[0]

    with create_progress_bar() as progress:
        tracked_paths = progress.track(paths, description="Grading")
        rows = grade_files(assignment, directory, tracked_paths, load_own_dataset)
    write_atomically(output_path, create_gradebook(assignment, rows, directory))
    counts = [f"{count} {status}" for status, count in Counter(r.status for r in rows).items()]
    duplicate_count = sum(bool(row.duplicates) for row in rows)
    duplicates = f" {duplicate_count} files are duplicates of each other." * bool(duplicate_count)
    print_status(f"Saved {output_path}: {', '.join(counts)}.{duplicates}")
