"""A client that speaks the app's protocols and renders nothing, for tests and benchmarks.

browser = Browser(server.url)
await browser.log_in((await read_class_keys(server)).join_code)  # in class mode
tab = await browser.open_tab("/?preset=sparse")
board = await browser.open_board(tab.view_session_id)
await board.send_command("play")
await board.send_command("steer", setting="noise_level", value=0.3)
await board.wait_for_status("finished")
await browser.close_sockets()
"""

from tests.support.client.board import Board
from tests.support.client.browser import Browser, read_class_keys
from tests.support.client.tab import Tab

__all__ = ["Board", "Browser", "Tab", "read_class_keys"]
