import re

from aeui.panels import pages  # noqa: F401  (registers the panels)
from aeui.panels.base import PanelKey
from aeui.panels.layout import (
    Group,
    PanelSlot,
    Tab,
    Tabs,
    list_panel_keys,
    list_visible_keys,
    render_layout,
    select_tab,
)


def test_the_keys_are_those_of_the_html_in_document_order():
    layout = (
        PanelSlot("diagram"),
        Group("row", (Group("stack", (PanelSlot("latent", 1),)), PanelSlot("loss"))),
        Tabs((Tab("More", (PanelSlot("kl"), PanelSlot("filters"))),)),
    )
    keys = list_panel_keys(layout)
    assert keys[1] == PanelKey("latent", 1) and len(keys) == 5
    assert re.findall(r'data-key="([^"]+)"', render_layout(layout)) == list(map(str, keys))


def test_tabs_inside_a_group_show_one_tab():
    tabs = Tabs((Tab("A", (PanelSlot("kl"),)), Tab("B", (PanelSlot("filters"),))))
    layout = (Group("row", (PanelSlot("loss"), Group("column", (tabs,)))),)
    assert [select_tab(layout, label) for label in ("B", "unknown")] == ["B", "A"]
    assert list_visible_keys(layout, "B") == [PanelKey("loss"), PanelKey("filters")]


def test_an_empty_group_is_omitted():
    assert render_layout((Group("row", (Group("column", ()),)),)) == ""


def test_a_slot_escapes_its_title_and_defaults_to_the_panels():
    assert "<h2>Latent space</h2>" in render_layout((PanelSlot("latent"),))
    assert "<h2>&lt;b&gt;</h2>" in render_layout((PanelSlot("latent", title="<b>"),))
