import pytest

from aecore import Config, LabError
from aecore.training.plan import MAX_CHANGES, Change, Plan


def test_a_change_replaces_later_changes_of_its_own_setting_only():
    scheduled = [(3, "noise_level", 0.1), (9, "noise_level", 0.9), (12, "beta", 4)]
    plan = Plan(Config(), 4000, tuple(Change(*change) for change in scheduled))
    for change in [("noise_level", 0.2), ("learning_rate", 0.02), ("noise_level", 0.3)]:
        plan = plan.add_change(5, *change)
    assert [plan.get_config_at(step).noise_level for step in (2, 4, 5, 9)] == [0, 0.1, 0.3, 0.3]
    assert plan.get_config_at(5).learning_rate == 0.02 != plan.get_config_at(4).learning_rate
    assert [plan.get_config_at(step).beta for step in (11, 12)] == [1, 4]
    assert plan.discard_changes_from(5).get_config_at(9).noise_level == 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([(40, "more_epochs", 0)], "more_epochs=0 at step 40: expected 1 to 5000"),
        ([(513, "more_epochs", 1)], "expected a step from 0 to 512"),
        ([(-1, "beta", 1)], "step must be 0 or more"),
        ([(step, "beta", 1) for step in range(MAX_CHANGES + 1)], "limited to 1,000 changes"),
    ],
)
def test_invalid_changes_are_rejected(changes, message):
    with pytest.raises(LabError, match=message):
        Plan(Config(), 4000, tuple(Change(*change) for change in changes))
