from dataclasses import replace

import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from aecore import load_data
from aecore.training.snapshot import create_pca_snapshot
from aecore.tune import measures
from aecore.tune.validation import split_validation
from tests.support.tuning import make_planted_rows


def test_validation_split_partitions_the_training_split_by_class():
    data = load_data("swiss-roll")
    split = split_validation(data)
    assert sorted(torch.cat([split.train, split.test]).tolist()) == sorted(data.train.tolist())
    assert (split.test_labels.bincount() - data.train_labels.bincount() / 5).abs().max() <= 1
    assert split.schema.examples == len(split.train) == 3200


def test_class_with_one_example_stays_in_the_training_split():
    data = load_data("spiral")
    labels = torch.tensor([0] * 4 + [1] + [2] * 25)  # class 1 has the first validation index
    split = split_validation(replace(data, train=data.train[:30], train_labels=labels))
    assert split.test_labels.tolist() == [2] * 5


def test_kept_share_of_pca_matches_scikit_learn():
    data = load_data(make_planted_rows(3))
    pca, x = PCA(2).fit(data.train.numpy()), data.test.numpy()
    error = ((pca.inverse_transform(pca.transform(x)) - x) ** 2).sum()
    expected = 1 - error / ((x - pca.mean_) ** 2).sum()
    actual = measures.measure_kept_share(create_pca_snapshot(data, 2))
    assert actual == pytest.approx(expected, abs=1e-4)


def test_knn_accuracy_matches_scikit_learn_and_omits_held_out_classes():
    data = load_data("swiss-roll", holdout_classes=["middle"])
    data = replace(data, train=data.train[:500], train_labels=data.train_labels[:500])
    snapshot, is_known = create_pca_snapshot(data, 2), data.test_labels != 2
    classifier = KNeighborsClassifier().fit(snapshot.encode(data.train), data.train_labels)
    expected = classifier.score(snapshot.encode(data.test[is_known]), data.test_labels[is_known])
    assert measures.measure_knn_accuracy(snapshot) == pytest.approx(expected, abs=0.005)


def test_sample_score_matches_its_definition_and_penalises_collapse_and_spread():
    real, samples = torch.randn(2, 300, 4, generator=torch.Generator().manual_seed(0))
    radii = NearestNeighbors(n_neighbors=5).fit(real).kneighbors()[0][:, -1]
    is_inside = (samples[:, None] - real).norm(dim=2).numpy() <= radii
    expected = 2 / (1 / is_inside.any(1).mean() + 1 / is_inside.any(0).mean())
    assert measures.compute_sample_score(samples, real) == pytest.approx(expected, abs=0.01)
    assert expected > 0.9
    assert measures.compute_sample_score(0.05 * samples, real) < 0.3
    assert measures.compute_sample_score(4 * samples, real) < 0.3


def test_splices_are_detectable_only_if_columns_depend_on_each_other():
    data = load_data(make_planted_rows(2))
    splices = measures.splice_examples(data)
    assert all(torch.isin(splices[:, i], data.probe[:, i]).all() for i in range(12))
    assert (splices[: len(data.probe)] != data.probe).sum(1).unique().tolist() == [6]
    assert measures.measure_auc(create_pca_snapshot(data, 2)) > 0.95
    independent_data = load_data(make_planted_rows(12))
    assert 0.4 < measures.measure_auc(create_pca_snapshot(independent_data, 2)) < 0.6
