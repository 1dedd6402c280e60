"""Process-wide settings of the server, and its handlers for termination."""

import ctypes
import platform
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
lazy import resource  # does not exist on Windows

# A training thread releases the GIL at every Torch call, and waits this long to reacquire it.
GIL_SWITCH_INTERVAL_SECONDS = 0.0005
WINDOWS_SWITCH_INTERVAL_SECONDS = 0.001  # its waits are in whole milliseconds, rounded down
OPEN_FILE_LIMITS = (65536, 10240)  # in order of preference; macOS may reject more than 10240
M_ARENA_MAX = -8  # from glibc's malloc.h
EXIT_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
CONSOLE_EXIT_EVENTS = (2, 5, 6)  # Windows' CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT, CTRL_SHUTDOWN_EVENT

_console_handlers: list[object] = []  # ctypes frees a callback that is not referenced


def configure_process() -> None:
    _limit_malloc_arenas()
    if platform.system() == "Windows":
        sys.setswitchinterval(WINDOWS_SWITCH_INTERVAL_SECONDS)
    else:
        sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
        _raise_open_file_limit()


def install_exit_handlers(exit_server: Callable[[], None]) -> None:
    """Call `exit_server` on Ctrl-C, on SIGTERM, and when the terminal is closed."""
    for name in EXIT_SIGNAL_NAMES:
        if (signal_number := getattr(signal, name, None)) is None:
            continue
        if name == "SIGHUP" and signal.getsignal(signal_number) is signal.SIG_IGN:
            continue  # started by `nohup`
        signal.signal(signal_number, lambda *args: exit_server())
    if platform.system() == "Windows":
        _install_console_handler(exit_server)


def _install_console_handler(exit_server: Callable[[], None]) -> None:
    """Windows ends the process when its C handler returns, before any Python signal handler."""

    def handle_event(event: int) -> bool:
        if event in CONSOLE_EXIT_EVENTS:
            exit_server()
        return False  # passes other events on, to become signals

    handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(handle_event)  # type: ignore[attr-defined]
    _console_handlers.append(handler)
    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)  # type: ignore[attr-defined]


def _limit_malloc_arenas() -> None:
    """Glibc creates up to eight arenas per core, and each retains the memory freed in it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _raise_open_file_limit() -> None:
    """A loading browser holds over ten sockets and files, and macOS' default limit is 256."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in OPEN_FILE_LIMITS:
        limit = limit if hard_limit == resource.RLIM_INFINITY else min(limit, hard_limit)
        if soft_limit == resource.RLIM_INFINITY or soft_limit >= limit:
            return
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard_limit))
            return
