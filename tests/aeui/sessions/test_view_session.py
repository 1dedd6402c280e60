import re
from urllib.parse import urlencode

import pytest
import torch

from aecore import LabError, Run
from aeui.links import format_link
from aeui.panels.base import PanelContext, PanelKey, RunView, render_panel
from aeui.sessions import commands
from aeui.sessions.view_session import find_session
from tests.support.sessions import train_session, wait_for_status


def dispatch_commands(session, *command_list):
    for command in command_list:
        session.dispatch_command(command)


def assert_equal_weights(first, second):
    torch.testing.assert_close(first.state.weights, second.state.weights, rtol=0, atol=0)


def test_controls_follow_the_displayed_step(open_session):
    session = open_session("changes=50:beta:100")
    assert session.config.beta == 1
    assert train_session(session).config.beta == 100
    for step, expected_beta in [(49, 1), (50, 100), (0, 1)]:
        session.dispatch_command(commands.SelectStep(value=step))
        assert (session.displayed_step, session.config.beta) == (step, expected_beta)


def test_step_moves_along_the_timeline_while_rewound(open_session):
    session = train_session(open_session())
    dispatch_commands(session, commands.SelectStep(value=126), commands.Step())
    assert (session.displayed_step, session.run.step) == (127, 128)
    session.dispatch_command(commands.Step())
    assert (session.displayed_step, session.selected_step) == (128, None)


def test_the_exported_run_is_at_the_displayed_step(open_session):
    session = train_session(open_session())
    session.dispatch_command(commands.SelectStep(value=37))
    expected = Run(session.run.config, session.run.data)
    expected.advance(steps=37)
    assert session.get_displayed_run().step == 37
    assert_equal_weights(session.get_displayed_run(), expected)


def test_a_change_while_rewound_branches_there(open_session, workspace):
    session = train_session(open_session("changes=100:beta:8"))
    original_id, original = session.experiment_id, session.run
    session.dispatch_command(commands.SelectStep(value=40))
    for value in (2, 3):  # as while dragging
        session.dispatch_command(commands.Steer(setting="beta", value=value))
    assert session.run.changes == ((40, "beta", 3),)
    assert (session.get_experiment_view().status, session.config.beta) == ("paused", 3)
    assert_equal_weights(session.run, original.rewind(40))
    assert workspace.experiments.get_run(original_id) is original
    assert len(workspace.experiments.list_experiments()) == 2


def test_a_branch_keeps_its_baseline_and_stays_paused(open_session, workspace):
    session = train_session(open_session("beta=4", baseline_overrides={"beta": 1}))
    baseline = session.get_experiment_view().runs[1]
    dispatch_commands(session, commands.SelectStep(value=40), commands.Branch(), commands.Branch())
    view = session.get_experiment_view()
    assert (view.status, [run.step for run in view.runs]) == ("paused", [40, 40])
    assert_equal_weights(view.runs[1], baseline.rewind(40))
    assert len(workspace.experiments.list_experiments()) == 2


def test_a_lessons_baseline_is_not_steered_in_the_lab(open_session):
    lesson = train_session(open_session("beta=4", baseline_overrides={"beta": 1}))
    lab = open_session(f"run={lesson.experiment_id}")
    lab.dispatch_command(commands.Steer(setting="beta", value=30))
    wait_for_status(lab, "finished")
    primary, baseline = lab.get_experiment_view().runs
    assert (primary.snapshot.config.beta, baseline.snapshot.config.beta) == (30, 1)
    assert primary.step == baseline.step == 192


def test_a_baseline_added_later_is_displayed_at_the_same_step(open_session):
    session = train_session(open_session("preset=deep&noise_level=0.3"))
    dispatch_commands(session, commands.SetPace(value="slow"), commands.AddBaseline())
    session.dispatch_command(commands.Pause())
    wait_for_status(session, "paused")
    view = session.get_experiment_view()
    assert view.step == view.runs[1].step < view.runs[0].step


@pytest.mark.parametrize("is_play_first", [True, False])
def test_train_and_a_new_setting_commute(open_session, is_play_first):
    session = open_session("pace=slow")
    pair = [commands.Play(), commands.ChangeSetting("latent", 5)]
    dispatch_commands(session, *(pair if is_play_first else reversed(pair)))
    assert session.config.latent == 5
    assert session.get_experiment_view().status in ("training", "waiting")


def test_a_live_setting_of_an_untrained_run_applies_from_the_start(open_session, workspace):
    session = open_session("changes=30:beta:8")
    for value in (0.1, 0.2):
        session.dispatch_command(commands.Steer(setting="noise_level", value=value))
    assert (session.run.config.noise_level, session.run.changes) == (0.2, ((30, "beta", 8),))
    assert list(workspace.repository.metadata) == [session.experiment_id]


def test_steering_during_training_repeats_from_the_link(open_session):
    session = open_session("epochs=12")
    session.dispatch_command(commands.Play())
    for value in range(2, 12):
        session.dispatch_command(commands.Steer(setting="beta", value=value))
        assert session.config.beta == value
    wait_for_status(session, "finished")
    repeated = train_session(open_session(urlencode(format_link(session.link))))
    assert repeated.experiment_id != session.experiment_id
    assert_equal_weights(repeated.run, session.run)


def test_the_address_reopens_the_run_unless_it_is_edited(open_session):
    session = train_session(open_session("changes=30:beta:8"))
    query = session.get_address_query()
    assert open_session(urlencode(query)).experiment_id == session.experiment_id
    for edit in ({"latent": "3"}, {"changes": "30:beta:9"}):
        assert open_session(urlencode(query | edit)).experiment_id != session.experiment_id


def test_a_rejected_change_leaves_the_session_as_it_was(open_session):
    session = open_session()
    experiment_id = session.experiment_id
    with pytest.raises(LabError, match="outside the limits"):
        session.dispatch_command(commands.Steer(setting="beta", value=5000))
    with pytest.raises(LabError, match="the limit is 30,000,000"):
        session.dispatch_command(commands.ChangeSetting("hidden", "4096-4096-4096"))
    assert (session.experiment_id, session.config.beta) == (experiment_id, 1)


@pytest.mark.parametrize(
    ("query", "step"), [("learning_rate=10", 0), ("changes=40:learning_rate:10", 40)]
)
def test_recovery_trains_a_healthy_run(open_session, workspace, query, step):
    session = train_session(open_session(f"preset=deep&hidden=32-32&{query}"))
    assert session.get_experiment_view().status == "failed"
    assert session.run.recovery.step == step
    dispatch_commands(session, commands.Recover(), commands.Recover())
    wait_for_status(session, "finished")
    records = session.run.history.records
    assert records[-1].test["error"] < records[0].test["error"] / 2
    assert len(workspace.experiments.list_experiments()) == 2


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_tab_says_that_its_run_was_deleted(open_session, workspace, is_purged):
    session = train_session(open_session("seed=7"))
    session.dispatch_command(commands.Pause())
    deleted_id = session.experiment_id
    workspace.deletions.delete_experiment(deleted_id)
    if is_purged:
        workspace.experiments.purge_experiment(deleted_id)
    [message] = session.dispatch_command(commands.OpenLink({}))
    assert message.startswith("variational 1 was deleted.")
    assert (session.run.step, session.config.seed) == (0, 7)


def test_inputs_are_merged_field_by_field(open_session):
    session = open_session()
    for inputs in ({"morph_fraction": 0.1}, {"layer": 1}):
        session.dispatch_command(commands.SetInputs(inputs=inputs))
    assert (session.inputs.morph_fraction, session.inputs.layer) == (0.1, 1)


def test_only_its_owner_finds_a_session(open_session):
    session = open_session()
    assert find_session(session.id, "owner") is session
    assert find_session(session.id, "classmate") is None


def test_a_repeated_layer_edit_changes_the_network_once(open_session):
    session, command = open_session(), commands.SetStructure(setting="hidden", value="8-4")
    dispatch_commands(session, command, command)
    assert session.config.hidden == (8, 4)


@pytest.mark.parametrize(("query", "expected"), [("", "kl"), ("code_activation=relu", "top-k")])
def test_the_sparsity_slider_turns_sparsity_on(open_session, query, expected):
    session = open_session(f"preset=deep&{query}")
    session.dispatch_command(commands.Steer(setting="sparsity_target", value=0.3))
    assert (session.config.sparsity, session.config.sparsity_target) == (expected, 0.3)


def test_a_fix_trains_one_new_run(open_session, workspace):
    session = train_session(open_session("beta=1000&epochs=12"))
    dispatch_commands(session, *[commands.ApplyFix(value="Lower β to 1")] * 2)
    wait_for_status(session, "finished")
    assert session.config.beta == 1 and session.run.history.records[-1].test["active_units"]
    assert len(workspace.experiments.list_experiments()) == 2


def list_datasets_of_presets(session, *presets):
    """Choose each preset in turn, and return the data that each run has."""
    dataset_ids = []
    for preset in presets:
        session.dispatch_command(commands.ChoosePreset(preset))
        dataset_ids.append(session.spec.dataset_id)
    return dataset_ids


def test_a_preset_brings_its_data_until_the_user_chooses_some(open_session):
    session = open_session("data=digits")
    presets = "dictionary", "spatial", "vq", "disentangled"
    expected = ["superposition", "photos", "digits", "shapes"]
    assert list_datasets_of_presets(session, *presets) == expected
    session.dispatch_command(commands.ChooseDataset("digits"))
    assert list_datasets_of_presets(session, "deep", "spatial") == ["digits", "digits"]


def test_the_data_of_a_link_outlasts_a_preset_that_suggests_it(open_session):
    session = open_session("data=shapes")
    assert list_datasets_of_presets(session, "disentangled", "deep") == ["shapes", "shapes"]


@pytest.mark.parametrize(
    ("query", "part", "label"),
    [
        ("preset=masked", "input", "Mask ratio"),
        ("preset=vq", "code", "Commitment weight"),
        ("preset=disentangled", "code", "Correlation weight"),
    ],
)
def test_each_live_slider_is_under_the_part_that_it_acts_on(open_session, query, part, label):
    session = open_session(query)
    context = PanelContext(
        (RunView(session.run.snapshot),), experiment=session.get_experiment_view()
    )
    groups = re.split(r'<div class="(\w+)">', render_panel(PanelKey("settings"), context).html)
    assert f'aria-label="{label}"' in groups[groups.index(part) + 1]
