"""The cores and the memory that this process may use, given its affinity and its cgroup limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

CGROUP_MEMBERSHIP_PATH, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def count_usable_cpus() -> int:
    """A fractional CPU quota is rounded up."""
    limits = [os.process_cpu_count() or 1]
    for directory in _iterate_cgroup_directories("cpu"):
        for file_names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, v1
            match _read_limits(directory, file_names):
                case [quota, period]:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def get_usable_memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for directory in _iterate_cgroup_directories("memory"):
        # Above memory.high, v2 throttles the process; the other two are v2's and v1's hard limits.
        for file_name in ("memory.high", "memory.max", "memory.limit_in_bytes"):
            limits += _read_limits(directory, [file_name])
    return min(limits)


def _iterate_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors, since the limit of each one applies.

    In a container, the mount's root is often the container's own cgroup, so that the longer paths
    do not exist.
    """
    try:
        lines = CGROUP_MEMBERSHIP_PATH.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)  # v2 has an empty list of controllers
        if not controllers or controller in controllers.split(","):
            mount = CGROUP_ROOT / controller if controllers else CGROUP_ROOT
            relative_path = PurePosixPath(path.lstrip("/"))
            yield from (mount / part for part in (relative_path, *relative_path.parents))


def _read_limits(directory: Path, file_names: list[str]) -> list[int]:
    """Return the files' numbers, or [] if one is unreadable or unlimited ("max" or -1)."""
    with suppress(OSError, ValueError):
        texts = [(directory / name).read_text("ascii") for name in file_names]
        values = [int(word) for text in texts for word in text.split()]
        if min(values) > 0:
            return values
    return []
