"""Shares of the CPU are checked on a clock that only time slices advance."""

import threading
from collections import Counter
from math import inf
from types import SimpleNamespace

import pytest

from aeui.panels.pages import build_lab_layout
from aeui.service import scheduler as scheduler_module
from aeui.service.scheduler import Job, Scheduler
from aeui.sessions.commands import OpenExperiment, SetContent
from aeui.sessions.frame_renderer import FrameRenderer
from aeui.sessions.navigation import PageOptions
from aeui.sessions.view_session import ViewSession
from tests.support.service import start_experiment, wait_until


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(scheduler_module, "time", clock)
    return clock


def submit_endless_job(scheduler, owner, run_time_slice, **options):
    def train(max_steps):
        run_time_slice()
        return 1

    scheduler.submit_job(job := Job(object(), owner, train, due_time=0, **options))
    return job


def test_time_is_shared_by_user_whatever_their_jobs(clock, monkeypatch):
    # Beside a heavy job the spare thread runs too, and one clock cannot time two slices at once.
    monkeypatch.setattr(scheduler_module, "HEAVY_SLICE_COUNT", inf)
    scheduler, used_seconds, start_event = Scheduler(1), Counter(), threading.Event()

    def submit_timed_job(owner, name, seconds, **options):
        def run_time_slice():
            start_event.wait()
            used_seconds[name] += seconds
            clock.now += seconds
            if clock.now > 100:
                scheduler.close()

        return submit_endless_job(scheduler, owner, run_time_slice, **options)

    light_job, heavy_job = submit_timed_job("a", "light", 0.01), submit_timed_job("b", "heavy", 1)
    for _ in range(8):
        submit_timed_job("c", "many jobs", 0.04)
        submit_timed_job("d", "background", 0.04, is_background=True)
    submit_timed_job("d", "foreground", 0.04)
    start_event.set()
    wait_until(lambda: clock.now > 100)
    for name in ("light", "heavy", "many jobs", "foreground"):
        assert used_seconds[name] == pytest.approx(25, abs=1.5)
    assert heavy_job.slow_slice_count > 20 and light_job.slow_slice_count == 0


def test_heavy_jobs_leave_one_worker_free(clock):
    scheduler, end_event, slice_counts = Scheduler(2), threading.Event(), Counter()

    def run_light_slice():
        slice_counts["light"] += 1
        clock.now += 0.01

    def run_heavy_slice():
        slice_counts["heavy"] += 1
        end_event.wait()

    submit_endless_job(scheduler, "light", run_light_slice)
    for owner in "ab":
        submit_endless_job(scheduler, owner, run_heavy_slice, is_heavy=True)
    wait_until(lambda: slice_counts["heavy"])
    target_count = slice_counts["light"] + 1000  # by then the second heavy job is long overdue
    wait_until(lambda: slice_counts["light"] > target_count)
    assert slice_counts["heavy"] == 1
    scheduler.close()
    end_event.set()


def test_light_job_starts_while_heavy_jobs_occupy_every_worker(clock):
    scheduler, end_event, semaphore = Scheduler(2), threading.Event(), threading.Semaphore(0)
    slice_counts = Counter()

    def run_heavy_slice():
        slice_counts["heavy"] += 1
        semaphore.release()
        end_event.wait()

    for owner in "abc":
        submit_endless_job(scheduler, owner, run_heavy_slice, is_heavy=True)
    assert semaphore.acquire(timeout=60) and semaphore.acquire(timeout=60)
    submit_endless_job(scheduler, "light", lambda: slice_counts.update(["light"]))
    wait_until(lambda: slice_counts["light"] > 100)
    assert slice_counts["heavy"] == 2
    scheduler.close()
    end_event.set()


def test_waiting_run_is_displayed_as_waiting(open_registry, monkeypatch):
    monkeypatch.setattr(scheduler_module, "WAITING_THRESHOLD_SECONDS", 0)
    registry, semaphore, end_event = open_registry(), threading.Semaphore(0), threading.Event()
    try:
        for index in range(registry.scheduler.worker_count):
            submit_endless_job(
                registry.scheduler, str(index), lambda: (semaphore.release(), end_event.wait())
            )
            semaphore.acquire()
        workspace = registry.get_workspace("a")
        experiment_id = start_experiment(workspace)
        wait_until(lambda: workspace.training.get_status(experiment_id) == "waiting")
        session = ViewSession(workspace, "browser", PageOptions("lab", {}))
        session.dispatch_command(OpenExperiment(experiment_id))
        session.dispatch_command(SetContent(lambda context: build_lab_layout(context.snapshot)))
        assert b"Waiting for its turn" in FrameRenderer(session, False).render_frame()["panels"]
    finally:
        registry.scheduler.close()
        end_event.set()


def test_failing_job_is_logged_and_cancelled(caplog):
    scheduler = Scheduler(1)
    job = submit_endless_job(scheduler, "a", lambda: 1 / 0)
    wait_until(lambda: not scheduler.is_active(job.key))
    scheduler.close()
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


def test_slice_length_follows_the_training_time_and_not_the_overhead(clock):
    scheduler, step_limits = Scheduler(1), []

    def train(max_steps):
        step_limits.append(max_steps)
        clock.now += 0.25 + max_steps / 256
        scheduler.report_training_time("key", max_steps / 256)
        if len(step_limits) == 3:
            scheduler.close()
        return max_steps

    scheduler.submit_job(Job("key", "a", train, due_time=0))
    wait_until(lambda: len(step_limits) == 3)
    assert step_limits == [1, *[int(scheduler_module.TIME_SLICE_SECONDS * 256)] * 2]


def test_only_consecutive_slow_slices_make_a_job_heavy():
    job, flags = Job("key", "a", int), []
    for job.measured_step_seconds in (5, 5, 0.01, 5, 5, 5, 5, 5, 0.01):
        job.update_heavy_flag()
        flags.append(job.is_heavy)
    assert flags == [False] * 6 + [True, True, False]
