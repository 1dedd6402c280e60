"""The Sweep page's form and questions, over Streamlit's protocol."""

import pytest

from aecore import Config, load_data
from aecore.sweep.axes import create_checked_sweep, normalise_values
from aeui.widgets.sweep_form import list_default_values
from aeui.widgets.sweep_questions import QUESTIONS
from tests.support.panels import make_table_dataset


def get_text(tab, element_type):
    return " ".join(element.body for element in tab.list_elements(element_type)).replace("\\", "")


@pytest.mark.anyio
async def test_form_refuses_before_start_and_merges_equal_values(join_class):
    tab = await (await join_class()).open_tab("/sweep")
    await tab.set_widget("Data", "spiral")
    presets, settings = (tab.get_widget(label)[1].options for label in ("Start from", "Vary"))
    assert "stacked" in presets and "convolutional" not in presets
    assert "Epochs" in settings and not {"Layer kind", "KL weight β"} & {*settings}
    for text, message in {
        "2, two": "Code size cannot be 'two'",
        ",".join(map(str, range(1, 1201, 4))): "300 values of Code size × 1 seed is 300 runs",
    }.items():
        await tab.set_widget("Values of Code size", text)
        assert message in get_text(tab, "alert") and "Start the sweep" not in tab.labels
    await tab.set_widget("Values of Code size", "2, 2.0")
    assert "1 run: about" in get_text(tab, "markdown") and "Start the sweep" in tab.labels


@pytest.mark.anyio
async def test_question_starts_its_sweep_in_one_click(join_class):
    browser = await join_class()
    tab = await browser.open_tab("/sweep")
    await tab.set_widget("Data", "spiral")
    await tab.click_button("How small can the code be?")
    assert list(tab.get_widget("Sweep")[1].options) == ["1. deep on spiral: Code size"]
    assert {question.title for question in QUESTIONS} <= {*tab.labels}
    board = await browser.open_board(tab.view_session_id)
    assert "of 6 runs" in board.get_html("sweep-progress")
    await tab.click_button("Delete this sweep and its runs")


@pytest.mark.parametrize("data_name", ["digits", "table"])
def test_questions_and_suggested_values_are_valid(data_name):
    data = make_table_dataset(has_labels=False) if data_name == "table" else load_data(data_name)
    for question in QUESTIONS:
        sweep = question.create_sweep(data.schema)
        assert not create_checked_sweep(sweep.base, sweep.vary, 1, data.schema)[1]
    for base in map(Config.preset, ("sparse", "vq", "dictionary")):
        defaults = list_default_values(base, data.schema)
        assert "learning_rate" in defaults
        assert data.schema.classes or not {"classifier", "conditional"} & {*defaults}
        for name, text in defaults.items():
            values = normalise_values(name, text.split(", "))
            assert len(values) > 1
            assert not create_checked_sweep(base, {name: values}, 1, data.schema)[1]
