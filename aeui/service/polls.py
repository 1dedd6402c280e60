"""The votes on the lessons' questions. Each student's are stored in their own directory."""

import logging
import threading
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, TypeAdapter

from aecore.errors import LabError
from aecore.paths import write_atomically
from aeui.service.roster import LOCAL_OWNER

VOTES_FILENAME, POLLS_FILENAME = "votes.json", "polls.json"

logger = logging.getLogger(__name__)


class Poll(BaseModel):
    """The field names are part of the stored format."""

    model_config = ConfigDict(frozen=True)

    round: int = 0  # votes of earlier rounds are not counted
    is_revealed: bool = False


class Vote(NamedTuple):
    round: int
    option_index: int


POLLS_ADAPTER, VOTES_ADAPTER = TypeAdapter(dict[str, Poll]), TypeAdapter(dict[str, Vote])


class PollStore:
    """Every change is on disk before it is counted. It needs exclusive use of `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._lock = directory, threading.RLock()
        self._unreadable_paths: set[Path] = set()
        self._polls = self._read_file(directory / LOCAL_OWNER / POLLS_FILENAME, POLLS_ADAPTER)
        self._votes = {  # by owner, then by poll ID
            path.parent.name: self._read_file(path, VOTES_ADAPTER)
            for path in directory.glob(f"*/{VOTES_FILENAME}")
        }
        self._counts: dict[str, Counter[int]] = {}  # by poll ID
        for poll_id in {poll_id for votes in self._votes.values() for poll_id in votes}:
            self._count_votes(poll_id)
        for poll_id, poll in self._polls.items():
            if not self._counts.get(poll_id):  # as after a past class has been cleared out
                self._polls[poll_id] = Poll(round=poll.round)

    def get_poll(self, poll_id: str) -> Poll:
        return self._polls.get(poll_id) or Poll()

    def find_vote(self, owner: str, poll_id: str) -> int | None:
        """Return the index of the option that `owner` chose in the current round."""
        vote = self._votes.get(owner, {}).get(poll_id)
        return vote.option_index if vote and vote.round == self.get_poll(poll_id).round else None

    def get_counts(self, poll_id: str, option_count: int) -> list[int]:
        counts = self._counts.get(poll_id, Counter())
        return [counts[index] for index in range(option_count)]

    def cast_vote(self, owner: str, poll_id: str, vote: Vote) -> None:
        """Replace the owner's vote. One that arrives after its round has ended is ignored."""
        with self._lock:
            votes = self._votes.get(owner, {})
            if vote.round == self.get_poll(poll_id).round and votes.get(poll_id) != vote:
                self._write_votes(owner, votes | {poll_id: vote})

    def set_revealed(self, poll_id: str, is_revealed: bool) -> None:
        with self._lock:
            poll = Poll(round=self.get_poll(poll_id).round, is_revealed=is_revealed)
            self._write_poll(poll_id, poll)

    def end_round(self, poll_id: str, round_index: int) -> None:
        """Start the next round, hidden and without votes. A repeated call has no effect."""
        with self._lock:
            if round_index == self.get_poll(poll_id).round:
                self._write_poll(poll_id, Poll(round=round_index + 1))
                self._count_votes(poll_id)

    def transfer_votes(self, source_owner: str, target_owner: str) -> None:
        """Make two owners count as one. Where both voted in a round, the source's vote is kept."""
        with self._lock:
            if votes := self._votes.get(source_owner):
                current = {
                    key: v for key, v in votes.items() if v.round == self.get_poll(key).round
                }
                self._write_votes(target_owner, self._votes.get(target_owner, {}) | current)
                self._write_votes(source_owner, {})

    def _write_votes(self, owner: str, votes: dict[str, Vote]) -> None:
        self._write_file(self._directory / owner / VOTES_FILENAME, VOTES_ADAPTER.dump_json(votes))
        changes = self._votes.get(owner, {}).items() ^ votes.items()
        self._votes[owner] = votes
        for poll_id in {poll_id for poll_id, _ in changes}:
            self._count_votes(poll_id)

    def _write_poll(self, poll_id: str, poll: Poll) -> None:
        polls = self._polls | {poll_id: poll}
        path = self._directory / LOCAL_OWNER / POLLS_FILENAME
        self._write_file(path, POLLS_ADAPTER.dump_json(polls))
        self._polls = polls

    def _count_votes(self, poll_id: str) -> None:
        choices = (self.find_vote(owner, poll_id) for owner in self._votes)
        self._counts[poll_id] = Counter(index for index in choices if index is not None)

    def _write_file(self, path: Path, content: bytes) -> None:
        if path in self._unreadable_paths:
            raise LabError(f"{path.name} could not be opened at start-up. Restart the server.")
        write_atomically(path, content, is_private=True)

    def _read_file[T](self, path: Path, adapter: TypeAdapter[dict[str, T]]) -> dict[str, T]:
        try:
            return adapter.validate_json(path.read_bytes())
        except FileNotFoundError:
            pass
        except OSError as error:  # it may be transient, so the file must not be replaced
            logger.warning("%s cannot be opened: %s.", path, error.strerror)
            self._unreadable_paths.add(path)
        except ValueError:
            logger.warning("%s is invalid, and is ignored.", path)
        return {}
