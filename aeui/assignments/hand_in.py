"""The hand-in file: a ZIP archive of a JSON header and run files without optimiser state."""

import hashlib
import io
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from aecore import LabError, Run
from aecore.errors import FileUnavailableError
from aeui.assignments.goal import GoalResult, measure_runs
from aeui.service.assignment import Assignment
from aeui.service.experiment import derive_baseline_plan
from aeui.service.limits import format_bytes

SUFFIX, VERSION = ".handin", 1
HEADER_NAME, RUN_NAMES = "hand-in.json", ("run.aerun", "baseline.aerun")
MAX_NAME_LENGTH, MAX_NOTES_LENGTH = 80, 4000  # characters
MAX_HAND_IN_BYTES = 10**8


class HandInHeader(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    version: int = VERSION
    assignment_id: str
    assignment_title: str
    run_id: str  # the random ID of the student's run
    student_name: str = Field(max_length=MAX_NAME_LENGTH)
    notes: str = Field(max_length=MAX_NOTES_LENGTH)
    submitted_at: AwareDatetime
    result: GoalResult  # for the server's table; `aelab grade` computes its own


class HandIn(NamedTuple):
    header: HandInHeader
    runs: list[Run]  # the second is the baseline

    def compute_digest(self) -> str:
        """Identify the run. Equal settings give equal weights, so the ID is included."""
        digest = hashlib.sha256(self.header.run_id.encode())
        for weight in self.runs[0].state.weights.values():
            digest.update(weight.contiguous().numpy().data)
        return digest.hexdigest()


def create_hand_in(
    assignment: Assignment, run_id: str, runs: Sequence[Run], student_name: str, notes: str
) -> bytes:
    """Raise LabError unless the runs are finished and respect the assignment's locks."""
    student_name, notes = " ".join(student_name.split()), notes.strip()
    runs = runs[: 2 if assignment.baseline else 1]
    if not 0 < len(student_name) <= MAX_NAME_LENGTH:
        raise LabError(f"A hand-in needs your name, in at most {MAX_NAME_LENGTH} characters.")
    if len(notes) > MAX_NOTES_LENGTH:
        raise LabError(f"The limit for notes is {MAX_NOTES_LENGTH:,} characters.")
    if violations := list_violations(assignment, runs):
        raise LabError(f"This run cannot be handed in: {'; '.join(violations)}.")
    header = HandInHeader(
        assignment_id=assignment.id,
        assignment_title=assignment.title,
        run_id=run_id,
        student_name=student_name,
        notes=notes,
        submitted_at=datetime.now(UTC),
        result=measure_runs(assignment, runs),
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # weights do not compress
        archive.writestr(HEADER_NAME, header.model_dump_json())
        for name, run in zip(RUN_NAMES, map(copy, runs), strict=False):
            run.state = run.state._replace(moments={})
            archive.writestr(name, run.to_bytes())
    _check_size(buffer.tell())
    return buffer.getvalue()


def list_violations(assignment: Assignment, runs: Sequence[Run]) -> list[str]:
    """Describe everything that invalidates `runs` as a hand-in. An unmet goal does not."""
    primary, schema = runs[0], runs[0].schema
    violations = list(assignment.find_violations(primary.plan, schema).values())
    if not violations and not schema.built_in and schema.fingerprint != assignment.data:
        violations.append(f"its data, {schema.name}, is neither built in nor the assignment's")
    if assignment.baseline and not violations:
        expected = derive_baseline_plan(primary.plan, assignment.baseline), schema.fingerprint
        if [(run.plan, run.schema.fingerprint) for run in runs[1:]] != [expected]:
            violations.append("its baseline is not the assignment's")
    for subject, run in zip(("training", "the baseline's training"), runs, strict=False):
        if run.failure:
            violations.append(f"{subject} failed at step {run.step:,}")
        elif run.step != run.plan.steps:
            violations.append(f"{subject} is at step {run.step:,} of {run.plan.steps:,}")
    return violations


def read_hand_in_header(path: Path) -> HandInHeader:
    with _open_hand_in(path) as (header, _):
        return header


def read_hand_in(path: Path) -> HandIn:
    """The runs have no data attached."""
    with _open_hand_in(path) as (header, archive), tempfile.TemporaryDirectory() as directory:
        names = RUN_NAMES[: 2 if RUN_NAMES[1] in archive.namelist() else 1]
        runs = [Run.open(archive.extract(name, directory), device="cpu") for name in names]
        return HandIn(header, runs)


@contextmanager
def _open_hand_in(path: Path) -> Iterator[tuple[HandInHeader, zipfile.ZipFile]]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            header = HandInHeader.model_validate_json(archive.read(HEADER_NAME))
            if header.version > VERSION:
                raise FileUnavailableError("The file needs a newer Autoencoder Lab.")
            yield header, archive
    except LabError:
        raise
    except PermissionError as error:
        raise FileUnavailableError(f"The file cannot be opened: {error.strerror}.") from error
    except Exception as error:  # each decompressor and parser has its own exception types
        raise LabError("The file is damaged, or is not a hand-in.") from error


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_HAND_IN_BYTES:
        size, limit = format_bytes(size_bytes), format_bytes(MAX_HAND_IN_BYTES)
        raise LabError(f"The hand-in has {size}; the limit is {limit}.")
