"""A stage's objective: its loss terms, their weights and values, and the weights that it trains."""

import torch
from torch import Tensor

from aecore.data.columns import count_numeric_features
from aecore.models.loss_terms import (
    DATA_TERMS,
    REGULARISERS,
    BatchContext,
    CodePenalty,
    LikelihoodName,
    LossContext,
    LossTerm,
    TermDescription,
)
from aecore.models.network import Network
from aecore.models.outputs import EncoderOutput
from aecore.training.plan import Plan, Stage

# Weight settings whose effective value depends on the step.
SETTING_SCHEDULES = {"beta": Plan.get_beta_at}


def samples_code(network: Network, stage: Stage) -> bool:
    return network.get_bottleneck(stage).is_stochastic


def get_likelihood(network: Network, stage: Stage) -> LikelihoodName:
    """The reconstruction loss of `stage`; for a supervised stage, that of the first layer."""
    reconstructs_data = stage.layers.start == 0 or stage.supervised
    has_sigmoid_output = network.output_activation == "sigmoid"
    if reconstructs_data and has_sigmoid_output and network.config.loss != "squared":
        return "cross-entropy"
    if reconstructs_data and network.schema.categorical_columns:
        if not count_numeric_features(network.schema):
            return "categorical"
        return "gaussian+categorical" if samples_code(network, stage) else "squared+categorical"
    return "gaussian" if samples_code(network, stage) else "squared"


def describe_loss_term(network: Network, stage: Stage, name: str) -> TermDescription:
    """The label and weight symbol of term `name`, which may be active only in another stage."""
    terms = (*DATA_TERMS, *network.get_bottleneck().loss_terms, *REGULARISERS)
    term = {term.name: term for term in terms}[name]
    return term.get_description(_create_loss_context(network, stage))


def get_term_weights(network: Network, stage: Stage, plan: Plan, step: int) -> dict[str, float]:
    """The weight of each active term at `step`, in formula order. The loss is Σ weight × value."""
    context, weights = _create_loss_context(network, stage), {}
    for term in _list_active_terms(network, stage, context):
        description = term.get_description(context)
        setting = description.weight_setting
        if setting is None:
            weights[term.name] = description.constant_weight
        elif setting in SETTING_SCHEDULES:
            weights[term.name] = SETTING_SCHEDULES[setting](plan, step)
        else:
            weights[term.name] = getattr(network.config, setting)
    return weights


def list_trainable_weights(network: Network, stage: Stage) -> list[str]:
    """The names of the weights that `stage` updates."""
    if stage.task == "flow":
        return [name for name in network.weights if name.startswith("flow.")]
    prefixes = [f"encoder.{index}." for index in stage.layers]
    prefixes += ["head."] if stage.supervised else [f"decoder.{index}." for index in stage.layers]
    likelihood = get_likelihood(network, stage)
    prefixes += network.get_bottleneck(stage).list_trainable_prefixes(network.config, likelihood)
    return [name for name in network.weights if name.startswith(tuple(prefixes))]


def compute_loss_terms(
    network: Network,
    stage: Stage,
    x: Tensor,
    labels: Tensor | None,
    generator: torch.Generator,
    skip_frozen: bool = False,
) -> dict[str, Tensor]:
    """Run a forward pass on `x`, and return the unweighted value of each active term.

    With `skip_frozen`, the flow stage omits the autoencoder's terms, which it cannot change.

    Stored runs replay exactly only if the evaluation order is unchanged: it fixes the order of the
    random samples, and the order in which autograd sums, and therefore rounds, the gradients.
    """
    context, batch = _create_loss_context(network, stage), BatchContext(labels, generator)
    terms = _list_active_terms(network, stage, context)
    if is_flow_only := skip_frozen and context.fits_flow:
        terms = [term for term in terms if term.trains_flow]
    values: dict[str, Tensor] = {}

    def compute_code_penalties(encoded: EncoderOutput) -> None:
        for term in reversed(terms):
            if isinstance(term, CodePenalty):
                values[term.name] = term.compute_value(context, encoded, batch)

    output = network.forward(
        x,
        labels,
        stage=stage,
        generator=generator,
        track_input_gradient=any(term.needs_input_gradient for term in terms),
        encoder_hook=compute_code_penalties,
        skip_decoder=is_flow_only,
    )
    for term in terms:
        if term.name not in values:
            values[term.name] = term.compute_value(context, output, batch)
    return values


def _create_loss_context(network: Network, stage: Stage) -> LossContext:
    likelihood = get_likelihood(network, stage)
    return LossContext(
        network,
        stage.supervised,
        likelihood,
        lambda: list_trainable_weights(network, stage),
        stage.task == "flow",
    )


def _list_active_terms(network: Network, stage: Stage, context: LossContext) -> list[LossTerm]:
    terms = (*DATA_TERMS, *network.get_bottleneck(stage).loss_terms, *REGULARISERS)
    return [term for term in terms if term.is_active(context)]
