"""A bounded set of training states. Any step is replayed from the nearest earlier one."""

from copy import copy

from aecore.training.trainer import TrainingState

MAX_BYTES_PER_RUN = 12 * 2**20
MAX_CHECKPOINTS = 24
BYTES_PER_PARAMETER = 12  # its value and two optimiser moments, in float32


class Checkpoints:
    """At most one state for each interval of steps.

    Runs that follow the same plan may share an instance across threads: every update replaces
    the whole dictionary, so a race can only lose a checkpoint.
    """

    def __init__(self, parameter_count: int, step_count: int) -> None:
        self.state_bytes = BYTES_PER_PARAMETER * parameter_count
        self._capacity = min(MAX_BYTES_PER_RUN // self.state_bytes, MAX_CHECKPOINTS)
        self._interval = step_count // (self._capacity + 1) + 1
        self._states: dict[int, TrainingState] = {}  # by step // interval

    @property
    def size_bytes(self) -> int:
        return len(self._states) * self.state_bytes

    def get_next_step(self, step: int) -> int:
        """Return the first step after `step` at which a checkpoint is due."""
        return (step // self._interval + 1) * self._interval

    def add_state(self, state: TrainingState) -> None:
        interval = self._interval
        index = state.step // interval
        if not self._capacity or index == 0 or index in self._states:
            return
        states = self._states | {index: state.move_to("cpu")}
        while len(states) > self._capacity:
            interval *= 2
            latest_first = sorted(states.values(), key=lambda state: -state.step)
            states = {state.step // interval: state for state in latest_first}
            states.pop(0, None)  # the initial state is cheap to recompute
        self._states, self._interval = states, interval

    def find_state(self, max_step: int) -> TrainingState | None:
        candidates = (state for state in self._states.values() if state.step <= max_step)
        return max(candidates, key=lambda state: state.step, default=None)

    def discard_after(self, step: int) -> Checkpoints:
        """Return an independent copy without the states after `step`."""
        result = copy(self)
        result._states = {i: state for i, state in self._states.items() if state.step <= step}
        return result
