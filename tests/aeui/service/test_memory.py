"""The estimates are checked in a process whose memory the operating system limits."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA is specific to Linux")

PROGRAM = """
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl

import psutil

from aecore import Config, Run, load_data
from aeui.service.limits import CLASS_LIMITS
from aeui.service.memory import estimate_run_memory
from aeui.service.registry import WorkspaceRegistry
from aeui.sessions.commands import OpenLink
from aeui.sessions.navigation import PageOptions
from aeui.sessions.view_session import ViewSession


@contextmanager
def limit_memory(added_bytes):
    previous = resource.getrlimit(resource.RLIMIT_DATA)
    limit = psutil.Process().memory_info().data + added_bytes
    resource.setrlimit(resource.RLIMIT_DATA, (limit, previous[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, previous)


dataset = load_data("digits")
Run(Config.preset("convolutional"), dataset, threads=1).advance(steps=1)  # loads Torch's kernels
registry = WorkspaceRegistry(Path(sys.argv[1]), CLASS_LIMITS, device="cpu", threads=1)
session = ViewSession(registry.get_workspace("a"), "browser", PageOptions("lab", {}))
query = dict(parse_qsl("preset=convolutional&hidden=4096&latent=2&batch_size=4096"))
with limit_memory(100 * 10**6):
    print(*session.dispatch_command(OpenLink(query)))
registry.close()

# The first is evaluated in chunks; in one pass it would need 800 MB. The second has a large batch.
for hidden, batch_size in [((256,), 32), ((32, 64), 1000)]:
    config = Config.preset("convolutional", hidden=hidden, latent=2, batch_size=batch_size)
    with limit_memory(sum(estimate_run_memory(config, dataset))):
        run = Run(config, dataset, device="cpu", threads=1)
        run.advance(steps=1)
        print("step", run.step, "outputs", len(run.snapshot.outputs))
"""


def test_oversized_link_is_refused_and_accepted_runs_stay_within_their_estimate(tmp_path):
    # With glibc's adaptive threshold, tensors share a heap whose fragmentation varies by process.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2**17)}
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    refusal, *runs = result.stdout.splitlines()
    assert "GB of memory; the limit is" in refusal and "batch_size" in refusal
    assert runs == ["step 1 outputs 1000"] * 2
