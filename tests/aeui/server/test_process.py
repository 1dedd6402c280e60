import signal
import sys
from unittest.mock import Mock

import pytest

from aeui.server import process

UNLIMITED = 2**63 - 1


@pytest.fixture
def imitate_platform(monkeypatch):
    monkeypatch.setattr(process, "_limit_malloc_arenas", Mock())
    monkeypatch.setattr(sys, "setswitchinterval", Mock())
    monkeypatch.setattr(signal, "signal", Mock())
    return lambda name: monkeypatch.setattr(process.platform, "system", lambda: name)


@pytest.mark.parametrize(
    ("soft_limit", "hard_limit", "kernel_limit", "expected_limit"),
    [
        (256, UNLIMITED, 10240, 10240),
        (256, UNLIMITED, UNLIMITED, 65536),
        (256, 4096, UNLIMITED, 4096),
        (20000, UNLIMITED, 20000, 20000),
        (2**20, UNLIMITED, UNLIMITED, 2**20),
    ],
)
def test_soft_open_file_limit_is_raised_and_never_lowered(
    imitate_platform, monkeypatch, soft_limit, hard_limit, kernel_limit, expected_limit
):
    limits = [soft_limit, hard_limit]

    def set_limits(kind, new_limits):
        if new_limits[0] > kernel_limit:
            raise ValueError("current limit exceeds maximum limit")
        limits[:] = new_limits

    resource = Mock(RLIM_INFINITY=UNLIMITED, getrlimit=lambda kind: limits, setrlimit=set_limits)
    monkeypatch.setitem(vars(process), "resource", resource)
    imitate_platform("Darwin")
    process.configure_process()
    assert limits == [expected_limit, hard_limit]


def test_switch_interval_is_a_whole_millisecond_on_windows(imitate_platform, monkeypatch):
    monkeypatch.setitem(vars(process), "resource", None)
    imitate_platform("Windows")
    process.configure_process()
    (seconds,) = sys.setswitchinterval.call_args.args
    assert int(seconds * 1e6) // 1000 == 1  # CPython's conversions


def test_closing_a_windows_console_exits_before_the_handler_returns(imitate_platform, monkeypatch):
    imitate_platform("Windows")
    monkeypatch.setattr(process, "ctypes", ctypes := Mock(WINFUNCTYPE=lambda *types: lambda f: f))
    monkeypatch.delattr(signal, "SIGHUP", raising=False)
    monkeypatch.setattr(signal, "SIGBREAK", 21, raising=False)
    process.install_exit_handlers(exit_server := Mock())
    handle_event, _ = ctypes.windll.kernel32.SetConsoleCtrlHandler.call_args.args
    assert not handle_event(0) and not exit_server.called  # Ctrl-C arrives as SIGINT
    handle_event(2)
    assert exit_server.call_count == 1
    dict(call.args for call in signal.signal.call_args_list)[signal.SIGBREAK](21, None)
    assert exit_server.call_count == 2


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGHUP.")
@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
def test_sighup_is_handled_unless_nohup_ignores_it(imitate_platform, monkeypatch, disposition):
    monkeypatch.setattr(signal, "getsignal", lambda number: disposition)
    process.install_exit_handlers(Mock())
    handled_signals = {call.args[0] for call in signal.signal.call_args_list}
    assert {signal.SIGINT, signal.SIGTERM} <= handled_signals
    assert (signal.SIGHUP in handled_signals) == (disposition is signal.SIG_DFL)
