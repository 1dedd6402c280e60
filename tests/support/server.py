"""A real `aelab serve` process on loopback, for tests and benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

STARTUP_TIMEOUT_SECONDS, SHUTDOWN_TIMEOUT_SECONDS = 90, 30
# Class mode as behind a proxy, in which the server listens on loopback only.
LOOPBACK_CLASS_FLAGS = ("--class", "--public-url", "http://localhost")


def find_free_port() -> int:
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        return probe_socket.getsockname()[1]


def wait_for_port(port: int, process: subprocess.Popen[bytes]) -> bool:
    """Return False if `process` exits, or the timeout expires, before `port` is listening."""
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe_socket:
            if probe_socket.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.02)
    return False


class Server:
    """`home` is its AELAB_HOME. `limits` overrides fields of `aeui.service.limits.Limits`."""

    def __init__(
        self,
        home: Path,
        *flags: str,
        limits: Mapping[str, float] | None = None,
        program: Sequence[str] = (sys.executable, "-m", "aeui.cli"),
        **popen_options: Any,
    ) -> None:
        if "--class" in flags and {"--public-url", "--host"}.isdisjoint(flags):
            raise ValueError("--class alone listens on every interface: use LOOPBACK_CLASS_FLAGS.")
        self.home, self.port = home, find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*program, "serve", "--no-browser", "--port", str(self.port), *flags]
        environment = dict(popen_options.get("env", os.environ))
        environment["AELAB_HOME"] = str(home)
        environment["AELAB_SERVE"] = json.dumps({"limits": limits or {}})
        self._popen_options = popen_options | {"env": environment}
        self._log_path = home / "server.log"

    @property
    def output(self) -> str:
        """The stdout and stderr of every process started so far."""
        return self._log_path.read_text("utf-8")

    def get_cpu_seconds(self) -> float:
        cpu_times = psutil.Process(self.process.pid).cpu_times()
        return cpu_times.user + cpu_times.system

    def start_process(self) -> Self:
        self.home.mkdir(parents=True, exist_ok=True)
        with self._log_path.open("ab") as log_file:
            self.process = subprocess.Popen(
                self._command, stdout=log_file, stderr=log_file, **self._popen_options
            )
        if not wait_for_port(self.port, self.process):
            self.kill_process()
            raise RuntimeError(f"The server did not listen on port {self.port}:\n{self.output}")
        return self

    def stop_process(self) -> None:
        """Send SIGINT, as Ctrl-C does, and wait for the exit."""
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(SHUTDOWN_TIMEOUT_SECONDS)
        finally:
            self.kill_process()

    def kill_process(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self.start_process()

    def __exit__(self, *exception_info: object) -> None:
        self.stop_process()
