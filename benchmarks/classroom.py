"""A class on one server, over loopback. With --repeat, each row is the worst of the attempts.

\b
lecture   150 students start the default run within 10 s
steering  30, then 100, students steer runs of their own
parallel  16 runs at full speed, in threads and in worker processes
heavy     a student beside three who train 29 million parameters each
soak      30 clients come and go for ten minutes; not run by default
"""

import asyncio
import random
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from aecore import Config, LabError, Run, load_data, train
from aecore.devices import CPU_COUNT
from aecore.storage.run_file import read_run_file
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from benchmarks.reporting import print_results
from benchmarks.students import ClassServer, Student, start_class_server
from tests.support.client import Browser
from tests.support.service import wait_until

LECTURE_START_SECONDS, STEERING_START_SECONDS = 10, 5  # within which every student presses Train
SOLO_SAMPLE_COUNT = 3
HEAVY_QUERY = "hidden=4096-2800"
VISIT_SECONDS = (5, 45)
SOAK_SECONDS, SOAK_INTERVAL_COUNT = 600, 5


class Measure(NamedTuple):
    value: float
    template: str = "{:.1f} s"
    select_worst: Callable[..., float] = max


type Measures = dict[str, Measure]  # by row label


async def _train_class(
    server: ClassServer, students: list[Student], start_seconds: float, is_steered: bool
) -> Measures:
    await server.wait_for_workers()
    start_cpu_seconds, client_start_time = sum(server.list_cpu_seconds()), time.process_time()
    await asyncio.gather(*(s.train_run(start_seconds, is_steered=is_steered) for s in students))
    seconds = max(s.end_time for s in students) - min(s.start_time for s in students)
    first_frame_seconds = np.percentile([s.frame_times[0] - s.start_time for s in students], 95)
    return {
        "all done, from the first Train": Measure(seconds),
        "new frames a second, the slowest student": Measure(
            min(student.frame_rate for student in students), "{:.1f}", min
        ),
        "first frame, 95th percentile": Measure(float(first_frame_seconds), "{:.2f} s"),
        "CPU time of the server and its workers": Measure(
            sum(server.list_cpu_seconds()) - start_cpu_seconds
        ),
        "CPU time of the clients": Measure(time.process_time() - client_start_time),
        "peak memory": Measure(max(server.samples).resident_gigabytes, "{:.2f} GB"),
    }


async def _stop_class(server: ClassServer, students: list[Student]) -> Measures:
    """Extend every run, and send SIGINT while they train."""
    final_steps = {student.run_id: student.board.steps["transport"] for student in students}
    await asyncio.gather(*(student.board.send_command("extend") for student in students))
    await asyncio.sleep(2)
    start_time = time.monotonic()
    await asyncio.to_thread(server.server.stop_process)
    shutdown_seconds, home = time.monotonic() - start_time, server.server.home
    stored_count = sum(_is_run_stored(home, *item) for item in final_steps.items())
    return {
        "Ctrl-C with all of them training": Measure(shutdown_seconds, "{:.2f} s"),
        "finished runs whole on disk": Measure(stored_count, "{}", min),
    } | _count_errors(server, students)


def _is_run_stored(home: Path, run_id: str, min_step: int) -> bool:
    with suppress(LabError):
        paths = home.rglob(f"{run_id}.aerun")
        return any(read_run_file(path)[0].step >= min_step for path in paths)
    return False


def _count_errors(server: ClassServer, students: Sequence[Student]) -> Measures:
    errors = server.list_errors(students)
    for error in sorted(set(errors))[:3]:
        click.echo(error, err=True)
    return {"errors": Measure(len(errors), "{}")}


def _measure_control_latency(students: Sequence[Student]) -> Measures:
    latency = np.percentile([value for s in students for value in s.steer_latencies], 95)
    return {"a control answered, 95th percentile": Measure(1000 * float(latency), "{:.0f} ms")}


def _measure_solo_seconds(runs: Sequence[Run]) -> float:
    """Return the CPU time to train `runs` one by one, extrapolated by steps from a sample."""
    sample = runs[:SOLO_SAMPLE_COUNT]
    Run(sample[0].config, sample[0].data, threads=1).advance(steps=1)  # loads Torch's kernels
    start_time = time.thread_time()
    for run in sample:
        train(run.config, run.data, run.changes, progress=False, device="cpu", threads=1)
    step_seconds = (time.thread_time() - start_time) / sum(run.plan.steps for run in sample)
    return step_seconds * sum(run.plan.steps for run in runs)


async def measure_lecture(student_count: int) -> Measures:
    async with start_class_server() as server:
        students = server.create_students(student_count)
        await asyncio.gather(*(student.open_lab(server.join_code) for student in students))
        measures = await _train_class(server, students, LECTURE_START_SECONDS, is_steered=False)
        return measures | await _stop_class(server, students)


async def measure_steering(student_count: int) -> Measures:
    async with start_class_server() as server:
        students = server.create_students(student_count)
        await asyncio.gather(
            *(s.open_lab(server.join_code, s.create_own_query()) for s in students)
        )
        measures = await _train_class(server, students, STEERING_START_SECONDS, is_steered=True)
        runs = [Run.open(path) for path in server.server.home.rglob("*.aerun")]
        measures |= _measure_control_latency(students) | await _stop_class(server, students)
    ideal_seconds = _measure_solo_seconds(runs) / CPU_COUNT
    ratio = measures["all done, from the first Train"].value / ideal_seconds
    label = f"all done, over the runs' solo times divided by {CPU_COUNT} cores"
    return {label: Measure(ratio, "{:.2f}×")} | measures


async def measure_parallel(run_count: int) -> Measures:
    """Through the service, with nothing displayed. Each run has its own user and seed."""

    def train_runs(limits: Limits) -> float:
        with (
            tempfile.TemporaryDirectory() as directory,
            closing(WorkspaceRegistry(Path(directory), limits, "cpu", 1)) as registry,
        ):
            pool, dataset = registry.worker_pool, load_data()
            workspaces = [registry.get_workspace(str(seed)) for seed in range(run_count)]
            jobs = [
                (
                    w.training,
                    w.experiments.create_experiment(Config(seed=seed), dataset, pace="full"),
                )
                for seed, w in enumerate(workspaces)
            ]
            pool.start_workers(run_count)  # as when a class joins
            wait_until(lambda: len(pool.idle_workers) == len(pool.workers))
            start_time = time.monotonic()
            for training, experiment_id in jobs:
                training.start_training(experiment_id)
            while any(training.is_active(experiment_id) for training, experiment_id in jobs):
                time.sleep(0.02)
            assert all(training.get_status(key) == "finished" for training, key in jobs)
            return time.monotonic() - start_time

    no_timeout = {"idle_timeout_seconds": 3600}
    thread_seconds = train_runs(Limits(max_worker_processes=0, **no_timeout))
    process_seconds = train_runs(Limits(**no_timeout))
    return {
        f"in up to 4 threads, on {CPU_COUNT} cores": Measure(thread_seconds),
        "in worker processes": Measure(process_seconds),
        "speed-up": Measure(thread_seconds / process_seconds, "{:.1f}×", min),
    }


async def measure_heavy(heavy_count: int) -> Measures:
    async with start_class_server() as server:
        bystander, *others = students = server.create_students(1 + heavy_count)
        await bystander.open_lab(server.join_code)
        for student in others:
            await student.open_lab(server.join_code, f"{HEAVY_QUERY}&{student.create_own_query()}")
        await asyncio.gather(
            bystander.train_run(is_steered=True), *(s.board.send_command("play") for s in others)
        )
        times = pairwise([bystander.start_time, *bystander.frame_times])
        return {
            "longest wait for a frame": Measure(max(b - a for a, b in times), "{:.2f} s"),
            "new frames a second": Measure(bystander.frame_rate, "{:.1f}", min),
            "slowest control": Measure(1000 * max(bystander.steer_latencies), "{:.0f} ms"),
        } | _count_errors(server, students)


async def measure_soak(client_count: int) -> Measures:
    """Each client trains, disconnects and repeats. Half of its visits are as a new user."""

    async def repeat_visits(generator: random.Random) -> None:
        browser = Browser(server.server.url)
        await asyncio.sleep(generator.uniform(0, VISIT_SECONDS[0]))
        while time.monotonic() < end_time:
            visits.append(student := Student(browser, generator))
            await student.open_lab(server.join_code, student.create_own_query())
            disconnect_time = time.monotonic() + generator.uniform(*VISIT_SECONDS)
            with suppress(TimeoutError):  # some disconnect during a run
                async with asyncio.timeout(disconnect_time - time.monotonic()):
                    await student.train_run(is_steered=True)
            await asyncio.sleep(disconnect_time - time.monotonic())
            await browser.close_sockets()
            browser = generator.choice((browser, Browser(server.server.url)))

    async with start_class_server() as server:
        visits: list[Student] = []
        end_time = time.monotonic() + SOAK_SECONDS
        await asyncio.gather(*(repeat_visits(random.Random(n)) for n in range(client_count)))
        measures = {"visits": Measure(len(visits), "{}", min)} | _count_errors(server, visits)
    for index, interval in enumerate(np.array_split(server.samples, SOAK_INTERVAL_COUNT), 1):
        gigabytes, thread_count = interval.max(0)
        measures[f"peak memory in fifth {index}"] = Measure(gigabytes, "{:.2f} GB")
        measures[f"peak threads in fifth {index}"] = Measure(thread_count, "{:.0f}")
    return measures


# By name: the function, and the numbers of students that it is called with.
SCENARIOS: dict[str, tuple[Callable[[int], Awaitable[Measures]], Sequence[int]]] = {
    "lecture": (measure_lecture, [150]),
    "steering": (measure_steering, [30, 100]),
    "parallel": (measure_parallel, [16]),
    "heavy": (measure_heavy, [3]),
    "soak": (measure_soak, [30]),
}


@click.command(help=__doc__)
@click.option(
    "--scenario", "names", multiple=True, type=click.Choice(SCENARIOS), default=list(SCENARIOS)[:-1]
)
@click.option("--students", "counts", multiple=True, type=click.IntRange(1), help="A class size.")
@click.option("--repeat", "attempt_count", default=1, type=click.IntRange(1))
def run_benchmark(names: Sequence[str], counts: Sequence[int], attempt_count: int) -> None:
    for name in names:
        measure, default_counts = SCENARIOS[name]
        for count in counts or default_counts:
            attempts = [asyncio.run(measure(count)) for _ in range(attempt_count)]
            for label, (_, template, select_worst) in attempts[0].items():
                value = select_worst(attempt[label].value for attempt in attempts)
                print_results({f"{name}, {count}: {label}": template.format(value)})


if __name__ == "__main__":
    run_benchmark()
