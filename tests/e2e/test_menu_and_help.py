"""The panels' menu, enlarged panels, help by keyboard and touch, and the page's frame."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from aecore.config.settings import SETTINGS

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
HAS_VISIBLE_NAME = """() => [...document.querySelectorAll("#root *")].some((element) => {
  const { left, right } = element.getBoundingClientRect();
  const text = getComputedStyle(element, "::after").content;
  return text === '"Autoencoder Lab"' && left >= 0 && right > left + 100 && right <= innerWidth;
})"""


def open_menu(app_page, panel):
    button = app_page.wait_for_panel(panel).get_by_role("button", name="Panel menu")
    button.click()
    return button


def get_menu_item(app_page, name):
    return app_page.page.get_by_role("menuitem", name=name)


def test_enlarged_map_updates_points_and_returns_the_focus(app_page):
    page = app_page.page
    app_page.open_path("/?preset=variational&epochs=4000&pace=slow", "kl")
    decoder_box = app_page.get_panel("decoder").bounding_box()
    app_page.click_button("Train")
    button = app_page.get_panel("latent").get_by_role("button", name="Panel menu")
    button.press("Enter")
    page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog", name="Code")
    page.wait_for_function("document.querySelector('.enlarged .plot')?.layout.width > 900")
    app_page.wait_for_step_after(app_page.get_step("latent"))
    page.mouse.move(*app_page.get_plot_point("latent", 0.4, 0.4))
    expect(dialog.locator(".marks .pointer")).to_be_visible()
    expect(page.locator("[data-panel=output]:popover-open")).to_contain_text("at the pointer")
    assert app_page.get_panel("decoder").bounding_box()["x"] == pytest.approx(decoder_box["x"])
    assert not Axe().run(page, context=".enlarged").response["violations"]

    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(button).to_be_focused()
    page.wait_for_function("document.querySelector('.flow .plot.pointable').layout.width < 500")
    app_page.click_button("Pause")
    app_page.wait_for_status("paused")


def test_enlarged_encoder_adds_a_layer_and_shows_what_excites_a_unit(app_page):
    app_page.open_path("/?preset=deep&hidden=16")
    open_menu(app_page, "encoder")
    get_menu_item(app_page, "Enlarge").click()
    dialog = app_page.page.get_by_role("dialog", name="Encoder")
    dialog.get_by_role("button", name="Add a layer").click()
    expect(dialog.locator(".layer")).to_have_count(3)
    dialog.locator("img[data-part]").first.hover()
    expect(app_page.page.locator(":popover-open > * .unit-popup")).to_be_visible()
    app_page.page.mouse.click(5, 400)  # on the backdrop
    expect(dialog).to_have_count(0)
    expect(app_page.page.locator(".board [inert]")).to_have_count(0)


def test_flow_panels_save_with_their_overlays(app_page, tmp_path):
    def save_panel(panel):
        open_menu(app_page, panel)
        path = app_page.download_file(get_menu_item(app_page, "Save"), tmp_path)
        return np.array(Image.open(path).convert("RGB"))

    app_page.open_path("/?preset=variational&epochs=1&pace=full")
    app_page.wait_for_panel("latent", app_page.train_run())
    for panel in ("input", "encoder", "decoder", "output"):
        assert (save_panel(panel).min(2) < 200).mean() > 0.02, panel
    previous_pixels = save_panel("latent")
    for layer in (".backdrops", ".regions", ".marks .sample"):
        app_page.get_panel("latent").locator(layer).evaluate("layer => layer.remove()")
        pixels = save_panel("latent")
        assert (pixels != previous_pixels).any(), layer
        previous_pixels = pixels


def test_help_opens_by_tab_and_leaves_the_arrow_keys_to_the_slider(app_page):
    page, tooltip = app_page.page, app_page.page.get_by_role("tooltip")
    app_page.open_path("/?preset=denoising&noise_level=0.3", "settings")
    slider = app_page.get_slider("Noise level")
    slider.press("Tab")
    page.keyboard.press("Shift+Tab")
    expect(tooltip).to_have_text(SETTINGS["noise_level"].help)
    page.keyboard.press("ArrowRight")
    app_page.wait_for_slider("Noise level", "0.31")
    expect(tooltip).to_have_count(0)

    app_page.get_button("Train").press("Tab")
    expect(tooltip).to_have_text("Take one gradient step.")
    page.keyboard.press("Escape")
    expect(tooltip).to_have_count(0)
    expect(app_page.get_button("Step")).to_be_focused()


def test_help_opens_by_touch_without_operating_the_control(create_app_page, server):
    app_page = create_app_page(server.url, **PHONE)
    page, tooltip = app_page.page, app_page.page.get_by_role("tooltip")
    app_page.open_path("/?preset=denoising&seed=1", "settings")
    app_page.get_panel("settings").get_by_text("Noise level").tap()
    expect(tooltip).to_have_text(SETTINGS["noise_level"].help)
    page.touchscreen.tap(250, 28)  # on the page's header
    expect(tooltip).to_have_count(0)

    box, session = app_page.get_button("Train").bounding_box(), page.context.new_cdp_session(page)
    points = [{"x": box["x"] + 20, "y": box["y"] + 10}]
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": points})
    expect(tooltip).to_contain_text("Start training.")
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    app_page.get_button("Step").tap()
    app_page.wait_for_panel("transport", 1)
    app_page.wait_for_status("paused")
    expect(tooltip).to_have_count(0)


def test_results_leave_most_of_their_cards_to_the_data(app_page):
    app_page.open_path("/?preset=sparse&noise_level=0.2", "loss")
    card_height = app_page.get_panel("loss").bounding_box()["height"]
    assert app_page.evaluate_plot("loss", "plot._fullLayout._size.h") > card_height / 2
    entry = app_page.get_panel("loss").locator(".legendtext", has_text="sparsity KL")
    entry.click()
    expect(entry).to_have_attribute("data-is-hidden", "")
    assert app_page.evaluate_plot("loss", "plot.data[2].visible") == "legendonly"
    gallery = app_page.get_panel("reconstructions").locator(".gallery")
    assert 0.7 * card_height < gallery.bounding_box()["height"] < card_height


def test_name_shows_with_the_sidebar_open_closed_and_absent(app_page):
    page = app_page.page
    app_page.open_path("/")
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).to_have_attribute("data-collapsed", "false")
    page.wait_for_function(HAS_VISIBLE_NAME)
    sidebar.hover()
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    expect(page.get_by_test_id("stHeaderLogoContainer")).to_be_visible()
    page.wait_for_function(HAS_VISIBLE_NAME)
    app_page.click_link("Lessons")
    expect(sidebar).to_have_count(0)
    page.wait_for_function(HAS_VISIBLE_NAME)


def test_phone_reaches_every_page_and_none_scrolls_sideways(create_app_page, server):
    app_page = create_app_page(server.url, **PHONE)
    page, sidebar = app_page.page, app_page.page.get_by_test_id("stSidebar")
    app_page.open_path("/")
    page.get_by_role("button", name="Expand sidebar").tap()
    expect(sidebar).to_have_attribute("data-collapsed", "false")
    page.reload()
    for name in ("Pretraining", "Explore", "Compare", "Sweep", "Lessons", "Data", "Lab"):
        expect(sidebar).to_have_attribute("data-collapsed", "true")
        page.get_by_role("button", name="Expand sidebar").tap()
        link = sidebar.get_by_role("link", name=name, exact=True)
        link.tap()
        expect(page.locator("a[aria-current=page]")).to_have_text(name)
        app_page.wait_for_script()
        page.wait_for_function(HAS_VISIBLE_NAME)
        for test_id in ("stHeader", "stMain"):
            overflow = page.get_by_test_id(test_id).evaluate("e => e.scrollWidth - e.clientWidth")
            assert overflow == 0, (name, test_id)


def test_streamlit_help_opens_by_keyboard_and_touch(create_app_page, server):
    app_page = create_app_page(server.url, has_touch=True)
    page, tooltip = app_page.page, app_page.page.get_by_role("tooltip")
    app_page.open_path("/")
    icon = page.get_by_role("button", name="Help for Code size")
    icon.press("Tab")
    page.keyboard.press("Shift+Tab")
    expect(tooltip).to_have_text(SETTINGS["latent"].help)
    page.keyboard.press("Escape")
    expect(tooltip).to_have_count(0)
    icon.tap()
    expect(tooltip).to_have_text(SETTINGS["latent"].help)
