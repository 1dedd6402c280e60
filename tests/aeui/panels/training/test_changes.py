import pytest

from aecore import Config, Run, load_data
from aeui.panels.training.changes import list_change_bursts

DRAG = [(10, "beta", 2), (11, "beta", 3), (13, "beta", 4)]


@pytest.mark.parametrize(
    ("changes", "step", "expected"),
    [
        (DRAG, 20, [(10, 13, "beta", 4)]),
        (DRAG, 12, [(10, 11, "beta", 3)]),
        (DRAG, 9, []),
        ([*DRAG, (40, "beta", 1)], 40, [(10, 13, "beta", 4), (40, 40, "beta", 1)]),
        (
            [*DRAG, (12, "noise_level", 0.5)],
            20,
            [(12, 12, "noise_level", 0.5), (10, 13, "beta", 4)],
        ),
        (
            [(10, "more_epochs", 5), (11, "more_epochs", 6)],
            20,
            [(10, 10, "more_epochs", 5), (11, 11, "more_epochs", 6)],
        ),
    ],
    ids=["complete", "rewound into", "rewound before", "distant", "interleaved", "extensions"],
)
def test_close_changes_of_one_setting_merge_up_to_the_step(changes, step, expected):
    run = Run(Config.preset("variational", hidden="8", epochs=10), load_data("spiral"), changes)
    run.advance(steps=step)
    assert list_change_bursts(run.snapshot) == expected
