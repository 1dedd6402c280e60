"""The messages that a browser may send over the class WebSocket."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from aeui.panels.inputs import ShortString, StrictModel

MAX_MESSAGE_LENGTH = 4000  # characters


class Subscription(StrictModel):
    """Describes what the tab shows. It is sent on connecting, and after each change."""

    type: Literal["subscribe"] = "subscribe"
    position: ShortString = ""  # such as "3/vote"; empty outside a lesson
    session_id: ShortString = ""  # of the lesson's ViewSession
    is_voting_page: bool = False  # which shows the teacher's position
    is_following: bool = False
    is_presenting: bool = False
    is_visible: bool = True


class VoteMessage(StrictModel):
    type: Literal["vote"]
    poll_id: ShortString
    round: int
    option_index: int = Field(ge=0)


class PollCommand(StrictModel):
    """Only the teacher may send it."""

    type: Literal["reveal", "hide", "end_round"]
    poll_id: ShortString
    round: int


class DismissMessage(StrictModel):
    type: Literal["dismiss"]
    notice: str


type Message = Subscription | VoteMessage | PollCommand | DismissMessage
MESSAGE_ADAPTER: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])
