import json

import pytest

from aecore.analysis.codes import ExampleCodes
from aeui.panels.inputs import Inputs, Lasso, PlotPosition
from aeui.panels.pages import build_explore_layout
from aeui.service import scheduler
from aeui.sessions import commands, frame_renderer
from aeui.sessions.frame_renderer import FrameRenderer
from tests.support.service import wait_until
from tests.support.sessions import train_session, wait_for_status

FLOW_PANELS = {"encoder", "latent", "map-marks", "decoder"}


def parse_steps(fields):
    return {key: panel["step"] for key, panel in json.loads(fields.get("panels", "{}")).items()}


@pytest.mark.parametrize(
    ("data", "animated"),
    [
        ("digits", FLOW_PANELS | {"output", "reconstructions"}),
        ("spiral", FLOW_PANELS | {"reconstructions"}),
    ],
)
def test_numbers_describe_one_step_during_training(open_session, monkeypatch, data, animated):
    monkeypatch.setattr(frame_renderer, "MIN_FULL_FRAME_INTERVAL", 3600)
    monkeypatch.setattr(scheduler, "WAITING_THRESHOLD_SECONDS", 3600)  # a new status renders all
    session = open_session(f"data={data}&epochs=5000")
    renderer = FrameRenderer(session)
    session.dispatch_command(commands.Play())
    wait_until(lambda: session.run.step > 0)
    steps = parse_steps(renderer.render_frame())
    [full_frame_step] = set(steps.values())
    wait_until(lambda: session.run.step > full_frame_step)
    steps |= parse_steps(renderer.render_frame())
    assert {key for key, step in steps.items() if step != full_frame_step} == animated
    steps |= parse_steps(renderer.render_frame(is_full=True))
    assert len(set(steps.values())) == 1
    steps |= parse_steps(renderer.handle_command(commands.Pause()))
    wait_for_status(session, "paused")
    steps |= parse_steps(renderer.render_frame())
    assert set(steps.values()) == {session.run.step}


def test_an_unchanged_session_sends_nothing(open_session):
    renderer = FrameRenderer(train_session(open_session()))
    assert {"layout", "tab", "query", "panels"} <= renderer.render_frame().keys()
    assert renderer.render_frame() == {}


def test_only_the_selected_tab_is_rendered(open_session):
    renderer = FrameRenderer(open_session())
    assert "samples" not in parse_steps(renderer.render_frame())
    fields = renderer.handle_command(commands.SetInputs(inputs={"tab": "Samples"}))
    assert (json.loads(fields["tab"]), list(parse_steps(fields))) == ("Samples", ["samples"])


def test_pointing_renders_only_the_panels_that_read_the_pointer(open_session):
    renderer = FrameRenderer(open_session())
    renderer.render_frame()
    fields = renderer.handle_command(commands.SetInputs(inputs={"pointer": {"x": 1, "y": 1}}))
    assert list(parse_steps(fields)) == ["map-marks", "decoder", "output"]


def test_a_new_run_asks_for_a_rerun_and_a_change_updates_the_address(open_session):
    renderer = FrameRenderer(train_session(open_session()))
    renderer.render_frame()
    fields = renderer.handle_command(commands.Steer(setting="beta", value=2))
    assert "rerun" not in fields and "128%3Abeta%3A2" in json.loads(fields["query"])
    assert json.loads(renderer.handle_command(commands.Reset())["rerun"]) is True


def test_a_wrecked_vae_is_named_and_is_not_told_to_lower_beta(open_session):
    session = train_session(open_session("data=digits&hidden=128-64&epochs=3&learning_rate=1"))
    panels = json.loads(FrameRenderer(session).render_frame()["panels"])
    transport = json.loads(panels["transport"]["text"])["html"]
    assert "variational 1: Training diverged" in transport
    assert "Go back to step 0 with a rate of 0.007" in transport
    assert not any("Lower β" in panel["text"] for panel in panels.values())


def test_a_rejected_command_is_shown_on_the_board(open_session):
    renderer = FrameRenderer(open_session())
    fields = renderer.handle_command(commands.Steer(setting="beta", value=5000))
    assert "outside the limits" in json.loads(fields["panels"])["transport"]["text"]


def test_explore_encodes_once_and_resends_no_points_for_a_selection(open_session, monkeypatch):
    session = train_session(open_session("latent=4"))
    session.dispatch_command(commands.SetContent(build_explore_layout, is_explore=True))
    renderer = FrameRenderer(session)
    assert "latent" in parse_steps(renderer.render_frame())
    monkeypatch.setattr(ExampleCodes, "__init__", lambda *_: pytest.fail("encoded again"))
    lasso = Lasso(vertices=[(0, -99), (99, 0), (0, 99)])
    for command, expected_panel in [
        (commands.SetInputs(inputs=Inputs(pointer=PlotPosition(x=1))), "map-labels"),
        (commands.SelectGroup(value=lasso), "group"),
        (commands.SetInputs(inputs=Inputs(search="#4001")), "map-highlight"),
        (commands.SelectMatch(), "neighbours"),
    ]:
        updated_panels = parse_steps(renderer.handle_command(command))
        assert expected_panel in updated_panels and "latent" not in updated_panels
    assert session.inputs.selected_example == 4000
    fields = renderer.handle_command(commands.SetInputs(inputs=Inputs(x_axis="pc2")))
    assert "latent" in parse_steps(fields)
