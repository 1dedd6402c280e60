"""A class follows the teacher and votes, over loopback. CPU times are the server's."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import click
from streamlit.proto.WidgetStates_pb2 import WidgetState

from benchmarks.reporting import print_results
from benchmarks.students import start_class_server
from tests.support.classroom import ClassChannel, open_class_channel
from tests.support.client import Browser, Tab, read_class_keys
from tests.support.server import Server

IDLE_SECONDS = 10  # one heartbeat


@asynccontextmanager
async def _measure_phase(server: Server, label: str) -> AsyncIterator[None]:
    start_time, start_cpu_seconds = time.monotonic(), server.get_cpu_seconds()
    yield
    seconds, cpu_seconds = (
        time.monotonic() - start_time,
        server.get_cpu_seconds() - start_cpu_seconds,
    )
    print_results({label: f"{seconds:.2f} s, {cpu_seconds:.2f} s of CPU"})


async def _follow_teacher(tab: Tab, channel: ClassChannel, position: str) -> None:
    """Do what class_bar.js does after a move of the teacher's."""
    await channel.wait_for_state(lambda state: state["teacher"]["position"] == position)
    components = tab.list_elements("bidi_component")
    class_bar = next(each for each in components if each.component_name == "aelab_class_bar")
    request = json.dumps({"request": {"position": position}})
    await tab.rerun_script(WidgetState(id=class_bar.id, json_value=request))
    assert tab.parameters["step"] == position.partition("/")[2] and not tab.errors
    await channel.send_message("subscribe", position=position, session_id=tab.view_session_id)
    await channel.wait_for_poll(position=position)


async def _run_class(student_count: int) -> None:
    async with start_class_server() as (server, join_code, _):
        teacher_browser = Browser(server.url)
        await teacher_browser.log_in((await read_class_keys(server)).teacher_key, "teach")
        teacher = await open_class_channel(teacher_browser, position="1/picture")
        browsers, tabs, channels = [Browser(server.url) for _ in range(student_count)], [], []
        for browser in browsers:
            await browser.log_in(join_code)
            tabs.append(await browser.open_tab("/lessons?lesson=1"))
            channels.append(await open_class_channel(browser, position="1/picture"))
        async with _measure_phase(server, f"{student_count} students wait, without boards"):
            await asyncio.sleep(IDLE_SECONDS)
        async with _measure_phase(server, "all follow the teacher to the next step"):
            await teacher.send_message("subscribe", position="1/vote")
            pairs = zip(tabs, channels, strict=True)
            await asyncio.gather(*(_follow_teacher(*pair, "1/vote") for pair in pairs))
        async with _measure_phase(server, "all vote at once, until the teacher has the total"):
            await asyncio.gather(*(channel.cast_vote(0) for channel in channels))
            await teacher.wait_for_poll(voteCount=student_count)
        async with _measure_phase(server, "Reveal, until every student has the counts"):
            await teacher.send_poll_message("reveal")
            await asyncio.gather(*(c.wait_for_poll(counts=[student_count, 0, 0]) for c in channels))
        await asyncio.gather(*(browser.close_sockets() for browser in (teacher_browser, *browsers)))


@click.command(help=__doc__)
@click.option("--students", "student_count", type=click.IntRange(1, 300), default=150)
def main(student_count: int) -> None:
    asyncio.run(_run_class(student_count))


if __name__ == "__main__":
    main()
