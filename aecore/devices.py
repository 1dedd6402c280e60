"""Selection of a run's device and thread count.

`work` is the number of multiplications in a step's forward pass: see `count_multiplications`.
"""

from collections.abc import Callable

import torch

from aecore.errors import LabError
from aecore.resources import count_usable_cpus

CPU_COUNT = count_usable_cpus()
# Torch counts the physical cores, or reads OMP_NUM_THREADS. It ignores a container's CPU quota.
TORCH_THREAD_COUNT = min(torch.get_num_threads(), CPU_COUNT)
# Up to this `work`, the overhead of several threads or of a GPU exceeds the time that they save.
PARALLEL_WORK_THRESHOLD = 150_000_000
NATIVE_BFLOAT16 = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()

_is_mps_disabled = False


def disable_mps() -> None:
    """Call this in a process whose threads share Torch: concurrent MPS calls can abort it.

    See https://github.com/pytorch/pytorch/issues/197805.
    """
    global _is_mps_disabled
    _is_mps_disabled = True


def retain_freed_memory() -> None:
    """Stop each step from requesting its buffers from the kernel, which costs a third of its time.

    The glibc allocator retains blocks up to the largest size freed so far, at most 32 MiB.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def select_thread_count(work: int) -> int:
    return min(TORCH_THREAD_COUNT, 8) if work > PARALLEL_WORK_THRESHOLD else 1


def select_device(name: str, work: int) -> str:
    availability_checks: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": lambda: not _is_mps_disabled and torch.backends.mps.is_available(),
        "cpu": lambda: True,
    }
    if name == "auto":
        if work <= PARALLEL_WORK_THRESHOLD:
            return "cpu"
        return next(
            device for device, is_available in availability_checks.items() if is_available()
        )
    if name not in availability_checks or not availability_checks[name]():
        raise LabError(
            f"Device '{name}' is not available to Torch on this machine. Use cpu or auto."
        )
    return name
