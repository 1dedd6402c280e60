from aeui.panels.base import (
    PANELS,
    Panel,
    PanelContext,
    PanelKey,
    PanelOutput,
    render_panel_or_error,
)


def test_a_key_omits_a_run_index_of_zero():
    assert (str(PanelKey("latent")), str(PanelKey("latent", 2))) == ("latent", "latent:2")


def test_a_panel_receives_the_run_index_of_its_key(monkeypatch):
    panel = Panel("index", "", lambda context: PanelOutput(str(context.run_index)))
    monkeypatch.setitem(PANELS, "index", panel)
    assert render_panel_or_error(PanelKey("index", 2), PanelContext()).note == "2"


def test_a_failing_panel_is_replaced_and_logs_its_traceback(monkeypatch, caplog):
    monkeypatch.setitem(PANELS, "broken", Panel("broken", "", lambda context: 1 / 0))
    output = render_panel_or_error(PanelKey("broken", 1), PanelContext())
    assert output == PanelOutput("This view could not be drawn.")
    assert "broken:1" in caplog.text and "Traceback" in caplog.text
    assert "ZeroDivisionError" in caplog.text
