"""A server process that reports its outbound requests, and small inputs for testing it."""

import re
import sys

from tests.support.server import Server

SMALL_QUERY = "data=swiss-roll&hidden=8&epochs=2&pace=full"
TABLE = b"a,b,c\n" + b"".join(b"%d,%d,%d\n" % (n, n * n % 17, n * 7 % 23) for n in range(60))

# Logs and blocks every DNS look-up or connection that would leave the machine.
_AUDIT_HOOK_SOURCE = """
import sys

def block_outbound_request(event, args):
    host = args[0] if event in ("socket.getaddrinfo", "socket.gethostbyname") else None
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    if host not in (None, "localhost", "127.0.0.1"):
        print("OUTBOUND REQUEST", host, flush=True)
        raise OSError

sys.addaudithook(block_outbound_request)
"""


def build_monitored_program(code: str = "from aeui.cli import main; main()") -> tuple[str, ...]:
    """Return a `program` for `Server` that runs `code` under the audit hook."""
    return sys.executable, "-c", _AUDIT_HOOK_SOURCE + code


def assert_no_logged_errors(server: Server) -> None:
    assert not re.search("Traceback|Could not|OUTBOUND REQUEST", server.output), server.output
