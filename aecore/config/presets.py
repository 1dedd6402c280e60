"""Named starting points. Each lists only what differs from Config's defaults."""

from collections.abc import Collection
from math import isqrt
from typing import Any, NamedTuple

from aecore.data.schema import Schema

# The presets are tuned for at least this many training examples, of at most this many features.
TUNED_EXAMPLE_COUNT, TUNED_FEATURE_COUNT = 4000, 1024
# `dictionary` is tuned for this many features, with this many units for each.
DICTIONARY_FEATURE_COUNT, DICTIONARY_EXPANSION = 24, 4
UNDERCOMPLETE_PRESETS = ("deep", "simple", "linear")  # their code must be smaller than the input
ADAPTIVE_SETTINGS = (  # those that `adapt_settings` can return
    "activation",
    "batch_size",
    "classifier",
    "continuity",
    "epochs",
    "latent",
    "learning_rate",
    "noise_level",
    "revival",
    "sparsity_target",
    "sparsity_weight",
    "weight_decay",
)


class Preset(NamedTuple):
    summary: str
    settings: dict[str, Any]


# fmt: off
PRESETS = {
    "deep": Preset("Two hidden layers and a code small enough to draw.", {}),
    "simple": Preset("One sigmoid layer with tied weights.", {
        "hidden": (), "latent": 32, "code_activation": "sigmoid", "tied": True,
        "learning_rate": 0.02, "epochs": 40}),
    "linear": Preset("No nonlinearity at all: it finds PCA's subspace.", {
        "hidden": (), "activation": "linear", "output": "linear", "optimiser": "sgd",
        "learning_rate": 0.04, "epochs": 100}),
    "overcomplete": Preset("A code larger than the input, free to copy it.", {
        "hidden": (), "latent": 1024, "code_activation": "relu", "epochs": 8,
        "learning_rate": 0.003}),
    "denoising": Preset("Sees a corrupted input, and must return the clean one.", {
        "hidden": (), "latent": 128, "code_activation": "relu", "noise_level": 0.5, "epochs": 30}),
    "sparse": Preset("A wide code in which few units may be active at once.", {
        "hidden": (), "latent": 196, "sparsity": "kl", "sparsity_weight": 15, "output": "linear",
        "weight_decay": 0.006, "learning_rate": 0.02, "batch_size": 256, "epochs": 40}),
    "contractive": Preset("A code that barely moves when the input is nudged.", {
        "hidden": (), "latent": 128, "code_activation": "sigmoid", "tied": True,
        "contraction": 0.1, "learning_rate": 0.02, "epochs": 25}),
    "variational": Preset("Encodes each example as a Gaussian, close to a prior.", {
        "bottleneck": "gaussian", "loss": "auto", "epochs": 30}),
    "convolutional": Preset("Small filters shared across the image.", {
        "layers": "convolutional", "hidden": (8, 16), "latent": 16, "epochs": 8}),
    "stacked": Preset("Pretrained layer by layer, then a classifier with few labels.", {
        "hidden": (200,), "latent": 100, "activation": "sigmoid", "code_activation": "sigmoid",
        "pretrain": True, "classifier": True, "tied": True, "noise_level": 0.5,
        "sparsity_weight": 0.3, "sparsity_target": 0.1, "pretrain_share": 0.8, "epochs": 50,
        "learning_rate": 0.01}),
    "conditional": Preset("Is told the class, so its code holds only the style.", {
        "hidden": (128,), "latent": 3, "bottleneck": "gaussian", "loss": "auto",
        "conditional": True, "epochs": 20}),
    "vq": Preset("The code is a few tokens from a learned codebook.", {
        "hidden": (128,), "latent": 16, "bottleneck": "vq", "epochs": 20}),
    "masked": Preset("Whole patches are hidden, and must be filled in.", {
        "hidden": (128,), "latent": 32, "noise": "patches", "noise_level": 0.5, "epochs": 24}),
    "disentangled": Preset("A VAE whose dimensions are pushed to be independent.", {
        "bottleneck": "gaussian", "loss": "auto", "disentangle": True, "latent": 6,
        "correlation_weight": 8, "epochs": 22}),
    "dictionary": Preset("Many features, of which each example uses a few.", {
        "hidden": (), "latent": 96, "sparsity": "top-k", "sparsity_target": 0.04,
        "unit_decoder": True, "output": "linear", "revival": 0.003, "learning_rate": 0.01,
        "epochs": 30}),
    "latent-flow": Preset("An autoencoder, then a flow from noise to its codes.", {
        "hidden": (128,), "latent": 16, "flow": True, "flow_share": 0.75, "epochs": 60}),
    "spatial": Preset("Convolutional throughout: the code is a small map.", {
        "layers": "spatial", "hidden": (12,), "latent": 4, "output": "linear", "batch_size": 16,
        "learning_rate": 0.01, "epochs": 4}),
    "paper-vae": Preset("The network of PyTorch's VAE example.", {
        "hidden": (400,), "latent": 20, "bottleneck": "gaussian", "loss": "auto",
        "batch_size": 375, "epochs": 2, "learning_rate": 0.009, "decoder_rate": 3.5}),
    "paper-deep": Preset("Hinton and Salakhutdinov's deep autoencoder.", {
        "hidden": (1000, 500, 250), "latent": 30, "activation": "elu", "loss": "auto",
        "batch_size": 256, "epochs": 35, "learning_rate": 0.002}),
    "paper-stacked": Preset("The sparse stack of Stanford's UFLDL exercise.", {
        "hidden": (200,), "latent": 200, "activation": "sigmoid", "sparsity": "kl",
        "sparsity_target": 0.1, "pretrain": True, "classifier": True, "labels": 60_000,
        "learning_rate": 0.01, "batch_size": 256}),
}
# fmt: on


def adapt_settings(
    settings: dict[str, Any], schema: Schema, adaptive: Collection[str] = ADAPTIVE_SETTINGS
) -> dict[str, Any]:
    """Return new values for the `adaptive` settings that suit this data better than `settings`."""
    adapted = dict(settings)
    for rule in (
        _adapt_to_size,
        _adapt_code,
        _adapt_dictionary,
        _adapt_penalties,
        _adapt_to_points,
    ):
        adapted |= {name: v for name, v in rule(adapted, schema).items() if name in adaptive}
    if "learning_rate" in adaptive:
        adapted["learning_rate"] = float(f"{adapted['learning_rate']:.2g}")
    return {name: adapted[name] for name in adaptive}


def _adapt_to_size(settings: dict[str, Any], schema: Schema) -> dict[str, Any]:
    rate = settings["learning_rate"]
    if settings["optimiser"] == "adam" and settings["layers"] != "spatial":
        # Adam moves every weight equally far, so a unit with more inputs changes more.
        rate *= min(TUNED_FEATURE_COUNT / schema.features, 1) ** 0.5
    return {
        "classifier": settings["classifier"] and bool(schema.classes),
        "epochs": settings["epochs"] * max(TUNED_EXAMPLE_COUNT // schema.examples, 1),
        "learning_rate": rate,
    }


def _adapt_code(settings: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Keep a code that is to be sampled from no larger than the input."""
    size = schema.features
    if settings["layers"] == "spatial":
        return {}
    if settings["bottleneck"] == "vq":
        size = max(size - size % settings["token_size"], settings["token_size"])
    elif settings["conditional"]:  # a code as large as the input makes the label redundant
        size = max(size // 2, 1)
    elif not (settings["flow"] or settings["disentangle"]):
        return {}
    return {"latent": min(settings["latent"], size)}


def _is_dictionary(settings: dict[str, Any]) -> bool:
    is_one_dense_layer = settings["layers"] == "dense" and not settings["hidden"]
    return is_one_dense_layer and settings["unit_decoder"] and settings["sparsity"] == "top-k"


def _adapt_dictionary(settings: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Make it overcomplete, within the limits on the code's size and on the parameter count."""
    if not _is_dictionary(settings):
        return {}
    d = schema.features
    max_size = 1024 if schema.kind == "images" else min(max(2 * d, 1024), 4096)
    rate = settings["learning_rate"]
    if settings["optimiser"] == "adam":  # the entries of a unit vector shrink with d
        rate *= min(DICTIONARY_FEATURE_COUNT / d, 1) ** 0.25
    return {
        "latent": max(min(DICTIONARY_EXPANSION * d, max_size, 14_000_000 // d), 1),
        "learning_rate": rate,
        # A step's cost grows with d².
        "epochs": max(round(settings["epochs"] * min(max(128 / d, 0.15), 1)), 1),
    }


def _adapt_penalties(settings: dict[str, Any], schema: Schema) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if _is_dictionary(settings):  # k is about √d
        share = isqrt(schema.features) / settings["latent"]
        values["sparsity_target"] = min(max(float(f"{share:.{1 + (share > 0.1)}g}"), 0.01), 0.5)
    if settings["sparsity"] == "l1":  # a much stronger penalty than KL, and in the data's units
        is_whitened = schema.kind == "images" and not schema.unit_range
        values["sparsity_weight"] = 1.0 if is_whitened else 0.15
    if settings["sparsity"] in ("l1", "top-k") and settings["code_activation"] in ("auto", "relu"):
        # A small weight is enough: Adam rescales a dead unit's gradient, which has no other term.
        values["revival"] = settings["revival"] or 0.01
    can_overfit = _is_deep_and_plain(settings) and not (
        settings["classifier"] or settings["activation"] == "linear"
    )
    if schema.kind == "table" and can_overfit and schema.examples < TUNED_EXAMPLE_COUNT:
        # Without decay, a deep network memorises a few hundred rows and does worse than PCA.
        # Decay draws ELU towards its linear range, and costs most where there are few columns.
        # With fewer than 15 rows for each column, it takes up to three times as much.
        decay = 3 / schema.examples * min(schema.features / 12, 1)
        decay *= min(max(15 * schema.features / schema.examples, 1), 3)
        values["weight_decay"] = float(f"{decay:.1g}")
        values["activation"] = settings["activation"].replace("relu", "elu")
    return values


def _adapt_to_points(settings: dict[str, Any], schema: Schema) -> dict[str, Any]:
    if schema.kind != "points" or settings["optimiser"] != "adam":
        return {}
    # Steps are cheap, and a tightly wound curve needs many.
    values = {
        "epochs": 3 * settings["epochs"],
        "learning_rate": max(settings["learning_rate"], 0.01),
    }
    if settings["noise"] != "patches":  # whose level is a share of only two or three columns
        values["noise_level"] = min(settings["noise_level"], 0.2)  # more merges the turns
    if not _is_deep_and_plain(settings):
        return values
    values["batch_size"] = 64
    has_other_task = settings["classifier"] or settings["pretrain"] or settings["conditional"]
    # A smaller or smoother network cannot unroll the curve, and the penalty only hinders it.
    can_unroll = settings["activation"] == "relu" and sum(w >= 64 for w in settings["hidden"]) > 1
    if settings["latent"] == 1 and can_unroll and not has_other_task:
        return values | {"continuity": 100.0}  # without it, many seeds tear the curve
    # A smooth activation gives fewer discontinuities.
    return values | {"activation": settings["activation"].replace("relu", "elu")}


def _is_deep_and_plain(settings: dict[str, Any]) -> bool:
    return bool(settings["hidden"]) and settings["bottleneck"] == "plain"
