"""Identify the user of a request. In class mode, a signed cookie proves the browser's role."""

import hmac
import logging
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import streamlit as st
from pydantic import BaseModel, Field, ValidationError

from aecore import LabError
from aecore.paths import get_home_directory, write_atomically
from aeui.server.network import list_network_addresses
from aeui.server.options import get_base_path, get_listening_host, get_options
from aeui.service.polls import PollStore
from aeui.service.roster import LOCAL_OWNER, Roster, generate_code

BROWSER_COOKIE, TOKEN_COOKIE = "aelab_browser", "aelab_pass"
BROWSER_ID_LENGTH = 64
JOIN_CODE_LENGTH = 8

type Role = Literal["teacher", "student"]

logger = logging.getLogger(__name__)


class User(NamedTuple):
    owner: str  # the ID of the user's workspace
    browser: str  # the random ID in the browser's cookie
    teacher: bool = False


class ClassKeys(BaseModel):
    """The content of class.json."""

    join_code: str = Field(default_factory=lambda: generate_code(JOIN_CODE_LENGTH))
    teacher_key: str = Field(default_factory=lambda: secrets.token_urlsafe(24))
    signing_key: str = Field(default_factory=secrets.token_hex)

    def sign_token(self, browser_id: str, role: Role) -> str:
        message = f"{role} {browser_id}".encode()
        return hmac.new(self.signing_key.encode(), message, "sha256").hexdigest()


@cache
def load_class_keys() -> ClassKeys:
    """Read class.json, or create it if it is missing or invalid.

    The keys persist so that links and cookies stay valid across restarts. For that reason a read
    error, which may be transient, raises LabError and leaves the file unchanged.
    """
    path = get_home_directory() / "class.json"
    try:
        return ClassKeys.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        pass
    except OSError as error:
        raise LabError(f"Could not read the class keys in {path}: {error.strerror}.") from error
    except ValidationError:  # its message would quote the keys
        logger.warning("%s is invalid. Replacing it with a new join code and teacher key.", path)
    keys = ClassKeys()
    write_atomically(path, keys.model_dump_json().encode(), is_private=True)
    return keys


@cache
def get_roster() -> Roster:
    """Start-up makes the first call, before any other thread can."""
    return Roster(get_home_directory() / "people")


@cache
def get_polls() -> PollStore:
    """Start-up makes the first call, before any other thread can."""
    return PollStore(get_home_directory() / "people")


def matches_secret(candidate: str, secret: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(candidate.encode(errors="replace"), secret.encode())


def identify_user(cookies: Mapping[str, str]) -> User | None:
    """Return None if the server is in class mode and `cookies` has no valid token."""
    browser_id, token = cookies.get(BROWSER_COOKIE, ""), cookies.get(TOKEN_COOKIE, "")
    if not get_options().classroom:
        return User(LOCAL_OWNER, browser_id[:BROWSER_ID_LENGTH])
    keys = load_class_keys()
    if matches_secret(token, keys.sign_token(browser_id, "teacher")):
        return User(LOCAL_OWNER, browser_id, teacher=True)
    if matches_secret(token, keys.sign_token(browser_id, "student")):
        owner = get_roster().find_owner(browser_id)
        return User(owner, browser_id) if owner else None
    return None


def get_local_url(host: str = "localhost") -> str:
    host = get_listening_host() or host
    return f"http://{host}:{st.get_option('server.port')}{get_base_path()}/"


def list_join_links() -> list[str]:
    """Return the public link, or else one link per network interface, the likeliest first."""
    if public_url := get_options().public_url:
        base_urls = [public_url.rstrip("/") + "/"]
    elif get_listening_host():
        base_urls = [get_local_url()]
    else:
        base_urls = [get_local_url(host) for host in list_network_addresses() or ["localhost"]]
    return [f"{base_url}?join={load_class_keys().join_code}" for base_url in base_urls]


def get_teacher_link() -> str:
    base_url = (get_options().public_url or get_local_url()).rstrip("/")
    return f"{base_url}/class?teach={load_class_keys().teacher_key}"


def write_teacher_link() -> Path:
    """Store the link in a private file, since the terminal may be projected or logged."""
    path = get_home_directory() / "teacher-link.txt"
    write_atomically(path, f"{get_teacher_link()}\n".encode(), is_private=True)
    return path
