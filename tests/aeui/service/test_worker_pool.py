"""Training in worker processes. Starting one takes seconds, so only one test does."""

import sys
from unittest.mock import Mock

from aecore import load_data
from aecore.training.trainer import Trainer
from aeui.service import worker_pool, worker_process
from aeui.service.worker_pool import WorkerPool
from aeui.service.worker_process import WorkerProcess
from tests.support.service import (
    assert_matches_standalone_run,
    create_experiment,
    make_table_dataset,
    start_experiment,
    wait_until,
    wait_until_finished,
)


def test_worker_trains_like_a_thread_and_its_exit_costs_no_run(open_registry, monkeypatch, caplog):
    monkeypatch.setattr(worker_process, "PRIORITY", 0)  # other tests would starve the worker
    registry = open_registry(max_worker_processes=1)
    pool, workspace = registry.worker_pool, registry.get_workspace("a")
    pool.start_workers(5)
    wait_until(lambda: pool.idle_workers)
    (worker,) = pool.workers
    monkeypatch.setattr(type(registry.scheduler), "job_count", 2)  # a single job uses no worker

    options = [
        {"baseline": {"noise_level": 0}, "noise_level": 0.3, "pretrain": True},
        {"dataset": make_table_dataset(), "optimiser": "sgd", "bottleneck": "gaussian"},
        {"dataset": load_data("digits"), "epochs": 1, "batch_size": 500},
    ]
    experiment_ids = [create_experiment(workspace, **settings) for settings in options]
    workspace.training.steer_experiment(experiment_ids[0], "learning_rate", 0.002)
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "take_step", Mock(side_effect=AssertionError))  # in this process
        for experiment_id in experiment_ids:
            workspace.training.start_training(experiment_id)
            wait_until_finished(workspace, experiment_id)

    call_counter, call_function = iter(range(10**6)), WorkerProcess.call_function

    def kill_at_second_call(*arguments):
        if next(call_counter):
            worker.process.kill()
        return call_function(*arguments)

    monkeypatch.setattr(WorkerProcess, "call_function", kill_at_second_call)
    experiment_ids.append(start_experiment(workspace))
    wait_until_finished(workspace, experiment_ids[-1])
    assert not pool.workers and "Training continues without it" in caplog.text
    for experiment_id in experiment_ids:
        for run in workspace.experiments.get_runs(experiment_id):
            assert_matches_standalone_run(run)


def test_workers_start_for_a_class_or_for_concurrent_calls_and_stop_when_idle(monkeypatch):
    monkeypatch.setattr(worker_pool, "WorkerProcess", lambda: Mock())
    monkeypatch.setattr(worker_pool, "CONTENTION_SECONDS", -1)
    pool, dataset = WorkerPool(3), load_data("spiral")
    pool.call_function(len, [])
    pool.run_maintenance(worker_pool.MIN_CLASS_SIZE - 1)
    assert not pool.workers
    pool.call_function(lambda dataset: pool.call_function(id, dataset), dataset)
    assert len(pool.workers) == 2
    pool.run_maintenance(worker_pool.MIN_CLASS_SIZE)
    wait_until(lambda: len(pool.idle_workers) == 3)

    workers = pool.workers.copy()
    monkeypatch.setattr(worker_pool, "IDLE_TIMEOUT_SECONDS", -1)
    pool.run_maintenance(1)
    assert not pool.workers and all(worker.stop_process.called for worker in workers)


def test_workers_that_cannot_start_are_not_retried_indefinitely(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    pool = WorkerPool(2)
    for _ in range(10):
        pool.start_workers(2)
    assert len(caplog.records) == worker_pool.MAX_START_FAILURES
    assert pool.call_function(len, "abc") == 3
