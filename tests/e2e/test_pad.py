"""The pad's pen and eraser, on a conditional model that fills in patches."""

import pytest
from playwright.sync_api import expect

from tests.support.app_page import get_element_point

pytestmark = pytest.mark.shared_server


def test_erasing_drawing_and_choosing_a_class(app_page):
    def drag_on_pad(*points):
        app_page.wait_for_commands()
        app_page.drag_mouse(*(get_element_point(pad, *point) for point in points))
        app_page.wait_for_commands()
        return app_page.get_image_sources("input")[0], app_page.get_image_sources("styles")

    def count_strokes():
        return pad.evaluate(
            "pad => ['strokes', 'erasures'].map((name) => pad.closest('.board').board[name].length)"
        )

    app_page.open_path("/?preset=conditional&noise=patches&hidden=16", "styles")
    input_panel = app_page.get_panel("input")
    pad = input_panel.get_by_role("img", name="Drawing pad")
    example, styles = app_page.get_image_sources("input")[0], app_page.get_image_sources("styles")
    assert len(styles) == 10

    app_page.click_button("Erase")
    erased_example, erased_styles = drag_on_pad((0.1, 0.4), (0.9, 0.4))
    assert erased_example != example and erased_styles != styles
    assert count_strokes() == [0, 1]
    expect(input_panel).to_contain_text("with gaps")

    app_page.click_button("Draw")
    drawing, _ = drag_on_pad((0.5, 0.1), (0.5, 0.9))
    assert drawing != example and count_strokes() == [1, 0]
    app_page.click_button("Erase")
    drag_on_pad((0.1, 0.5), (0.9, 0.5))
    app_page.click_button("Draw")
    drag_on_pad((0.2, 0.2), (0.3, 0.2))
    assert count_strokes() == [3, 0]  # the eraser has cut the first stroke in two

    app_page.click_button("Decoded as class 8")
    expect(app_page.get_panel("output")).to_contain_text("decoded as 8")
    expect(app_page.page.get_by_role("combobox", name="Decode as class")).to_have_value("8")
    app_page.click_button("Clear")
    expect(app_page.get_panel("output")).to_contain_text("decoded as 4")
    app_page.wait_for_commands()
    assert count_strokes() == [0, 0] and app_page.get_image_sources("styles") == styles
