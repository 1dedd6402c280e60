import pytest

from aecore import load_data
from aecore.training.plan import MORE_EPOCHS, Change, Plan
from aeui.service.experiment import derive_baseline_plan, format_baseline_name
from tests.support.service import make_small_config


def make_plan(**settings):
    schema = load_data("swiss-roll").schema
    config = make_small_config(**{"epochs": 10} | settings).adapt_to(schema)
    return Plan(config, schema.examples)


def test_overridden_setting_is_never_steered():
    plan = make_plan(bottleneck="gaussian", beta=4)
    plan = plan.add_change(3, "beta", 50).add_change(5, "noise_level", 0.25)
    baseline = derive_baseline_plan(plan, {"beta": 1})
    assert {baseline.get_config_at(step).beta for step in range(baseline.steps)} == {1}
    assert baseline.changes == (Change(5, "noise_level", 0.25),)


def test_previous_plan_does_not_affect_the_result():
    plan, overrides = make_plan(noise_level=0.5), {"noise_level": 0}
    baseline = derive_baseline_plan(plan, overrides)
    changes = [(2, "learning_rate"), (2, "beta"), (4, "noise_level"), (6, "beta"), (6, "beta")]
    for index, (step, setting) in enumerate([*changes, (plan.steps, "beta"), (2, "beta")], 1):
        plan = plan.add_change(step, setting, index / 10)
        baseline = derive_baseline_plan(plan, overrides, baseline)
        expected = derive_baseline_plan(plan, overrides)
        assert baseline == expected
        for checked_step in range(plan.steps + 1):
            assert baseline.get_config_at(checked_step) == expected.get_config_at(checked_step)


@pytest.mark.parametrize("remaining_steps", [0, 1, 7])
def test_late_change_ends_both_runs_at_the_same_step(remaining_steps):
    plan = make_plan(noise_level=0.5)
    steered = plan.add_change(plan.steps - remaining_steps, "noise_level", 0.1).add_extension()
    baseline = derive_baseline_plan(steered, {"noise_level": 0})
    assert baseline.steps == steered.steps > plan.steps
    for step in range(steered.steps):
        assert baseline.get_learning_rate_at(step) == steered.get_learning_rate_at(step)


@pytest.mark.parametrize("epochs", [1, 4, 30])
def test_baseline_of_another_length_is_extended_by_the_same_steps(epochs):
    plan, overrides = make_plan(), {"epochs": epochs}
    extended = plan.add_extension().add_extension()
    original, baseline = (derive_baseline_plan(one, overrides) for one in (plan, extended))
    assert baseline.steps - original.steps == extended.steps - plan.steps


@pytest.mark.parametrize("pretrain", [False, True])
def test_baseline_with_other_stages_accepts_a_change_at_any_step(pretrain):
    plan = make_plan(pretrain=pretrain, pretrain_share=0.9)
    overrides = {"pretrain": not pretrain}
    stage_starts = [stage.start for stage in derive_baseline_plan(plan, overrides).stages]
    for step in range(plan.steps + 1):
        steered = plan.add_change(step, "noise_level", 0.25)
        baseline = derive_baseline_plan(steered, overrides)
        assert [stage.start for stage in baseline.stages] == stage_starts
        assert baseline.get_config_at(step).noise_level == 0.25
        assert all(c.step >= step for c in baseline.changes if c.setting == MORE_EPOCHS)
        assert baseline.steps >= steered.steps


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"beta": 1}, "vae (KL weight β 1)"),
        ({"noise_level": 0}, "vae (no noise)"),
        ({"pretrain": False, "latent": 3}, "vae (no pretraining, code size 3)"),
    ],
)
def test_baseline_name_states_its_overrides(overrides, expected):
    assert format_baseline_name("vae", overrides) == expected
