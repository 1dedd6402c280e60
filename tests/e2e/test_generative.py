"""Editing tokens and scrubbing a flow, in a model that has both."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.shared_server


def test_a_token_is_edited_and_the_flow_is_scrubbed(app_page):
    app_page.open_path("/?preset=vq&flow=true&hidden=16&latent=4&epochs=4&pace=full")
    step = app_page.train_run()
    app_page.open_tab("Tokens")
    tokens = app_page.wait_for_panel("tokens", step)
    original_source = tokens.get_by_alt_text("The output").get_attribute("src")
    tokens.locator(".token-grid button").nth(1).click()
    expect(tokens).to_contain_text("Give token 2 another code")
    code_button = tokens.locator('.code-palette [aria-pressed="false"]').last
    code = code_button.inner_text()
    code_button.click()
    expect(tokens.locator("[data-is-edited]")).to_have_accessible_name(f"Token 2: code {code}")
    expect(tokens.get_by_alt_text("The edited output")).to_be_visible()
    app_page.click_button("Undo edits")
    expect(tokens.get_by_alt_text("The output")).to_have_attribute("src", original_source)

    app_page.open_tab("Flow")
    paths = app_page.wait_for_panel("flow-paths", step)
    expect(paths.locator(".samples animate")).to_have_count(1)
    app_page.get_slider("Flow time").fill("0.25")
    expect(paths).to_contain_text("t = 0.25")
    expect(paths.locator("animate")).to_have_count(0)
    app_page.page.emulate_media(reduced_motion="reduce")
    app_page.click_button("Animate")
    expect(app_page.get_button("Stop")).to_be_visible()
    expect(paths.locator("animate, animateTransform")).to_have_count(0)
    expect(app_page.wait_for_panel("flow-samples", step)).to_contain_text("Of 500 samples")
