import pickle
import re

import pytest

from aecore import Config, LabError
from aecore.sweep.grid import MAX_CELLS, Sweep
from tests.support.sweeps import SMALL_CONFIG


def test_cells_cover_each_combination_and_seed_with_safe_keys():
    vary = {"latent": ("1", "../x", "..\\x"), "hidden": ("8-4", "none")}
    cells = Sweep(base=SMALL_CONFIG.replace_settings(seed=5), vary=vary, seeds=2).cells()
    assert len({cell.key for cell in cells}) == 12
    assert all(re.fullmatch(r"\d[\w.-]+", cell.key) for cell in cells)
    assert [(cell.config.hidden, cell.config.seed) for cell in cells[:4]] == [
        ((8, 4), 5), ((8, 4), 6), ((), 5), ((), 6),
    ]  # fmt: skip
    assert all(cell.config is None and "latent cannot be" in cell.problem for cell in cells[4:])


@pytest.mark.parametrize(
    ("vary", "seed_count", "message"),
    [
        ({"colour": ("1",)}, 1, "no setting 'colour'"),
        ({"beta": ("1", "2")}, 1, "beta has no effect"),
        ({"latent": ("1", "2")}, 10**9, f"limit is {MAX_CELLS:,}"),
        ({"latent": ("1", "1")}, 1, "without duplicates"),
        ({"latent": ("0",)}, 1, "outside the limits"),
        ({"latent": ("1",)}, 0, "at least one seed"),
        ({}, 1, "at least one setting"),
        ({"seed": ("1", "2")}, 1, "number of seeds"),
    ],
)
def test_invalid_sweep_is_rejected(vary, seed_count, message):
    with pytest.raises(LabError, match=message):
        Sweep(base=SMALL_CONFIG, vary=vary, seeds=seed_count)


def test_stored_sweep_loads_even_if_its_setting_has_no_effect():
    stored = Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2")}).model_dump_json()
    loaded = Sweep.model_validate_json(stored.replace('"vary":{"latent"', '"vary":{"beta"'))
    assert [cell.config.beta for cell in loaded.cells()] == [1, 2]


def test_varied_setting_may_apply_to_only_some_cells():
    vary = {"bottleneck": ("plain", "gaussian"), "beta": ("1", "2")}
    assert all(cell.config for cell in Sweep(base=SMALL_CONFIG, vary=vary).cells())


def test_json_and_pickle_preserve_the_adaptive_settings():
    sweep = Sweep(base=Config.preset("sparse", latent=9), vary={"tied": ("true",)})
    assert sweep.base.adaptive and "latent" not in sweep.base.adaptive
    for copy in (
        Sweep.model_validate_json(sweep.model_dump_json()),
        pickle.loads(pickle.dumps(sweep)),
    ):
        assert copy == sweep
        assert copy.cells()[0].config == sweep.cells()[0].config
        assert copy.cells()[0].config.adaptive == sweep.base.adaptive
