import pytest
from websockets import ConnectionClosed

from tests.support.classroom import enter_name, open_class_channel, submit_form
from tests.support.client import Browser
from tests.support.client.scenarios import assert_socket_rejected
from tests.support.monitored_server import TABLE

pytestmark = pytest.mark.anyio


async def test_counts_reach_no_browser_until_the_teacher_reveals_them(join_class):
    teacher = await open_class_channel(await join_class(True), position="4/vote")
    laptop = await open_class_channel(await join_class(), position="4/train")
    phone = await open_class_channel(await join_class(), is_voting_page=True)
    option_count = len((await phone.wait_for_poll(position="4/vote"))["options"])
    await teacher.send_poll_message("vote", option_index=0)
    await phone.send_poll_message("vote", option_index=option_count)
    for channel, option_index in [(phone, 0), (laptop, 1), (phone, 1)]:
        await channel.cast_vote(option_index)
    await teacher.wait_for_poll(voteCount=2)
    polls = [state["poll"] for each in (teacher, laptop, phone) for state in each.states]
    assert not any(poll and poll["counts"] for poll in polls)

    padding = [0] * (option_count - 2)
    await teacher.send_poll_message("reveal")
    await laptop.wait_for_poll(counts=[0, 2, *padding])
    await phone.cast_vote(0)
    await laptop.wait_for_poll(counts=[1, 1, *padding])
    await teacher.send_poll_message("end_round")
    await phone.wait_for_poll(vote=None, counts=None)


async def test_student_can_neither_reveal_nor_lead(class_server, join_class):
    teacher = await open_class_channel(await join_class(True), position="5/vote")
    student = await open_class_channel(await join_class(), position="6/vote", is_presenting=True)
    await student.send_poll_message("reveal")
    with pytest.raises(ConnectionClosed):
        await student.wait_for_state(lambda state: state["poll"]["counts"])
    classmate = await open_class_channel(await join_class(), position="6/vote")
    assert classmate.states[-1]["teacher"] == teacher.states[-1]["teacher"]
    assert classmate.states[-1]["poll"]["counts"] is None
    await assert_socket_rejected(Browser(class_server.url), "/aelab/class")


async def test_presenting_tab_leads_until_it_closes(join_class):
    teacher = await join_class(True)
    projector = await open_class_channel(teacher, position="2/picture", is_presenting=True)
    student = await open_class_channel(await join_class(), is_following=True)
    preview = await open_class_channel(teacher, position="7/train")
    assert preview.states[-1]["teacher"]["position"] == "2/picture"
    assert preview.states[-1]["followerCount"] == 1
    await projector.send_message("subscribe", position="2/vote", is_presenting=True)
    await student.wait_for_state(lambda state: state["teacher"]["position"] == "2/vote")
    await projector.socket.close()
    await student.wait_for_state(lambda state: not state["teacher"]["isLeading"])


async def test_phones_vote_is_the_prediction_on_the_same_students_laptop_only(join_class):
    phone, laptop, classmate = await join_class(), await join_class(), await join_class()
    await submit_form(laptop, "return", return_code=await enter_name(phone, "Hal"))
    session_id = (await laptop.open_tab("/lessons?lesson=10&step=vote")).view_session_id
    board = await laptop.open_board(session_id)
    subscription = {"position": "10/vote", "session_id": session_id}
    await open_class_channel(laptop, **subscription)
    await (await open_class_channel(phone, position="10/vote")).cast_vote(1)
    await board.wait_until(lambda: 'value="1" checked' in board.get_html("vote"))
    await (await open_class_channel(classmate, **subscription)).cast_vote(0)
    new_board = await laptop.open_board(session_id)
    assert 'value="1" checked' in new_board.get_html("vote")
    teacher = await open_class_channel(await join_class(True), position="10/vote")
    await teacher.send_poll_message("end_round")
    await new_board.wait_until(lambda: "checked" not in new_board.get_html("vote"))


async def test_shared_data_is_announced_until_it_is_withdrawn(join_class):
    teacher, student = await join_class(True), await join_class()
    upload_tab = await teacher.open_tab("/data")
    await upload_tab.upload_file("Files", "survey.csv", TABLE)
    await upload_tab.click_button("Use this data")
    channel, tab = await open_class_channel(student), await teacher.open_tab("/data")
    for is_shared in (True, False):
        await tab.set_widget("Share with the class", is_shared)
        await channel.wait_for_state(lambda s, n=is_shared: ("survey" in str(s["notices"])) == n)
        student_tab = await student.open_tab("/data")
        assert ("survey.csv" in str(student_tab.elements)) == is_shared
        assert not {"Delete", "Share with the class"} & set(student_tab.labels)
    await tab.click_button("Delete")
