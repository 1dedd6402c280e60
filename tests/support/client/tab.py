"""The client side of a Streamlit session."""

import asyncio
import json
import secrets
import time
from typing import Any
from urllib.parse import parse_qsl

from bs4 import BeautifulSoup
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection

from tests.support.client.http_session import TIMEOUT_SECONDS, HttpSession, Response

VALUE_FIELDS = {"checkbox": "bool_value", "number_input": "double_value"}  # by element type


class Tab:
    """Each action returns when the script run that it causes has ended."""

    def __init__(self, http_session: HttpSession, socket: ClientConnection) -> None:
        self._http_session, self.socket = http_session, socket
        self.page = self.query = self._streamlit_session_id = self._page_hash = ""
        self.elements: list[tuple[str, Any]] = []  # (type, protobuf), of the last script run
        self._cached_messages: dict[str, ForwardMsg] = {}  # by hash

    @property
    def errors(self) -> list[str]:
        alerts = [
            alert.body for alert in self.list_elements("alert") if alert.format == alert.ERROR
        ]
        return alerts + [exception.message for exception in self.list_elements("exception")]

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.query))

    @property
    def run_id(self) -> str:
        return self.parameters["run"]

    @property
    def view_session_id(self) -> str:
        return json.loads(self.list_boards()[0].json)["sessionId"]

    @property
    def labels(self) -> list[str]:
        """Of all widgets, followed by those of the download buttons."""
        labels = list(filter(None, (_get_label(*element) for element in self.elements)))
        return labels + [label for label, _ in self._list_downloads()]

    def list_elements(self, element_type: str) -> list[Any]:
        return [element for name, element in self.elements if name == element_type]

    def list_boards(self) -> list[Any]:
        components = self.list_elements("bidi_component")
        return [component for component in components if component.component_name == "aelab_board"]

    def get_widget(self, label: str) -> tuple[str, Any]:
        """Return the type and the protobuf of the first widget with this label."""
        for element_type, element in self.elements:
            if _get_label(element_type, element) == label:
                return element_type, element
        raise LookupError(f"No widget is labelled {label!r}. The labels are {self.labels}.")

    def get_download_path(self, label: str) -> str:
        """Return the URL path of the first download button with this label."""
        return dict(reversed(self._list_downloads()))[label]

    async def navigate_to(self, path: str) -> None:
        """As on a real page switch, the query is read only if the page differs from the current."""
        self.page, _, self.query = path.lstrip("/").partition("?")
        self._page_hash = ""
        await self.rerun_script()

    async def set_widget(self, label: str, value: Any) -> None:
        """For a select slider, select box, picker or multiselect, `value` is the options' text."""
        element_type, widget = self.get_widget(label)
        state = WidgetState(id=widget.id)
        if element_type == "multiselect":
            state.string_array_value.data.extend(value)
        elif element_type == "bidi_component":
            ids = {name: choice_id for choice_id, name, *_ in json.loads(widget.json)["choices"]}
            state.json_value = json.dumps({"request": {"id": ids[value], "time": time.time()}})
        elif element_type == "slider":
            array = state.string_array_value if widget.options else state.double_array_value
            array.data.append(value)
        else:
            setattr(state, VALUE_FIELDS.get(element_type, "string_value"), value)
        await self.rerun_script(state)

    async def click_button(self, label: str) -> None:
        await self.rerun_script(WidgetState(id=self.get_widget(label)[1].id, trigger_value=True))

    async def select_tab(self, label: str) -> None:
        container_id = self.list_elements("tab_container")[0].id
        await self.rerun_script(WidgetState(id=container_id, string_value=label))

    async def upload_file(self, label: str, name: str, content: bytes) -> Response:
        file_id, boundary = secrets.token_hex(8), secrets.token_hex(16)
        disposition = f'content-disposition: form-data; name="file"; filename="{name}"'
        prefix, suffix = f"--{boundary}\r\n{disposition}\r\n\r\n", f"\r\n--{boundary}--\r\n"
        headers = {
            "content-type": f"multipart/form-data; boundary={boundary}",
            "x-xsrftoken": self._http_session.cookies["_streamlit_xsrf"],
        }
        path = f"/_stcore/upload_file/{self._streamlit_session_id}/{file_id}"
        body = prefix.encode() + content + suffix.encode()
        response = await self._http_session.send_request(path, "PUT", body, headers)
        if response.status == 204:
            state = WidgetState(id=self.get_widget(label)[1].id)
            state.file_uploader_state_value.uploaded_file_info.add(name=name, file_id=file_id)
            await self.rerun_script(state)
        return response

    async def rerun_script(self, *changed_states: WidgetState) -> None:
        message = BackMsg()
        request = message.rerun_script
        request.page_name, request.query_string = self.page, self.query
        request.page_script_hash = self._page_hash
        request.widget_states.widgets.extend(changed_states)
        request.cached_message_hashes.extend(self._cached_messages)
        await self.socket.send(message.SerializeToString())
        while True:
            reply = await self._receive_message()
            match reply.WhichOneof("type"):
                case "new_session":
                    self.elements = []
                    self._streamlit_session_id = reply.new_session.initialize.session_id
                case "page_info_changed":
                    self.query = reply.page_info_changed.query_string
                case "navigation":
                    names = {p.page_script_hash: p.url_pathname for p in reply.navigation.app_pages}
                    self._page_hash = reply.navigation.page_script_hash
                    self.page = names[self._page_hash]
                case "delta":
                    for delta in (reply.delta.new_element, reply.delta.add_block):
                        if element_type := delta.WhichOneof("type"):
                            self.elements.append((element_type, getattr(delta, element_type)))
                case "script_finished" if reply.script_finished != reply.FINISHED_EARLY_FOR_RERUN:
                    return

    async def _receive_message(self) -> ForwardMsg:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            message = ForwardMsg.FromString(await self.socket.recv(decode=False))
        if message.metadata.cacheable and not message.ref_hash:
            self._cached_messages[message.hash] = message
        return self._cached_messages[message.ref_hash] if message.ref_hash else message

    def _list_downloads(self) -> list[tuple[str, str]]:
        """Return each download button's label, which follows its icon, and its URL path."""
        html = "".join(element.body for element in self.list_elements("html"))
        links = BeautifulSoup(html, "html.parser").select("a[download]")
        return [(list(link.stripped_strings)[-1], str(link["href"])) for link in links]


def _get_label(element_type: str, element: Any) -> str | None:
    if element_type == "bidi_component":
        return json.loads(element.json or "{}").get("label")
    return getattr(element, "label", None)
