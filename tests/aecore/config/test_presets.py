"""How the presets adapt to data that they were not tuned on."""

import pytest

from aecore import Config, LabError
from aecore.data.schema import Schema
from aecore.models.weights import get_weight_shapes


def create_schema(*shape, kind="table", class_count=3):
    classes = tuple(map(str, range(class_count)))
    return Schema(name="x", kind=kind, shape=shape, examples=4000, fingerprint="", classes=classes)


def count_kept_units(config):
    return round(config.sparsity_target * config.latent)


@pytest.mark.parametrize("feature_count", [2, 24, 100, 384, 768, 1536, 3072])
def test_a_dictionary_is_overcomplete_and_sparse_for_embeddings(feature_count):
    schema = create_schema(feature_count)
    config = Config.preset("dictionary").adapt_to(schema)
    assert get_weight_shapes(config, schema)["encoder.0.weight"][0] > feature_count
    assert 1 <= count_kept_units(config) <= min(feature_count / 2, 64)


def test_a_dictionarys_k_follows_an_overridden_size():
    config = Config.preset("dictionary", latent=100).adapt_to(create_schema(400))
    assert (config.latent, count_kept_units(config)) == (100, 20)


@pytest.mark.parametrize(
    ("preset", "expected"), [("vq", 2), ("latent-flow", 3), ("disentangled", 3), ("conditional", 1)]
)
def test_a_sampled_code_is_no_larger_than_the_input(preset, expected):
    schema = create_schema(3, kind="points")
    assert Config.preset(preset).adapt_to(schema).latent == expected
    assert Config.preset(preset, latent=8).adapt_to(schema).latent == 8


def test_masked_hides_one_coordinate_of_a_point():
    assert Config.preset("masked").adapt_to(create_schema(2, kind="points")).noise_level == 0.5


@pytest.mark.parametrize("sparsity", ["l1", "top-k"])
def test_revival_is_enabled_only_by_adaptation(sparsity):
    schema = create_schema(10)
    assert Config.preset("sparse", sparsity=sparsity).adapt_to(schema).revival > 0
    assert Config.preset("sparse", sparsity=sparsity, revival=0).adapt_to(schema).revival == 0
    assert Config(sparsity=sparsity).adapt_to(schema).revival == 0  # as in a stored run


@pytest.mark.parametrize(
    ("preset", "class_count", "reason"),
    [
        ("conditional", 0, "needs labels"),
        ("conditional", 101, "at most 100 classes"),
        ("spatial", 3, "need images"),
    ],
)
def test_unsuitable_data_are_rejected(preset, class_count, reason):
    schema = create_schema(10, class_count=class_count)
    with pytest.raises(LabError, match=reason):
        get_weight_shapes(Config.preset(preset).adapt_to(schema), schema)
