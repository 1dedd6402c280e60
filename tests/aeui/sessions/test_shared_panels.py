from dataclasses import replace

import pytest

from aecore import Config, train
from aeui.panels import pages
from aeui.panels.base import PANELS, PanelKey, RunView, render_panel
from aeui.panels.inputs import Inputs
from aeui.panels.layout import list_panel_keys
from aeui.sessions.frame_renderer import FrameRenderer
from aeui.sessions.shared_panels import SharedPanels
from tests.support.panels import DATASETS, create_context

LATENT, LOSS = PanelKey("latent"), PanelKey("loss")


@pytest.fixture
def context(open_session):
    renderer = FrameRenderer(open_session("data=digits"))
    renderer.render_frame()
    return renderer.context


def render_content(key, context, **changes):
    return SharedPanels(replace(context, **changes)).render_content(key)


def test_tabs_share_a_panel_unless_it_reads_something_of_their_own(context):
    drawing = Inputs(strokes=[[(0.2, 0.3), (0.8, 0.8)]])
    own_output = render_content(PanelKey("output"), context, inputs=drawing)
    assert render_content(PanelKey("output"), context).text != own_output.text
    assert render_content(LATENT, context, inputs=drawing) is render_content(LATENT, context)

    previous = RunView(context.snapshot, "private name")
    assert "private name" in render_content(LOSS, context, previous=previous).text
    assert "private name" not in render_content(LOSS, context).text
    assert render_content(LATENT, context, previous=previous) is render_content(LATENT, context)

    renamed = (context.run._replace(name="private name"),)
    assert render_content(LOSS, context, runs=renamed) is not render_content(LOSS, context)
    locked = context.experiment._replace(locked_controls=frozenset({"hidden"}))
    encoder = PanelKey("encoder")
    assert render_content(encoder, context, experiment=locked).text != (
        render_content(encoder, context).text
    )


@pytest.mark.parametrize(
    "preset", ["variational", "sparse", "conditional", "vq", "masked", "dictionary", "latent-flow"]
)
def test_panels_read_only_the_inputs_that_they_declare(preset):
    read_names = set()

    class RecordingInputs(Inputs):
        def __getattribute__(self, name):
            read_names.add(name)
            return super().__getattribute__(name)

    snapshot = train(Config.preset(preset, hidden=(6,), epochs=2), DATASETS[0]).snapshot
    lab = create_context(snapshot, inputs=RecordingInputs(), is_in_flow=True)
    explore = replace(lab, is_in_flow=False, is_in_explore=True)
    undeclared = {}
    for context, layout in [
        (lab, pages.build_lab_layout(snapshot)),
        (explore, pages.build_map_view(snapshot) + pages.build_anomalies_view(snapshot)),
    ]:
        for key in list_panel_keys(layout):
            if not (panel := PANELS[key.name]).is_volatile:
                read_names.clear()
                render_panel(key, context)
                if names := read_names & Inputs.model_fields.keys() - set(panel.input_names):
                    undeclared[key.name] = names
    assert undeclared == {}
