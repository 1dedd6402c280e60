import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState

from aeui.widgets.class_posts import MAX_POSTS
from tests.support.classroom import open_class_channel
from tests.support.client.scenarios import train_on_upload, train_run
from tests.support.monitored_server import SMALL_QUERY

pytestmark = pytest.mark.anyio


async def post_run(tab, name):
    await tab.set_widget("Post as", name)
    await tab.click_button("Post")


async def open_class_board(teacher):
    tab = await teacher.open_tab("/class")
    await tab.select_tab("Class board")
    return tab


def count_cards(tab):
    return sum(html.body.count("<li") for html in tab.list_elements("html"))


async def withdraw_posts(student):
    tab = await student.open_tab("/class")
    while "Withdraw" in tab.labels:
        await tab.click_button("Withdraw")


async def test_only_the_teacher_sees_posted_runs_and_the_teachers_page(join_class):
    owner, classmate = await join_class(), await join_class()
    teacher = await join_class(is_teacher=True)
    for seed in range(2):
        await train_run(owner, f"{SMALL_QUERY}&seed={seed}")
    owner_tab = await owner.open_tab("/class")
    for name in ("First", "Second"):
        await post_run(owner_tab, name)
    assert not {"Stop", "Join"} & set(owner_tab.labels) and not owner_tab.errors
    session_id = (await open_class_board(teacher)).view_session_id
    classmate_board = await classmate.open_board(session_id)
    assert classmate_board.error and not classmate_board.outputs
    board = await teacher.open_board(session_id)
    assert board.outputs["aligned:1"]["figure"]
    await withdraw_posts(owner)
    await board.wait_until(lambda: board.error)


async def test_post_count_is_limited_and_the_teacher_can_remove_a_post(join_class):
    student, teacher = await join_class(), await join_class(is_teacher=True)
    for seed in range(MAX_POSTS + 1):
        await train_run(student, f"{SMALL_QUERY}&seed={seed}")
    tab = await student.open_tab("/class")
    for index in range(MAX_POSTS + 1):
        await post_run(tab, f"Try {index}")
    assert tab.labels.count("Withdraw") == MAX_POSTS
    assert f"The limit is {MAX_POSTS} posts" in tab.errors[0]

    teacher_tab = await open_class_board(teacher)

    async def count_compared_runs():
        keys = (await teacher.open_board(teacher_tab.view_session_id)).outputs
        return sum(key.startswith("aligned") for key in keys)

    assert await count_compared_runs() == MAX_POSTS
    channel = await open_class_channel(student)
    await teacher_tab.click_button("Try 0")
    assert await count_compared_runs() == MAX_POSTS - 1
    await channel.wait_for_state(lambda state: "off the class board" in str(state["notices"]))
    await tab.rerun_script()
    await tab.set_widget("Run", f"deep {MAX_POSTS + 1} · swiss-roll")
    await post_run(tab, "Again")
    await channel.wait_for_state(lambda state: not state["notices"])

    classmate = await join_class()
    await train_run(classmate)
    await post_run(await classmate.open_tab("/class"), "Fifth")
    assert count_cards(await open_class_board(teacher)) == MAX_POSTS + 1
    await withdraw_posts(student)
    teacher_tab = await open_class_board(teacher)
    board = await teacher.open_board(teacher_tab.view_session_id)
    assert count_cards(teacher_tab) == 1 and board.outputs["latent"]["figure"]
    await withdraw_posts(classmate)


async def test_posting_a_run_on_an_upload_needs_confirmation(join_class):
    student, teacher = await join_class(), await join_class(is_teacher=True)
    await train_on_upload(student, "diary.csv")
    tab = await student.open_tab("/class")

    async def is_posted():
        return count_cards(await open_class_board(teacher)) > 0

    await post_run(tab, "Mine")
    assert "your upload diary" in tab.list_elements("alert")[0].body and not await is_posted()
    await tab.click_button("Cancel")
    assert not tab.list_elements("alert") and not await is_posted()
    await post_run(tab, "Mine")
    await tab.click_button("Post with examples")
    assert "Withdraw" in tab.labels and await is_posted()
    await withdraw_posts(student)


async def test_baseline_is_not_offered_for_posting(join_class):
    student = await join_class()
    _, board = await train_run(student, f"{SMALL_QUERY}&preset=denoising&latent=2")
    assert "trained without noise" in str(board.outputs)
    _, selectbox = (await student.open_tab("/class")).get_widget("Run")
    assert selectbox.options == ["denoising 1 · swiss-roll"]


async def test_notice_of_a_stopped_run_lasts_until_the_run_resumes(join_class):
    student, teacher = await join_class(), await join_class(is_teacher=True)
    lab_tab = await student.open_tab("/?data=swiss-roll&hidden=8&epochs=4000&pace=slow")
    board, channel = (
        await student.open_board(lab_tab.view_session_id),
        await open_class_channel(student),
    )
    await board.send_command("play")
    tab = await teacher.open_tab("/class")
    await tab.select_tab("Who is training")
    buttons = tab.list_elements("button")
    (stop_button,) = (button for button in buttons if button.id.endswith(lab_tab.run_id))
    await tab.rerun_script(WidgetState(id=stop_button.id, trigger_value=True))
    await board.wait_until(lambda: board.status in ("paused", "ready"))
    await channel.wait_for_state(lambda state: "teacher stopped deep 1" in str(state["notices"]))
    await board.send_command("play")
    await channel.wait_for_state(lambda state: not state["notices"])
    await board.send_command("pause")
