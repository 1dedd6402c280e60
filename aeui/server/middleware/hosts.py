"""Check a request's Host and Origin headers, against DNS rebinding and cross-site requests."""

import asyncio
import socket
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response

from aeui.server.options import get_listening_host, get_options

PUBLIC_URL_ADVICE = (
    "To serve it under another name or behind a proxy, start it with "
    "`aelab serve --class --public-url URL`, where URL is the address that users open."
)


async def check_host_and_origin(request: HTTPConnection) -> Response | None:
    """Return the refusal, or None if both headers are acceptable."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    public_url = urlsplit(get_options().public_url or "")
    if not await _is_allowed_host(host, public_url.hostname):
        rejected = f"host name {host!r}"
    elif origin is not None and origin.partition("://")[2] not in (host, public_url.netloc or host):
        rejected = f"origin {origin!r}"
    else:
        return None
    message = f"This server does not accept the {rejected}. {PUBLIC_URL_ADVICE}"
    return PlainTextResponse(message, 403)


async def _is_allowed_host(host: str, public_hostname: str | None) -> bool:
    """Any other name could be an attacker's, resolving to this machine."""
    try:
        hostname = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    if hostname in ("localhost", public_hostname, get_listening_host()):
        return True
    classroom = get_options().classroom
    try:
        return ip_address(hostname).is_loopback or classroom
    except ValueError:  # not an IP address
        return classroom and await _is_machine_name(hostname.removesuffix("."))


async def _is_machine_name(hostname: str) -> bool:
    machine_name = socket.gethostname().lower()
    short_name = machine_name.partition(".")[0]
    if hostname in (machine_name, short_name, f"{machine_name}.local", f"{short_name}.local"):
        return True
    # The resolver can block for seconds, so it is asked only if its answer could match.
    is_candidate = hostname.startswith(f"{short_name}.")
    return is_candidate and hostname == await asyncio.to_thread(_get_full_hostname)


@cache
def _get_full_hostname() -> str:
    return socket.getfqdn().lower()
