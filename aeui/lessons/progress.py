"""How far a user has got in each lesson, stored beside their runs."""

import threading
from contextlib import suppress
from typing import Literal
from zlib import crc32

from pydantic import BaseModel, TypeAdapter

from aecore.errors import FileWriteError, LabError
from aeui.lessons.evaluation import evaluate_lesson
from aeui.lessons.lesson import Lesson
from aeui.lessons.tracks import LessonId
from aeui.panels.base import PanelContext, RunView
from aeui.panels.inputs import Inputs
from aeui.service.workspace import Workspace

type Progress = Literal["not started", "voted", "partly trained", "trained", "challenge met"]

PROGRESS_FILENAME = "lessons.json"


class LessonRecord(BaseModel):
    """The field names are part of the stored format."""

    has_voted: bool = False
    has_result: bool = False
    is_challenge_met: bool = False
    evaluated_runs: set[str] = set()  # "ID:step" of each, so that none is loaded twice


RECORDS_ADAPTER = TypeAdapter(dict[str, LessonRecord])
_file_lock = threading.Lock()


def update_progress(
    workspace: Workspace,
    lesson_id: LessonId,
    lesson: Lesson,
    inputs: Inputs | None = None,
    has_class_vote: bool = False,
) -> Progress:
    """Add the finished runs and a tab's `inputs` to the stored record, and return the progress."""
    page_name = lesson.get_page_name(lesson_id)
    # An edited question or challenge gets a new record.
    key = f"{page_name} {crc32((lesson.question.text + lesson.challenge.when).encode()):x}"
    stored = _read_records(workspace).get(key, LessonRecord())
    record, has_started = stored.model_copy(deep=True), False
    record.has_voted |= has_class_vote
    if inputs:
        record.has_voted |= "prediction" in inputs.control_values
        if not lesson.experiment.preset:
            _add_result(record, lesson, PanelContext(inputs=inputs))
    for metadata in workspace.experiments.list_experiments():
        if metadata.origin != page_name:
            continue
        has_started, run_key = True, f"{metadata.id}:{metadata.step}"
        is_new = metadata.step >= metadata.steps and run_key not in record.evaluated_runs
        if is_new and not record.is_challenge_met:
            with suppress(LabError):  # a run that cannot be loaded now is tried again later
                runs = workspace.experiments.get_runs(metadata.id)
                views = (RunView(r.snapshot, latest_step=r.step, failure=r.failure) for r in runs)
                is_complete = len(runs) == 1 + bool(lesson.experiment.twin)
                if is_complete and _add_result(record, lesson, PanelContext(tuple(views))):
                    record.evaluated_runs.add(run_key)
    if record != stored:
        _write_record(workspace, key, record)
    if record.has_result:
        return "challenge met" if record.is_challenge_met else "trained"
    return "partly trained" if has_started else "voted" if record.has_voted else "not started"


def _add_result(record: LessonRecord, lesson: Lesson, context: PanelContext) -> bool:
    """Return whether `context` has a result."""
    result = evaluate_lesson(lesson, context)
    record.has_result |= result.state == "measured"
    record.is_challenge_met |= result.is_challenge_met
    return result.state == "measured"


def _read_records(workspace: Workspace) -> dict[str, LessonRecord]:
    try:
        path = workspace.repository.directory / PROGRESS_FILENAME
        return RECORDS_ADAPTER.validate_json(path.read_bytes())
    except OSError, ValueError:  # all but the votes and the sliders is derived from the runs again
        return {}


def _write_record(workspace: Workspace, key: str, record: LessonRecord) -> None:
    path = workspace.repository.directory / PROGRESS_FILENAME
    with _file_lock, suppress(FileWriteError):  # the next update writes it again
        content = RECORDS_ADAPTER.dump_json(_read_records(workspace) | {key: record})
        workspace.repository.write_file(path, content, sync=False)
