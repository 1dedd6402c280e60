"""Equal experiments are trained once, and nothing private is shared."""

import gc
import weakref
from collections import Counter
from copy import copy

import pytest
import torch

from aecore import Run, load_data
from aecore.training.trainer import Trainer
from aeui.service import frame_trainer, trajectories
from aeui.service.metadata import PACE_SECONDS
from aeui.service.trajectories import TrajectoryCache
from tests.support.service import (
    assert_matches_standalone_run,
    create_experiment,
    make_small_config,
    make_table_dataset,
    take_steps,
    train_experiment,
    wait_until,
    wait_until_finished,
)

BASELINE = {"noise_level": 0.5, "baseline": {"noise_level": 0}}


@pytest.fixture
def trained_steps(monkeypatch):
    """Counts the calls of `Trainer.take_step`, by the initial noise level and the step."""
    counts, take_step = Counter(), Trainer.take_step

    def count_step(trainer, plan):
        counts[plan.config.noise_level, trainer.step] += 1
        return take_step(trainer, plan)

    monkeypatch.setattr(Trainer, "take_step", count_step)
    return counts


def create_class(registry, owners="abc", **options):
    workspaces = map(registry.get_workspace, owners)
    return [(workspace, create_experiment(workspace, **options)) for workspace in workspaces]


def train_class(students):
    for workspace, experiment_id in students:
        workspace.training.start_training(experiment_id)
    for student in students:
        wait_until_finished(*student)
    return [workspace.experiments.get_runs(experiment_id) for workspace, experiment_id in students]


def play_trajectory(cache, owner, is_lesson=False, max_steps=1, **settings):
    """Return the primary run at each step at which an experiment stops."""
    run = Run(make_small_config(**settings), load_data("swiss-roll"), threads=1)
    runs = [cache.share_initial_runs(owner, (run,), is_lesson)[0]]

    def train_runs(frame, stop_step):
        run = copy(frame[0])
        run.advance(steps=stop_step - run.step)
        return (run,)

    while not runs[-1].finished:
        stop_step = cache.select_stop_step((runs[-1],), max_steps, "watch")
        runs += cache.advance_runs((runs[-1],), stop_step, max_steps, "watch", train_runs)
    return runs


@pytest.mark.parametrize("pace", ["watch", "full"])
def test_class_trains_and_serialises_each_step_once(
    open_registry, disable_maintenance, trained_steps, monkeypatch, pace
):
    monkeypatch.setitem(PACE_SECONDS, "watch", 0.3)
    serialised, to_bytes = [], Run.to_bytes
    monkeypatch.setattr(Run, "to_bytes", lambda run: serialised.append(run) or to_bytes(run))
    registry = open_registry()
    students = create_class(registry, "abcde", pace=pace, **BASELINE)
    results = train_class(students)
    late_student = create_class(registry, "f", pace=pace, **BASELINE)
    assert late_student[0][0].experiments.get_run(late_student[0][1]).step == 0
    results += train_class(late_student)

    assert results == results[:1] * 6  # runs are compared by identity
    assert set(trained_steps.values()) == {1} and len(trained_steps) == 2 * results[0][0].step
    assert len(serialised) == 4  # each of two runs, at its first and last step
    for workspace, experiment_id in students:
        assert Run.open(workspace.repository.get_run_path(experiment_id)).finished
    for run in results[0]:
        assert_matches_standalone_run(run)


def test_lecture_is_trained_ahead_and_still_played_frame_by_frame(
    open_registry, trained_steps, monkeypatch
):
    monkeypatch.setattr(frame_trainer, "READ_AHEAD_TIMEOUT_SECONDS", 3600)
    monkeypatch.setitem(PACE_SECONDS, "slow", 10**6)
    registry = open_registry()
    (workspace, experiment_id), *others = create_class(registry, "abcd", pace="slow")
    workspace.training.start_training(experiment_id)
    step_count = workspace.experiments.get_run(experiment_id).plan.steps
    wait_until(lambda: len(trained_steps) == step_count and registry.scheduler.job_count == 1)
    wait_until(lambda: workspace.experiments.get_run(experiment_id).step == 1)

    workspace, experiment_id = others[0]
    steps, put_run = [], workspace.cache.put_run
    monkeypatch.setattr(
        workspace.cache, "put_run", lambda key, run: steps.append(run.step) or put_run(key, run)
    )
    workspace.training.set_pace(experiment_id, "full")
    train_class(others[:1])
    assert steps == list(range(1, step_count + 1)) and set(trained_steps.values()) == {1}


def test_run_that_a_class_displays_is_trained_before_anyone_starts_it(open_registry, trained_steps):
    registry = open_registry()
    students = create_class(registry, "abcdefg")
    workspace, experiment_id = students[0]
    workspace.training.renew_subscription(experiment_id)
    assert not registry.scheduler.job_count and not trained_steps
    create_class(registry, "h")
    workspace.training.renew_subscription(experiment_id)
    run = workspace.experiments.get_run(experiment_id)
    wait_until(lambda: len(trained_steps) == run.plan.steps)
    assert workspace.training.get_status(experiment_id) == "ready"
    train_class(students[:1])
    assert set(trained_steps.values()) == {1}


def test_steering_and_stepping_affect_only_their_own_experiment(open_registry):
    students = create_class(open_registry(), "abcd", **BASELINE)
    train_class(students[:1])
    for workspace, experiment_id in students[1:3]:
        take_steps(workspace, experiment_id, 3)
        assert workspace.experiments.get_run(experiment_id).step == 3
    workspace, experiment_id = students[1]
    workspace.training.steer_experiment(experiment_id, "learning_rate", 0.02)
    first, steered, stepped, untouched = train_class(students)
    assert first == stepped == untouched and not first[0].changes
    for run in (*steered, *first):
        assert bool(run.changes) == (run in steered)
        assert_matches_standalone_run(run)


def test_change_during_a_shared_time_slice_stays_private(open_registry, monkeypatch):
    registry = open_registry()
    (workspace, experiment_id), other = create_class(registry, "ab")
    advance_runs = registry.trajectories.advance_runs

    def advance_then_steer(*arguments):
        monkeypatch.setattr(registry.trajectories, "advance_runs", advance_runs)
        frame = advance_runs(*arguments)
        workspace.training.steer_experiment(experiment_id, "noise_level", 0.3)
        return frame

    monkeypatch.setattr(registry.trajectories, "advance_runs", advance_then_steer)
    [(steered,)], [(plain,)] = train_class([(workspace, experiment_id)]), train_class([other])
    assert len(steered.changes) == 1 and not plain.changes
    assert_matches_standalone_run(steered)
    assert_matches_standalone_run(plain)


def test_equal_uploads_of_two_users_are_not_shared(open_registry, trained_steps):
    registry, students = open_registry(), []
    for workspace in map(registry.get_workspace, "abc"):
        dataset = workspace.datasets.load_dataset(
            workspace.datasets.add_dataset(make_table_dataset())
        )
        students.append((workspace, create_experiment(workspace, dataset=dataset)))
    train_class(students)
    assert set(trained_steps.values()) == {3}
    assert registry.trajectories.size_bytes == 0


def test_imported_run_neither_supplies_nor_receives_weights(open_registry):
    registry = open_registry()
    students = create_class(registry, "ab")
    forged = Run(make_small_config(), load_data("swiss-roll"), threads=1)
    forged.state.weights["encoder.0.weight"].mul_(0.5)
    workspace = registry.get_workspace("c")
    imported_id = workspace.import_run_file("forged.aerun", forged.to_bytes())
    workspace.training.set_pace(imported_id, "full")
    [(imported,)], [(shared,), _] = train_class([(workspace, imported_id)]), train_class(students)
    forged.advance()
    torch.testing.assert_close(imported.network.weights, forged.network.weights, rtol=0, atol=0)
    assert_matches_standalone_run(shared)


def test_divergence_is_shared_but_an_exception_is_not(open_registry, monkeypatch, caplog):
    registry, take_step = open_registry(), Trainer.take_step
    (workspace, experiment_id), other = create_class(registry, "ab", **BASELINE)

    def fail_baseline(trainer, plan):
        if not plan.config.noise_level:
            raise MemoryError
        return take_step(trainer, plan)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "take_step", fail_baseline)
        assert "MemoryError" in train_class([(workspace, experiment_id)])[0][1].failure
    for run in train_class([other])[0]:
        assert run.failure is None

    settings = {"optimiser": "sgd", "activation": "linear", "learning_rate": 1}
    expected = Run(make_small_config(**settings), load_data("swiss-roll"), threads=1)
    expected.advance()
    assert expected.has_diverged
    for workspace, experiment_id in create_class(registry, "ab", **settings):
        take_steps(workspace, experiment_id, float("inf"))
        run = workspace.experiments.get_run(experiment_id)
        assert (run.step, run.failure) == (expected.step, expected.failure)


def test_lesson_is_cached_at_its_first_use_and_does_not_expire(monkeypatch):
    monkeypatch.setattr(trajectories, "EXPIRY_SECONDS", -1)
    cache = TrajectoryCache(10**9)
    snapshots = [weakref.ref(run.snapshot) for run in play_trajectory(cache, "a", is_lesson=True)]
    lesson_bytes = cache.size_bytes
    other_runs = play_trajectory(cache, "a", seed=1)
    assert cache.size_bytes == lesson_bytes
    assert play_trajectory(cache, "b", seed=1)[0] is other_runs[0]
    assert cache.size_bytes > lesson_bytes
    cache.evict_expired()
    assert cache.size_bytes == lesson_bytes
    later_runs = play_trajectory(cache, "b", is_lesson=True)
    assert [run.snapshot for run in later_runs] == [reference() for reference in snapshots]


def test_lesson_origin_selects_caching(open_workspace):
    workspace, config = open_workspace(), make_small_config()
    train_experiment(workspace)
    assert workspace.cache.trajectories.size_bytes == 0
    workspace.experiments.create_experiment(config, load_data("spiral"), origin="lesson 1 ab12")
    assert workspace.cache.trajectories.size_bytes > 0


def test_memory_limit_thins_active_trajectories_and_evicts_idle_ones(monkeypatch):
    unlimited = TrajectoryCache(10**9)
    step_count = len(play_trajectory(unlimited, "a", is_lesson=True)) - 1
    cache = TrajectoryCache(max_bytes := unlimited.size_bytes * 2 // 3)
    monkeypatch.setattr(trajectories, "ACTIVE_SECONDS", 3600)
    final_run = weakref.ref(play_trajectory(cache, "a", is_lesson=True)[-1])
    assert 0 < cache.size_bytes <= max_bytes
    runs = play_trajectory(cache, "b")
    assert [run.step for run in runs] == list(range(0, step_count + 1, 2))
    assert runs[-1] is final_run()

    del runs
    monkeypatch.setattr(trajectories, "ACTIVE_SECONDS", -1)
    play_trajectory(cache, "a", is_lesson=True, seed=1)
    gc.collect()
    assert cache.size_bytes <= max_bytes and final_run() is None
