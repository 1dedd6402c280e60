"""Detects training that has failed, relative to the untrained network, and finds a way back."""

from collections.abc import Sequence
from math import exp, log, pi
from typing import NamedTuple

from aecore.config.settings import SETTINGS, Config
from aecore.config.spec import infer_preset
from aecore.data import Schema
from aecore.data.columns import count_columns, count_numeric_features
from aecore.models.layers import get_code_size
from aecore.models.network import Network
from aecore.training.objective import get_likelihood
from aecore.training.plan import Plan
from aecore.training.records import Record

# Errors as multiples of the untrained network's. Heavy noise, a large β or a strong penalty drive
# a network towards the mean example, which has a ratio of 1; an unstable optimiser goes far above.
WORSE_RATIO = 1.25
SPIKE_RATIO = 2.0
UNLEARNED_RATIO = 0.95


class Recovery(NamedTuple):
    step: int  # the last healthy step
    learning_rate: float


def describe_divergence(plan: Plan, schema: Schema, step: int) -> str:
    cause = f"Training diverged at step {step:,}, and stopped at its last finite state."
    return f"{cause} {_format_advice(plan, schema, step)}"


def check_final_result(plan: Plan, network: Network, records: Sequence[Record]) -> str | None:
    """Return why a run that has taken all of its steps has failed, or None if it has not.

    Earlier steps are not judged, because a run often recovers from a spike as its rate decays.
    """
    last, schema = records[-1], network.schema
    # The smallest of the three is used: overfitting raises only the test values, and training on
    # heavy noise only the error on clean inputs.
    ratio = min(
        _get_test_ratio(last, records[0], schema),
        _get_loss_ratio(last.test, records[0], plan, network),
        _get_loss_ratio(last.test | last.train, records[0], plan, network),
    )
    spike = next((r for r in records if _is_spike(r, records[0], plan, network)), None)
    measure = "error" if "error" in last.test else "classification loss"
    if ratio > WORSE_RATIO:
        test_ratio = _get_test_ratio(last, records[0], schema)
        cause = f"its {measure} is {test_ratio:,.1f} times that of the untrained network"
    elif spike and ratio > UNLEARNED_RATIO:
        cause = f"its {measure} spiked at step {spike.step:,}, and it is no better than untrained"
    elif "flow" in last.test:
        return _check_flow(plan, schema, records)
    else:
        return None
    step = (spike or last).step
    return f"Training diverged: {cause}. {_format_advice(plan, schema, step)}"


def _check_flow(plan: Plan, schema: Schema, records: Sequence[Record]) -> str | None:
    last = records[-1]
    ratio = min(_get_flow_ratio(t, plan, schema) for t in (last.test, last.test | last.train))
    # A spike is judged on the training batches, because a few test codes may be outliers.
    spike = next((r for r in records if _get_flow_ratio(r.train, plan, schema) > SPIKE_RATIO), None)
    if ratio > WORSE_RATIO:
        cause = f"its flow's loss is {ratio:,.1f} times that of an untrained flow"
    elif spike and ratio > UNLEARNED_RATIO:
        cause = f"its flow's loss spiked at step {spike.step:,}, and it is no better than untrained"
    else:
        return None
    return f"Training diverged: {cause}. {_format_advice(plan, schema, (spike or last).step)}"


def _get_flow_ratio(terms: dict[str, float], plan: Plan, schema: Schema) -> float:
    """With zero velocity, the loss is E‖z − ε‖², which is 2 for each standardised dimension."""
    return terms.get("flow", 0) / (2 * get_code_size(plan.config, schema))


def find_recovery(plan: Plan, schema: Schema, records: Sequence[Record], step: int) -> Recovery:
    """Return where and how to continue a run that failed at `step`."""
    ratios = {record.step: _get_test_ratio(record, records[0], schema) for record in records}
    for record in records:
        if (flow_ratio := _get_flow_ratio(record.train, plan, schema)) > WORSE_RATIO:
            ratios[record.step] = flow_ratio
    first_bad_step = next((s for s, ratio in ratios.items() if ratio > SPIKE_RATIO), step)
    rate = suggest_learning_rate(plan, schema, first_bad_step)
    # Units can be dead before the error shows it, so no step taken at the failing rate is trusted.
    unsafe_rate = max(2 * rate, min(plan.get_config_at(first_bad_step).learning_rate, 5 * rate))
    rate_steps = [0, *(c.step for c in plan.changes if c.setting == "learning_rate")]
    healthy_step = first_bad_step
    for rate_step in reversed([s for s in rate_steps if s <= first_bad_step]):
        if plan.get_config_at(rate_step).learning_rate < unsafe_rate:
            break
        healthy_step = rate_step
    if healthy_step == 0 and find_default_rate(plan.config, schema) >= plan.config.learning_rate:
        # The initial rate was an ordinary one, so something later made it unstable.
        earlier = (s for s in ratios if s < first_bad_step)
        best_step = min(earlier, key=ratios.__getitem__, default=0)
        healthy_step = best_step if ratios[best_step] < UNLEARNED_RATIO else 0
    return Recovery(healthy_step, rate)


def suggest_learning_rate(plan: Plan, schema: Schema, step: int) -> float:
    """Return a tenth of the rate at `step`, or the default rate if that is lower."""
    rate = min(plan.get_config_at(step).learning_rate / 10, find_default_rate(plan.config, schema))
    return max(float(f"{rate:.2g}"), SETTINGS["learning_rate"].low or 0)


def has_unusual_learning_rate(plan: Plan, schema: Schema, step: int) -> bool:
    """Return whether the rate was several times the default at any step up to `step`."""
    steps = [0, *(change.step for change in plan.changes if change.step <= step)]
    max_rate = max(plan.get_config_at(step).learning_rate for step in steps)
    return max_rate > 4 * find_default_rate(plan.config, schema)


def find_default_rate(config: Config, schema: Schema) -> float:
    preset = Config.preset(infer_preset(schema, config))
    if preset.optimiser != config.optimiser:  # a rate that suits one can be too high for the other
        preset = Config.preset("deep")
    return preset.adapt_to(schema).learning_rate


def _format_advice(plan: Plan, schema: Schema, step: int) -> str:
    rate = plan.get_config_at(step).learning_rate
    suggested_rate = suggest_learning_rate(plan, schema, step)
    return f"Lower the learning rate from {rate:g} to {suggested_rate:g}."


def _is_spike(record: Record, untrained: Record, plan: Plan, network: Network) -> bool:
    if _get_test_ratio(record, untrained, network.schema) <= SPIKE_RATIO:
        return False
    is_last_stage = record.step > plan.stages[-1].start
    is_noisy = plan.get_config_at(record.step - 1).noise_level > 0
    if is_noisy and is_last_stage:  # clean inputs are then unlike those that it is trained on
        return _get_loss_ratio(record.test, untrained, plan, network) > WORSE_RATIO
    return True


def _get_test_ratio(record: Record, untrained: Record, schema: Schema) -> float:
    if "error" in record.test:
        return record.test["error"] / max(untrained.test["error"], 1e-12)
    return record.test["classification"] / _get_chance_loss(schema)


def _get_loss_ratio(
    terms: dict[str, float], untrained: Record, plan: Plan, network: Network
) -> float:
    """Compare the last stage's data term, which includes its input noise, with the untrained."""
    stage, feature_count = plan.stages[-1], network.schema.features
    if stage.supervised:
        return terms["classification"] / _get_chance_loss(network.schema)
    loss, reference = terms["reconstruction"], untrained.test["error"]
    match get_likelihood(network, stage):
        case "cross-entropy" | "categorical" | "squared+categorical":
            reference = untrained.test["reconstruction"]
        case "gaussian":  # the largest squared error that can have this negative log-likelihood
            loss = feature_count / (2 * pi) * exp(min(2 * loss / feature_count - 1, 100))
        case "gaussian+categorical":  # the same ratio, from the excess loss of a column
            excess = (loss - _get_marginal_loss(network)) / count_columns(network.schema)
            return exp(min(2 * excess, 100))
    return loss / max(reference, 1e-12)


def _get_marginal_loss(network: Network) -> float:
    """−log p(x) of a table under independent columns: unit Gaussians and category frequencies."""
    schema, mean = network.schema, network.weights["mean"]
    frequencies = (mean[column.features] for column in schema.categorical_columns)
    entropy = -sum(p.xlogy(p).sum().item() for p in frequencies)
    return entropy + count_numeric_features(schema) * (1 + log(2 * pi)) / 2


def _get_chance_loss(schema: Schema) -> float:
    return log(max(len(schema.classes), 2))
