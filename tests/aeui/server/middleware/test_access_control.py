import json

import pytest

from aeui.server.auth import BROWSER_COOKIE, TOKEN_COOKIE
from aeui.server.classroom.login import MAX_FAILED_LOGINS_PER_ADDRESS
from aeui.service.roster import CODE_ALPHABET
from tests.support.client import Browser, read_class_keys
from tests.support.client.scenarios import (
    SOCKET_PATHS,
    assert_socket_rejected,
    open_run_list,
    train_on_upload,
    train_run,
)

pytestmark = pytest.mark.anyio


async def test_every_route_requires_the_join_code(class_server, join_class):
    student, anonymous = await join_class(), Browser(class_server.url)
    await train_run(student)
    download_path = (await open_run_list(student)).get_download_path("Download")
    paths = ["/", "/class", "/aelab/static/socket.js", "/aelab/plotly.js", "/favicon.png"]
    paths += [download_path, "/_stcore/health", "/_stcore/host-config", "/_stcore/metrics"]
    for path in paths:
        assert (await student.send_request(path)).status == 200, path
        response = await anonymous.send_request(path)
        assert response.status == 403 and b"Type the join code" in response.body, path
    assert (await anonymous.send_request("/_stcore/upload_file/a/b", "PUT", b"data")).status == 403
    for path in SOCKET_PATHS:
        await student.open_socket(path)
        await assert_socket_rejected(anonymous, path)
    assert not anonymous.cookies


async def test_login_redirect_removes_only_the_join_code(class_server):
    code = (await read_class_keys(class_server)).join_code
    assert len(code) == 8 and set(code) <= set(CODE_ALPHABET)
    path = f"/explore?data=fashion&join={code[:4]}+{code[4:]}".lower()
    response = await Browser(class_server.url).send_request(path)
    assert response.headers["location"] == "/explore?data=fashion"
    assert all("HttpOnly" in cookie for cookie in response.headers.get_all("set-cookie"))


async def test_token_is_valid_only_for_its_own_browser(class_server, join_class):
    student, teacher = await join_class(), await join_class(is_teacher=True)
    assert student.cookies[BROWSER_COOKIE] != teacher.cookies[BROWSER_COOKIE]
    browser = Browser(class_server.url)
    for invalid_token in (teacher.cookies[TOKEN_COOKIE], "0" * 64, ""):
        browser.cookies = student.cookies | {TOKEN_COOKIE: invalid_token}
        assert (await browser.send_request("/")).status == 403


@pytest.mark.parametrize("parameter", ["join", "teach"])
async def test_failed_logins_are_rate_limited(class_server, join_class, parameter):
    code, browser = (await read_class_keys(class_server)).join_code, Browser(class_server.url)
    headers = {"x-forwarded-for": f"127.0.0.{len(parameter)}"}  # other tests can still log in
    for attempt in range(MAX_FAILED_LOGINS_PER_ADDRESS):
        response = await browser.send_request(f"/?{parameter}={attempt}", headers=headers)
        assert response.status == 403
    response = await browser.send_request(f"/?join={code}", headers=headers)
    assert response.status == 429 and b"Wait a minute" in response.body and not browser.cookies
    await join_class()


@pytest.mark.parametrize("is_teacher", [False, True])
async def test_another_users_runs_and_uploads_are_inaccessible(
    class_server, join_class, is_teacher
):
    owner, other = await join_class(), await join_class(is_teacher)
    tab, board = await train_on_upload(owner, "private.csv")
    run_id, final_step = tab.run_id, board.steps["transport"]
    (run_path,) = class_server.home.rglob(f"{run_id}.aerun")
    assert {"Delete", "Download"} <= set((await open_run_list(owner)).labels)

    assert not {"Delete", "Download"} & set((await open_run_list(other)).labels)
    assert "private" not in str((await other.open_tab("/data")).elements)
    linked_tab = await other.open_tab(f"/?{tab.query}")
    assert linked_tab.run_id != run_id and "no data set" in linked_tab.errors[0].lower()
    for reference in (run_id, f"{run_path.parents[1].name}/{run_id}"):
        assert (await other.open_tab(f"/?run={reference}")).run_id != run_id
        assert not (await other.open_tab(f"/compare?runs={reference}")).list_boards()
    other_board = await other.open_board(tab.view_session_id)
    for name, fields in [
        ("set_kept", {"value": True}),
        ("play", {}),
        ("step", {}),
        ("select_step", {"value": 1}),
    ]:
        assert "error" in await other_board.send_command(name, **fields)
    assert other_board.error and not other_board.outputs
    await board.send_command("pause")  # answered with a full frame
    assert (board.status, board.steps["transport"]) == ("finished", final_step)
    assert not json.loads(run_path.with_suffix(".json").read_text())["kept"]


async def test_other_origins_and_hosts_are_rejected(class_server, join_class):
    student = await join_class()
    for origin in ("http://elsewhere.invalid", "http://127.0.0.1:1", "null"):
        assert (await student.send_request("/", headers={"origin": origin})).status == 403
        for path in SOCKET_PATHS:
            await assert_socket_rejected(student, path, origin=origin)
    for path in ("/", *SOCKET_PATHS):
        host = f"elsewhere.invalid:{class_server.port}"
        assert await student.send_handshake(path, host, f"http://{host}") == 403
    assert await student.send_handshake("/aelab/live", "localhost", "http://localhost") == 101


async def test_unrecognised_origin_causes_no_outbound_request(class_server, join_class):
    """Given this origin, Streamlit would look up the machine's public address."""
    student, host = await join_class(), "127.0.0.2#"
    assert await student.send_handshake("/_stcore/stream", host, f"http://{host}") == 101
    assert "OUTBOUND REQUEST" not in class_server.output
