import pytest

from aecore import Config, Run, load_data
from aecore.models.loss_terms import REGULARISERS, CodePenalty, TermDescription
from aecore.randomness import create_generator
from aecore.training import objective


def compute_values(run, stage):
    x, labels = run.data.train[:8], run.data.train_labels[:8]
    return objective.compute_loss_terms(run.network, stage, x, labels, create_generator(0))


def test_weights_are_in_formula_order_and_values_in_evaluation_order():
    config = Config(bottleneck="gaussian", beta=4, kl_warmup=1, contraction=0.1, weight_decay=0.2)
    run = Run(config, load_data("spiral"))
    (stage,) = run.plan.stages
    weights = objective.get_term_weights(run.network, stage, run.plan, stage.stop // 2)
    assert list(weights) == ["reconstruction", "kl", "contraction", "decay"]
    assert list(weights.values()) == pytest.approx([1, 2, 0.1, 0.2], rel=0.01)
    assert list(compute_values(run, stage)) == ["contraction", "kl", "reconstruction", "decay"]


@pytest.mark.parametrize(
    ("settings", "layer_terms", "final_terms"),
    [
        ({"bottleneck": "gaussian"}, {"reconstruction"}, {"reconstruction", "kl"}),
        ({"sparsity": "top-k"}, {"reconstruction"}, {"reconstruction"}),
        (
            {"sparsity": "l1", "classifier": True},
            {"reconstruction", "sparsity"},
            {"classification"},
        ),
    ],
)
def test_active_terms_depend_on_the_stage(settings, layer_terms, final_terms):
    run = Run(Config(pretrain=True, **settings), load_data("spiral"))
    for stage, expected in ((run.plan.stages[0], layer_terms), (run.plan.stages[-1], final_terms)):
        assert set(compute_values(run, stage)) == expected
        assert set(objective.get_term_weights(run.network, stage, run.plan, 0)) == expected


def test_a_supervised_stage_describes_the_first_layers_reconstruction_loss():
    run = Run(Config(pretrain=True, classifier=True, hidden=(8,), loss="auto"), load_data("shapes"))
    labels = [
        objective.describe_loss_term(run.network, stage, "reconstruction").label
        for stage in run.plan.stages
    ]
    assert labels == ["cross-entropy", "squared error", "cross-entropy", "cross-entropy"]


class CodeNorm(CodePenalty):
    name = "code_norm"

    def is_active(self, context):
        return True

    def get_description(self, context):
        return TermDescription("‖z‖²", "λ", "sparsity_weight")

    def compute_value(self, context, output, batch):
        return output.activations.square().sum(1).mean()


def test_a_new_term_needs_only_its_definition(monkeypatch):
    def train_run():
        run = Run(Config(sparsity_weight=100, epochs=1), load_data("spiral"))
        run.advance()
        return run

    baseline = train_run()
    monkeypatch.setattr(objective, "REGULARISERS", (*REGULARISERS, CodeNorm()))
    run = train_run()
    snapshot = run.snapshot
    assert snapshot.term_weights == {"reconstruction": 0.5, "code_norm": 100}
    assert "code_norm" in snapshot.records[-1].train
    assert objective.describe_loss_term(run.network, snapshot.stage, "code_norm").label == "‖z‖²"
    assert run.metrics()["code_norm"] < baseline.snapshot.codes.square().sum(1).mean() / 10
