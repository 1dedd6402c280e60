"""A small class from joining to grading, with a restart and a kill -9 of its server."""

import csv
import re

import pytest
from playwright.sync_api import expect

from aeui.server.auth import ClassKeys
from tests.support.monitored_server import assert_no_logged_errors
from tests.support.server import LOOPBACK_CLASS_FLAGS, Server
from tests.support.service import wait_until

NAME = "=Ann <img src=x> **Lee**"  # of both students
SECOND_NAME, POST_NAME = f"{NAME} (2)", "<b>Mine</b> :red[x]"
PHONE_OPTIONS = {"viewport": {"width": 390, "height": 844}, "color_scheme": "dark"}
# What a browser logs for the join page's status, and while the server is down.
EXPECTED_ERROR_PATTERN = re.compile(
    "status of 403|net::ERR_|WebSocket connection|Client Error: |when disconnected"
)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "home", *LOOPBACK_CLASS_FLAGS) as running_server:
        wait_until(lambda: "teacher-link.txt" in running_server.output)
        yield running_server
    assert_no_logged_errors(running_server)


def leave_welcome_page(student):
    """Return the student's return code."""
    code = student.page.locator(".return-code").inner_text()
    student.click_link("Continue")
    return code


def get_option(app, letter):
    return app.page.get_by_role("radio", name=re.compile(f"^{letter} "))


def expect_text(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible()


def cast_vote(student, letter):
    get_option(student, letter).click()
    expect_text(student, f"Your vote for {letter} is counted.")


def set_assignment(teacher):
    """Return the query of the assignment's link."""
    teacher.open_path("/?data=spiral&hidden=8&epochs=2")
    teacher.click_button("Assignment")
    for label, text in {"Title": "Unroll", "Task": "Unroll it.", "Goal": "latent <= 2"}.items():
        teacher.page.get_by_role("textbox", name=label).fill(text)
    teacher.click_button("Set the assignment")
    return teacher.page.get_by_role("dialog").locator("code").inner_text().partition("?")[2]


def hand_in_run(student, query, notes):
    """Return the URL of the student's hand-in file."""
    student.open_path(f"/?{query}&pace=full")
    student.train_run()
    student.click_button("Hand in")
    student.page.get_by_role("textbox", name="Your notes").fill(notes)
    student.click_button("Hand in this run")
    return student.get_button("Hand-in file").evaluate("link => link.href")


def test_class_votes_and_hands_in_across_a_restart_and_a_kill(server, create_app_page, tmp_path):
    keys = ClassKeys.model_validate_json((server.home / "class.json").read_bytes())
    teacher, classmate = create_app_page(server.url), create_app_page(server.url)
    phone = create_app_page(server.url, **PHONE_OPTIONS)
    laptop = create_app_page(f"http://localhost:{server.port}")  # another address of the server

    teacher.open_path(f"/class?teach={keys.teacher_key}", panel=None)
    expect(teacher.page.get_by_alt_text("QR code of the join link")).to_be_in_viewport(ratio=1)
    assert keys.teacher_key not in teacher.page.content() + teacher.page.url
    phone.open_path("/vote", panel=None)
    phone.page.get_by_label("Join code").fill(keys.join_code)
    phone.enter_text("Your name", NAME)
    return_code = leave_welcome_page(phone)
    expect_text(phone, "Waiting for your teacher's question.")
    classmate.open_path(f"/data?join={keys.join_code}", panel=None)
    classmate.enter_text("Your name", NAME)
    classmate.click_button("Join as a new student")
    assert leave_welcome_page(classmate) != return_code

    teacher.open_path("/lessons?lesson=1&present=1", "picture-network")
    classmate.page.get_by_role("switch", name="Follow the teacher").check()
    classmate.wait_for_panel("picture-network")
    teacher.click_button("Next")
    cast_vote(classmate, "A")
    expect_text(teacher, "1 vote")
    expect_text(phone, "You have not voted yet.")

    server.stop_process()
    expect_text(phone, "Reconnecting…")
    get_option(phone, "C").click()  # is sent once the teacher's tab has restored the question
    server.start_process()
    expect_text(phone, "Your vote for C is counted.")
    expect_text(teacher, "2 votes")
    for app in (teacher, phone, classmate):
        expect(app.page.locator("[data-votes-revealed]")).to_have_count(0)
    teacher.click_button("Reveal")
    for app in (teacher, phone, classmate):
        expect_text(app, "A: 1 · B: 0 · C: 1")
    laptop.open_path("/lessons?lesson=1&step=vote", panel=None)
    laptop.enter_text("Return code", return_code)
    expect(get_option(laptop, "C")).to_be_checked()
    classmate.page.get_by_role("switch", name="Follow the teacher").uncheck()

    query = set_assignment(teacher)
    assert f"join={keys.join_code}" in query and keys.teacher_key not in query
    hand_in_url = hand_in_run(classmate, query, "Second")
    assert classmate.page.request.get(hand_in_url).ok
    assert phone.page.request.get(hand_in_url).status == 404
    classmate_run_id = classmate.get_query()["run"]
    hand_in_run(laptop, query, "First")
    cast_vote(phone, "B")

    server.kill_process()
    for app in (teacher, laptop, classmate):
        app.page.goto("about:blank")  # a reconnection would rerun the page at an unknown time
    server.start_process()
    teacher.open_path("/lessons?lesson=1&step=vote", panel=None)
    expect_text(teacher, "A: 1 · B: 1 · C: 0")
    expect_text(phone, "Your vote for B is counted.")
    teacher.click_link("Class")
    teacher.open_tab("Assignments")
    lines = teacher.download_file("Gradebook", tmp_path).read_text("utf-8-sig").splitlines()
    grades = [(row["name"], row["status"], row["notes"]) for row in csv.DictReader(lines)]
    assert grades == [(f"'{NAME}", "met", "First"), (f"'{SECOND_NAME}", "met", "Second")]

    laptop.open_path(f"/?run={classmate_run_id}")
    assert laptop.get_query()["run"] != classmate_run_id
    laptop.click_link("Class")
    expect_text(laptop, "Handed in on")
    expect(laptop.page.get_by_role("tab")).to_have_count(0)
    laptop.page.get_by_role("textbox", name="Post as").fill(POST_NAME)
    laptop.click_button("Post")
    expect_text(laptop, f"is on the board as {POST_NAME}")
    teacher.open_tab("Class board")
    expect(teacher.page.get_by_role("list", name="Posts")).to_contain_text(POST_NAME + NAME)
    expect(teacher.wait_for_panel("latent").locator("h2")).to_have_text(POST_NAME)
    teacher.click_button("Remove")
    teacher.page.get_by_role("button", name=re.compile("^<b>Mine")).click()
    expect_text(laptop, "off the class board")
    expect(laptop.get_button("Withdraw")).to_have_count(0)

    for app in (teacher, phone, laptop, classmate):
        app.errors[:] = [error for error in app.errors if not EXPECTED_ERROR_PATTERN.search(error)]
