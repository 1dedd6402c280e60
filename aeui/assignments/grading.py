"""Grades a directory of hand-in files. No value that a file recorded is trusted as a result."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from aecore import LabError
from aecore.data import Dataset, Schema
from aecore.data.loading import load_built_in_schema
from aecore.data.readers.sources import IGNORED_FILENAMES
from aeui.assignments.definition import is_built_in_data
from aeui.assignments.goal import measure_runs
from aeui.assignments.gradebook import VALID_STATUSES, GradeRow
from aeui.assignments.hand_in import HandIn, list_violations, read_hand_in
from aeui.service.assignment import Assignment

type DatasetLoader = Callable[[Schema], Dataset]


def list_submitted_files(directory: Path, excluded_paths: Collection[Path]) -> list[Path]:
    """Return files of any name and at any depth, so that a wrong upload also gets a row."""

    def raise_error(error: OSError) -> None:
        raise error

    def is_ignored(name: str) -> bool:
        return name.startswith((".", "~$")) or name.lower() in IGNORED_FILENAMES

    excluded, paths = {path.resolve() for path in excluded_paths}, []
    for parent, directory_names, file_names in directory.walk(on_error=raise_error):
        directory_names[:] = [name for name in directory_names if not is_ignored(name)]
        paths += [parent / name for name in file_names if not is_ignored(name)]
    return sorted(path for path in paths if path.is_file() and path.resolve() not in excluded)


def grade_files(
    assignment: Assignment, directory: Path, paths: Iterable[Path], load_own_dataset: DatasetLoader
) -> list[GradeRow]:
    """`load_own_dataset` is called only with a schema of the assignment's data, if not built in."""
    rows, paths_by_digest, digests = [], defaultdict(list), {}
    for path in paths:
        try:
            hand_in = read_hand_in(path)
        except LabError as error:
            rows.append(GradeRow("", "damaged", path=path, problems=(str(error),)))
            continue
        digests[path] = hand_in.compute_digest()
        paths_by_digest[digests[path]].append(path)
        rows.append(_grade_hand_in(assignment, hand_in, load_own_dataset)._replace(path=path))

    def list_duplicates(path: Path | None) -> tuple[str, ...]:
        others = paths_by_digest[digests[path]] if path in digests else []
        return tuple(other.relative_to(directory).as_posix() for other in others if other != path)

    return [row._replace(duplicates=list_duplicates(row.path)) for row in rows]


def _grade_hand_in(
    assignment: Assignment, hand_in: HandIn, load_own_dataset: DatasetLoader
) -> GradeRow:
    header, runs = hand_in.header, hand_in.runs[: 2 if assignment.baseline else 1]
    problems, result = [], None
    if header.assignment_title != assignment.title:  # not the ID: a corrected goal changes that
        problems.append(f"it was made for the assignment '{header.assignment_title[:70]}'")
    try:
        problems += list_violations(assignment, runs)
        schema = runs[0].schema
        if schema.built_in or (
            schema.fingerprint == assignment.data and not is_built_in_data(assignment.data)
        ):
            dataset = load_built_in_schema(schema) if schema.built_in else load_own_dataset(schema)
            for run in runs:
                if _get_identity(run.schema) != _get_identity(dataset.schema):
                    raise LabError(f"its description of {schema.name} does not match that data")
                run.attach_dataset(dataset)
            result = measure_runs(assignment, runs)
    except LabError as error:
        problems.append(str(error))
    status = "invalid" if problems or not result else VALID_STATUSES[result.is_met]
    return GradeRow(header.student_name, status, header, result, problems=tuple(problems))


def _get_identity(schema: Schema) -> tuple[object, ...]:
    return schema.fingerprint, schema.examples, schema.shape, schema.classes, schema.unit_range
