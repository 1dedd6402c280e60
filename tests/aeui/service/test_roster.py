import hashlib

import pytest

from aecore import LabError
from aeui.service.roster import MAX_NAME_LENGTH, Roster, format_code, hash_browser_id
from tests.support.service import simulate_full_disk


def test_equal_names_get_distinct_display_names_that_survive_a_restart(directory):
    names = [
        "Ann Lee",
        " ann  LEE",
        "Ann Lee (2)",
        "\uff21nn\u202e Lee",
        "teacher",
        "Student ABCDEF",
    ]
    roster = Roster(directory)
    for index, name in enumerate(names):
        roster.set_name(str(index), name)
    roster.set_name("0", "Bo")  # a rename changes nobody else's
    expected = ["Bo", "ann LEE (2)", "Ann Lee (2) (2)", "\uff21nn Lee (3)"]
    expected += ["teacher (2)", "Student ABCDEF (2)"]
    restarted = Roster(directory)
    assert [restarted.get_display_name(str(index)) for index in range(len(names))] == expected
    assert restarted.list_students() == roster.list_students()
    assert restarted.get_display_name("abcdef01") == "Student ABCDEF"


@pytest.mark.parametrize("name", ["", " \t", "\u200b\u200d", "--", "a" * (MAX_NAME_LENGTH + 1)])
def test_invalid_name_is_refused(directory, name):
    with pytest.raises(LabError, match="name"):
        Roster(directory).set_name("a", name)
    assert not directory.exists()


def test_return_code_adds_a_browser_until_it_is_replaced(directory):
    roster, owner = Roster(directory), hashlib.sha256(b"phone").hexdigest()[:24]
    assert roster.find_owner("phone") == owner  # as before students had names
    code = roster.set_name(owner, "Ann").return_code
    assert roster.find_by_return_code(format_code(code).lower().replace(" ", "-")).owner == owner
    assert not any(map(roster.find_by_return_code, ("", code[:-1], code + "2", "\udc80é")))
    roster.add_browser(owner, "laptop")
    roster = Roster(directory)
    assert roster.find_owner("laptop") == roster.find_owner("phone") == owner
    new_code = roster.replace_return_code(owner, "laptop").return_code
    for current in (roster, Roster(directory)):
        assert current.find_by_return_code(new_code) and not current.find_by_return_code(code)
        assert (current.find_owner("laptop"), current.find_owner("phone")) == (owner, None)


def test_failed_write_changes_nothing(directory):
    roster = Roster(directory)
    roster.set_name("a", "Ann")
    with simulate_full_disk(), pytest.raises(LabError):
        roster.set_name("a", "Bo")
    assert roster.get_display_name("a") == Roster(directory).get_display_name("a") == "Ann"


def test_damaged_record_affects_only_its_student(directory, caplog):
    roster, owner = Roster(directory), hash_browser_id("phone")
    roster.set_name(owner, "Ann")
    roster.set_name("b", "Bo")
    (directory / owner / "student.json").write_text("{")
    roster = Roster(directory)
    assert [student.name for student in roster.list_students()] == ["Bo"]
    assert roster.find_owner("phone") == owner and "is invalid" in caplog.text
