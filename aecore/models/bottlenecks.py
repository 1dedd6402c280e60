"""Bottlenecks: what the decoder receives, given the encoder's output.

To add one, subclass `Bottleneck` and list it in `BOTTLENECKS` under its `bottleneck` setting value.
It declares its own weights, their initial values and its loss terms.
"""

from functools import partial

import torch
from torch import Tensor

from aecore.config.settings import Config
from aecore.models import losses
from aecore.models.layers import LayerStack, Weights
from aecore.models.loss_terms import (
    BatchContext,
    CodePenalty,
    LikelihoodName,
    LossContext,
    LossTerm,
    TermDescription,
    average_over_chunks,
)
from aecore.models.outputs import EncoderOutput, ForwardOutput, Posterior
from aecore.models.quantisation import look_up_tokens, quantise_code

type WeightShapes = dict[str, tuple[int, ...]]

LOG_VARIANCE_RANGE = (-20.0, 10.0)  # without bounds, exp() overflows and the loss becomes NaN


class Bottleneck:
    """The identity: the decoder receives the encoder's activations. Subclasses override this."""

    is_stochastic = False  # whether the code is sampled from a posterior
    loss_terms: tuple[LossTerm, ...] = ()

    def get_weight_shapes(self, config: Config, layer_shapes: WeightShapes) -> WeightShapes:
        """The weights that it adds to the encoder's and the decoder's `layer_shapes`."""
        return {}

    def initialise_weights(self, config: Config, weights: Weights) -> None:
        """Adjust its weights in place, after the default initialisation."""

    def list_trainable_prefixes(self, config: Config, likelihood: LikelihoodName) -> list[str]:
        """Prefixes of the names of its weights that the optimiser updates."""
        return []

    def compute_posterior(
        self, network: LayerStack, hidden: Tensor, activations: Tensor
    ) -> Posterior | None:
        """q(z|x), from the code layer's input `hidden` and its output `activations`."""
        return None

    def compute_code(
        self, network: LayerStack, output: EncoderOutput, generator: torch.Generator | None
    ) -> Tensor:
        """The decoder's input. It must be deterministic if `generator` is None."""
        return output.activations

    def project_code(self, network: LayerStack, z: Tensor) -> Tensor:
        """The code nearest to `z` that can pass the bottleneck."""
        return z

    def sample_prior(
        self, network: LayerStack, count: int, generator: torch.Generator
    ) -> Tensor | None:
        """`count` codes from p(z), or None if training assumes no prior."""
        return None


class GaussianKL(CodePenalty):
    """KL(q(z|x) ‖ p(z)). With β = 1, it and the reconstruction term sum to minus the ELBO."""

    name = "kl"

    def is_active(self, context: LossContext) -> bool:
        return True

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("KL", "β", "beta")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        assert output.posterior is not None
        return losses.compute_gaussian_kl(*output.posterior).sum()


class TotalCorrelation(LossTerm):
    """How much the code's dimensions depend on each other. It is one part of the KL term."""

    name = "correlation"

    def is_active(self, context: LossContext) -> bool:
        return context.network.config.disentangle

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("correlation estimate", "τ", "correlation_weight")

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        assert output.posterior is not None
        example_count = context.network.schema.examples
        estimate = partial(losses.estimate_total_correlation, example_count=example_count)
        return average_over_chunks(estimate, (output.code, *output.posterior))


class GaussianBottleneck(Bottleneck):
    """A variational autoencoder: z ~ q(z|x) = N(μ, σ²), with the prior p(z) = N(0, 1).

    The code layer computes μ, and a parallel layer of the same shape computes log σ². The weight
    `log_sigma` is the width of the Gaussian likelihood p(x|z), which the ELBO needs.
    """

    is_stochastic = True
    loss_terms = (GaussianKL(), TotalCorrelation())

    def get_weight_shapes(self, config: Config, layer_shapes: WeightShapes) -> WeightShapes:
        index = len(config.hidden)
        return {
            f"variance.{index}.weight": layer_shapes[f"encoder.{index}.weight"],
            f"variance.{index}.bias": layer_shapes[f"encoder.{index}.bias"],
            "log_sigma": (),
        }

    def initialise_weights(self, config: Config, weights: Weights) -> None:
        # With small variances, the code lowers the reconstruction loss by more than its KL costs
        # from the first step, so the posterior does not collapse.
        index = len(config.hidden)
        weights[f"variance.{index}.weight"] *= 0.1
        weights[f"variance.{index}.bias"] -= 4
        if config.learn_sigma:
            weights["log_sigma"] -= 2

    def list_trainable_prefixes(self, config: Config, likelihood: LikelihoodName) -> list[str]:
        learns_sigma = likelihood.startswith("gaussian") and config.learn_sigma
        return ["variance.", "log_sigma"] if learns_sigma else ["variance."]

    def compute_posterior(
        self, network: LayerStack, hidden: Tensor, activations: Tensor
    ) -> Posterior:
        log_variance = network.apply_encoder_layer(network.depth - 1, hidden, prefix="variance")
        return Posterior(activations, log_variance.clamp(*LOG_VARIANCE_RANGE))

    def compute_code(
        self, network: LayerStack, output: EncoderOutput, generator: torch.Generator | None
    ) -> Tensor:
        assert output.posterior is not None
        posterior = output.posterior
        return posterior.mean if generator is None else posterior.sample_code(generator)

    def sample_prior(self, network: LayerStack, count: int, generator: torch.Generator) -> Tensor:
        return torch.randn(count, network.code_size, generator=generator)


class Codebook(CodePenalty):
    """‖sg(h) − e‖² moves each chosen vector e to the encoder's output h. sg stops the gradient."""

    name = "codebook"

    def is_active(self, context: LossContext) -> bool:
        return True

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("codebook")

    def compute_value(
        self, context: LossContext, output: EncoderOutput, batch: BatchContext
    ) -> Tensor:
        h = output.activations.detach()
        return losses.compute_squared_error(
            quantise_code(h, context.network.weights["codebook"]), h
        )


class Commitment(LossTerm):
    """‖h − sg(e)‖² keeps the encoder's output near the vectors that it has chosen."""

    name = "commitment"

    def is_active(self, context: LossContext) -> bool:
        return True

    def get_description(self, context: LossContext) -> TermDescription:
        return TermDescription("commitment", "β", "commitment")

    def compute_value(
        self, context: LossContext, output: ForwardOutput, batch: BatchContext
    ) -> Tensor:
        return losses.compute_squared_error(output.activations, output.code.detach())


class QuantisedBottleneck(Bottleneck):
    """A VQ-VAE: each token of the code becomes its nearest vector in `codebook`.

    That choice has no gradient, so the decoder's gradient passes straight through to the encoder.
    The prior is uniform over the tokens.
    """

    loss_terms = (Codebook(), Commitment())

    def get_weight_shapes(self, config: Config, layer_shapes: WeightShapes) -> WeightShapes:
        return {"codebook": (config.codebook_size, config.token_size)}

    def list_trainable_prefixes(self, config: Config, likelihood: LikelihoodName) -> list[str]:
        return ["codebook"]

    def compute_code(
        self, network: LayerStack, output: EncoderOutput, generator: torch.Generator | None
    ) -> Tensor:
        h = output.activations
        return self.project_code(network, h).detach() + (h - h.detach())

    def project_code(self, network: LayerStack, z: Tensor) -> Tensor:
        return quantise_code(z, network.weights["codebook"])

    def sample_prior(self, network: LayerStack, count: int, generator: torch.Generator) -> Tensor:
        config = network.config
        shape = (count, network.code_size // config.token_size)
        tokens = torch.randint(config.codebook_size, shape, generator=generator)
        return look_up_tokens(tokens, network.weights["codebook"])


BOTTLENECKS: dict[str, Bottleneck] = {
    "plain": Bottleneck(),
    "gaussian": GaussianBottleneck(),
    "vq": QuantisedBottleneck(),
}
