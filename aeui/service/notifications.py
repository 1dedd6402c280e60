"""Messages for one user from background work, and notices of what the teacher has done."""

import threading
import time
from collections.abc import Callable

from aecore.errors import FileWriteError

RETENTION_SECONDS = 600
CLEANUP_ADVICE = "To free space, open My runs on the Compare page."


class Notifications:
    """A message ages from when its user could first see it, however long they were absent."""

    def __init__(self) -> None:
        self._first_shown: dict[str, float | None] = {}  # by message
        self._notices: dict[str, Callable[[], bool]] = {}  # the condition of each, by message
        self.notice_listeners: set[Callable[[], object]] = set()  # called from any thread
        self._lock = threading.Lock()

    def add_notice(self, message: str, applies: Callable[[], bool]) -> None:
        """Show `message` on every page until `applies` returns False. `applies` must not block."""
        with self._lock:
            self._notices[message] = applies
        for listener in self.notice_listeners.copy():
            listener()

    def dismiss_notice(self, message: str) -> None:
        with self._lock:
            self._notices.pop(message, None)

    def list_notices(self) -> list[str]:
        """Return the notices that apply, and drop the others for good."""
        with self._lock:
            self._notices = {text: applies for text, applies in self._notices.items() if applies()}
            return list(self._notices)

    def add_message(self, message: str) -> None:
        with self._lock:
            self._first_shown[message] = None

    def report_write_error(self, error: FileWriteError) -> None:
        self.add_message(
            f"Your latest work cannot be saved: {error.reason}. Stored files are intact, and "
            f"saving continues automatically once there is space. {CLEANUP_ADVICE}"
        )

    def list_messages(self, max_age_seconds: float = RETENTION_SECONDS) -> list[str]:
        """Return the messages to display, and count them as shown."""
        with self._lock:
            now = time.monotonic()
            times = ((message, shown or now) for message, shown in self._first_shown.items())
            current = {m: shown for m, shown in times if now - shown < RETENTION_SECONDS}
            self._first_shown = dict(current)
        return [message for message, shown in current.items() if now - shown < max_age_seconds]
