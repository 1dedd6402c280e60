from bs4 import BeautifulSoup

from aecore import Config, Run, load_data
from aeui.panels.inputs import Inputs
from tests.support.panels import render_snapshots


def render_pentagon(run, **control_values):
    """Return the note, and the corners of the outline through the stored features."""
    output = render_snapshots(
        "pentagon", run.snapshot, inputs=Inputs(control_values=control_values)
    )
    return output.note, BeautifulSoup(output.html, "html.parser").polygon["points"].split()


def test_the_arrows_grow_with_the_run_and_the_note_describes_their_end():
    run = Run(Config.preset("dictionary", epochs=1), load_data("superposition"))
    initial_note, initial_corners = render_pentagon(run)
    run.advance()
    note, corners = render_pentagon(run)
    assert len(initial_corners) < len(corners) == 5 and note == initial_note
    assert "5% of the time" in note and "pentagon" in note
    dense_note, dense_corners = render_pentagon(run, rarity=-7)
    assert len(dense_corners) == 2 and "100% of the time" in dense_note and "2 of" in dense_note
    run.train_more()
    assert render_pentagon(run, rarity=1e9) == (note, corners)
