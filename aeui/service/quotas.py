"""Checks requests for memory and disk space against the limits."""

from collections.abc import Sequence
from heapq import nlargest
from typing import Protocol

from aeui.service.errors import QuotaExceededError
from aeui.service.limits import Limits, format_bytes


class ResourceUser(Protocol):
    @property
    def memory_bytes(self) -> int: ...
    @property
    def disk_bytes(self) -> int: ...
    @property
    def has_loaded_runs(self) -> bool: ...
    def list_activation_sizes(self) -> list[int]: ...
    def evict_idle_runs(self) -> None: ...


class MemoryReserver(Protocol):
    def __call__(self, resident_bytes: int, activation_bytes: int = 0) -> None: ...


class Quotas:
    def __init__(self, limits: Limits, worker_count: int) -> None:
        self.limits, self._worker_count = limits, worker_count
        self.users: list[ResourceUser] = []

    @property
    def total_disk_bytes(self) -> int:
        return sum(user.disk_bytes for user in self.users)

    def count_active_users(self) -> int:
        return sum(user.has_loaded_runs for user in self.users)

    def reserve_memory(
        self, user: ResourceUser, resident_bytes: int, activation_bytes: int = 0
    ) -> None:
        """Raise an error if the request does not fit once idle runs are evicted."""
        limits, required_bytes = self.limits, resident_bytes + activation_bytes
        limits.check_memory_request(required_bytes)
        active_count = self.count_active_users()
        if not user.has_loaded_runs and active_count >= limits.max_active_users:
            raise QuotaExceededError(f"The lab is full: the limit is {active_count} people.")
        scopes = [
            ([user], limits.max_memory_bytes, "per user"),
            (self.users, limits.max_total_memory_bytes, "for all users"),
        ]
        for users, limit, scope in scopes:
            if self._get_used_bytes(users) + required_bytes <= limit:
                continue
            for other in users:
                other.evict_idle_runs()
            if (used_bytes := self._get_used_bytes(users)) + required_bytes > limit:
                raise QuotaExceededError(
                    f"Memory quota {scope} exceeded: {format_bytes(required_bytes)} requested, "
                    f"{format_bytes(used_bytes)} of {format_bytes(limit)} in use. "
                    "Reduce hidden, latent or batch_size, or try again in a minute."
                )

    def _get_used_bytes(self, users: Sequence[ResourceUser]) -> int:
        """Each worker holds the activations of one job at a time, so only the largest count."""
        activation_sizes = (size for user in users for size in user.list_activation_sizes())
        peak_bytes = sum(nlargest(self._worker_count, activation_sizes))
        return peak_bytes + sum(user.memory_bytes for user in users)

    def find_exceeded_disk_limit(
        self, user: ResourceUser, added_bytes: int, run_count: int
    ) -> str | None:
        """Describe the limit that `run_count` runs and `added_bytes` more would exceed, if any."""
        limits = self.limits
        if run_count > limits.max_runs:
            return f"{limits.max_runs:g} runs"
        if user.disk_bytes + added_bytes > limits.max_disk_bytes:
            return f"{format_bytes(limits.max_disk_bytes)} on disk"
        if self.total_disk_bytes + added_bytes > limits.max_total_disk_bytes:
            return f"{format_bytes(limits.max_total_disk_bytes)} on disk for all users"
        return None
