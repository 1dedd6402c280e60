import pytest

from aeui.server.middleware.resource_limits import MAX_SOCKETS_PER_BROWSER
from tests.support.client.scenarios import SOCKET_PATHS, assert_socket_rejected

pytestmark = pytest.mark.anyio


async def test_socket_count_is_limited_per_browser(join_class):
    student = await join_class()
    for _ in range(MAX_SOCKETS_PER_BROWSER):
        await student.open_socket("/aelab/live")
    for path in SOCKET_PATHS:
        await assert_socket_rejected(student, path)
    await (await join_class()).open_socket("/aelab/live")


async def test_pending_uploads_are_limited_per_user_and_in_total(join_class):
    browsers, content = [await join_class() for _ in range(3)], bytes(600_000)
    first_tab, second_tab, third_tab = [await browser.open_tab("/data") for browser in browsers]
    assert (await first_tab.upload_file("Files", "a.bin", content)).status == 204
    response = await first_tab.upload_file("Files", "b.bin", content)
    assert response.status == 413 and b"1 MB per user" in response.body
    assert (await second_tab.upload_file("Files", "a.bin", content)).status == 204
    assert b"1.5 MB in total" in (await third_tab.upload_file("Files", "a.bin", content)).body
    board = await browsers[2].open_board((await browsers[2].open_tab("/")).view_session_id)
    assert "1.5 MB in total" in board.get_html()
    await browsers[0].close_sockets()  # a disconnected tab's files can be evicted
    await third_tab.rerun_script()
    assert (await third_tab.upload_file("Files", "a.bin", content)).status == 204


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [({"content-length": "2000000"}, 413), ({"transfer-encoding": "chunked"}, 411)],
)
async def test_upload_is_rejected_before_its_body_is_sent(join_class, headers, expected_status):
    student = await join_class()
    response = await student.send_request("/_stcore/upload_file/a/b", "PUT", None, headers)
    assert response.status == expected_status
