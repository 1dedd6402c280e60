"""What is wrong with a trained network, and the settings that fix it."""

from collections.abc import Callable, Mapping
from math import ceil
from typing import Any, NamedTuple

from aecore.config.presets import TUNED_EXAMPLE_COUNT
from aecore.config.settings import MAX_EPOCHS, MAX_WIDTH, Config
from aecore.data.text import format_count
from aecore.training.health import find_default_rate, has_unusual_learning_rate
from aecore.training.records import find_dead_units, is_posterior_collapsed
from aecore.training.snapshot import Snapshot
from aeui.panels.base import cache_per_object, get_last_network_stage

MIN_PROGRESS = 0.75  # of the last stage; earlier, slow progress is no fault
COLLAPSE_MIN_PROGRESS = 0.15  # an untrained network has no active unit either
MAX_DEAD_FRACTION = 0.25
MIN_SPARSE_CODE_SIZE = 16
PCA_TOLERANCE = 1.05  # as a multiple of PCA's error
OVERFITTING_RATIO = 1.5  # of the test loss to the training loss


class Diagnosis(NamedTuple):
    problem: str
    fix_label: str
    overrides: Mapping[str, Any]  # for a new run with the same preset and data
    preset: str | None = None  # if set, the new run has this preset and only `overrides`


@cache_per_object
def diagnose_run(snapshot: Snapshot) -> Diagnosis | None:
    stage = get_last_network_stage(snapshot)
    if snapshot.stage.start < stage.start or stage.supervised:
        return None
    progress = min((snapshot.step - stage.start) / (stage.stop - stage.start), 1)
    checks: list[Callable[[Snapshot], Diagnosis | None]] = []
    if progress > COLLAPSE_MIN_PROGRESS:
        checks += [_check_collapse]
    if progress >= MIN_PROGRESS:
        checks += [_check_sparse_code, _check_overfitting]
    if progress == 1:
        checks += [_check_against_pca]
    return next(filter(None, (check(snapshot) for check in checks)), None)


def _find_rate_fix(snapshot: Snapshot, problem: str) -> Diagnosis | None:
    schema = snapshot.data.schema
    rate = find_default_rate(snapshot.plan.config, schema)
    is_too_low = snapshot.config.learning_rate < rate / 10
    if is_too_low or has_unusual_learning_rate(snapshot.plan, schema, snapshot.step):
        return Diagnosis(problem, f"Use a learning rate of {rate:g}", {"learning_rate": rate})
    return None


def _add_flow_epochs(config: Config, autoencoder_epochs: float) -> int:
    """Return the epochs of all stages that leave the autoencoder `autoencoder_epochs`."""
    return min(ceil(autoencoder_epochs / (1 - config.flow_share * config.flow)), MAX_EPOCHS)


def _check_collapse(snapshot: Snapshot) -> Diagnosis | None:
    if not (snapshot.variational and is_posterior_collapsed(snapshot.records[-1].test)):
        return None
    config, problem = snapshot.config, "The posterior has collapsed: all outputs look the same."
    if config.conditional:
        problem = "The posterior has collapsed: all outputs of a class look the same."
    if fix := _find_rate_fix(snapshot, problem):
        return fix
    if config.noise_level > 0.9 and config.noise != "gaussian":
        return Diagnosis(problem, "Lower the noise to 0.3", {"noise_level": 0.3})
    if not config.learn_sigma and "learn_sigma" in config.list_effective_settings(
        snapshot.data.schema
    ):
        return Diagnosis(problem, "Learn σ", {"learn_sigma": True, "beta": min(config.beta, 1)})
    beta = 1 if config.beta > 1 else float(f"{config.beta / 10:.1g}")
    return Diagnosis(problem, f"Lower β to {beta:g}", {"beta": beta})


def _check_sparse_code(snapshot: Snapshot) -> Diagnosis | None:
    config, size = snapshot.config, snapshot.code_size
    if config.bottleneck != "plain":
        return None
    target = {"sparsity_target": config.sparsity_target}
    if config.sparsity != "none" and size < MIN_SPARSE_CODE_SIZE and not config.unit_decoder:
        problem = f"A code of {size} is too small to keep most units quiet."
        return Diagnosis(problem, "Use a wide sparse code", target, "sparse")
    dead_count = int(find_dead_units(snapshot.codes).sum())
    if dead_count <= MAX_DEAD_FRACTION * size:
        return None
    problem = f"{dead_count:,} of {size:,} units are dead."
    fix: Diagnosis | None
    if config.sparsity == "none":
        fix = Diagnosis(problem, "Use a linear code", {"code_activation": "linear"})
    elif config.unit_decoder:  # a dictionary may have more units than the data has features
        revival = Config.preset("dictionary").revival
        fix = None if config.revival else Diagnosis(problem, "Revive them", {"revival": revival})
    else:  # the KL penalty also pushes a silent unit up towards the target
        fix = Diagnosis(
            problem, "Use KL sparsity", target | {"latent": min(size, MAX_WIDTH)}, "sparse"
        )
    return _find_rate_fix(snapshot, problem) or fix


def _check_overfitting(snapshot: Snapshot) -> Diagnosis | None:
    stage_records = snapshot.get_stage_records(get_last_network_stage(snapshot))
    records = [record for record in stage_records if record.train]
    if snapshot.variational or not records:  # a log-likelihood has no meaningful ratio
        return None
    test, train = records[-1].test, records[-1].train
    has_gap = test["reconstruction"] > OVERFITTING_RATIO * train["reconstruction"]
    has_worsened = test["error"] > 1.1 * min(record.test["error"] for record in records)
    if not (has_gap and has_worsened):
        return None
    best_step = min(records, key=lambda record: record.test["error"]).step
    epochs = _add_flow_epochs(snapshot.config, best_step / snapshot.plan.steps_per_epoch)
    problem = "It is overfitting: the test error has risen while the training error fell."
    return Diagnosis(problem, f"Stop after {format_count(epochs, 'epoch')}", {"epochs": epochs})


def _check_against_pca(snapshot: Snapshot) -> Diagnosis | None:
    """Only for a network whose sole goal is reconstruction, through a real bottleneck."""
    config, data, size = snapshot.config, snapshot.data, snapshot.code_size
    # A token holds a few bits, and one of PCA's numbers has no such limit.
    has_other_goal = config.bottleneck != "plain" or config.noise_level or config.contraction
    pca_error = data.pca.get_probe_error(size)
    has_other_goal = has_other_goal or bool(data.schema.categorical_columns)  # a cross-entropy
    if has_other_goal or config.sparsity != "none" or size >= data.schema.features:
        return None
    if pca_error is None or snapshot.records[-1].test["error"] <= PCA_TOLERANCE * pca_error:
        return None
    problem = "That is worse than PCA."
    preset = "linear" if snapshot.network.is_linear else "deep"
    epochs = _add_flow_epochs(config, Config.preset(preset).adapt_to(data.schema).epochs)
    if fix := _find_rate_fix(snapshot, problem):
        return fix
    can_overfit = data.schema.examples < TUNED_EXAMPLE_COUNT and not snapshot.network.is_linear
    can_beat_pca = config.layers == "dense" and not can_overfit  # given more epochs
    if config.epochs <= epochs / 4 and can_beat_pca:
        return Diagnosis(problem, f"Train for {epochs:,} epochs", {"epochs": epochs})
    if snapshot.network.is_linear:
        epochs = min(4 * config.epochs, MAX_EPOCHS)
        return Diagnosis(problem, f"Train for {epochs:,} epochs", {"epochs": epochs})
    return Diagnosis(problem, "Match it with a linear network", {"latent": size}, "linear")
