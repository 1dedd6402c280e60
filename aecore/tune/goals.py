"""What a search can optimise. This module must not import Torch."""

from typing import Literal, NamedTuple

from aecore.config.settings import Config
from aecore.data.columns import count_columns
from aecore.data.schema import Schema
from aecore.errors import LabError

type GoalName = Literal["compress", "separate", "generate", "detect"]

MAX_SEARCH_TRIALS = 1000
# A number of the code must keep this multiple of an average input feature's share of the
# variation. Kaiser's rule for choosing principal components is the same with a multiple of 1.
CODE_SIZE_COST = 0.5


class Goal(NamedTuple):
    label: str
    summary: str
    measure_name: str  # every measure is at most 1, and higher is better
    measure_label: str
    default_settings: tuple[str, ...]  # searched unless they are fixed or have no effect


GOALS: dict[GoalName, Goal] = {
    "compress": Goal(
        "Compress",
        "The smallest code beyond which more numbers keep little more of the variation.",
        "kept_share",
        "Variation kept",
        ("latent", "learning_rate", "hidden", "activation"),
    ),
    "separate": Goal(
        "Separate classes",
        "Codes whose nearest neighbours have the same class.",
        "knn_accuracy",
        "5-NN accuracy",
        ("latent", "learning_rate", "hidden", "noise_level", "beta", "sparsity_weight"),
    ),
    "generate": Goal(
        "Generate",
        "Samples that resemble real examples and cover all of them.",
        "sample_score",
        "Sample score",
        ("latent", "learning_rate", "hidden", "beta", "codebook_size"),
    ),
    "detect": Goal(
        "Detect anomalies",
        "An anomaly score that tells real examples from those spliced together from two.",
        "auc",
        "AUC",
        ("latent", "learning_rate", "hidden", "noise_level", "beta"),
    ),
}


def compute_score(goal: GoalName, measure: float, code_size: int, schema: Schema) -> float:
    """The objective. Without a cost for its size, the largest code would always compress best."""
    return measure - (CODE_SIZE_COST * code_size / schema.features if goal == "compress" else 0)


def check_goal(goal: GoalName, config: Config, schema: Schema) -> None:
    """Raise LabError if a run of `config` on this data cannot be measured for `goal`."""
    if goal == "separate":
        if len(schema.classes) < 2:
            raise LabError(f"Separating classes needs labels, and {schema.name} has no classes.")
        if config.conditional:
            raise LabError(
                "A conditional encoder is given the class, so its codes cannot be tuned to "
                "separate classes. Use another preset, such as deep."
            )
    elif config.classifier:
        raise LabError(
            f"The goal '{goal}' needs a trained decoder, which a classifier lacks. "
            "Use another preset, or classifier=false."
        )
    elif goal == "generate" and not config.has_prior:
        raise LabError(
            "Generating needs a prior to sample from. Use the preset variational, vq or "
            "latent-flow, or set bottleneck=gaussian or flow=true."
        )
    elif goal == "detect" and count_columns(schema) < 2:
        raise LabError(f"Detecting anomalies needs at least 2 columns, and {schema.name} has 1.")
