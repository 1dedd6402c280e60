"""Every setting, field once. Widgets, links, flags, sweeps and the reference derive from it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from aecore.config.presets import ADAPTIVE_SETTINGS, PRESETS, adapt_settings
from aecore.data.schema import Schema
from aecore.errors import LabError

MAX_LAYERS, MAX_WIDTH, MAX_EPOCHS, MAX_PARAMETERS = 8, 4096, 5000, 30_000_000
MAX_DISENTANGLED_SIZE = 64  # the total correlation costs batch size² values for each dimension
ROUND_NUMBERS = [float(f"{digit}e{power}") for power in range(-6, 7) for digit in (1, 2, 3, 5)]
EXPECTED_VALUES = {
    bool: "true or false",
    int: "an integer",
    float: "a finite number",
    tuple: "layer widths such as 128-64, or none",
}


@dataclass(frozen=True)
class Setting:
    label: str
    help: str
    group: str
    low: float | None = None
    high: float | None = None
    log: bool = False  # controls use a logarithmic scale
    live: bool = False  # can change during training
    applies: Callable[[Config], Any] = lambda config: True
    applies_to_data: Callable[[Config, Schema], Any] = lambda config, schema: True
    min_nonzero_stop: float | None = None  # for a logarithmic scale from 0; default high / 10⁴

    def list_log_stops(self, *extra_values: float) -> list[float]:
        """Return the positions of a logarithmic slider: round numbers and `extra_values`."""
        assert self.low is not None and self.high is not None
        smallest = self.low or self.min_nonzero_stop or self.high / 10**4
        round_values = (value for value in ROUND_NUMBERS if smallest <= value <= self.high)
        return sorted({self.low, self.high, *extra_values, *round_values})


def _split_widths(value: Any) -> Any:
    if isinstance(value, str):
        separated = re.sub(r"(?<=\d)\s*-", ",", value)  # any other hyphen is a minus sign
        return () if value.strip().lower() == "none" else re.findall(r"[^\s,;x×()\[\]]+", separated)
    return (value,) if isinstance(value, int) else value


def _normalise_choice(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Widths = Annotated[tuple[int, ...], BeforeValidator(_split_widths)]
_lowercase = BeforeValidator(_normalise_choice)


def _add_setting(default: Any, *args: Any, **kwargs: Any) -> Any:
    field = Field(default)
    field.metadata.append(Setting(*args, **kwargs))
    return field


# fmt: off
class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    latent: int = _add_setting(
        2, "Code size", "How many numbers describe each example. For a spatial code, its channels.",
        "Main", 1, MAX_WIDTH, log=True)
    noise_level: float = _add_setting(
        0.0, "Noise level", "How much each input is corrupted: the standard deviation of Gaussian "
        "noise, or else the share of values hit. The target stays clean.", "Main", 0, 1,
        live=True, applies=lambda c: c.reconstructs)
    sparsity_target: float = _add_setting(
        0.05, "Sparsity target", "The mean activation ρ asked of each unit, or for top-k the share "
        "of units kept.", "Main", 0.01, 0.5,
        live=True, applies=lambda c: c.sparsity in ("kl", "top-k"))
    beta: float = _add_setting(
        1.0, "KL weight β", "How hard each posterior is pulled to the prior. At 1 the loss is "
        "minus the ELBO.", "Main", 0, 1000, log=True, live=True, applies=lambda c: c.variational)
    correlation_weight: float = _add_setting(
        4.0, "Correlation weight", "How hard the code's dimensions are pushed to be independent.",
        "Main", 0, 100, log=True, live=True, applies=lambda c: c.disentangle, min_nonzero_stop=0.1)
    commitment: float = _add_setting(
        0.25, "Commitment weight", "How hard the encoder's output is pulled to its codebook "
        "vectors.", "Main", 0, 10, log=True, live=True, applies=lambda c: c.quantised,
        min_nonzero_stop=0.01)

    layers: Annotated[Literal["dense", "convolutional", "spatial"], _lowercase] = _add_setting(
        "dense", "Layer kind", "Convolutional layers halve an image's sides, and end in a dense "
        "code. With spatial, the code is a map too.", "Layers",
        applies_to_data=lambda c, data: data.kind == "images")
    hidden: Widths = _add_setting(
        (128, 64), "Hidden layers", "Widths (or channels) from the input to the code, such as "
        "128-64. The decoder mirrors them.", "Layers", 1, MAX_WIDTH)
    activation: Annotated[
        Literal["relu", "elu", "tanh", "sigmoid", "linear"], _lowercase] = _add_setting(
        "relu", "Activation", "What bends each hidden layer.", "Layers", applies=lambda c: c.hidden)
    code_activation: Annotated[
        Literal["auto", "linear", "sigmoid", "relu", "tanh"], _lowercase] = _add_setting(
        "auto", "Code activation", "auto is sigmoid for KL sparsity, ReLU for L1 and top-k, and "
        "otherwise linear.", "Layers", applies=lambda c: not c.variational)
    output: Annotated[Literal["auto", "linear", "sigmoid"], _lowercase] = _add_setting(
        "auto", "Output activation", "auto is sigmoid for pixels in 0..1, and otherwise linear.",
        "Layers", applies=lambda c: c.reconstructs,
        applies_to_data=lambda c, data: data.unit_range)
    tied: bool = _add_setting(
        False, "Tied weights", "The decoder uses the encoder's weights, transposed.", "Layers",
        applies=lambda c: c.reconstructs)
    unit_decoder: bool = _add_setting(
        False, "Unit-length features", "Each code unit's decoder weights have length 1, so that "
        "its activation is the feature's strength.", "Layers",
        applies=lambda c: c.reconstructs and (c.sparsity != "none" or c.unit_decoder))
    bottleneck: Annotated[Literal["plain", "gaussian", "vq"], _lowercase] = _add_setting(
        "plain", "Bottleneck", "A Gaussian bottleneck samples the code, which makes the model "
        "variational. vq replaces it with tokens from a codebook.", "Layers")
    token_size: int = _add_setting(
        2, "Token size", "How many of the code's numbers make one token.", "Layers", 1, 64,
        log=True, applies=lambda c: c.quantised)
    codebook_size: int = _add_setting(
        32, "Codebook size", "How many vectors a token chooses from.", "Layers", 2, 1024,
        log=True, applies=lambda c: c.quantised)
    conditional: bool = _add_setting(
        False, "Conditional", "The encoder and the decoder also get the label, which leaves the "
        "code with style.", "Layers", applies=lambda c: not (c.classifier or c.pretrain),
        applies_to_data=lambda c, data: data.classes)

    loss: Annotated[Literal["auto", "squared", "cross-entropy"], _lowercase] = _add_setting(
        "squared", "Reconstruction loss", "Squared error (a Gaussian likelihood) or cross-entropy "
        "(a Bernoulli one). auto is cross-entropy for a sigmoid output.", "Loss and noise",
        applies=lambda c: c.reconstructs, applies_to_data=lambda c, data: data.unit_range)
    learn_sigma: bool = _add_setting(
        True, "Learn σ", "Learn the Gaussian likelihood's width. Otherwise σ = 1, which often "
        "collapses the posterior.", "Loss and noise",
        applies=lambda c: c.variational and c.loss != "cross-entropy",
        applies_to_data=lambda c, data: c.loss == "squared"
        or c.get_output_activation(data) == "linear")
    kl_warmup: float = _add_setting(
        0.0, "KL warm-up", "The share of training over which β rises from 0.", "Loss and noise",
        0, 1, applies=lambda c: c.variational)
    disentangle: bool = _add_setting(
        False, "Disentangle", "Also penalise the total correlation between the code's dimensions.",
        "Loss and noise", applies=lambda c: c.variational)
    noise: Annotated[
        Literal["gaussian", "masking", "salt-and-pepper", "patches"], _lowercase] = _add_setting(
        "gaussian", "Noise kind", "Add Gaussian noise, zero some values, set some to an extreme, "
        "or hide whole patches or columns.", "Loss and noise", applies=lambda c: c.reconstructs)
    patches_per_side: int = _add_setting(
        4, "Patches a side", "An image is cut into this many rows and columns of patches.",
        "Loss and noise", 2, 16, applies=lambda c: c.reconstructs and c.noise == "patches",
        applies_to_data=lambda c, data: data.kind == "images")
    sparsity: Annotated[Literal["none", "kl", "l1", "top-k"], _lowercase] = _add_setting(
        "none", "Sparsity", "Keep most units quiet: by a KL or L1 penalty, or by keeping only the "
        "k largest.", "Loss and noise", applies=lambda c: c.bottleneck == "plain")
    sparsity_weight: float = _add_setting(
        3.0, "Sparsity weight", "How much the sparsity penalty counts.", "Loss and noise", 0, 1000,
        log=True, live=True, applies=lambda c: c.reconstructs and c.sparsity in ("kl", "l1"))
    revival: float = _add_setting(
        0.0, "Revival weight", "Raises units that fire for no example of a batch, so that they do "
        "not die.", "Loss and noise", 0, 1, log=True,
        applies=lambda c: c.reconstructs and c.sparsity in ("l1", "top-k"))
    contraction: float = _add_setting(
        0.0, "Contraction weight", "Penalises the code's sensitivity to the input, ‖∂h/∂x‖².",
        "Loss and noise", 0, 100, log=True, applies=lambda c: c.reconstructs)
    continuity: float = _add_setting(
        0.0, "Continuity weight", "Keeps the codes of neighbouring inputs close, so that a curve "
        "is not torn.", "Loss and noise", 0, 1000, log=True,
        applies=lambda c: c.reconstructs and c.hidden)
    weight_decay: float = _add_setting(
        0.0, "Weight decay", "Penalises large weights, ½‖W‖².", "Loss and noise", 0, 1, log=True,
        min_nonzero_stop=1e-6)

    pretrain: bool = _add_setting(
        False, "Pretrain layer by layer", "Train each layer as an autoencoder of its own, then "
        "fine-tune the stack.", "Stages", applies=lambda c: not (c.quantised or c.conditional))
    pretrain_share: float = _add_setting(
        0.4, "Pretraining's share", "The share of the epochs that goes to pretraining.", "Stages",
        0.05, 0.95, applies=lambda c: c.pretrain)
    classifier: bool = _add_setting(
        False, "Classifier on top", "Put a softmax on the encoder and train it on labels.",
        "Stages", applies=lambda c: c.bottleneck == "plain" and not (c.conditional or c.flow),
        applies_to_data=lambda c, data: data.classes)
    head: Widths = _add_setting(
        (), "Classifier's layers", "Widths of dense layers between the code and the softmax.",
        "Stages", 1, MAX_WIDTH, applies=lambda c: c.classifier)
    labels: int = _add_setting(
        200, "Labelled examples", "How many training examples the classifier may see with their "
        "labels; all of them, if there are fewer.", "Stages", 10, 1_000_000,
        log=True, applies=lambda c: c.classifier)
    flow: bool = _add_setting(
        False, "Fit a flow", "A last stage learns to carry noise onto the codes, so that the model "
        "can be sampled.", "Stages", applies=lambda c: not c.classifier)
    flow_share: float = _add_setting(
        0.6, "Flow's share", "The share of the epochs that goes to the flow.", "Stages",
        0.05, 0.95, applies=lambda c: c.flow)

    optimiser: Annotated[Literal["adam", "sgd"], _lowercase] = _add_setting(
        "adam", "Optimiser", "Adam, or gradient descent with momentum 0.9.", "Optimiser")
    learning_rate: float = _add_setting(
        0.007, "Learning rate", "The peak step size. Each stage warms up to it, then decays. "
        "Gradient descent scales it down on data that vary widely.", "Optimiser",
        1e-6, 10, log=True, live=True)
    decoder_rate: float = _add_setting(
        1.0, "Decoder's rate", "The decoder's learning rate, as a multiple of the encoder's.",
        "Optimiser", 0.1, 10, log=True, applies=lambda c: c.reconstructs and not c.tied)
    batch_size: int = _add_setting(
        128, "Batch size", "Examples in each gradient step.", "Optimiser", 1, 4096, log=True)
    epochs: int = _add_setting(
        16, "Epochs", "Passes over the training data, all stages together.", "Optimiser",
        1, MAX_EPOCHS, log=True)
    precision: Annotated[Literal["auto", "float32"], _lowercase] = _add_setting(
        "auto", "Precision", "auto trains large nonlinear layers with bfloat16 products, if the "
        "CPU has them. Weights and all measurements stay float32.", "Optimiser")
    seed: int = _add_setting(
        0, "Seed", "Fixes the starting weights, the order of the data and the noise.", "Optimiser",
        0, 2**31 - 1)
    # fmt: on

    # Not a setting: the settings that `adapt_to` may still replace. It takes part in equality and
    # in JSON, so equal configs train alike on any data. It is empty in the config of a run.
    adaptive: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @classmethod
    def preset(cls, name: str, /, **overrides: Any) -> Self:
        """Return a preset, whose settings adapt to the data unless they are in `overrides`."""
        if name not in PRESETS:
            raise LabError(f"There is no preset '{name}'. Choose from {', '.join(PRESETS)}.")
        return cls._create(PRESETS[name].settings, ADAPTIVE_SETTINGS, overrides)

    def replace_settings(self, /, **overrides: Any) -> Self:
        return self._create(self.get_values(), self.adaptive, overrides)

    def adapt_to(self, schema: Schema) -> Self:
        """Return a config with the adaptive settings fitted to the data, and none left adaptive."""
        if not self.adaptive:
            return self
        values = self.get_values() | adapt_settings(self.get_values(), schema, self.adaptive)
        return self._create(values, (), {"epochs": min(values["epochs"], MAX_EPOCHS)})

    def get_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def list_effective_settings(self, schema: Schema) -> list[str]:
        """Return the settings that affect this network on this data."""
        return [
            name
            for name, setting in SETTINGS.items()
            if setting.applies(self) and setting.applies_to_data(self, schema)
        ]

    def get_output_activation(self, schema: Schema) -> str:
        return "sigmoid" if schema.unit_range and self.output != "linear" else "linear"

    def get_differences(self, other: Config) -> dict[str, Any]:
        values = self.get_values().items()
        return {name: value for name, value in values if value != getattr(other, name)}

    @property
    def variational(self) -> bool:
        return self.bottleneck == "gaussian"

    @property
    def quantised(self) -> bool:
        return self.bottleneck == "vq"

    @property
    def convolutional(self) -> bool:
        return self.layers != "dense"

    @property
    def has_prior(self) -> bool:
        return self.flow or self.bottleneck != "plain"

    @property
    def reconstructs(self) -> bool:
        """False for a classifier trained from scratch, whose decoder is never used."""
        return self.pretrain or not self.classifier

    @property
    def code_nonlinearity(self) -> str:
        if self.variational:
            return "linear"
        automatic = {"kl": "sigmoid", "l1": "relu", "top-k": "relu", "none": "linear"}
        return automatic[self.sparsity] if self.code_activation == "auto" else self.code_activation

    @classmethod
    def _create(
        cls, values: dict[str, Any], adaptive: tuple[str, ...], overrides: dict[str, Any]
    ) -> Self:
        if unknown := overrides.keys() - SETTINGS.keys():
            raise LabError(f"There is no setting '{min(unknown)[:40]}'.")
        remaining = tuple(name for name in adaptive if name not in overrides)
        try:
            return cls(**values | overrides, adaptive=remaining)
        except ValidationError as error:
            raise _convert_validation_error(error) from None

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        for name, setting in SETTINGS.items():
            value = getattr(self, name)
            if isinstance(value, tuple) and len(value) > MAX_LAYERS:
                raise LabError(f"{name}: the limit is {MAX_LAYERS} layers, not {len(value)}.")
            if setting.low is None or setting.high is None:
                continue
            for number in value if isinstance(value, tuple) else [value]:
                if 0 < abs(number) < 1e-30:  # training would round it to zero
                    raise LabError(f"{name}: {number:g} is too small to compute with. Use 0.")
                if not setting.low <= number <= setting.high:
                    limits = f"{setting.low:,} to {setting.high:,}"
                    raise LabError(f"{name}: {number:,} is outside the limits, {limits}.")
        return self

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        kl = self.sparsity == "kl"
        conflicts = {
            "A Gaussian bottleneck has its own KL term and takes no sparsity: set sparsity to "
            "none.": self.variational and self.sparsity != "none",
            "A classifier never samples the code: use a plain bottleneck, or no classifier.":
                self.variational and self.classifier,
            "KL sparsity needs activations in (0, 1): use a sigmoid code, or L1 or top-k.":
                kl and self.code_nonlinearity != "sigmoid",
            "Pretraining with KL sparsity needs sigmoid hidden layers: change the activation, or "
            "use L1 or top-k.":
                kl and self.pretrain and self.hidden and self.activation != "sigmoid",
            "Cross-entropy needs a sigmoid output: use the squared loss with a linear one.":
                self.loss == "cross-entropy" and self.output == "linear",
            "Convolutional layers need at least one hidden layer, such as 16-32.":
                self.layers == "convolutional" and not self.hidden,
            "Tokens are chosen from all of the code's numbers, which leaves nothing to be sparse: "
            "set sparsity to none.": self.quantised and self.sparsity != "none",
            "Pretraining and a classifier bypass the codebook: use neither, or a plain bottleneck.":
                self.quantised and (self.pretrain or self.classifier),
            f"The code must split into whole tokens: latent={self.latent} is not a multiple of "
            f"token_size={self.token_size}.": self.quantised and self.latent % self.token_size,
            "A conditional model is given the label, so a classifier has nothing to find: use one "
            "of the two.": self.conditional and self.classifier,
            "Pretraining gives no layer the label: use a conditional model or pretraining.":
                self.conditional and self.pretrain,
            "A conditional model needs a hidden layer, in which the label and the code can "
            "interact.": self.conditional and not self.hidden,
            "The total correlation is that of a posterior: use a Gaussian bottleneck, or set "
            "disentangle to false.": self.disentangle and not self.variational,
            f"Disentangling needs a dense code of at most {MAX_DISENTANGLED_SIZE} numbers.":
                self.disentangle
                and (self.latent > MAX_DISENTANGLED_SIZE or self.layers == "spatial"),
            "A flow's codes are for the decoder, which a classifier drops: use one of the two.":
                self.flow and self.classifier,
        }  # fmt: skip
        for reason, is_conflicting in conflicts.items():
            if is_conflicting:
                raise LabError(reason)
        return self


SETTINGS: dict[str, Setting] = {
    name: next(item for item in field.metadata if isinstance(item, Setting))
    for name, field in Config.model_fields.items()
    if name != "adaptive"
}


def get_choices(name: str) -> tuple[str, ...]:
    """Return the allowed values of an enumerated setting, or () for any other."""
    return tuple(v for v in get_args(Config.model_fields[name].annotation) if isinstance(v, str))


def format_setting(value: Any) -> str:
    """Format a value for links, flags and tables. Config parses the text to the same value."""
    if isinstance(value, tuple):
        return "-".join(map(str, value)) or "none"
    return str(value).lower().removesuffix(".0")


def _convert_validation_error(error: ValidationError) -> LabError:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return LabError(str(first["ctx"]["error"]))
    name, value = str(first["loc"][0]), str(first["input"])[:40]
    if choices := get_choices(name):
        expected = f"one of {', '.join(choices)}"
    else:
        expected = EXPECTED_VALUES[type(Config.model_fields[name].default)]
    return LabError(f"{name} cannot be '{value}': expected {expected}.")
