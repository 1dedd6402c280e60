from unittest.mock import Mock

import pytest

from aecore import resources

GB = 10**9
V1_MEMBERSHIP = "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n2:cpuset:/\n0::/\n"


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """Imitate a machine with 64 GB, on which the affinity mask has 12 CPUs."""
    monkeypatch.setattr(resources.os, "process_cpu_count", lambda: 12)
    monkeypatch.setattr(resources.psutil, "virtual_memory", lambda: Mock(total=64 * GB))
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP_PATH", tmp_path / "membership")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)

    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}")

    return write_files


CASES = {
    "not Linux": ({}, 12, 64 * GB),
    "v2 container": (
        {"membership": "0::/\n", "cpu.max": "150000 100000\n", "memory.max": 4 * GB}, 2, 4 * GB
    ),
    "v2 unlimited": (
        {"membership": "0::/\n", "cpu.max": "max 100000\n", "memory.max": "max\n"}, 12, 64 * GB
    ),
    "v2 above the machine": (
        {"membership": "0::/\n", "cpu.max": "32 1\n", "memory.max": 99 * GB}, 12, 64 * GB
    ),
    "v2 ancestor": (
        {
            "membership": "0::/a/b:c\n",
            "a/cpu.max": "50000 100000\n",
            "a/b:c/cpu.max": "400000 100000\n",
            "a/memory.max": 8 * GB,
            "a/b:c/memory.high": 6 * GB,
        },
        1, 6 * GB,
    ),
    "v1 container": (
        {
            "membership": V1_MEMBERSHIP,
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 2 * GB,
        },
        3, 2 * GB,
    ),
    "v1 unlimited": (
        {
            "membership": V1_MEMBERSHIP,
            "cpu/docker/abc/cpu.cfs_quota_us": -1,
            "cpu/docker/abc/cpu.cfs_period_us": 100000,
            "memory/docker/abc/memory.limit_in_bytes": 2**63 - 4096,
        },
        12, 64 * GB,
    ),
}  # fmt: skip


@pytest.mark.parametrize(("files", "cpu_count", "memory_bytes"), CASES.values(), ids=CASES)
def test_the_lowest_limit_applies(write_cgroups, files, cpu_count, memory_bytes):
    write_cgroups(files)
    assert resources.count_usable_cpus() == cpu_count
    assert resources.get_usable_memory_bytes() == memory_bytes
