from unittest.mock import Mock

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState

from aeui.server import downloads
from aeui.server.auth import LOCAL_OWNER
from tests.support.client.scenarios import open_run_list, train_run
from tests.support.monitored_server import SMALL_QUERY


@pytest.mark.anyio
async def test_download_survives_other_students_reruns(join_class):
    student, classmate = await join_class(), await join_class()
    await train_run(student)
    path = (await open_run_list(student)).get_download_path("Download")
    tab = await classmate.open_tab("/")
    for _ in range(4):
        await tab.rerun_script()
    assert b"aerun" in (await student.send_request(path)).body


@pytest.mark.anyio
async def test_download_is_served_only_to_its_owner(join_class):
    owner = await join_class()
    await train_run(owner)
    path = (await open_run_list(owner)).get_download_path("Download")
    for other in (await join_class(), await join_class(is_teacher=True)):
        response = await other.send_request(path)
        assert response.status == 404 and b"aerun" not in response.body
    response = await owner.send_request(path)
    assert response.status == 200 and response.headers["cache-control"] == "no-store"


@pytest.mark.anyio
async def test_failed_download_is_reported_on_the_board(join_class):
    student = await join_class()
    await train_run(student)
    path = (await open_run_list(student)).get_download_path("Download")
    await (await open_run_list(student)).click_button("Delete")
    board = await student.open_board((await student.open_tab("/?seed=1")).view_session_id)
    assert 'role="alert"' not in board.get_html()
    response = await student.send_request(path)
    assert response.status == 409
    await board.wait_until(lambda: response.body.decode() in board.get_html())


def test_unexpected_error_is_logged_and_reported_without_its_details(caplog):
    create_file, report_error = Mock(side_effect=RuntimeError("internal detail")), Mock()
    download = downloads.Download(LOCAL_OWNER, create_file, report_error)
    response = downloads.serve_download(Mock(path_params={"token": download.token}, cookies={}))
    assert (response.status_code, response.body) == (500, b"The file could not be created.")
    report_error.assert_called_once_with("The file could not be created.")
    assert "Traceback" in caplog.text and "internal detail" in caplog.text


@pytest.mark.anyio
async def test_run_file_buttons_disclose_the_reconstructed_examples(join_class):
    student = await join_class()
    tab, _ = await train_run(student, f"{SMALL_QUERY}&pretrain=true")
    await tab.rerun_script(WidgetState(id=tab.get_widget("Export")[1].id, bool_value=True))
    assert any("reconstructed examples" in text.body for text in tab.list_elements("markdown"))
    for page in (tab, await open_run_list(student)):
        assert any("reconstructed examples" in html.body for html in page.list_elements("html"))
