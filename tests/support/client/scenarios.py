"""Sequences of requests that several tests share."""

from typing import Any

import pytest
from websockets import InvalidStatus

from tests.support.client import Board, Browser, Tab
from tests.support.monitored_server import SMALL_QUERY, TABLE

SOCKET_PATHS = ("/_stcore/stream", "/aelab/live")


async def train_run(browser: Browser, query: str = SMALL_QUERY) -> tuple[Tab, Board]:
    tab = await browser.open_tab(f"/?{query}")
    board = await browser.open_board(tab.view_session_id)
    await board.send_command("play")
    await board.wait_for_status("finished")
    return tab, board


async def train_on_upload(browser: Browser, file_name: str) -> tuple[Tab, Board]:
    tab = await browser.open_tab("/data")
    await tab.upload_file("Files", file_name, TABLE)
    await tab.click_button("Use this data")
    return await train_run(browser, f"data={tab.parameters['data']}&hidden=8&epochs=2&pace=full")


async def open_run_list(browser: Browser) -> Tab:
    tab = await browser.open_tab("/compare")
    await tab.select_tab("My runs")
    return tab


async def assert_socket_rejected(browser: Browser, path: str, **options: Any) -> None:
    with pytest.raises(InvalidStatus, match="403"):
        await browser.open_socket(path, **options)
