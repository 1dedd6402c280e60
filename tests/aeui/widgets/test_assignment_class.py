"""An assignment in a class, over Streamlit's protocol."""

import csv

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState

from tests.support.classroom import enter_name
from tests.support.client.scenarios import train_run
from tests.support.monitored_server import TABLE
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def class_server(tmp_path_factory):
    """Its assignments and shared data would change the pages that other modules test."""
    with Server(tmp_path_factory.mktemp("home"), *LOOPBACK_CLASS_FLAGS) as server:
        yield server


async def submit_dialog(tab, opening_label, submit_label, texts):
    """The client reruns the whole script, so the button that opens the dialog is pressed again."""
    await tab.click_button(opening_label)
    states = [WidgetState(id=tab.get_widget(k)[1].id, string_value=v) for k, v in texts.items()]
    buttons = (tab.get_widget(label)[1] for label in (opening_label, submit_label))
    await tab.rerun_script(*states, *(WidgetState(id=b.id, trigger_value=True) for b in buttons))


def get_html(tab):
    return "".join(element.body for element in tab.list_elements("html"))


async def test_assignment_on_an_upload_from_setting_it_to_the_gradebook(join_class):
    teacher, student, classmate = await join_class(True), await join_class(), await join_class()
    tab = await teacher.open_tab("/data")
    await tab.upload_file("Files", "homework.csv", TABLE)
    await tab.click_button("Use this data")
    tab = await teacher.open_tab(f"/?data={tab.parameters['data']}&hidden=8&epochs=2")
    await submit_dialog(tab, "Assignment", "Set the assignment", {"Title": "T", "Goal": "eror > 0"})
    assert "the nearest is" in tab.errors[0]
    fields = {"Title": "Homework", "Goal": "error > 0", "Leaderboard": "lowest error"}
    await submit_dialog(tab, "Assignment", "Set the assignment", fields)
    join_parameter, query = tab.list_elements("code")[0].code_text.partition("?")[2].split("&")
    assert join_parameter.startswith("join=") and query.startswith("assignment=")

    lab_tab, board = await train_run(student, f"{query}&pace=full")
    await board.wait_until(lambda: 'data-goal="met"' in board.get_html("goal"))
    await submit_dialog(lab_tab, "Hand in", "Hand in this run", {})
    assert "Enter your name" in lab_tab.errors[0]
    await enter_name(student, "=Hand <i>In")
    await enter_name(classmate, "Idle Classmate")
    await submit_dialog(lab_tab, "Hand in", "Hand in this run", {"Your notes": "<private>"})
    file_path = lab_tab.get_download_path("Hand-in file")
    assert (await student.send_request(file_path)).status == 200
    assert (await classmate.send_request(file_path)).status == 404
    tab = await classmate.open_tab("/class")
    assert "Gradebook" not in tab.labels and "private" not in get_html(tab)
    await tab.click_button("Open")
    assert "Hand in" in tab.labels and "Assignment" not in tab.labels and not tab.errors

    tab = await teacher.open_tab("/class")
    await tab.select_tab("Assignments")
    assert "=Hand &lt;i&gt;In" in get_html(tab) and "&lt;private&gt;" in get_html(tab)
    gradebook = (await teacher.send_request(tab.get_download_path("Gradebook"))).body
    rows = csv.DictReader(gradebook.decode("utf-8-sig").splitlines())
    statuses = {row["name"]: row["status"] for row in rows}
    assert (statuses["'=Hand <i>In"], statuses["Idle Classmate"]) == ("met", "not started")
    await tab.set_widget("Hand-ins to open", ["=Hand <i>In"])
    await tab.click_button("Open in the Lab")
    assert "&lt;private&gt;" in get_html(tab) and "Hand in" not in tab.labels
    assert (await teacher.open_board(tab.view_session_id)).status == "finished"


async def test_lesson_report_has_the_rosters_name_and_the_tabs_inputs(join_class):
    student = await join_class()
    await enter_name(student, "Ann Lee")
    tab = await student.open_tab("/lessons?lesson=10&step=train")
    board = await student.open_board(tab.view_session_id)
    await board.set_inputs(control_values={"prediction": 0, "mean": 1.1, "deviation": 0.5})
    await submit_dialog(tab, "Report", "Make the report", {})
    report = (await student.send_request(tab.get_download_path("Download the report"))).body
    for text in (b"Lesson 10: ", b"Student: Ann Lee.", b"A: It rises", b"<b>Met. </b>"):
        assert text in report
