"""WebGL, and saving panels as PNG."""

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from aeui.panels.style import CLASS_COLOURS
from tests.support.app_page import AppPage
from tests.support.chromium import launch_chromium

pytestmark = pytest.mark.shared_server

PNG_SCALE = 2


def save_png(app_page, panel, output_directory):
    """Return the pixels of the panel's PNG, as an array [height, width, 3]."""
    app_page.wait_for_panel(panel).get_by_label("Panel menu").click()
    button = app_page.page.get_by_role("menuitem", name="Save")
    return np.array(Image.open(app_page.download_file(button, output_directory)).convert("RGB"))


def count_colours(pixels):
    return len(np.unique(pixels.reshape(-1, 3), axis=0))


def test_plots_images_and_the_drawing_pad_save_as_png(app_page, tmp_path):
    app_page.open_path("/explore?preset=deep", "drawing")
    for name in ("latent", "neighbours"):
        assert count_colours(save_png(app_page, name, tmp_path)) > 100
    pad = app_page.get_panel("drawing").locator("canvas")
    pad.click()  # draws a dot at the centre
    expect(app_page.get_panel("drawing")).to_contain_text("Its code")
    pixels = save_png(app_page, "drawing", tmp_path)
    is_black = (pixels == 0).all(2)
    top, left = np.argwhere(is_black).min(0)
    centre_offset = round(PNG_SCALE * pad.bounding_box()["width"] / 2)
    assert pixels[top + centre_offset, left + centre_offset].min() > 200


def test_png_of_a_wide_table_with_many_classes_is_complete(app_page, tmp_path):
    class_count, column_count = 30, 25
    rows = np.random.default_rng(0).normal(size=(20 * class_count, column_count)).round(2)
    lines = [",".join([*(f"feature {index}" for index in range(column_count)), "class"])]
    lines += [",".join([*map(str, row), f"c{i % class_count:02}"]) for i, row in enumerate(rows)]
    app_page.open_path("/data", panel=None)
    app_page.page.locator("input[type=file]").set_input_files(
        {"name": "wide.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}
    )
    app_page.click_button("Use this data")

    table = app_page.wait_for_panel("reconstructions").locator("table")
    box, pixels = table.bounding_box(), save_png(app_page, "reconstructions", tmp_path)
    assert box["width"] > app_page.get_panel("reconstructions").bounding_box()["width"]
    assert pixels.shape[0] >= 0.95 * PNG_SCALE * box["height"]  # the font differs
    assert pixels.shape[1] >= 0.95 * PNG_SCALE * box["width"]
    assert pixels[:, -60:].min() < 100  # the last column has text

    # The legend, in the right margin, has a marker for each class. The colours repeat.
    legend_pixels = save_png(app_page, "latent", tmp_path)[:, -PNG_SCALE * 66 :].astype(int)
    opacity = app_page.evaluate_plot("latent", "plot.data[0].marker.opacity")
    colour = opacity * np.array(ImageColor.getrgb(CLASS_COLOURS[-1])) + (1 - opacity) * 255
    # A marker is many pixels wide; the antialiased edge of another shape can match in a few.
    has_colour = (abs(legend_pixels - colour) < 4).all(2).sum(1) >= 10
    marker_count = (np.diff(has_colour.astype(int)) == 1).sum()
    assert marker_count == class_count // len(CLASS_COLOURS)


@pytest.mark.parametrize("code_size", [2, 3])
def test_lost_webgl_context_is_restored(app_page, code_size):
    app_page.open_path(f"/?hidden=8&latent={code_size}")
    find_context = """() => {
      const canvas = document.querySelector("[data-panel=latent] .plot .gl-container canvas");
      return canvas && (canvas.getContext("webgl") ?? canvas.getContext("webgl2"));
    }"""
    # The second time, a frame is drawn between the loss and its event.
    for next_statement in ("", 'document.querySelector("[data-panel=latent]").redrawFigure();'):
        app_page.page.evaluate(f"""() => {{
          window.lostContext = ({find_context})();
          lostContext.getExtension("WEBGL_lose_context").loseContext();
          {next_statement}
        }}""")
        app_page.page.wait_for_function(f"""() => {{
          const context = ({find_context})();
          return context && context !== lostContext && !context.isContextLost()
            && document.querySelector("[data-panel=latent] .plot").hasListeners;
        }}""")
    if code_size == 2:
        app_page.page.mouse.move(*app_page.get_plot_point("latent", 0.4, 0.4))
        expect(app_page.get_panel("output")).to_contain_text("at the pointer")
    app_page.click_button("Step")
    app_page.wait_for_panel("latent", 1)


def test_latent_plot_renders_without_webgl(playwright, server):
    browser = launch_chromium(playwright, "--disable-webgl", "--disable-webgl2")
    app_page = AppPage(browser.new_page(), server.url)
    for path in ("/", "/?data=swiss-roll&latent=3"):
        app_page.open_path(path)
        expect(app_page.get_panel("latent").locator(".scatterlayer .point")).to_have_count(1000)
    browser.close()
