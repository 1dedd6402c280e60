"""Resource limits for each user, and for all users together."""

from dataclasses import dataclass

from aecore.resources import get_usable_memory_bytes
from aeui.service.errors import TooLargeError

GB = 10**9
WORKER_PROCESS_BYTES = 4 * GB // 10


@dataclass(frozen=True)
class Limits:
    """Limits are per user, unless their name has `total`, `shared`, `worker` or `users`."""

    max_runs: int = 300
    max_training_runs: int = 8  # at once; sweep cells and baselines are not counted
    max_datasets: int = 20
    max_disk_bytes: int = 20 * GB
    max_total_disk_bytes: int = 40 * GB
    max_total_memory_bytes: int = max(get_usable_memory_bytes() // 4, 5 * GB // 2)
    max_memory_fraction: float = 1.0  # of max_total_memory_bytes
    max_shared_bytes: int = 8 * GB // 10  # of the frames that equal experiments share
    max_worker_processes: int = get_usable_memory_bytes() // 4 // WORKER_PROCESS_BYTES
    max_pending_upload_bytes: int = 4 * GB // 10  # files in memory that have not been read yet
    max_total_pending_upload_bytes: int = GB
    max_active_users: int = 300  # those with runs in memory
    idle_timeout_seconds: float = 60  # without a subscriber, a run is then suspended and evicted
    autosave_interval_seconds: float = 10

    @property
    def max_memory_bytes(self) -> float:
        return self.max_total_memory_bytes * self.max_memory_fraction

    def check_memory_request(self, required_bytes: int) -> None:
        """Raise TooLargeError if `required_bytes` would not fit even on an idle server."""
        if required_bytes > self.max_memory_bytes:
            raise TooLargeError(
                f"This needs about {format_bytes(required_bytes)} of memory; the limit is "
                f"{format_bytes(self.max_memory_bytes)}. Reduce hidden, latent or batch_size."
            )


CLASS_LIMITS = Limits(
    max_disk_bytes=GB,
    max_total_disk_bytes=20 * GB,
    max_memory_fraction=0.3,
    max_shared_bytes=min(Limits.max_total_memory_bytes // 2, 2 * GB),
)


def format_bytes(size: float) -> str:
    if size < 10**5:
        return f"{size / 1000:.3g} kB"
    return f"{size / GB:.3g} GB" if size >= 0.9995 * GB else f"{size / 10**6:.3g} MB"
