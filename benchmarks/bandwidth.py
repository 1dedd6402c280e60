"""The size and rate of one user's frames, at the default pace, without transport compression."""

import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.reporting import Results, print_results
from tests.support.client import Browser
from tests.support.server import Server

QUERIES = {"The default run": "", "`variational` on `fashion`": "preset=variational&data=fashion"}


async def measure_frames(server: Server, query: str) -> str:
    browser = Browser(server.url)
    board = await browser.open_board((await browser.open_tab(f"/?{query}")).view_session_id)
    await board.wait_for_status("ready")
    start_byte_count, start_time = board.received_byte_count, time.monotonic()
    await board.send_command("play")
    await board.wait_for_status("finished")
    seconds = time.monotonic() - start_time
    await browser.close_sockets()
    frame_count = sum(at > start_time and "latent" in steps for at, steps in board.frames)
    kilobytes = (board.received_byte_count - start_byte_count) / frame_count / 1000
    return f"{kilobytes:.1f} KB a frame, {frame_count / seconds:.1f} frames a second"


def run_benchmark() -> Results:
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        return {name: asyncio.run(measure_frames(server, query)) for name, query in QUERIES.items()}


if __name__ == "__main__":
    print_results(run_benchmark())
