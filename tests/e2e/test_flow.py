"""The Lab's flow responds to picking, drawing, pointing and editing."""

import base64
import io
import math
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from aeui.panels.flow.map_overlays import GRID_SIZE
from tests.support.app_page import get_element_point
from tests.support.browser_fixtures import open_page_factory

pytestmark = pytest.mark.shared_server

IMAGE_PANELS = ("input", "encoder", "decoder", "output")
# The viewport coordinates of the point that is furthest from any other.
FIND_ISOLATED_POINT = """{
  const { xaxis, yaxis } = plot._fullLayout, { left, top } = plot.getBoundingClientRect();
  const points = plot._fullData.flatMap((trace) => [...trace.x].map((x, index) =>
    [left + xaxis._offset + xaxis.d2p(x), top + yaxis._offset + yaxis.d2p(trace.y[index])]));
  const distances = points.map((a) =>
    Math.min(...points.filter((b) => b !== a).map((b) => Math.hypot(a[0] - b[0], a[1] - b[1]))));
  return points[distances.indexOf(Math.max(...distances))];
}"""


@pytest.fixture(scope="module")
def trained_page(browser, server):
    """A trained VAE, which the tests that use it only inspect."""
    with open_page_factory(browser, "flow") as create_page:
        app_page = create_page(server.url)
        app_page.open_path("/?preset=variational&epochs=4&pace=full")
        yield app_page, app_page.train_run()


@pytest.fixture
def lab(trained_page):
    """The trained VAE at its final step, with the first example in its flow."""
    app_page, final_step = trained_page
    app_page.select_step(final_step)
    get_example_buttons(app_page).first.click()
    app_page.wait_for_commands()
    yield app_page
    errors, app_page.errors = app_page.errors, []
    assert not errors, errors


def get_example_buttons(app_page):
    return app_page.get_panel("input").get_by_role("button", name="Example")


def get_mark(app_page, kind):
    return app_page.get_panel("latent").locator(f".marks .{kind}")


def read_flow(app_page):
    """Return the image sources of each panel, once every command has been answered."""
    app_page.wait_for_commands()
    return {panel: app_page.get_image_sources(panel) for panel in IMAGE_PANELS}


def list_changed_panels(app_page, previous_flow):
    flow = read_flow(app_page)
    return tuple(panel for panel in IMAGE_PANELS if flow[panel] != previous_flow[panel])


def draw_seven(app_page):
    pad = app_page.get_panel("input").get_by_role("img", name="Drawing pad")
    corners = [(0.25, 0.25), (0.75, 0.25), (0.45, 0.85)]
    app_page.drag_mouse(*(get_element_point(pad, *corner) for corner in corners))


def count_painted_pixels(app_page):
    return app_page.page.locator("[data-pad]").evaluate(
        "pad => pad.getContext('2d').getImageData(0, 0, pad.width, pad.height).data"
        ".filter((value, index) => index % 4 === 3 && value).length"
    )


def decode_image(source):
    """Return a data URI's pixels as an RGBA array [height, width, 4] in [0, 1]."""
    image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
    return np.array(image.convert("RGBA")) / 255


def test_picking_an_example_changes_the_whole_flow(lab):
    flow, mark_point = read_flow(lab), get_element_point(get_mark(lab, "example"))
    buttons = get_example_buttons(lab)
    buttons.nth(1).click()
    assert list_changed_panels(lab, flow) == IMAGE_PANELS
    expect(buttons.nth(1)).to_have_attribute("aria-pressed", "true")
    expect(buttons.first).to_have_attribute("aria-pressed", "false")
    assert read_flow(lab)["input"][0] == buttons.nth(1).locator("img").get_attribute("src")
    assert get_element_point(get_mark(lab, "example")) != mark_point
    buttons.first.press("Enter")
    assert read_flow(lab) == flow


def test_clicking_a_point_selects_its_example(lab):
    flow, point = read_flow(lab), lab.evaluate_plot("latent", FIND_ISOLATED_POINT)
    lab.page.mouse.click(*point)
    lab.get_panel("headline").hover()
    assert list_changed_panels(lab, flow) == IMAGE_PANELS
    expect(lab.get_panel("output")).to_contain_text("rebuilt from the code")
    assert math.dist(get_element_point(get_mark(lab, "example")), point) < 1.5


def test_drawing_changes_the_whole_flow_until_it_is_cleared_or_replaced(lab):
    flow = read_flow(lab)
    for button in (lab.get_button("Clear"), get_example_buttons(lab).first):
        draw_seven(lab)
        assert list_changed_panels(lab, flow) == IMAGE_PANELS
        assert count_painted_pixels(lab) > 1000
        button.click()
        assert read_flow(lab) == flow
        assert count_painted_pixels(lab) == 0


def test_drawing_is_replayed_on_the_timeline(lab):
    final_step = lab.get_step()
    draw_seven(lab)
    flows = [read_flow(lab)]
    for step in (0, final_step // 2):
        lab.select_step(step, "output")
        assert list_changed_panels(lab, flows[-1]) == ("encoder", "decoder", "output")
        flows.append(read_flow(lab))
    lab.select_step(final_step, "output")
    assert read_flow(lab) == flows[0]
    assert count_painted_pixels(lab) > 1000


def test_pointing_at_the_map_runs_only_the_decoder_until_the_pointer_leaves(lab):
    flow, point = read_flow(lab), lab.get_plot_point("latent", 0.3, 0.3)
    lab.page.mouse.move(*point)
    expect(lab.get_panel("output")).to_contain_text("at the pointer")
    assert list_changed_panels(lab, flow) == ("decoder", "output")
    assert math.dist(get_element_point(get_mark(lab, "pointer")), point) < 1.5
    expect(lab.get_panel("output").get_by_alt_text("error")).to_have_count(0)  # it has no input
    lab.get_panel("headline").hover()
    expect(get_mark(lab, "pointer")).to_have_count(0)
    assert read_flow(lab) == flow

    plot = lab.get_panel("latent").locator(".plot")
    plot.press("ArrowRight")
    assert list_changed_panels(lab, flow) == ("decoder", "output")
    plot.press("Tab")
    assert read_flow(lab) == flow


def test_each_cell_of_the_decoded_grid_is_the_output_at_its_position(lab):
    backdrop = lab.get_panel("latent").locator("img.backdrop")
    opacities = decode_image(backdrop.get_attribute("src"))[..., 3]
    cells = opacities.reshape(GRID_SIZE, 28, GRID_SIZE, 28).swapaxes(1, 2)
    for row, column in [(1, 2), (2, GRID_SIZE - 2), (GRID_SIZE - 2, 1)]:
        fractions = (column + 0.5) / GRID_SIZE, (row + 0.5) / GRID_SIZE
        lab.page.mouse.move(*get_element_point(backdrop, *fractions))
        output = decode_image(read_flow(lab)["output"][0])[..., 0]
        differences = abs(cells - output).mean((2, 3))
        assert np.unravel_index(differences.argmin(), differences.shape) == (row, column)
    assert backdrop.evaluate("image => getComputedStyle(image.parentNode).zIndex") == "-1"


def test_redrawing_epsilon_moves_the_sample_but_not_the_ellipse(lab):
    ellipse, flow = lab.get_panel("latent").locator(".posterior"), read_flow(lab)
    ellipse_box, sample_points = ellipse.bounding_box(), set()
    assert math.dist(get_element_point(ellipse), get_element_point(get_mark(lab, "example"))) < 1.5
    for _ in range(3):
        lab.click_button("Redraw ε")
        assert list_changed_panels(lab, flow) == ("decoder", "output")
        flow = read_flow(lab)
        sample_points.add(get_element_point(get_mark(lab, "sample")))
    assert len(sample_points) > 1 and ellipse.bounding_box() == ellipse_box


def test_pointing_at_a_unit_shows_what_excites_it(lab):
    popup = lab.get_panel("unit").get_by_role("status")
    layer = lab.get_panel("encoder").get_by_alt_text("encoder layer 1")
    column_count = int(layer.get_attribute("data-columns"))
    row_count = math.ceil(128 / column_count)
    lab.page.mouse.move(*get_element_point(layer, 2.5 / column_count, 3.5 / row_count))
    expect(popup).to_contain_text(f"Unit {3 * column_count + 3} of encoder layer 1 ")
    code = lab.get_panel("decoder").get_by_alt_text("the code")
    lab.page.mouse.move(*get_element_point(code, 0.5, 0.75))
    expect(popup).to_contain_text("Unit 2 of the code responds most to")
    expect(popup.get_by_alt_text("6 images")).to_be_in_viewport(ratio=1)
    lab.get_panel("headline").hover()
    expect(popup).to_have_count(0)

    layer = lab.get_panel("decoder").get_by_alt_text("decoder layer 1")
    column_count = int(layer.get_attribute("data-columns"))
    for key, number in [("ArrowRight", 1), ("ArrowRight", 2), ("ArrowDown", column_count + 2)]:
        layer.press(key)
        expect(popup).to_contain_text(f"Unit {number} of decoder layer 1 ")
    layer.press("Escape")
    expect(popup).to_have_count(0)


def test_layers_are_added_resized_and_removed_and_the_sidebar_follows(app_page):
    app_page.open_path("/?hidden=32&latent=2")
    app_page.toggle_section("Layers")
    edits = [
        ("Add a layer", [32, 16], 2),
        ("Widen layer 1", [64, 16], 2),
        ("Narrow layer 2", [64, 8], 2),
        ("Widen the code", [64, 8], 3),
        ("Remove layer 1", [8], 3),
    ]
    for button_name, hidden, code_size in edits:
        app_page.click_button(button_name)
        sizes = [*map(str, hidden), str(code_size)]
        expect(app_page.get_panel("encoder").locator(".layer-size b")).to_have_text(sizes)
        expect(app_page.get_panel("decoder").locator(".layer-size b")).to_have_text(sizes[::-1])
        sidebar = app_page.page.get_by_test_id("stSidebar")
        expect(sidebar.get_by_role("textbox", name="Hidden")).to_have_value("-".join(sizes[:-1]))
        expect(sidebar.get_by_label("Code size", exact=True)).to_have_value(sizes[-1])
    expect(app_page.page).to_have_url(re.compile("hidden=8&"))


def test_dragging_the_sparsity_slider_turns_sparsity_on(app_page):
    app_page.open_path("/?hidden=16&latent=32")
    app_page.wait_for_slider("Sparsity target", "off")
    expect(app_page.get_panel("sparsity")).to_have_count(0)
    slider, mouse = app_page.get_slider("Sparsity target"), app_page.page.mouse
    mouse.move(*get_element_point(slider, 0.97))
    mouse.down()
    mouse.move(*get_element_point(slider, 0.7))
    app_page.wait_for_panel("sparsity")
    first_value = float(slider.input_value())
    mouse.move(*get_element_point(slider, 0.25))  # the drag outlasts the change of layout
    mouse.up()
    app_page.wait_for_commands()
    value = float(slider.input_value())
    assert value < first_value
    app_page.wait_for_slider("Sparsity target", f"{value:g}")
    expect(app_page.page).to_have_url(re.compile(f"sparsity_target={value:g}"))
    assert app_page.get_query()["sparsity"] != "none"


def test_diagnosis_button_trains_a_run_without_the_problem(app_page):
    app_page.open_path("/?preset=variational&beta=300&epochs=3&pace=full")
    final_step, run_id = app_page.train_run(), app_page.get_query()["run"]
    diagnosis = app_page.get_panel("headline").get_by_role("status")
    expect(diagnosis).to_contain_text("collapsed")
    diagnosis.get_by_role("button", name="Lower β to 1").click()
    app_page.wait_for_slider("KL weight β", "1")
    app_page.wait_for_status("finished")
    expect(app_page.wait_for_panel("headline", final_step)).to_contain_text(re.compile(r"Keeps \d"))
    expect(diagnosis).to_have_count(0)
    expect(app_page.page).not_to_have_url(re.compile(run_id))
