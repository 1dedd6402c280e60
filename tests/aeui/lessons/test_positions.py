import pytest

from aecore import LabError
from aeui.lessons.catalogue import load_catalogue
from aeui.lessons.positions import Position, list_positions, parse_position

POSITIONS = list_positions(load_catalogue())


def test_each_position_survives_its_link_which_keeps_other_parameters():
    assert POSITIONS[:6:5] == [Position(), Position(2, "picture")]
    assert len(POSITIONS) == 1 + 4 * len(load_catalogue())
    for position in POSITIONS:
        query = position.update_query({"lesson": "7", "step": "vote", "pace": "slow"})
        assert parse_position(query, POSITIONS) == position and query["pace"] == "slow"


def test_an_unknown_step_selects_the_first_and_an_unknown_lesson_is_reported():
    assert parse_position({"lesson": "3", "step": "quiz"}, POSITIONS) == Position(3, "picture")
    for text in ("0", "13", "x"):
        with pytest.raises(LabError, match="Choose from 1 to 12"):
            parse_position({"lesson": text}, POSITIONS)
