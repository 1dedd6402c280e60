"""The order in which a clicker visits the index and the steps, and the link to each."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from aecore import LabError
from aeui.lessons.catalogue import Catalogue
from aeui.lessons.lesson import StepName
from aeui.lessons.tracks import LessonId

POSITION_KEYS = ("lesson", "step")


class Position(NamedTuple):
    lesson_id: LessonId = 0  # 0 is the index
    step: StepName = "picture"

    def __str__(self) -> str:
        return f"{self.lesson_id}/{self.step}"

    def update_query(self, query: Mapping[str, str]) -> dict[str, str]:
        """Return `query` with this position's parameters. The first step needs none."""
        position = {"lesson": str(self.lesson_id)} if self.lesson_id else {}
        position |= {} if self.step == "picture" else {"step": self.step}
        return position | {key: value for key, value in query.items() if key not in POSITION_KEYS}

    def get_link_attributes(self, query: Mapping[str, str]) -> dict[str, str]:
        """The page's script follows `data-position` without a reload."""
        return {"href": f"?{urlencode(self.update_query(query))}", "data_position": str(self)}


def list_positions(entries: Catalogue) -> list[Position]:
    """A file that cannot be used has one position, which shows the cause."""
    positions = [Position()]
    for lesson_id, entry in entries.items():
        steps = entry.lesson.step_names if entry.lesson else (Position().step,)
        positions += [Position(lesson_id, step) for step in steps]
    return positions


def parse_position(query: Mapping[str, str], positions: list[Position]) -> Position:
    """Raise LabError if there is no such lesson. An unknown step selects the lesson's first."""
    if not (text := query.get("lesson")):
        return Position()
    candidates = [position for position in positions[1:] if str(position.lesson_id) == text.lower()]
    if not candidates:
        lesson_ids = dict.fromkeys(position.lesson_id for position in positions)
        last_number = max(each for each in lesson_ids if isinstance(each, int))
        names = (each for each in lesson_ids if isinstance(each, str))
        choices = ", ".join([f"1 to {last_number}", *names])
        raise LabError(f"There is no lesson '{text[:20]}'. Choose from {choices}.")
    return next((p for p in candidates if p.step == query.get("step")), candidates[0])
