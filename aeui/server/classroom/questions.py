"""The question of a lesson's step, and a student's vote as that lesson's prediction."""

from typing import NamedTuple
from zlib import crc32

from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.lesson import Lesson
from aeui.lessons.positions import Position, list_positions
from aeui.lessons.tracks import LessonId
from aeui.panels.inputs import Inputs
from aeui.server.options import get_options
from aeui.sessions.commands import ClearInput, SetInputs
from aeui.sessions.view_session import ViewSession

PREDICTION_KEY = "prediction"  # in Inputs.control_values


class LessonStep(NamedTuple):
    position: Position
    lesson: Lesson
    poll_id: str


def get_poll_id(lesson_id: LessonId, lesson: Lesson) -> str:
    """A question with edited text or options gets a new poll."""
    texts = (lesson.question.text, *(option.text for option in lesson.question.options))
    return f"{lesson_id} {crc32('\n'.join(texts).encode()):x}"


def find_lesson_step(position_name: str) -> LessonStep | None:
    """Return None unless `position_name`, such as "3/vote", is a step of a valid lesson."""
    entries = load_catalogue(get_options().lessons)
    for position in list_positions(entries)[1:]:
        if str(position) == position_name and (lesson := entries[position.lesson_id].lesson):
            return LessonStep(position, lesson, get_poll_id(position.lesson_id, lesson))
    return None


def set_prediction(session: ViewSession, option_index: int | None) -> None:
    with session.lock:
        values = dict(session.inputs.control_values)
        if values.pop(PREDICTION_KEY, None) == option_index:
            return
        values |= {} if option_index is None else {PREDICTION_KEY: option_index}
        session.dispatch_command(ClearInput(value="control_values"))
        session.dispatch_command(SetInputs(inputs=Inputs(control_values=values)))
    if wake_board := session.on_content_change:
        wake_board()
