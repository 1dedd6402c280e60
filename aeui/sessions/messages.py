"""The messages that a browser may send over the WebSocket."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from aeui.panels.inputs import StrictModel
from aeui.sessions.commands import SocketCommand

MAX_MESSAGE_LENGTH = 64_000  # characters


class SubscribeMessage(StrictModel):
    """Selects the ViewSession to render."""

    type: Literal["subscribe"]
    session_id: str = Field(max_length=64)
    webgl: bool = True


class CommandMessage(StrictModel):
    """Is answered at once, with the panels that the command changed."""

    type: Literal["command"]
    command: SocketCommand


class FrameRequest(StrictModel):
    """Acknowledges the last frame. The next is sent only after this, so no queue builds up."""

    type: Literal["next"]


type Message = SubscribeMessage | CommandMessage | FrameRequest
MESSAGE_ADAPTER: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
