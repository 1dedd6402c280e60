import pytest

from aeui.server.classroom.login import MAX_FAILED_LOGINS_PER_ADDRESS, MAX_FORM_BYTES
from tests.support.classroom import enter_name, open_class_channel, submit_form
from tests.support.client import Browser, read_class_keys
from tests.support.client.scenarios import train_run

pytestmark = pytest.mark.anyio


async def can_open_run(browser, run_id):
    return (await browser.open_tab(f"/?run={run_id}")).run_id == run_id


async def test_return_code_joins_two_devices_and_their_earlier_work(class_server, join_class):
    phone, laptop, teacher = await join_class(), await join_class(), await join_class(True)
    run_ids = [(await train_run(browser))[0].run_id for browser in (phone, laptop)]
    for browser in (phone, laptop):
        await (await open_class_channel(browser, position="9/vote")).cast_vote(1)
    code = await enter_name(phone, "Cy <b>")
    assert (await submit_form(laptop, "return", return_code=code.lower())).status == 303
    for browser in (phone, laptop):
        assert [await can_open_run(browser, run_id) for run_id in run_ids] == [True, True]
    await (await open_class_channel(teacher, position="9/vote")).wait_for_poll(voteCount=1)

    new_browser = Browser(class_server.url)  # has neither a cookie nor the join code
    await submit_form(new_browser, "return", return_code=code)
    assert b"<bdi>Cy &lt;b&gt;</bdi>" in (await new_browser.send_request("/vote")).body


async def test_students_of_one_computer_stay_apart(class_server, join_class):
    computer, phone = await join_class(), await join_class()
    first_code = await enter_name(computer, "Di")
    assert b"has already joined" in (await submit_form(phone, "join", student_name="DI")).body
    second_code = await enter_name(phone, "Di", "join_duplicate")
    run_id, first_cookies = (await train_run(computer))[0].run_id, computer.cookies.copy()
    await submit_form(computer, "return", return_code=second_code)
    assert b"Di (2)" in (await computer.send_request("/vote")).body
    assert not await can_open_run(computer, run_id) and not await can_open_run(phone, run_id)
    await submit_form(computer, "sign_out")
    assert (await computer.send_request("/")).status == 403
    computer.cookies = first_cookies
    assert (await computer.send_request("/")).status == 403
    join_code = (await read_class_keys(class_server)).join_code
    assert await enter_name(computer, "Ed", join_code=join_code) not in (first_code, second_code)
    assert not await can_open_run(computer, run_id)
    await submit_form(computer, "return", return_code=first_code)
    assert await can_open_run(computer, run_id)


async def test_wrong_return_codes_are_rate_limited(class_server, join_class):
    code, browser = await enter_name(await join_class(), "Flo"), Browser(class_server.url)
    headers = {"x-forwarded-for": "127.0.0.9"}  # other tests can still log in
    for attempt in range(MAX_FAILED_LOGINS_PER_ADDRESS):
        response = await submit_form(browser, "return", headers, return_code=f"{attempt:012}")
        assert response.status == 403 and b"No student has that return code" in response.body
    assert (await submit_form(browser, "return", headers, return_code=code)).status == 429
    assert not browser.cookies


async def test_invalid_forms_are_refused(class_server, join_class):
    stranger, student = Browser(class_server.url), await join_class()
    headers = {"x-forwarded-for": "127.0.0.10"}
    assert (await submit_form(stranger, "join", headers, student_name="Gil")).status == 403
    assert not stranger.cookies
    response = await submit_form(student, "join", student_name=" ")
    assert response.status == 400 and b"Enter your name" in response.body
    assert (await submit_form(student, "join", student_name="a" * MAX_FORM_BYTES)).status == 413
    origin = {"origin": "http://elsewhere.invalid"}
    assert (await submit_form(student, "join", origin, student_name="Gil")).status == 403
    code = await enter_name(student, "Gil")
    assert (await submit_form(await join_class(True), "return", return_code=code)).status == 403
