import pytest

from aecore import Config, Run, load_data
from aeui.lessons.measures import NOISE_MEASURES, RUN_MEASURES, resolve_name
from tests.support.lessons import compute_pca_error, make_context


def make_brief_context(preset, data_name, **settings):
    run = Run(Config.preset(preset, **settings), load_data(data_name))
    run.advance(steps=1)
    return make_context([run])


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "conditional", "noise": "patches", "noise_level": 0.5},
        {"preset": "vq", "flow": True},
    ],
    ids=lambda settings: settings["preset"],
)
def test_every_measure_is_a_number_on_a_combined_model(settings):
    context = make_brief_context(data_name="swiss-roll", hidden=(8,), **settings)
    for name in (*RUN_MEASURES, *NOISE_MEASURES):
        assert isinstance(resolve_name(context, name), int | float), name


def test_pca_gets_as_many_numbers_as_a_spatial_code_has():
    context = make_brief_context("spatial", "digits", hidden=(2, 2), latent=2)
    assert resolve_name(context, "code_size") == 2 * 4 * 4
    expected_error = compute_pca_error(context.data, 32)
    assert resolve_name(context, "pca_error") == pytest.approx(expected_error, rel=0.005)
