import errno
import hashlib
import hmac
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from aecore import LabError
from aeui.server import auth
from aeui.server.options import ServerOptions


@pytest.fixture(autouse=True)
def keys_path(tmp_path, monkeypatch):
    monkeypatch.setenv("AELAB_HOME", str(tmp_path))
    monkeypatch.setattr(auth, "get_options", lambda: ServerOptions(classroom=True))
    auth.load_class_keys.cache_clear()
    yield tmp_path / "class.json"
    auth.load_class_keys.cache_clear()


def reload_class_keys():
    auth.load_class_keys.cache_clear()
    return auth.load_class_keys()


def test_keys_are_created_once_and_are_private(keys_path):
    assert auth.load_class_keys() == reload_class_keys()
    assert sys.platform == "win32" or keys_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("error_number", [errno.EIO, errno.EACCES, errno.EMFILE])
def test_transient_read_error_leaves_the_keys_unchanged(monkeypatch, error_number):
    original_keys = auth.load_class_keys()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", Mock(side_effect=OSError(error_number, "Unavailable")))
        with pytest.raises(LabError, match=r"class\.json: Unavailable"):
            reload_class_keys()
    assert auth.load_class_keys() == original_keys


@pytest.mark.parametrize("content", [b"", b'{"join_code": 1}', b"\xff"])
def test_invalid_file_is_replaced_with_a_warning(keys_path, caplog, content):
    keys_path.write_bytes(content)
    assert auth.load_class_keys() == reload_class_keys()
    assert "class.json is invalid" in caplog.text


def test_token_determines_the_role_and_is_bound_to_its_browser():
    browser_id, signing_key = "a" * 64, auth.load_class_keys().signing_key.encode()

    def identify_with_token(message):
        token = hmac.new(signing_key, message.encode(), "sha256").hexdigest()
        return auth.identify_user({"aelab_browser": browser_id, "aelab_pass": token})

    student_owner = hashlib.sha256(browser_id.encode()).hexdigest()[:24]
    assert identify_with_token(f"student {browser_id}") == (student_owner, browser_id, False)
    assert identify_with_token(f"teacher {browser_id}") == ("local", browser_id, True)
    assert identify_with_token(f"teacher {'b' * 64}") is None
