import pytest
import torch
from sklearn.manifold import trustworthiness as reference_trustworthiness
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from aecore import Config, load_data, train
from aecore.analysis import quality
from aecore.data.dataset import make_data


def test_quality_agrees_with_scikit_learn():
    x = torch.randn(150, 10, generator=torch.Generator().manual_seed(0))
    codes, labels = x[:, :3] + 100, (x[:, 0] + x[:, 5]).clamp(-2, 1.9).floor().long() + 2
    scores = cross_val_score(KNeighborsClassifier(5), codes.double(), labels, cv=LeaveOneOut())
    actual = quality.assess_codes(
        make_data(x, x, labels, labels, name="", kind="table", shape=(10,)), codes, x
    )
    assert actual["knn_accuracy"] == pytest.approx(scores.mean())
    expected = reference_trustworthiness(x.double(), codes.double(), n_neighbors=5)
    assert actual["trustworthiness"] == pytest.approx(expected)


def test_hoyer_sparsity_is_0_for_uniform_and_1_for_one_hot_codes():
    assert quality.compute_hoyer_sparsity(torch.ones(3, 16)) == pytest.approx(0)
    assert quality.compute_hoyer_sparsity(-5 * torch.eye(16)) == pytest.approx(1)
    assert quality.compute_hoyer_sparsity(torch.zeros(3, 16)) == pytest.approx(1)
    assert quality.compute_hoyer_sparsity(torch.tensor([[1.0] * 4 + [0.0] * 12])) == pytest.approx(
        2 / 3
    )


@pytest.mark.parametrize(
    ("preset", "extra_names"),
    [("deep", set()), ("variational", {"kl", "active_units"}), ("stacked", {"accuracy"})],
)
def test_assessment_agrees_with_the_runs_own_metrics(preset, extra_names):
    data = load_data("spiral")  # its probe is its whole test split
    run = train(Config.preset(preset, epochs=2), data)
    actual, metrics = quality.assess(run.snapshot), run.metrics()
    assert set(actual) == {"knn_accuracy", "trustworthiness", "sparsity", "mig"} | extra_names | (
        set() if run.config.classifier else {"test_error"}
    )
    assert set(actual) < set(quality.MEASURE_LABELS)
    for name in extra_names | ({"test_error"} & set(metrics)):
        assert actual[name] == pytest.approx(metrics[name], rel=1e-4)


def test_assess_codes_measures_pca():
    data = load_data("swiss-roll")
    codes = data.pca.encode(data.probe, 2)
    actual = quality.assess_codes(data, codes, data.pca.decode(codes))
    assert actual["test_error"] == pytest.approx(data.pca.get_probe_error(2), rel=1e-4)
    expected = reference_trustworthiness(data.probe.double(), codes.double(), n_neighbors=5)
    assert actual["trustworthiness"] == pytest.approx(expected, abs=1e-5)
