"""Assignments in the teacher's directory, and each student's hand-ins in their own."""

import logging
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from aecore import LabError
from aecore.paths import get_file_status
from aeui.assignments.definition import check_feasibility, format_assignment, parse_assignment
from aeui.assignments.gradebook import VALID_STATUSES, GradeRow
from aeui.assignments.hand_in import SUFFIX, create_hand_in, read_hand_in, read_hand_in_header
from aeui.lessons.validation import MAX_FILE_BYTES
from aeui.service.assignment import LOCKABLE_NAMES, Assignment
from aeui.service.workspace import Workspace

MAX_ASSIGNMENT_COUNT = 200

logger = logging.getLogger(__name__)
_parse_cached = lru_cache(maxsize=MAX_ASSIGNMENT_COUNT)(parse_assignment)


class AssignmentStore:
    """The files are its only state. An assignment is immutable, but can be closed."""

    def __init__(self, teacher: Workspace) -> None:
        self._teacher, self._directory = teacher, teacher.repository.directory / "assignments"

    def add_assignment(self, assignment: Assignment) -> None:
        check_feasibility(assignment, self._teacher.datasets.get_schema(assignment.data))
        if not get_file_status(path := self._get_path(assignment.id)):
            if len(self.list_assignments()) >= MAX_ASSIGNMENT_COUNT:
                raise LabError(f"The limit is {MAX_ASSIGNMENT_COUNT} assignments.")
            self._teacher.repository.write_file(path, format_assignment(assignment))

    def get_assignment(self, assignment_id: str) -> Assignment:
        """`assignment_id` may come from a URL."""
        try:
            if not re.fullmatch("[0-9a-f]{12}", assignment_id):
                raise FileNotFoundError
            with self._get_path(assignment_id).open("rb") as file:
                assignment = _parse_cached(file.read(MAX_FILE_BYTES + 1))
        except FileNotFoundError:
            raise LabError(f"There is no assignment '{assignment_id[:40]}' here.") from None
        except OSError as error:
            raise LabError(f"The assignment cannot be opened: {error.strerror}.") from error
        if assignment.id != assignment_id:
            raise LabError(f"The file of assignment {assignment_id} has been modified.")
        return assignment

    def list_assignments(self) -> list[Assignment]:
        """Return them newest first."""
        assignments = []
        for path in sorted(self._directory.glob("*.toml"), key=lambda path: -path.stat().st_mtime):
            try:
                assignments.append(self.get_assignment(path.stem))
            except LabError as error:
                logger.warning("Skipped %s: %s", path, error)
        return assignments

    def is_closed(self, assignment: Assignment) -> bool:
        return get_file_status(self._get_path(assignment.id, ".closed")) is not None

    def set_closed(self, assignment: Assignment, is_closed: bool) -> None:
        path = self._get_path(assignment.id, ".closed")
        if is_closed:
            self._teacher.repository.write_file(path, b"")
        else:
            self._teacher.repository.delete_file(path)

    def submit_hand_in(self, student: Workspace, experiment_id: str, name: str, notes: str) -> None:
        """Replace the student's hand-in. It is on disk when this returns."""
        assignment = student.experiments.get_metadata(experiment_id).assignment
        if assignment is None or assignment.kind != "stored":
            raise LabError("This run was not made for an assignment.")
        if self.is_closed(self.get_assignment(assignment.id)):
            raise LabError("The assignment is closed, and accepts no more hand-ins.")
        runs = student.experiments.get_runs(experiment_id)
        content = create_hand_in(assignment, experiment_id, runs, name, notes)
        student.repository.write_file(get_hand_in_path(student, assignment), content)

    def _get_path(self, assignment_id: str, suffix: str = ".toml") -> Path:
        return self._directory / (assignment_id + suffix)


def get_hand_in_path(student: Workspace, assignment: Assignment) -> Path:
    return student.repository.directory / "hand-ins" / (assignment.id + SUFFIX)


def read_grade_row(student: Workspace, name: str, assignment: Assignment) -> GradeRow:
    path = get_hand_in_path(student, assignment)
    try:
        if status := get_file_status(path):
            row = _read_grade_row(path, (status.st_ino, status.st_mtime_ns, status.st_size))
            return row._replace(student_name=name or row.student_name)
    except (LabError, OSError) as error:
        return GradeRow(name, "damaged", problems=(str(error),))
    runs = student.experiments.list_assignment_runs(assignment.id)
    return GradeRow(name, "started" if any(run.is_started for run in runs) else "not started")


@lru_cache(maxsize=2048)
def _read_grade_row(path: Path, file_version: tuple[int, ...]) -> GradeRow:
    header = read_hand_in_header(path)
    status = VALID_STATUSES[header.result.is_met]
    return GradeRow(header.student_name, status, header, header.result, path)


def list_grade_rows(students: Mapping[Workspace, str], assignment: Assignment) -> list[GradeRow]:
    """`students` holds each one's display name. The rows are in the order of those names."""
    rows = (read_grade_row(student, name, assignment) for student, name in students.items())
    return sorted(rows, key=lambda row: row.student_name.casefold())


def import_hand_in(teacher: Workspace, assignment: Assignment, row: GradeRow) -> str:
    """Return the ID of a read-only copy among the teacher's runs. An earlier copy is reused."""
    assert row.path is not None and row.header is not None
    source_id = f"{row.path.parent.parent.name} {row.header.submitted_at.isoformat()}"
    experiments = teacher.experiments
    if existing := next(
        (m for m in experiments.list_experiments() if m.copy_of == source_id), None
    ):
        return existing.id
    teacher.reserve_memory(3 * row.path.stat().st_size)
    header, runs = read_hand_in(row.path)
    for run in runs:
        run.attach_dataset(teacher.datasets.prepare_run_dataset(run.schema))
    fields = {
        "title": row.student_name[:70],
        "task": header.notes,
        "data": runs[0].schema.fingerprint,
        "settings": runs[0].config.get_values(),
        "lock": LOCKABLE_NAMES,  # without its optimiser's state, the run must not be extended
    }
    return experiments.import_experiment(
        runs,
        assignment.baseline,
        name=row.student_name,
        preset=assignment.preset,
        copy_of=source_id,
        assignment=assignment.model_copy(update=fields).create_assignment("review"),
    )
