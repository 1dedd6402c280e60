import shutil

import pytest

from aecore import LabError
from aeui.service.polls import PollStore, Vote
from tests.support.service import simulate_full_disk


def test_each_student_counts_once_in_a_round_across_restarts(directory):
    polls = PollStore(directory)
    for owner, option_index in [("a", 0), ("b", 0), ("c", 2), ("a", 1)]:
        polls.cast_vote(owner, "poll", Vote(0, option_index))
    polls.cast_vote("a", "other", Vote(0, 0))
    polls.set_revealed("poll", True)
    polls = PollStore(directory)
    assert polls.get_counts("poll", 3) == [1, 1, 1] and polls.get_poll("poll").is_revealed

    polls.end_round("poll", 0)
    polls.cast_vote("b", "poll", Vote(1, 2))
    polls.cast_vote("b", "poll", Vote(0, 0))  # too late
    polls.end_round("poll", 0)  # a double click
    for store in (polls, PollStore(directory)):
        assert store.get_counts("poll", 3) == [0, 0, 1] and not store.get_poll("poll").is_revealed
        assert store.find_vote("a", "poll") is None and store.find_vote("a", "other") == 0


def test_vote_that_cannot_be_stored_is_not_counted(directory):
    polls = PollStore(directory)
    with simulate_full_disk(), pytest.raises(LabError):
        polls.cast_vote("a", "poll", Vote(0, 1))
    assert polls.find_vote("a", "poll") is None and polls.get_counts("poll", 2) == [0, 0]


def test_poll_of_a_cleared_class_is_hidden_again(directory):
    polls = PollStore(directory)
    polls.cast_vote("a", "poll", Vote(0, 1))
    polls.set_revealed("poll", True)
    shutil.rmtree(directory / "a")
    assert not PollStore(directory).get_poll("poll").is_revealed
