"""The terms of the loss, L = Σ weight × value. Their formulas are in `losses`.

To add one, subclass `LossTerm` or `CodePenalty`, list it in `REGULARISERS` and declare its weight
setting. Training, the records, the loss curves and the displayed formula all read this table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from aecore.models import losses
from aecore.models.categorical import compute_column_cross_entropies, split_features
from aecore.models.flow import compute_flow_loss
from aecore.models.layers import LayerStack
from aecore.models.outputs import EncoderOutput, ForwardOutput
from aecore.randomness import sample_normal_like

type LikelihoodName = Literal[
    "squared",
    "cross-entropy",
    "gaussian",
    "categorical",
    "squared+categorical",
    "gaussian+categorical",
]

MIN_LOG_SIGMA = -6  # keeps the Gaussian likelihood of an exact reconstruction finite
MAX_PAIRWISE_ROWS = 256  # a pairwise term compares every two rows of a chunk


class LossContext(NamedTuple):
    """What a term may depend on, other than the batch: the network and the training stage."""

    network: LayerStack
    supervised: bool
    likelihood: LikelihoodName
    list_trainable_weights: Callable[[], list[str]]  # the names of those that the stage updates
    fits_flow: bool = False  # the autoencoder is frozen, and only the flow learns


class BatchContext(NamedTuple):
    labels: Tensor | None
    generator: torch.Generator


class TermDescription(NamedTuple):
    """How to display a term."""

    label: str
    weight_symbol: str = ""  # such as "β"; empty if the weight is the constant 1
    weight_setting: str | None = None  # None if the weight is a constant
    constant_weight: float = 1.0  # applies if `weight_setting` is None


class LossTerm(ABC):
    name: str  # its key in records and metrics
    needs_input_gradient = False  # whether its value differentiates the encoder by its input
    trains_flow = False  # whether it has a gradient in the flow stage

    @abstractmethod
    def is_active(self, context: LossContext) -> bool: ...

    @abstractmethod
    def get_description(self, context: LossContext) -> TermDescription:
        """Its label, and the source of its weight."""

    @abstractmethod
    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        """A scalar: summed over features, averaged over the batch, and not yet weighted."""


class CodePenalty(LossTerm):
    """A term that depends only on the encoder. It is evaluated before the bottleneck."""

    @abstractmethod
    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor: ...


class Likelihood(NamedTuple):
    """A model of p(x|z), whose negative log is the reconstruction loss."""

    description: TermDescription
    compute_loss: Callable[[LayerStack, ForwardOutput], Tensor]


def average_over_chunks(
    function: Callable[..., Tensor], tensors: Sequence[Tensor], max_rows: int = MAX_PAIRWISE_ROWS
) -> Tensor:
    """The mean of a pairwise `function`. The chunks are strided, since rows may be sorted."""
    count = -(-len(tensors[0]) // max_rows)
    values = [function(*(t[start::count] for t in tensors)) for start in range(count)]
    return torch.stack(values).mean()


def get_log_sigma(network: LayerStack) -> Tensor:
    """log σ of the Gaussian likelihood."""
    return network.weights["log_sigma"].clamp(min=MIN_LOG_SIGMA)


def compute_table_loss(
    network: LayerStack, output: ForwardOutput, has_sigma: bool = False
) -> Tensor:
    """The cross-entropy of each categorical column, plus a Gaussian's loss on the numeric ones."""
    columns = network.schema.categorical_columns
    (x_hat, logits), (x, one_hot) = (
        split_features(t, columns) for t in (output.logits, output.target)
    )
    cross_entropy = compute_column_cross_entropies(logits, one_hot).sum(1).mean()
    if has_sigma:
        return losses.compute_gaussian_nll(x_hat, x, get_log_sigma(network)) + cross_entropy
    return 0.5 * losses.compute_squared_error(x_hat, x) + cross_entropy


LIKELIHOODS: dict[LikelihoodName, Likelihood] = {
    # A Gaussian with σ = 1, without its constant.
    "squared": Likelihood(
        TermDescription("squared error", "½", constant_weight=0.5),
        lambda network, output: losses.compute_squared_error(output.prediction, output.target),
    ),
    # A Bernoulli distribution for each feature.
    "cross-entropy": Likelihood(
        TermDescription("cross-entropy"),
        lambda network, output: losses.compute_cross_entropy(output.logits, output.target),
    ),
    # A Gaussian with one σ for all features.
    "gaussian": Likelihood(
        TermDescription("−log p(x|z)"),
        lambda network, output: losses.compute_gaussian_nll(
            output.prediction, output.target, get_log_sigma(network)
        ),
    ),
    # A softmax for each categorical column of a table, and one of the Gaussians for its numbers.
    "categorical": Likelihood(TermDescription("cross-entropy"), compute_table_loss),
    "squared+categorical": Likelihood(
        TermDescription("½ squared error + cross-entropy"), compute_table_loss
    ),
    "gaussian+categorical": Likelihood(
        TermDescription("−log p(x|z)"), partial(compute_table_loss, has_sigma=True)
    ),
}


class Reconstruction(LossTerm):
    """The distance from the decoder's output to the uncorrupted input."""

    name = "reconstruction"

    def is_active(self, context: LossContext) -> bool:
        return not context.supervised

    def get_description(self, context: LossContext) -> TermDescription:
        return LIKELIHOODS[context.likelihood].description

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        return LIKELIHOODS[context.likelihood].compute_loss(context.network, output)


class Classification(LossTerm):
    """The cross-entropy of the labels under the head's softmax."""

    name = "classification"

    def is_active(self, context: LossContext) -> bool:
        return context.supervised

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("label cross-entropy")

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        assert batch.labels is not None
        return losses.compute_classification_loss(output.logits, batch.labels)


class Sparsity(CodePenalty):
    """Keeps most units near 0 for each example. Top-k sparsity needs no term: it is a layer's."""

    name = "sparsity"

    def is_active(self, context: LossContext) -> bool:
        return not context.supervised and context.network.config.sparsity in ("kl", "l1")

    def get_description(self, context: LossContext) -> TermDescription:
        label = "sparsity KL" if context.network.config.sparsity == "kl" else "L1 of the code"
        return TermDescription(label, "λ", "sparsity_weight")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        config = context.network.config
        if config.sparsity == "kl":
            return losses.compute_sparsity_kl(output.activations, config.sparsity_target)
        return losses.compute_l1_norm(output.activations)


class Revival(CodePenalty):
    """Raises each unit that fires for no example of the batch: no other gradient reaches it."""

    name = "revival"

    def is_active(self, context: LossContext) -> bool:
        config = context.network.config
        return not context.supervised and config.sparsity in ("l1", "top-k") and config.revival > 0

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("deficit of silent units", "κ", "revival")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        return compute_unit_deficits(context.network, output).sum()


def compute_unit_deficits(network: LayerStack, output: EncoderOutput) -> Tensor:
    a = output.pre_activations
    thresholds = a.new_zeros(())
    if network.config.sparsity == "top-k":
        largest = a.detach().topk(network.count_kept_units(output.layers[-1]), sorted=False)
        thresholds = largest.values.amin(1, keepdim=True).relu()
    return losses.compute_firing_deficit(a, thresholds)


class Contraction(CodePenalty):
    """Makes the code insensitive to small changes of the input."""

    name = "contraction"
    needs_input_gradient = True

    def is_active(self, context: LossContext) -> bool:
        return not context.supervised and context.network.config.contraction > 0

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("‖∂h/∂x‖²", "γ", "contraction")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        h, weight = (
            output.activations,
            context.network.weights[f"encoder.{output.layers[-1]}.weight"],
        )
        with torch.enable_grad():  # evaluation runs under no_grad
            if len(output.layers) == 1 and weight.ndim == 2:  # one dense layer has a closed form
                return losses.compute_layer_contraction(h, output.pre_activations, weight)
            signs = sample_normal_like(h, batch.generator).sign()
            return losses.estimate_contraction(h, output.inputs, signs)


class Continuity(CodePenalty):
    """Keeps the codes of neighbouring inputs close. A torn curve is a local minimum without it."""

    name = "continuity"

    def is_active(self, context: LossContext) -> bool:
        config = context.network.config
        return not context.supervised and config.continuity > 0 and bool(config.hidden)

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("spread of neighbours", "ν", "continuity")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        # Neighbours are closer in a larger set, so evaluation uses chunks of the batch size too.
        max_rows = min(context.network.config.batch_size, MAX_PAIRWISE_ROWS)
        tensors = (output.activations, output.target)
        return average_over_chunks(losses.compute_neighbour_spread, tensors, max_rows)


class WeightDecay(LossTerm):
    """Shrinks the weight matrices that the stage trains."""

    name = "decay"
    trains_flow = True

    def is_active(self, context: LossContext) -> bool:
        return context.network.config.weight_decay > 0

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("½‖W‖²", "α", "weight_decay")

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        names = (name for name in context.list_trainable_weights() if name.endswith("weight"))
        return losses.compute_weight_decay(context.network.weights[name] for name in names)


class FlowMatching(LossTerm):
    """Fits the flow from noise to the codes of the frozen autoencoder."""

    name = "flow"
    trains_flow = True

    def is_active(self, context: LossContext) -> bool:
        return context.fits_flow

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("flow matching")

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        weights = context.network.weights
        return compute_flow_loss(weights, output.activations, batch.labels, batch.generator)


# The formula lists the data terms, then the bottleneck's own terms, then the regularisers.
DATA_TERMS: tuple[LossTerm, ...] = (Reconstruction(), Classification(), FlowMatching())
REGULARISERS: tuple[LossTerm, ...] = (
    Sparsity(),
    Revival(),
    Contraction(),
    Continuity(),
    WeightDecay(),
)
