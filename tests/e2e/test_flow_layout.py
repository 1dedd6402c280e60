"""The Lab's flow fits a laptop and a phone, and is accessible."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.shared_server

FIRST_SCREEN_PANELS = [
    *("headline", "transport", "input", "encoder", "latent", "decoder", "output"),
    *("settings", "reconstructions", "loss"),
]
PHONE_OPTIONS = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
# Whether the middles of an element's top and bottom edges are in the viewport, and not covered.
IS_UNCOVERED = """element => {
  const { left, width, top, bottom } = element.getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) =>
    element.contains(document.elementFromPoint(left + width / 2, y)));
}"""


def upload_table(app_page):
    """Upload 21 columns with three classes, and return the data set's ID."""
    rows = np.random.default_rng(0).normal(size=(600, 21)).round(2)
    lines = [",".join([*(f"measurement {index}" for index in range(21)), "class"])]
    lines += [",".join([*map(str, row), f"class {i % 3}"]) for i, row in enumerate(rows)]
    app_page.open_path("/data", panel=None)
    app_page.page.locator("input[type=file]").set_input_files(
        {"name": "measurements.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}
    )
    app_page.click_button("Use this data")
    app_page.wait_for_panel("latent")
    return app_page.get_query()["data"]


def list_sliders(app_page):
    sliders = app_page.get_panel("settings").get_by_role("slider").all()
    assert len(sliders) >= 3
    return sliders


def assert_first_screen_is_complete(app_page, key_panel, step):
    for name in [*FIRST_SCREEN_PANELS, key_panel]:
        expect(app_page.wait_for_panel(name, step)).to_be_in_viewport(ratio=0.999)
    for slider in list_sliders(app_page):
        assert slider.evaluate(IS_UNCOVERED), slider.get_attribute("aria-label")


def list_axe_violations(app_page):
    violations = Axe().run(app_page.page, context=".board").response["violations"]
    return [(each["id"], node["html"][:200]) for each in violations for node in each["nodes"]]


def test_flow_sliders_and_results_are_above_the_fold(app_page, subtests):
    key_panel_by_query = {
        "data=digits": "features",
        "preset=variational": "kl",
        "data=spiral&latent=1": "manifold",
        f"data={upload_table(app_page)}": "filters",
    }
    for query, key_panel in key_panel_by_query.items():
        with subtests.test(query):
            app_page.open_path(f"/?{query}&epochs=1&pace=full")
            assert_first_screen_is_complete(app_page, key_panel, 0)
            assert_first_screen_is_complete(app_page, key_panel, app_page.train_run())


def test_phone_shows_the_flow_together_with_each_slider(create_app_page, server, subtests):
    app_page = create_app_page(server.url, **PHONE_OPTIONS)
    for preset in ("deep", "variational", "sparse"):
        with subtests.test(preset):
            app_page.open_path(f"/?preset={preset}")
            for slider in list_sliders(app_page):
                slider.evaluate("slider => slider.scrollIntoView({ block: 'end' })")
                assert slider.evaluate(IS_UNCOVERED)
                for part in app_page.page.locator(".flow > *").all():
                    assert part.evaluate(IS_UNCOVERED), slider.get_attribute("aria-label")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_lab_has_no_axe_violation(create_app_page, server, theme):
    app_page = create_app_page(server.url, color_scheme=theme)
    app_page.open_path("/?preset=variational&beta=300&noise_level=0.2&epochs=3&pace=full")
    app_page.wait_for_panel("kl", app_page.train_run())
    expect(app_page.get_panel("headline").get_by_role("status")).to_contain_text("collapsed")
    app_page.get_panel("input").get_by_role("img", name="Drawing pad").click()
    app_page.get_panel("encoder").get_by_alt_text("encoder layer 1").press("ArrowRight")
    expect(app_page.get_panel("unit").get_by_role("status")).to_be_visible()
    assert not list_axe_violations(app_page)

    app_page.open_path("/?data=swiss-roll&pretrain=true", "loss")  # tables, and layer states
    assert not list_axe_violations(app_page)
