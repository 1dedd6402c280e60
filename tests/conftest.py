import signal

import pytest


@pytest.fixture(autouse=True, scope="session")
def restore_sigint_handler():
    """A shell starts background jobs with SIGINT ignored, and subprocesses would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
