"""One user's browser: its cookies, its Streamlit tabs and its boards."""

from aeui.server.auth import ClassKeys
from tests.support.client.board import Board
from tests.support.client.http_session import HttpSession, Response
from tests.support.client.tab import Tab
from tests.support.server import Server


class Browser(HttpSession):
    async def log_in(self, secret: str, parameter: str = "join") -> Response:
        """`secret` is the join code, or the teacher key if `parameter` is "teach"."""
        return await self.send_request(f"/?{parameter}={secret}")

    async def open_tab(self, path: str = "/") -> Tab:
        """Load a page, such as `/explore?data=fashion`, and wait until its script has run."""
        await self.send_request(path)
        await self.send_request("/_stcore/health")  # sets the XSRF cookie that uploads need
        tab = Tab(self, await self.open_socket("/_stcore/stream", subprotocols=["streamlit"]))
        await tab.navigate_to(path)
        return tab

    async def open_board(self, view_session_id: str) -> Board:
        """Subscribe to a ViewSession, and wait for its first frame."""
        board = Board(await self.open_socket("/aelab/live"))
        await board.send_message(type="subscribe", session_id=view_session_id)
        await board.send_message(type="next")
        await board.wait_until(lambda: board.frames)
        return board


async def read_class_keys(server: Server) -> ClassKeys:
    await HttpSession(server.url).send_request("/")  # answered once start-up has stored the keys
    return ClassKeys.model_validate_json((server.home / "class.json").read_bytes())
