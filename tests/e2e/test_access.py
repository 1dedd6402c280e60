import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.shared_server

LAST_PANEL_BY_PATH = {
    "/?preset=variational": "kl",
    "/pretraining": "ladder",
    "/explore?preset=deep&epochs=1&pace=full": "drawing",
    "/compare": "curves",
    "/lessons?lesson=1&step=train": "challenge",
}


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_boards_have_no_serious_axe_violation(create_app_page, server, theme):
    app_page = create_app_page(server.url, color_scheme=theme)
    for path, last_panel in LAST_PANEL_BY_PATH.items():
        app_page.open_path(path, last_panel)
        if "explore" in path:
            app_page.train_run()  # Compare, the next page, needs a run
        violations = Axe().run(app_page.page, context=".board").response["violations"]
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        assert not [(v["id"], node["html"][:200]) for v in serious for node in v["nodes"]], path
        assert not app_page.page.locator(".plot:has(svg):not([aria-label])").count()
        controls_without_tooltip = app_page.page.locator(
            ".board :is(button, select, input, summary)"
        ).evaluate_all(
            "controls => controls.filter(c => !c.closest('[title], .popup')).map(c => c.outerHTML)"
        )
        assert not controls_without_tooltip, path


def test_phone_trains_and_points_by_touch_without_horizontal_overflow(create_app_page, server):
    options = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    app_page = create_app_page(server.url, **options)
    app_page.open_path("/?epochs=2&pace=full")
    app_page.get_button("Train").tap()
    app_page.wait_for_status("finished")
    app_page.wait_for_panel("latent", app_page.get_step())
    initial_input = app_page.get_panel("input").get_by_alt_text("The input").get_attribute("src")

    # Playwright's touchscreen can only tap, so this touch is held through the DevTools protocol.
    devtools = app_page.page.context.new_cdp_session(app_page.page)
    x, y = app_page.get_plot_point("latent", 0.4, 0.4)
    touch_start = {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
    devtools.send("Input.dispatchTouchEvent", touch_start)
    expect(app_page.get_panel("output")).to_contain_text("at the pointer")
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    input_image = app_page.get_panel("input").get_by_alt_text("The input")
    expect(input_image).not_to_have_attribute("src", initial_input)  # the nearest example
    expect(app_page.get_panel("output")).to_contain_text("rebuilt from the code")
    right_edges = app_page.page.locator("[data-panel]").evaluate_all(
        "panels => panels.map(panel => panel.getBoundingClientRect().right)"
    )
    assert max(right_edges) <= 390
