"""Spaces the frames of all connections, so that rendering leaves CPU time for training."""

from collections import deque
from collections.abc import Hashable

MAX_COUNTED_SECONDS = 0.1  # one user's long replay must not lower everyone's frame rate
SEND_SECONDS = 0.0002  # the event loop's CPU time for a frame, which a render thread cannot measure
# A faster frame was cached, so its run is shared and needs no CPU time for training.
CACHED_FRAME_SECONDS = 0.002
SAMPLE_COUNT = 400


class FramePacer:
    """A group of connections that may together use `core_share` of one core.

    The share moves towards `cached_core_share` with the fraction of frames that are cached.
    """

    def __init__(
        self, min_interval_seconds: float, core_share: float, cached_core_share: float
    ) -> None:
        self.connections: set[Hashable] = set()
        self._min_interval_seconds, self._core_share = min_interval_seconds, core_share
        self._cached_core_share = cached_core_share
        self._recent_seconds: deque[float] = deque()
        self._total_seconds, self._cached_count = 0.0, 0  # of _recent_seconds

    def record_frame(self, cpu_seconds: float) -> None:
        self._recent_seconds.append(seconds := min(cpu_seconds, MAX_COUNTED_SECONDS))
        self._update_totals(seconds, 1)
        if len(self._recent_seconds) > SAMPLE_COUNT:
            self._update_totals(self._recent_seconds.popleft(), -1)

    def _update_totals(self, seconds: float, sign: int) -> None:
        self._total_seconds += sign * (seconds + SEND_SECONDS)
        self._cached_count += sign * (seconds < CACHED_FRAME_SECONDS)

    @property
    def interval_seconds(self) -> float:
        """The time between two frames of one connection."""
        sample_count = max(len(self._recent_seconds), 1)
        extra_share = self._cached_core_share - self._core_share
        core_share = self._core_share + extra_share * self._cached_count / sample_count
        round_seconds = len(self.connections) * self._total_seconds / sample_count
        return max(self._min_interval_seconds, round_seconds / core_share)
