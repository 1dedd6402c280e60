from urllib.parse import parse_qsl

import pytest

from aecore import LabError
from aeui.assignments import progress
from aeui.assignments.store import AssignmentStore, import_hand_in, read_grade_row
from aeui.panels.base import PanelContext
from aeui.service.assignment import LockedSettingError
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from aeui.sessions import commands
from aeui.sessions.assignments import open_assignment_link
from aeui.sessions.navigation import PageOptions
from aeui.sessions.timeline import load_displayed_runs
from aeui.sessions.view_session import ViewSession
from tests.support.assignments import make_assignment
from tests.support.service import copy_stored_files, simulate_full_disk
from tests.support.sessions import train_session

ASSIGNMENT = make_assignment()
OLD_LINK = "data=swiss-roll&hidden=8&epochs=2&seed=7&lock=data,epochs,noise_level&task=Try"


@pytest.fixture
def store(workspace):
    return AssignmentStore(workspace)


@pytest.fixture
def open_link(workspace, store):
    def open_assignment(target=ASSIGNMENT):
        if not isinstance(target, str | dict):
            store.add_assignment(target)
            target = f"assignment={target.id}"
        query = target if isinstance(target, dict) else dict(parse_qsl(f"{target}&pace=full"))
        session = ViewSession(workspace, "browser", page := PageOptions("lab", {}))
        run_id = open_assignment_link(workspace, page, query, store.get_assignment, pytest.fail)
        session.dispatch_command(commands.OpenExperiment(run_id))
        return session

    return open_assignment


@pytest.mark.parametrize("target", [ASSIGNMENT, OLD_LINK], ids=["stored", "link"])
def test_locks_refuse_commands_on_every_page(open_link, workspace, target):
    lab = train_session(open_link(target))
    run_id, plan = lab.experiment_id, lab.run.plan
    explore = ViewSession(workspace, "browser", PageOptions("explore", {}))
    explore.dispatch_command(commands.OpenLink({"run": run_id}))
    for session in (lab, explore):
        for command in (
            commands.Extend(),
            commands.Steer(setting="noise_level", value=0.3),
            commands.ChangeSetting("epochs", 9),
            commands.ChangeSetting("seed", 1),
            commands.ChooseDataset("spiral"),
            commands.ChoosePreset("variational"),
        ):
            with pytest.raises(LockedSettingError):
                session.dispatch_command(command)
            assert (session.experiment_id, session.run.plan) == (run_id, plan)


def test_successors_keep_the_assignment_and_a_late_change_adds_no_epochs(open_link):
    session = train_session(open_link())
    run_ids, step_count = {session.experiment_id}, session.run.plan.steps
    for command_list in (
        [commands.Steer(setting="learning_rate", value=0.02)],
        [commands.ChangeSetting("latent", 1)],
        [commands.SelectStep(value=5), commands.Branch()],
        [commands.Reset()],
    ):
        for command in command_list:
            session.dispatch_command(command)
        assert session.experiment_id not in run_ids and session.metadata.assignment == ASSIGNMENT
        assert train_session(session).run.step == step_count
        run_ids.add(session.experiment_id)
    assert session.run.config.learning_rate == 0.02


@pytest.mark.parametrize("target", [ASSIGNMENT, OLD_LINK], ids=["stored", "link"])
def test_link_and_address_reopen_the_latest_run(open_link, target):
    session = open_link(target)
    session.dispatch_command(commands.ChangeSetting("latent", 1))
    run_id = train_session(session).experiment_id
    assert open_link(target).experiment_id == run_id
    assert open_link(session.get_address_query()).experiment_id == run_id
    session.dispatch_command(commands.OpenLink({}))  # as on returning from another page
    assert session.experiment_id == run_id and "epochs" in session.locked_controls


def test_edited_address_cannot_change_a_locked_setting(open_link):
    query = open_link().get_address_query() | {"epochs": "50", "seed": "1", "latent": "1"}
    config = open_link(query).run.config
    assert (config.epochs, config.seed, config.latent) == (2, 7, 1)


def test_baseline_follows_a_change_of_unlocked_data(open_link):
    session = open_link(make_assignment(lock=(), baseline={"hidden": "none"}))
    session.dispatch_command(commands.ChooseDataset("spiral"))
    runs = session.get_experiment_view().runs
    assert [(r.schema.name, r.config.hidden) for r in runs] == [("spiral", (8,)), ("spiral", ())]


def test_goal_panel_reports_each_clause(open_link):
    def render_goal():
        context = PanelContext(
            load_displayed_runs(session), experiment=session.get_experiment_view()
        )
        return progress.render_goal(context).html

    session = open_link(make_assignment(goal="latent <= 1 and error > 0 and 0 <= holes <= 1"))
    html = render_goal()
    assert 'data-goal="open"' in html and "measured at the end" in html
    train_session(session)
    html = render_goal()
    assert 'data-goal="missed"' in html and html.count("data-met") == 2
    session.dispatch_command(commands.ChangeSetting("latent", 1))
    train_session(session)
    assert 'data-goal="met"' in render_goal()


def test_hand_in_is_frozen_and_on_disk_when_acknowledged(
    open_link, workspace, store, tmp_path_factory
):
    assignment = make_assignment(baseline={"latent": 1}, lock=("data",))
    session = open_link(assignment)
    with pytest.raises(LabError, match="training is at step 0"):
        store.submit_hand_in(workspace, session.experiment_id, "Ann", "")
    run_id, run = train_session(session).experiment_id, session.run
    store.submit_hand_in(workspace, run_id, "Ann", "First")
    directory = tmp_path_factory.mktemp("killed") / "people"
    copy_stored_files(workspace.repository.directory.parent, directory)

    with simulate_full_disk(), pytest.raises(LabError, match="Could not write"):
        store.submit_hand_in(workspace, run_id, "Ann", "Second")
    store.set_closed(assignment, True)
    with pytest.raises(LabError, match="closed"):
        store.submit_hand_in(workspace, run_id, "Ann", "Third")
    session.dispatch_command(commands.Extend())
    workspace.deletions.delete_experiment(run_id)
    assert read_grade_row(workspace, "Ann", assignment).header.notes == "First"

    registry = WorkspaceRegistry(directory, Limits(), threads=1)
    try:
        student, teacher = registry.get_workspace("owner"), registry.get_workspace("teacher")
        assert student.experiments.get_metadata(run_id).assignment == assignment
        row = read_grade_row(student, "Ann", assignment)
        assert row.result.values["error"] == pytest.approx(
            run.snapshot.errors.mean().item(), rel=1e-4
        )
        copy_id = import_hand_in(teacher, assignment, row)
        assert import_hand_in(teacher, assignment, row) == copy_id
        primary, baseline = teacher.experiments.get_runs(copy_id)
        assert primary.snapshot.codes.equal(run.snapshot.codes) and baseline.config.latent == 1
        with pytest.raises(LockedSettingError):
            teacher.training.extend_experiment(copy_id)
    finally:
        registry.close()


@pytest.mark.parametrize("assignment_id", ["../runs/x", "0" * 12, "a" * 500])
def test_unknown_assignment_is_named(store, assignment_id):
    with pytest.raises(LabError, match="There is no assignment"):
        store.get_assignment(assignment_id)
