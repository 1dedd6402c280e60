"""The load generator of the class benchmarks. It speaks the real protocols and renders nothing."""

import asyncio
import random
import re
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs

import psutil

from tests.support.classroom import open_class_channel
from tests.support.client import Browser, read_class_keys
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server

CHANGE_INTERVAL_SECONDS = (1, 3)
STEERED_FRACTION = 0.6  # of a run; later changes would keep extending it
RUN_TIMEOUT_SECONDS = 900
SAMPLE_INTERVAL_SECONDS = 1
IDLE_CORE_SHARE = 0.1


class ResourceSample(NamedTuple):
    resident_gigabytes: float  # libraries count once for each process
    thread_count: int


@dataclass
class Student:
    browser: Browser
    generator: random.Random
    start_time: float = 0  # of pressing Train
    end_time: float = 0
    steer_latencies: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def run_id(self) -> str:
        return parse_qs(self.board.query)["run"][0]

    @property
    def frame_times(self) -> list[float]:
        """Of the frames that showed a new step."""
        frames = ((at, steps["latent"]) for at, steps in self.board.frames if "latent" in steps)
        return [at for (_, previous), (at, step) in pairwise(frames) if step > previous]

    @property
    def frame_rate(self) -> float:
        return len(self.frame_times) / (self.end_time - self.start_time)

    def create_own_query(self) -> str:
        seed, rate = self.generator.randrange(10**6), self.generator.choice((0.002, 0.003, 0.005))
        return f"seed={seed}&learning_rate={rate}"

    async def open_lab(self, join_code: str, query: str = "") -> None:
        await self.browser.log_in(join_code)
        tab = await self.browser.open_tab(f"/?{query}")
        self.errors += tab.errors
        await open_class_channel(self.browser)  # as each tab does in class mode
        self.board = await self.browser.open_board(tab.view_session_id)

    async def train_run(self, max_delay_seconds: float = 0, *, is_steered: bool) -> None:
        await asyncio.sleep(self.generator.uniform(0, max_delay_seconds))
        board, self.start_time = self.board, time.monotonic()
        await board.send_command("play")
        async with asyncio.TaskGroup() as tasks:
            if is_steered:
                tasks.create_task(self._steer_run())
            await board.wait_until(
                lambda: board.status in ("finished", "failed") or board.error, RUN_TIMEOUT_SECONDS
            )
            self.end_time = time.monotonic()
        if board.status != "finished":
            self.errors.append(board.error or "a run failed")

    async def _steer_run(self) -> None:
        board = self.board
        last_step = STEERED_FRACTION * int(re.findall(r' max="(\d+)"', board.get_html())[0])
        while True:
            await asyncio.sleep(self.generator.uniform(*CHANGE_INTERVAL_SECONDS))
            if board.status == "failed" or board.error or board.steps["transport"] > last_step:
                return
            value, start_time = self.generator.randrange(1, 50) / 100, time.monotonic()
            answer = await board.send_command("steer", setting="noise_level", value=value)
            self.steer_latencies.append(time.monotonic() - start_time)
            if "error" in answer:
                self.errors.append(answer["error"])


class ClassServer(NamedTuple):
    server: Server
    join_code: str
    samples: list[ResourceSample]

    def create_students(self, student_count: int) -> list[Student]:
        return [Student(Browser(self.server.url), random.Random(n)) for n in range(student_count)]

    def list_processes(self) -> list[psutil.Process]:
        """The server, followed by its worker processes."""
        process = psutil.Process(self.server.process.pid)
        return [process, *process.children()]

    def list_cpu_seconds(self) -> list[float]:
        return [sum(process.cpu_times()[:2]) for process in self.list_processes()]

    async def wait_for_workers(self) -> None:
        """Wait until they have started, as they do while a lecturer is still talking."""
        while True:
            start_seconds = sum(self.list_cpu_seconds()[1:])
            await asyncio.sleep(1.5)  # longer than the interval of the server's maintenance
            process_count = len(cpu_seconds := self.list_cpu_seconds())
            if sum(cpu_seconds[1:]) - start_seconds < IDLE_CORE_SHARE or process_count == 1:
                return

    def list_errors(self, students: Sequence[Student]) -> list[str]:
        errors = re.findall(r".*(?:Traceback|Error|Could not).*", self.server.output)
        return errors + [error for student in students for error in student.errors]

    async def sample_resources(self) -> None:
        while True:
            with suppress(psutil.Error):
                processes = self.list_processes()
                gigabytes = sum(process.memory_info().rss for process in processes) / 1e9
                self.samples.append(ResourceSample(gigabytes, processes[0].num_threads()))
            await asyncio.sleep(SAMPLE_INTERVAL_SECONDS)


@asynccontextmanager
async def start_class_server(**limits: int) -> AsyncIterator[ClassServer]:
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home), *LOOPBACK_CLASS_FLAGS, limits=limits) as server,
    ):
        class_server = ClassServer(server, (await read_class_keys(server)).join_code, [])
        sample_task = asyncio.create_task(class_server.sample_resources())
        try:
            yield class_server
        finally:
            sample_task.cancel()
